"""`labeler serve`."""

from contextlib import ExitStack

import click

from labeler.cli.installation import DEFAULT_PORT, link_address, open_installation, remember_address
from labeler.cli.operating.worker import setting, stop_on_signal, worker_options
from labeler.worker.settings import WorkerSettings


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
    from labeler.web.server import listen, local_address, serving
    from labeler.web.settings import WebSettings
    from labeler.worker.companion import companion_worker

    web = WebSettings(proxies=proxies, url=url)
    site, stop = open_installation(), stop_on_signal()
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
