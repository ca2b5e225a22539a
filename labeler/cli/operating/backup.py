"""`labeler backup` and `labeler restore`."""

from contextlib import closing
from pathlib import Path

import click

from labeler.cli.installation import explaining_failures_of, open_installation
from labeler.cli.terminal import progress_bar
from labeler.wording import counted


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Copy the whole installation into one new file. It is safe while serving."""
    from labeler.service.installation import database_as_it_is
    from labeler.store.backup import back_up

    with (
        closing(database_as_it_is()) as database,
        explaining_failures_of(database),
        progress_bar() as progress,
    ):
        rows = back_up(database, file, progress)
    held = f"{counted(rows['projects'], 'project')} and {counted(rows['users'], 'user')}"
    click.echo(f"Wrote {file} ({file.stat().st_size / 2**20:,.1f} MB), with {held}.")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(file: Path) -> None:
    """Fill an empty database, SQLite or PostgreSQL, from a backup of either."""
    from labeler.store import backup as backups

    database = open_installation().database
    with progress_bar() as progress:
        backups.restore(file, database, progress)
    click.echo(f"Restored {file} into {database}.")
