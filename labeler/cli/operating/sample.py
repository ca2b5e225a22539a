"""`labeler sample`."""

from pathlib import Path

import click

from labeler.errors import InputError
from labeler.output_files import write_file

_FIRST_TICKET = 1001


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def sample(file: Path) -> None:
    """Write a spreadsheet to practise on: made-up messages to a shop, with no labels.

    FILE's extension chooses the format: xlsx, csv, jsonl or parquet.
    """
    from labeler.pools.export import write_rows
    from labeler.service.simulated.messages import messages

    if file.exists():
        raise InputError(f"{file} exists already. Choose another name.")
    rows = [(f"T-{number}", text) for number, text in enumerate(messages(), _FIRST_TICKET)]
    write_file(file, write_rows(file.suffix.lower().lstrip("."), ["Ticket ID", "Message"], rows))
    click.echo(f"Wrote {len(rows):,} messages to {file}.")
