"""`labeler project`: making, following and changing projects."""

from dataclasses import asdict
from typing import Any

import click

from labeler.advice import Agreement
from labeler.cli.help import SectionedCommand, SectionedGroup
from labeler.cli.installation import open_installation, question_option
from labeler.cli.options.pool import positive_class_option
from labeler.cli.options.settings import SETTINGS_SECTIONS, settings_options
from labeler.cli.projects import (
    ask_model,
    batches,
    export,
    files,
    judging,
    questions,
    simulate,
    taking_back,
)
from labeler.cli.projects.files import class_list, json_option
from labeler.cli.terminal import print_json, print_table, print_test_score, printable
from labeler.shares import Shares
from labeler.wording import quoted


@click.group(
    cls=SectionedGroup,
    sections={
        "Every project": "create list status change copy delete",
        "Items and labels": "add-items import-labels import-answers import-truth imports "
        "undo-import remove-items restore-items change-roles rebuild",
        "A model's guesses": "ask-model prompts import-suggestions remove-suggestions judge-model",
        "Handing over": "save-version versions",
        "Several questions about each item": "questions add-question rename-question "
        "remove-question restore-question",
        "Items that come in batches": "send-items batches batch",
    },
    commands=[
        files.create,
        files.copy,
        questions.questions,
        questions.add_question,
        questions.rename_question,
        questions.remove_question,
        questions.restore_question,
        question_option(files.add_items),
        batches.send_items,
        batches.batches,
        batches.batch,
        question_option(files.import_labels),
        question_option(files.import_answers),
        question_option(files.import_suggestions),
        question_option(files.remove_suggestions),
        question_option(ask_model.ask_model),
        question_option(ask_model.prompts),
        question_option(judging.judge_model),
        question_option(files.import_truth),
        files.change_roles,
        files.rebuild,
        taking_back.imports,
        taking_back.undo_import,
        taking_back.remove_items,
        taking_back.restore_items,
        question_option(simulate.simulate),
        export.save_version,
        question_option(export.versions),
    ],
)
def project() -> None:
    """Create and manage projects."""


