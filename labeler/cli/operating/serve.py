"""`labeler serve` and `labeler worker`."""

import signal
import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import wraps
from typing import Any

import click

from labeler.cli.installation import DEFAULT_PORT, link_address, open_installation, remember_address
from labeler.cli.options.analysis import scheduler_option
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
        _check_settings()
        caps = Caps(max_seconds, max_megabytes)
        return command(computing=WorkerSettings(scheduler, lanes, caps), **others)

    return with_settings


def _check_settings() -> None:
    """A mistake in a setting that is read later should stop the start."""
    from labeler.service.people.sign_on_settings import sign_on_settings
    from labeler.service.webhooks.managing import allowed_addresses

    allowed_addresses()
    sign_on_settings()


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


@click.command()
@setting("--host", default="127.0.0.1", help="The address to listen on.")
@setting("--port", type=click.IntRange(0, 65535), default=DEFAULT_PORT, help="0 takes a free one.")
@setting("--url", help="The address that people use, such as https://example.org/label.")
@setting(
    "--proxies",
    type=click.IntRange(0, 9),
    default=0,
    help="How many reverse proxies' X-Forwarded headers to trust.",
)
@click.option("--no-worker", is_flag=True, help="Leave background work to `labeler worker`.")
@worker_options
def serve(
    host: str,
    port: int,
    url: str | None,
    proxies: int,
    no_worker: bool,
    computing: WorkerSettings,
    log_level: str,
) -> None:
    """Serve the pages and the API, and compute estimates in the background."""
    from labeler.service.people.links import setup_link
    from labeler.service.people.sign_on import shorten_access
    from labeler.web.server import listen, local_address, serving
    from labeler.web.settings import WebSettings
    from labeler.worker.loop import companion_worker

    web = WebSettings(proxies=proxies, url=url)
    site, stop = open_installation(), stop_on_signal()
    site.computes = False
    shorten_access(site)
    with listen(host, port) as listener, ExitStack() as running:
        address = url.rstrip("/") if url else local_address(listener)
        if not no_worker:
            running.enter_context(companion_worker(site, computing, log_level))
        running.enter_context(serving(site, listener, web))
        remember_address(site, address)
        if secret := setup_link(site):
            click.echo(f"Create the first manager at {link_address(address, secret)}")
        else:
            click.echo(f"Serving at {address}")
        stop.wait()
