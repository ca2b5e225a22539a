"""Opening the installation that the environment names, and saying where it is served."""

import os
from contextlib import closing, suppress
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from labeler.service.installation import Installation

DEFAULT_PORT = 8000


def open_installation() -> "Installation":
    """It closes when the command ends."""
    from labeler.service.installation import Installation

    return click.get_current_context().with_resource(closing(Installation.from_environment()))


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