@project.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the projects."""
    from labeler.service.access import OPERATOR
    from labeler.service.projects.managing import list_projects

    header = ["name", "status", "items", "spent", "budget"]
    rows = [
        (found.name, found.status, found.pool.present_count, found.spent, found.budget)
        for found in list_projects(open_installation(), OPERATOR)
    ]
    if as_json:
        print_json([dict(zip(header, row, strict=True)) for row in rows])
    else:
        print_table("", [title.capitalize() for title in header], rows)


@project.command()
@click.argument("name")
@question_option
@positive_class_option
@json_option
def status(name: str, positive_class: str | None, as_json: bool) -> None:
    """Show progress, estimates and advice, computing any that no worker has."""
    from labeler.service.access import OPERATOR
    from labeler.service.dispatch import drain
    from labeler.service.jobs import kinds
    from labeler.service.lineage import has_many_boundaries
    from labeler.service.projects.exports import awaited_jobs
    from labeler.service.projects.managing import get_project
    from labeler.service.projects.overview import overview
    from labeler.service.projects.shares import shares
    from labeler.service.results.forecast_words import forecast_in_words
    from labeler.service.results.published import ask_for_diagram, current_estimates

    site = open_installation()
    if (project := get_project(site, OPERATOR, name)).needs_question and not (
        as_json or positive_class
    ):
        drain(site, project.id, kinds.CURRENT)
        click.echo(f"{project.spent:,} of {project.budget:,} answers spent.")
        questions.print_standings(name, as_json=False)
        return
    ask_for_diagram(site, OPERATOR, name, positive_class)
    drain(site, project.id, awaited_jobs(project, "report") if as_json else kinds.CURRENT)
    counts = overview(site, OPERATOR, name)
    estimates = current_estimates(site, OPERATOR, name, positive_class)
    if as_json:
        print_json(asdict(counts) | estimates)
        return
    click.echo(f"{counts.spent:,} of {counts.budget:,} answers spent.")
    click.echo(f"{counts.labeled:,} of {counts.items:,} items labeled.")
    if preparing := counts.preparation:
        ready = f"{preparing.ready:,} of {counts.items:,} items prepared"
        click.echo(f"{ready}. {preparing.step}: {preparing.share:.0%}.")
        if preparing.error:
            click.echo(printable(f"Trying again after: {preparing.error}"))
    _print_shares(shares(site, OPERATOR, name))
    project = get_project(site, OPERATOR, name)
    _print_loops(estimates, has_many_boundaries(project))
    print_test_score(estimates["test"], project.question.multilabel)
    if advice := estimates["advice"]:
        click.echo(printable(advice.headline))
        if (forecast := advice.forecast) and forecast["answers"]:
            click.echo(f"Forecast: {forecast_in_words(forecast)}.")
        if advice.agreement:
            _print_agreement(advice.agreement)
        for source in (one for one in advice.suggestions if one["accuracy"] is not None):
            share = "{accuracy:.0%} ({low:.0%} to {high:.0%})".format(**source)
            score = "have a mean F1 of" if project.question.multilabel else "are right on"
            click.echo(printable(f"The guesses from {source['name']} {score} {share}."))


def _print_shares(found: Shares) -> None:
    if found.is_telling:
        each = (f"{label} {one.low:.1%} to {one.high:.1%}" for label, one in found.shares.items())
        click.echo(printable(f"Shares ({found.interval}): {'; '.join(each)}."))


def _print_agreement(agreement: Agreement) -> None:
    share = agreement["agreed"] / agreement["repeats"]
    line = f"Two answers agree: {share:.0%} ({agreement['low']:.0%} to {agreement['high']:.0%})"
    if pairs := agreement["confusions"]:
        line += f"; they differ most on {' and '.join(map(quoted, pairs[0]['classes']))}"
    click.echo(printable(f"{line}."))


def _print_loops(estimates: dict[str, Any], many_classes: bool) -> None:
    completed, positive = estimates["completed"], estimates["positive_class"]
    if not completed or "confirmation" not in completed:
        return
    count = f"{completed['confirmed_loops']:,}"
    if many_classes:
        own = len(completed["confirmed_bars"])
        count += f" over all classes, {own:,} of them for {printable(positive)} against the rest"
    click.echo(f"Confirmed loops: {count}.")
    smallest = completed["confirmation"]["smallest"]
    click.echo(f"A loop around fewer than about {smallest:,} items could be missed.")


@project.command(
    cls=SectionedCommand,
    sections={
        "The project": "--budget --status --add-member --member-role --remove-member --vouch",
        "Classes": "--add-class --rename-class --split-class --merge-classes --class-from-none "
        "--undo-class-change",
        **SETTINGS_SECTIONS,
    },
)
@click.argument("name")
@question_option
@click.option("--budget", type=int, help="How many answers may be given.")
@settings_options
@click.option("--no-target-recall", is_flag=True, help="Remove every recall target.")
@click.option(
    "--vouch/--no-vouch",
    default=None,
    help="Count the labels imported so far as answers, or have them checked again.",
)
@click.option(
    "--status",
    type=click.Choice(["active", "paused", "archived"]),
    help="Resume or pause the labeling, or lock the project and hide it from annotators.",
)
@click.option(
    "--add-class",
    metavar="NAME",
    multiple=True,
    help="Add a class. The labels so far then count as unchecked.",
)
@click.option(
    "--rename-class", metavar="OLD NEW", nargs=2, multiple=True, help="The class keeps its answers."
)
@click.option(
    "--split-class",
    metavar="OLD A,B",
    nargs=2,
    multiple=True,
    help="Put several classes in the place of one.",
)
@click.option(
    "--merge-classes", metavar="A,B NEW", nargs=2, multiple=True, help="Make one class of several."
)
@click.option("--class-from-none", metavar="NAME", help="Make a class of the items that fit none.")
@click.option("--undo-class-change", is_flag=True, help="Undo the latest split or merge.")
@click.option("--add-member", metavar="USER", multiple=True, help="Give this person access.")
@click.option(
    "--member-role",
    type=click.Choice(["annotator", "viewer", "manager"]),
    help="The role, in this project alone, of those that --add-member names.",
)
@click.option(
    "--remove-member", metavar="USER", multiple=True, help="End their access. Their answers stay."
)
def change(
    name: str,
    budget: int | None,
    chosen: dict[str, Any],
    no_target_recall: bool,
    vouch: bool | None,
    status: str | None,
    add_class: tuple[str, ...],
    rename_class: tuple[tuple[str, str], ...],
    split_class: tuple[tuple[str, str], ...],
    merge_classes: tuple[tuple[str, str], ...],
    class_from_none: str | None,
    undo_class_change: bool,
    add_member: tuple[str, ...],
    member_role: str | None,
    remove_member: tuple[str, ...],
) -> None:
    """Raise the budget, pause or resume, or change classes, members and settings."""
    from labeler.service.access import OPERATOR
    from labeler.service.changing import regrouping
    from labeler.service.people import members
    from labeler.service.projects import managing
    from labeler.service.quality.curation import vouch_for_imports

    if member_role and not add_member:
        raise click.UsageError("--member-role needs --add-member, to say whose role it is.")
    site = open_installation()
    managing.get_project(site, OPERATOR, name)
    # An archived project takes no change, so archiving comes last and bringing back first.
    if status not in (None, "archived"):
        managing.set_status(site, OPERATOR, name, str(status))
    if undo_class_change:
        regrouping.undo_regrouping(site, OPERATOR, name, None)
    for old, new in rename_class:
        managing.rename_class(site, OPERATOR, name, old, new)
    for new in add_class:
        managing.add_class(site, OPERATOR, name, new)
    for old, new in split_class:
        regrouping.split_class(site, OPERATOR, name, old, class_list(new))
    for old, new in merge_classes:
        regrouping.merge_classes(site, OPERATOR, name, class_list(old), new)
    if class_from_none is not None:
        regrouping.name_the_unfit(site, OPERATOR, name, class_from_none)
    if no_target_recall:
        chosen = {"target_recall": {}} | chosen
    if changes := chosen | ({} if budget is None else {"budget": budget}):
        managing.update_settings(site, OPERATOR, name, **changes)
    if vouch is not None:
        vouch_for_imports(site, OPERATOR, name, vouch)
    for user in add_member:
        members.add_member(site, OPERATOR, name, user, member_role)
    for user in remove_member:
        members.remove_member(site, OPERATOR, name, user)
    if status == "archived":
        managing.set_status(site, OPERATOR, name, status)


@project.command()
@click.argument("name")
@click.option("--confirm", metavar="NAME", required=True, help="The project's name, again.")
def delete(name: str, confirm: str) -> None:
    """Delete a project and every answer in it, for good."""
    from labeler.service.access import OPERATOR
    from labeler.service.projects.lifecycle import delete_project

    delete_project(open_installation(), OPERATOR, name, confirm)
