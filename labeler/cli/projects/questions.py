"""`labeler project questions`, and the commands that add, rename and remove one."""

from typing import Any

import click

from labeler.cli.installation import open_installation
from labeler.cli.options.settings import question_settings_options
from labeler.cli.projects.files import class_list, json_option
from labeler.cli.terminal import print_json, print_table, printable


@click.command()
@click.argument("name")
@json_option
def questions(name: str, as_json: bool) -> None:
    """List what a project asks about each item, and how far each question has come."""
    print_standings(name, as_json)


def print_standings(name: str, as_json: bool) -> None:
    from labeler.service.access import OPERATOR
    from labeler.service.projects.questions import standings

    found = standings(open_installation(), OPERATOR, name)
    if as_json:
        print_json([one.document for one in found])
        return
    rows = [
        (one.project.question.name, one.labeled, one.advice.headline if one.advice else "")
        for one in found
    ]
    print_table("", ["Question", "Labeled", "Advice"], rows)


@click.command("add-question")
@click.argument("name")
@click.argument("question")
@click.option("--classes", required=True, metavar="A,B", help="With commas between them.")
@click.option("--multilabel", is_flag=True, help="The classes are tags: an item has any number.")
@question_settings_options
def add_question(
    name: str, question: str, classes: str, multilabel: bool, chosen: dict[str, Any]
) -> None:
    """Ask one more question about each item. One reply answers them all."""
    from labeler.service.access import OPERATOR
    from labeler.service.projects import questions

    about = open_installation(), OPERATOR, name, question
    project = questions.add_question(*about, class_list(classes), multilabel=multilabel, **chosen)
    click.echo(printable(f"{project.name} now asks {project.question_names}."))


@click.command("rename-question")
@click.argument("name")
@click.argument("old")
@click.argument("new")
def rename_question(name: str, old: str, new: str) -> None:
    """Rename a question. A project's first is called `label`."""
    from labeler.service.access import OPERATOR
    from labeler.service.projects import questions

    questions.rename_question(open_installation(), OPERATOR, name, old, new)


@click.command("remove-question")
@click.argument("name")
@click.argument("question")
def remove_question(name: str, question: str) -> None:
    """Stop asking and exporting a question. Its answers are kept."""
    from labeler.service.access import OPERATOR
    from labeler.service.projects import questions

    questions.remove_question(open_installation(), OPERATOR, name, question)


@click.command("restore-question")
@click.argument("name")
@click.argument("question")
def restore_question(name: str, question: str) -> None:
    """Ask a removed question again, with its answers."""
    from labeler.service.access import OPERATOR
    from labeler.service.projects import questions

    questions.restore_question(open_installation(), OPERATOR, name, question)
