"""`labeler project copy`."""

from pathlib import Path

import click

from labeler.cli.installation import open_installation
from labeler.cli.options.pool import pool_options
from labeler.cli.terminal import print_notes, printable, progress_bar
from labeler.pools.options import ReadOptions


@click.command()
@click.argument("name")
@click.argument("new")
@click.option("--labels/--no-labels", default=None, help="Copy the answers too.  [default: yes]")
@click.option(
    "--pool",
    type=click.Path(exists=True, path_type=Path),
    help="Take the items from this file instead. The options below are about it.",
)
@pool_options
def copy(name: str, new: str, labels: bool | None, pool: Path | None, reading: ReadOptions) -> None:
    """Start the project NEW with the classes, guidelines, settings and members of NAME."""
    from labeler.service.access import OPERATOR
    from labeler.service.dispatch import create_project
    from labeler.service.projects.copies import copy_of

    if pool is None and reading != ReadOptions():
        raise click.UsageError("The options about reading a file need --pool.")
    site = open_installation()
    settings, request = copy_of(site, OPERATOR, name, labels, reading if pool else None)
    files = {"pool": pool} if pool else {}
    with progress_bar() as progress:
        result = create_project(site, OPERATOR, new, settings, request, files, progress)
    print_notes(result["notes"])
    click.echo(f"{printable(new)} is ready to label: {result['items']:,} items.")
