"""`--dry-run`: what an import would do."""

from typing import Any

import click

from labeler.cli.terminal import print_json, print_notes, print_table, printable
from labeler.errors import InputError
from labeler.wording import counted

dry_run_option = click.option(
    "--dry-run", is_flag=True, help="Show what would be done, and change nothing."
)
_OUTCOMES = ("new", "known", "changed", "kept", "unmatched")


def print_plan(plan: dict[str, Any], as_json: bool) -> None:
    """It ends as the import would: with an error, if that would be refused."""
    print_notes(plan["notes"])
    if as_json:
        print_json(plan)
    else:
        _print_readably(plan)
    if plan["problem"]:
        raise InputError(plan["problem"])


def _print_readably(plan: dict[str, Any]) -> None:
    if plan["matched_by"]:
        click.echo(f"Rows are matched by {printable(plan['matched_by'])}.")
    if plan["pairs"]:
        click.echo(", ".join(f"{plan[outcome]:,} {outcome}" for outcome in _OUTCOMES) + ".")
        fields = ("outcome", "file", "id", "item", "label", "was")
        header = ("Outcome", "In the file", "Id", "In the project", "Label", "Was")
        print_table("", header, ([pair[field] for field in fields] for pair in plan["pairs"]))
    if plan["labels"] and not plan["problem"]:
        click.echo(f"{counted(plan['labels'], 'label')} would be imported.")
    click.echo("Nothing was changed.")
