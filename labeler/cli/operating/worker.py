"""`labeler worker`, and the options and signals that it shares with `labeler serve`."""

import signal
import threading
from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from labeler.cli.installation import open_installation
from labeler.cli.options.executor import scheduler_option
from labeler.logs import LEVELS, configure_logs
from labeler.worker.settings import Caps, WorkerSettings


def setting(flag: str, **details: Any) -> Callable[[Any], Any]:
    """An option that the environment can also give: --max-seconds is LABELER_MAX_SECONDS."""
    variable = "LABELER_" + flag.removeprefix("--").replace("-", "_").upper()
    return click.option(flag, envvar=variable, show_envvar=True, show_default=True, **details)


def worker_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """The command receives `computing` and `log_level`."""

    @scheduler_option
    @setting(
        "--lanes",
        type=click.IntRange(1, 64),
        default=WorkerSettings.lanes,
        help="How many background jobs run at once.",
    )
    @setting(
        "--max-seconds",
        type=click.FloatRange(0, 86_400, min_open=True),
        default=Caps.seconds,
        help="The time cap on one computation.",
    )
    @setting(
        "--max-megabytes",
        type=click.IntRange(1, 2**30),
        default=Caps.megabytes,
        help="The memory cap on one computation (on Linux).",
    )
    @setting(
        "--log-level",
        type=click.Choice(LEVELS, case_sensitive=False),
        default="info",
        help="At debug, every request and job is logged.",
    )
    @wraps(command)
    def with_settings(
        scheduler: str | None, lanes: int, max_seconds: float, max_megabytes: int, **others: Any
    ) -> Any:
        configure_logs(others["log_level"])
        caps = Caps(max_seconds, max_megabytes)
        return command(computing=WorkerSettings(scheduler, lanes, caps), **others)

    return with_settings


def stop_on_signal() -> threading.Event:
    """Set by Ctrl-C or SIGTERM, so that work under way can end in good order."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop


@click.command()
@click.option("--once", is_flag=True, help="Do what is due in this process, uncapped, then exit.")
@worker_options
def worker(once: bool, computing: WorkerSettings, log_level: str) -> None:
    """Compute estimates and import pools. Any number may run, on any machine."""
    from labeler.service.dispatch import drain
    from labeler.worker.loop import work

    site = open_installation()
    if once:
        drain(site)
    else:
        work(site, computing, stop_on_signal())
