"""Results on standard output, progress and notes on standard error."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import click

from labeler.progress import Progress, silent


def printable(value: object) -> str:
    """Users' text with its control characters spelled out, so that it cannot drive a terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(value))


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar that shows the current step and goes when done. It is drawn on terminals only."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    if not console.is_terminal:
        yield silent
        return
    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
    ) as bar:
        # A bar that reaches its total stops its clock, and more steps may follow.
        task = bar.add_task("Starting", total=1.0001)
        yield lambda step, share: bar.update(task, description=printable(step), completed=share)


def print_json(document: object) -> None:
    click.echo(json.dumps(document, allow_nan=False, default=asdict))


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        click.echo(f"Note: {printable(note)}", err=True)


def print_test_score(score: dict[str, Any] | None, multilabel: bool = False) -> None:
    from labeler.loop.scoring import in_words

    if score and score["accuracy"]:
        measure = "Mean F1" if multilabel else "Accuracy"
        click.echo(f"{measure} on {score['scored']:,} test items: {in_words(score['accuracy'])}.")


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in header:
        table.add_column(Text(printable(name)), overflow="fold")
    for row in rows:
        table.add_row(*(Text("" if cell is None else printable(cell)) for cell in row))
    console = Console()
    if not console.is_terminal:
        console.width = 1000  # A pipe has no width to fold to.
    if title:
        console.print(Text(printable(title), style="bold"))
    console.print(table)
