"""`labeler backup` and `labeler restore`."""

from pathlib import Path

import click

from labeler.cli.installation import open_installation
from labeler.cli.terminal import progress_bar
from labeler.errors import InputError


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Copy the whole installation into one new file. It is safe while serving."""
    from labeler.store.backup import back_up

    if file.exists():
        raise InputError(f"{file} exists. A backup never replaces a file: choose another name.")
    if not file.parent.is_dir():
        raise InputError(f"There is no folder {file.parent}.")
    with progress_bar() as progress:
        back_up(open_installation().database, file, progress)
    click.echo(f"Wrote {file} ({file.stat().st_size / 2**20:,.1f} MB).")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(file: Path) -> None:
    """Fill an empty database, SQLite or PostgreSQL, from a backup of either."""
    from labeler.store import backup as backups

    database = open_installation().database
    with progress_bar() as progress:
        backups.restore(file, database, progress)
    click.echo(f"Restored {file} into {database}.")
