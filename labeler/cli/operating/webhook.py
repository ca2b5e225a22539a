"""`labeler webhook`: where a project's events go, and what became of them."""

import sys
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import click

from labeler.cli.installation import open_installation
from labeler.cli.terminal import print_json, print_table

if TYPE_CHECKING:
    from labeler.documents import Delivery
    from labeler.service.installation import Installation

_project_argument = click.argument("name", metavar="PROJECT")
_id_argument = click.argument("id_", metavar="ID", type=int)
_json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")


@click.group()
def webhook() -> None:
    """Have other programs told of a project's events."""


@webhook.command()
@_project_argument
@click.argument("url")
@click.option("--event", "events", multiple=True, help="Send only this event. Repeatable.")
@_json_option
def add(name: str, url: str, events: tuple[str, ...], as_json: bool) -> None:
    """Add a webhook, and print the secret that signs its events."""
    from labeler.service.access import OPERATOR
    from labeler.service.webhooks.managing import add_webhook

    added = add_webhook(open_installation(), OPERATOR, name, url, events)
    if as_json:
        print_json(added)
    else:
        click.echo(f"Added webhook {added.id}. Its secret is not shown again.", err=True)
        click.echo(added.secret)


@webhook.command("list")
@_project_argument
@_json_option
def list_(name: str, as_json: bool) -> None:
    """List a project's webhooks."""
    from labeler.service.access import OPERATOR
    from labeler.service.webhooks.managing import list_webhooks

    found = list_webhooks(open_installation(), OPERATOR, name)
    if as_json:
        print_json(found)
    else:
        rows = [(one.id, one.address, ", ".join(one.events) or "all") for one in found]
        print_table("", ["Id", "Address", "Events"], rows)


@webhook.command()
@_project_argument
@_id_argument
def remove(name: str, id_: int) -> None:
    """Remove a webhook, with its log."""
    from labeler.service.access import OPERATOR
    from labeler.service.webhooks.managing import remove_webhook

    remove_webhook(open_installation(), OPERATOR, name, id_)


@webhook.command()
@_project_argument
@_id_argument
def test(name: str, id_: int) -> None:
    """Send a test event now. The status is 1 if it is not taken."""
    from labeler.service.access import OPERATOR
    from labeler.service.webhooks.managing import send_test

    site = open_installation()
    _send_now(site, name, send_test(site, OPERATOR, name, id_))


@webhook.command()
@_project_argument
@_id_argument
def resend(name: str, id_: int) -> None:
    """Send the log's event with this id again now. The status is 1 if it is not taken."""
    from labeler.service.access import OPERATOR
    from labeler.service.webhooks.managing import send_again

    site = open_installation()
    _send_now(site, name, send_again(site, OPERATOR, name, id_))


@webhook.command()
@_project_argument
@click.option("--limit", default=50, show_default=True, help="How many events to list.")
@_json_option
def log(name: str, limit: int, as_json: bool) -> None:
    """List the events, newest first, and what became of each."""
    from labeler.service.access import OPERATOR
    from labeler.service.webhooks.managing import list_deliveries

    found = list_deliveries(open_installation(), OPERATOR, name, limit=limit).entries
    if as_json:
        print_json(found)
        return
    rows = [
        (
            one.id,
            f"{datetime.fromtimestamp(one.created_at, UTC):%Y-%m-%d %H:%M} UTC",
            one.event,
            one.webhook,
            one.state,
            len(one.attempts),
            one.attempts[-1].error if one.attempts else None,
        )
        for one in found
    ]
    print_table("", ["Id", "When", "Event", "Webhook", "State", "Attempts", "Last error"], rows)


def _send_now(site: "Installation", name: str, waiting: "Delivery") -> None:
    from labeler.service.access import OPERATOR
    from labeler.service.webhooks import managing, sending

    sending.send_due(site, waiting.webhook)
    attempts = managing.get_delivery(site, OPERATOR, name, waiting.id).attempts
    if attempts == waiting.attempts:
        click.echo("A worker is sending it. `labeler webhook log` shows what becomes of it.")
    elif error := attempts[-1].error:
        click.echo(f"{error} The event will be tried again.", err=True)
        sys.exit(1)
    else:
        click.echo(f"Delivered: the receiver answered {attempts[-1].status}.")
