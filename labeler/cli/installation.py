"""Opening the installation that the environment names, and saying where it is served."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from labeler.service.installation import Installation
    from labeler.store.database import Database

DEFAULT_PORT = 8000
_QUESTION = "labeler.question"


def open_installation() -> "Installation":
    """It closes when the command ends."""
    from labeler.service.installation import Installation

    context = click.get_current_context()
    site = context.with_resource(closing(Installation.from_environment()))
    context.with_resource(explaining_failures_of(site.database))
    return site.about(context.meta.get(_QUESTION))


question_option = click.option(
    "--question",
    metavar="NAME",
    expose_value=False,
    callback=lambda context, _, name: context.meta.update({_QUESTION: name}),
    help="Which of the project's questions is meant, if it has several.",
)
"""The installation that the command opens is then about that question."""


@contextmanager
def explaining_failures_of(database: "Database") -> Iterator[None]:
    from sqlalchemy.exc import DatabaseError

    try:
        yield
    except DatabaseError as error:
        cause = str(error.orig).splitlines()[0]
        raise click.ClickException(f"The database {database} failed: {cause}") from None


def remember_address(site: "Installation", address: str) -> None:
    """So that links printed by other commands lead to the server as it was last started."""
    with suppress(OSError):
        (site.home / "address").write_text(address)


def public_address(site: "Installation") -> str:
    if given := os.environ.get("LABELER_URL"):
        return given.rstrip("/")
    with suppress(OSError):
        return (site.home / "address").read_text()
    return f"http://127.0.0.1:{DEFAULT_PORT}"


def link_address(address: str, secret: str) -> str:
    return f"{address}/link/{secret}"
