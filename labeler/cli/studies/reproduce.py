"""`labeler reproduce`: run the papers' experiments again."""

import sys
from contextlib import nullcontext
from pathlib import Path

import click

from labeler.cli.options.analysis import executor_options
from labeler.cli.terminal import progress_bar
from labeler.extras import require_extra

PAPERS = ("li", "varshney")


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    default="reproduction",
    show_default=True,
    help="The folder for the report. Run again with the same one to resume.",
)
@click.option(
    "--paper",
    "papers",
    type=click.Choice(PAPERS, case_sensitive=False),
    multiple=True,
    default=PAPERS,
    help="Only this paper.  [default: both]",
)
@click.option(
    "--trials",
    type=click.IntRange(min=1),
    default=5,
    show_default=True,
    help="Random repeats of each experiment.",
)
@executor_options
def reproduce(
    data: Path,
    output: Path,
    papers: tuple[str, ...],
    trials: int,
    scheduler: str | None,
    processes: int | None,
) -> None:
    """Run both papers' experiments on the public data sets in DATA, and write a report."""
    require_extra("plots", "The report")
    from labeler.studies.reproduction import run
    from labeler.worker.executors import open_executor

    # A run this long is often sent to a log, where a bar would show nothing.
    display = progress_bar() if sys.stderr.isatty() else nullcontext(_log)
    with display as progress, open_executor(scheduler, processes) as executor:
        report = run.reproduce(data, output, list(papers), trials, executor, progress)
    click.echo(report)


def _log(step: str, share: float) -> None:
    click.echo(step, err=True)
