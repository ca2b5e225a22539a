"""The options of every command that spreads work over processes."""

from collections.abc import Callable
from typing import Any

import click

scheduler_option = click.option(
    "--scheduler",
    metavar="ADDRESS",
    envvar="LABELER_SCHEDULER",
    show_envvar=True,
    help="Compute on the Dask cluster with this scheduler, not in child processes.",
)


def executor_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """The command receives `scheduler` and `processes`, for `open_executor`."""
    processes = click.option(
        "--processes",
        type=click.IntRange(1),
        help="How many child processes to use.  [default: one for each core]",
    )
    return scheduler_option(processes(command))
