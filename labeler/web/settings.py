"""How the web application sits in its network."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from labeler.errors import InputError


@dataclass(frozen=True)
class WebSettings:
    proxies: int = 0
    """How many proxies stand in front. With none, `X-Forwarded-*` headers are ignored."""
    url: str | None = None
    """The public address. With https, cookies are secure; with a path, pages live under it."""

    def __post_init__(self) -> None:
        if self.proxies < 0:
            raise InputError(f"The number of proxies cannot be {self.proxies}.")
        if self.url and not self.url.startswith(("http://", "https://")):
            raise InputError(f"The public address must start with https:// or http://: {self.url}")

    @property
    def is_https(self) -> bool:
        return (self.url or "").startswith("https://")

    @property
    def prefix(self) -> str:
        return urlsplit(self.url or "").path.rstrip("/")
