"""`labeler project judge-model`."""

import click

from labeler.advice import EXAMPLES, Comparison, Estimate, Judgment
from labeler.cli.installation import open_installation
from labeler.cli.projects.files import json_option
from labeler.cli.terminal import print_json, print_table, printable
from labeler.wording import counted, label_in_words


@click.command("judge-model")
@click.argument("name")
@click.option(
    "--mistakes",
    metavar="SOURCE",
    help="Show more examples of where it goes wrong. No later source is scored on them.",
)
@json_option
def judge_model(name: str, mistakes: str | None, as_json: bool) -> None:
    """Score each source of guesses, with 95% intervals, and compare them in pairs."""
    from labeler.service.access import OPERATOR
    from labeler.service.projects.managing import get_project
    from labeler.service.quality import sources

    site = open_installation()
    if mistakes is None:
        judgment = sources.judge_sources(site, OPERATOR, name)
        if as_json:
            print_json(judgment)
        else:
            _print_judgment(judgment, get_project(site, OPERATOR, name).question.multilabel)
        return
    sources.show_more(site, OPERATOR, name, mistakes, EXAMPLES)
    found = sources.shown_mistakes(site, OPERATOR, name, mistakes)
    if as_json:
        print_json([one.document for one in found])
        return
    rows = [
        (
            one.item.id,
            label_in_words(one.guess),
            label_in_words(one.answer),
            " · ".join(one.item.kind.readable(cell.value) for cell in one.item.cells),
        )
        for one in found
    ]
    print_table("", ["Id", "Guess", "Answer", "Item"], rows)


def _print_judgment(judgment: Judgment, multilabel: bool) -> None:
    if not judgment.sources:
        click.echo("The project has no source of guesses.")
    for source in judgment.sources:
        items, draws = counted(source["items"], "item"), counted(source["draws"], "random draw")
        click.echo(f"{printable(source['name'])}: {items}, {draws}.")
        score, kappa = _shown(source["accuracy"]), _shown(source["kappa"], ".2f")
        click.echo(f"Mean F1 {score}." if multilabel else f"Accuracy {score}; kappa {kappa}.")
        rows = [
            (one["name"], f"{one['guessed']:,}", _shown(one["precision"]), _shown(one["recall"]))
            for one in source["classes"]
        ]
        print_table("", ["Tag" if multilabel else "Class", "Guessed", "Precision", "Recall"], rows)
        click.echo()
    for pair in judgment.comparisons:
        click.echo(printable(_compared(pair)))


def _compared(pair: Comparison) -> str:
    first, second = pair["sources"]
    if not pair["items"]:
        return f"{first} and {second} have no item in common."
    verdict = f"{pair['better']} is better" if pair["better"] else "they cannot be told apart"
    return f"{first} minus {second}: {_shown(pair['lead'], '+.1%')}; {verdict}."


def _shown(value: Estimate | None, form: str = ".1%") -> str:
    if value is None:
        return "unknown"
    return f"{value['estimate']:{form}} ({value['low']:{form}} to {value['high']:{form}})"
