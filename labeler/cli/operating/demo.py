"""`labeler demo` and `labeler sample`: trying labeler without data of your own."""

from contextlib import closing, suppress
from pathlib import Path

import click

from labeler.cli.installation import DEFAULT_PORT, link_address
from labeler.cli.operating.serve import stop_on_signal
from labeler.errors import ConflictError, InputError
from labeler.logs import configure_logs
from labeler.output_files import write_file
from labeler.worker.settings import WorkerSettings

_SECONDS_AN_ANSWER = 0.75

_FIRST_TICKET = 1001


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    help=f"[default: {DEFAULT_PORT}, or a free one if that is taken]",
)
def demo(port: int | None) -> None:
    """Try labeler on four sample projects: texts, pictures, points and a shape.

    What you make is kept in the folder `demo` of LABELER_HOME, and is there at the next start.
    """
    click.echo(
        "Preparing the demo. The first start compiles, and fetches a small text model.", err=True
    )
    from labeler.service.installation import Installation, default_home
    from labeler.service.simulated.demo import open_demo
    from labeler.web.server import listen, local_address, serving
    from labeler.web.settings import WebSettings
    from labeler.worker.loop import companion_worker

    configure_logs("warning")
    stop = stop_on_signal()
    try:
        listener = listen("127.0.0.1", DEFAULT_PORT if port is None else port)
    except InputError:
        if port is not None:
            raise
        listener = listen("127.0.0.1", 0)
    with (
        listener,
        closing(Installation(default_home() / "demo")) as site,
        companion_worker(site, WorkerSettings(), "warning"),
    ):
        secret, annotators = open_demo(site)
        with serving(site, listener, WebSettings()):
            click.echo(link_address(local_address(listener), secret))
            click.echo(f"Open that link. Ctrl-C stops; your work stays in {site.home}.", err=True)
            while not stop.wait(_SECONDS_AN_ANSWER):
                for annotator in annotators:
                    # The visitor may take a question back, or delete the project.
                    with suppress(ConflictError, InputError):
                        annotator.step()


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def sample(file: Path) -> None:
    """Write a spreadsheet to practise on: made-up messages to a shop, with no labels.

    FILE's extension chooses the format: xlsx, csv, jsonl or parquet.
    """
    from labeler.pools.formats.table_export import write_rows
    from labeler.service.simulated.messages import messages

    if file.exists():
        raise InputError(f"{file} exists already. Choose another name.")
    rows = [(f"T-{number}", text) for number, text in enumerate(messages(), _FIRST_TICKET)]
    write_file(file, write_rows(file.suffix.lower().lstrip("."), ["Ticket ID", "Message"], rows))
    click.echo(f"Wrote {len(rows):,} messages to {file}.")
