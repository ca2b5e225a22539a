"""Opening the installation that the environment names, and saying where it is served."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from labeler.service.installation import Installation

DEFAULT_PORT = 8000


def open_installation() -> "Installation":
    """It closes when the command ends."""
    return click.get_current_context().with_resource(_opened())


@contextmanager
def _opened() -> Iterator["Installation"]:
    from sqlalchemy.exc import OperationalError

    from labeler.service.installation import Installation

    with closing(Installation.from_environment()) as site:
        try:
            yield site
        except OperationalError as error:
            cause = str(error.orig).splitlines()[0]
            raise click.ClickException(f"The database failed: {cause}") from None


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
