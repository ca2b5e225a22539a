"""The `labeler project` commands about batches."""

import json
from dataclasses import asdict
from typing import IO

import click

from labeler.cli.installation import open_installation
from labeler.cli.projects.files import json_option
from labeler.cli.terminal import print_json, print_table, printable
from labeler.errors import InputError
from labeler.wording import counted


@click.command()
@click.argument("name")
@json_option
def batches(name: str, as_json: bool) -> None:
    """List a project's batches, each with its own verdict, cost and alerts."""
    from labeler.service.access import OPERATOR
    from labeler.service.batches.reports import list_batches

    reports = list_batches(open_installation(), OPERATOR, name)
    if as_json:
        print_json([asdict(one) for one in reports])
        return
    rows = [
        [
            one.name,
            one.state,
            f"{one.items:,}",
            f"{one.answers:,}",
            "yes" if one.is_guaranteed else "no",
        ]
        for one in reports
    ]
    print_table("", ["Batch", "State", "Items", "Answers", "Guaranteed"], rows)
    for one in reports:
        for text in filter(None, [one.error, *(alert["text"] for alert in one.alerts)]):
            click.echo(printable(f"{one.name}: {text}"))


@click.command("send-items")
@click.argument("name")
@click.argument("items", type=click.File(encoding="utf-8"))
@click.option("--batch", help="An open batch, or a new one.  [default: the newest open one]")
@click.option("--size", type=int, help="Close the batch once it has this many items.")
@json_option
def send_items(
    name: str, items: IO[str], batch: str | None, size: int | None, as_json: bool
) -> None:
    """Put ITEMS, as JSON Lines or - for standard input, into an open batch. It is safe twice."""
    from labeler.service.access import OPERATOR
    from labeler.service.batches import sending

    try:
        records = [json.loads(line) for line in items if line.strip()]
    except ValueError as error:
        raise InputError(f"Each line must be one item as JSON: {error}.") from None
    sent = sending.send_items(open_installation(), OPERATOR, name, records, batch, size)
    _import_closed(name, sent.closed)
    if as_json:
        print_json(asdict(sent))
    else:
        click.echo(f"Stored {counted(sent.added, 'item')}, and passed over {sent.known:,}.")


@click.command()
@click.argument("name")
@click.argument("batch")
@click.argument("action", type=click.Choice(["close", "seal", "discard"]))
def batch(name: str, batch: str, action: str) -> None:
    """Close an open BATCH or discard it, or seal the one being checked as it stands."""
    from labeler.service.access import OPERATOR
    from labeler.service.batches import sealing, sending

    act, done = {
        "close": (sending.close_batch, "closed"),
        "seal": (sealing.seal_batch, "sealed"),
        "discard": (sending.discard_batch, "discarded"),
    }[action]
    act(open_installation(), OPERATOR, name, batch)
    if action == "close":
        _import_closed(name, [batch])
    click.echo(f"The batch {printable(batch)} is {done}.")


def _import_closed(name: str, closed: list[str]) -> None:
    """Here, unless a worker is the quicker."""
    from labeler.service.access import OPERATOR
    from labeler.service.batches.reports import get_batch
    from labeler.service.dispatch import import_sent_batches

    if closed:
        import_sent_batches(site := open_installation(), OPERATOR, name)
        for one in closed:
            if error := get_batch(site, OPERATOR, name, one).error:
                raise InputError(error)
