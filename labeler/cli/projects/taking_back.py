"""The `labeler project` commands that take things back."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from labeler.cli.installation import open_installation
from labeler.cli.projects.files import json_option
from labeler.cli.terminal import print_json, print_table, progress_bar

if TYPE_CHECKING:
    from labeler.service.installation import Installation
    from labeler.service.jobs.work import Request

_ids_argument = click.argument("ids", metavar="ID...", nargs=-1, required=True)


@click.command()
@click.argument("name")
@json_option
def imports(name: str, as_json: bool) -> None:
    """List the imports, with the ids that undo-import takes."""
    from labeler.service.access import OPERATOR
    from labeler.service.changing import taking_back

    found = taking_back.imports(open_installation(), OPERATOR, name)
    if as_json:
        print_json([asdict(one) for one in found])
        return
    rows = [(str(one.id), one.description, one.person, one.obstacle or "") for one in found]
    print_table("", ["Id", "Brought", "By", "Cannot be undone"], rows)


@click.command("undo-import")
@click.argument("name")
@click.argument("id_", metavar="[ID]", type=int, required=False)
@json_option
def undo_import(name: str, id_: int | None, as_json: bool) -> None:
    """Undo an import, by default the latest. Answers and other imports are kept."""
    from labeler.service.access import OPERATOR
    from labeler.service.changing.taking_back import undoing

    site = open_installation()
    _run(site, name, undoing(site, OPERATOR, name, id_), as_json)


@click.command("remove-items")
@click.argument("name")
@_ids_argument
@json_option
def remove_items(name: str, ids: tuple[str, ...], as_json: bool) -> None:
    """Take items out of the labeling, the estimates and the export."""
    _move(name, ids, as_json, restore=False)


@click.command("restore-items")
@click.argument("name")
@_ids_argument
@json_option
def restore_items(name: str, ids: tuple[str, ...], as_json: bool) -> None:
    """Bring removed items back, with their answers."""
    _move(name, ids, as_json, restore=True)


def _move(name: str, ids: Sequence[str], as_json: bool, restore: bool) -> None:
    from labeler.service.access import OPERATOR
    from labeler.service.changing.taking_back import removing

    site = open_installation()
    _run(site, name, removing(site, OPERATOR, name, ids, restore), as_json)


def _run(site: "Installation", name: str, request: "Request", as_json: bool) -> None:
    from labeler.service.access import OPERATOR
    from labeler.service.dispatch import run_now

    with progress_bar() as progress:
        result = run_now(site, OPERATOR, name, request, {}, progress)
    if as_json:
        print_json(result)
    else:
        click.echo(" ".join(result["notes"]))
