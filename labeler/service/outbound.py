"""The one client for requests that leave the service.

A destination is one that the operator's settings name or allow. No redirect is followed, so a
request and its key go nowhere else.
"""

import json
import math
import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from email.utils import parsedate_to_datetime
from urllib.parse import unquote, urlsplit

import requests
from urllib3.exceptions import ConnectTimeoutError, HTTPError, ProxyError, ReadTimeoutError

from labeler.errors import InputError

MAX_REPLY_BYTES = 8 * 2**20
_CONNECTING_SECONDS = 10
_FAILED_HANDSHAKE = re.compile("CERTIFICATE_VERIFY_FAILED|WRONG_VERSION_NUMBER|HANDSHAKE_FAILURE")
_TELLING_PART = 8
"""So many characters of a key in a row are hidden, since servers also echo a key in part."""
MAX_URL = 2_000
# Narrower than what parsers take, so that no two of them can read an address differently.
_PLAIN_URL = re.compile(
    r"(?P<scheme>https?)://(?P<host>[\w.-]+|\[[0-9a-f:]+\])(?::(?P<port>[1-9]\d{0,4}))?"
    r"(?P<path>/[\w.~!$&'()*+,;=:@%/-]*)?(?P<query>\?[\w.~!$&'()*+,;=:@%/?-]*)?",
    re.ASCII | re.IGNORECASE,
)
_LEAVES_ITS_FOLDER = re.compile(r"^\.[.;]|^\.$|[/\\%\x00-\x1f]")
_THIS_MACHINE = ("127.0.0.1", "[::1]", "localhost")
_USUAL_PORTS = {"http": 80, "https": 443}


class NotSentError(Exception):
    """No connection was made, so the destination has seen nothing."""


class NoReplyError(Exception):
    """The destination may have acted on the request."""


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str] = field(repr=False)
    body: bytes = field(repr=False)

    @property
    def retry_after(self) -> float | None:
        """The seconds for which the destination asks to be left alone."""
        for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
            with suppress(KeyError, ValueError):
                if 0 <= (seconds := unit * float(self.headers[name])) < math.inf:
                    return seconds
        with suppress(KeyError, ValueError):
            until = parsedate_to_datetime(self.headers["retry-after"])
            return max(until.timestamp() - time.time(), 0)
        return None


@dataclass(frozen=True)
class Destination:
    url: str = field(repr=False)
    key: str = field(default="", repr=False)

    @classmethod
    def from_settings(cls, url_variable: str, key_variable: str) -> "Destination":
        """No message repeats a value, since a mistyped one may hold the key."""
        url, key = (os.environ.get(name, "").strip() for name in (url_variable, key_variable))
        try:
            parts = urlsplit(url)
            is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
            requests.Request("POST", url).prepare()
        except ValueError:
            is_address = False
        if not is_address:
            raise InputError(f"{url_variable} must be an address, from http:// or https:// on.")
        if "@" in parts.netloc:
            raise InputError(f"{url_variable} cannot hold a password. Give it as {key_variable}.")
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{key_variable} must be one line of ASCII characters.")
        return cls(url, key)

    @property
    def address(self) -> str:
        """For people. A query may hold a secret, so it is left out."""
        return urlsplit(self.url)._replace(query="", fragment="").geturl()

    @property
    def origin(self) -> str:
        """For logs and whatever is stored, since a path may hold a secret too."""
        return _origin(self.url)

    def ending_in(self, path: str) -> "Destination":
        parts = urlsplit(self.url)
        longer = parts.path.rstrip("/").removesuffix(path) + path
        return replace(self, url=parts._replace(path=longer).geturl())

    def without_key(self, text: str) -> str:
        """For anything that the destination said, before it is stored or shown."""
        if not self.key:
            return text
        starts = range(max(len(self.key) - _TELLING_PART, 0) + 1)
        parts = {self.key[start : start + _TELLING_PART] for start in starts}
        words = re.split(r"(\s+)", text.replace(self.key, "[key]"))
        return "".join("[key]" if any(part in word for part in parts) else word for word in words)

    def post(self, document: object, seconds: float) -> Reply:
        return send(self._request(json.dumps(document, ensure_ascii=False).encode(), {}), seconds)

    def notify(self, body: bytes, seconds: float, headers: Mapping[str, str]) -> Reply:
        """`body` is JSON. The reply's own is not awaited: a receiver may answer and then work."""
        return send(self._request(body, headers), seconds, with_body=False)

    def _request(self, body: bytes, headers: Mapping[str, str]) -> requests.PreparedRequest:
        own = {"Content-Type": "application/json", "User-Agent": "labeler", **headers}
        return requests.Request("POST", self.url, own, data=body, auth=self._sign).prepare()

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if self.key:
            request.headers["Authorization"] = f"Bearer {self.key}"
        return request


@dataclass(frozen=True)
class AllowedAddresses:
    """Where users may have requests sent: to one of the operator's addresses, or below it.

    Hosts are compared as written, so no user picks a name, and none is looked up to decide.
    """

    variable: str
    prefixes: tuple[str, ...] = field(repr=False)

    @classmethod
    def from_settings(cls, variable: str) -> "AllowedAddresses":
        prefixes = tuple(os.environ.get(variable, "").replace(",", " ").split())
        if any("?" in prefix or _parts(prefix) is None for prefix in prefixes):
            raise InputError(
                f"{variable} must list addresses such as https://hooks.example.org/labeler, "
                "with no wildcard, password or query."
            )
        return cls(variable, prefixes)

    @property
    def origins(self) -> list[str]:
        return sorted(set(map(_origin, self.prefixes)))

    def destination(self, url: str) -> Destination:
        if not self.prefixes:
            raise InputError(f"The operator has allowed no address. That takes {self.variable}.")
        if (parts := _parts(url)) is None:
            raise InputError(
                "Give a plain address, from http:// or https:// on. It cannot hold a password, a "
                "space, a # or a .., and other letters than ASCII must be encoded."
            )
        for prefix in filter(None, map(_parts, self.prefixes)):
            if parts[: len(prefix)] == prefix:
                return Destination(url)
        raise InputError(
            f"The operator does not allow this address. It must be at or below one of those in "
            f"{self.variable}, which are at {', '.join(self.origins)}."
        )


def _parts(url: str) -> list[str] | None:
    """The scheme, the host, the port and each step of the path. None unless it is plain."""
    found = _PLAIN_URL.fullmatch(url) if len(url) <= MAX_URL else None
    if found is None or int(found["port"] or 0) >= 2**16:
        return None
    steps = (found["path"] or "").removesuffix("/").split("/")[1:]
    if any(_LEAVES_ITS_FOLDER.search(unquote(step)) for step in steps):
        return None
    try:
        requests.Request("POST", url).prepare()
    except ValueError:
        return None
    scheme = found["scheme"].lower()
    return [scheme, found["host"].lower(), found["port"] or str(_USUAL_PORTS[scheme]), *steps]


def is_confidential(url: str) -> bool:
    """Whether a request to it goes under TLS, or stays on this machine."""
    found = _PLAIN_URL.fullmatch(url)
    return found is not None and (found["scheme"] == "https" or found["host"] in _THIS_MACHINE)


def _origin(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}"


def send(request: requests.PreparedRequest, seconds: float, with_body: bool = True) -> Reply:
    """Send it once, and wait about `seconds` for the whole reply.

    Each request has a connection of its own. On one that was kept open, a request that never
    arrived could not be told from one whose reply was lost.
    """
    url, deadline, body = str(request.url), time.monotonic() + seconds, bytearray()
    late = NoReplyError(f"No reply came within {seconds:g} seconds.")
    request.register_hook("response", _forget_location)
    try:
        with (
            requests.Session() as session,
            session.send(
                request,
                timeout=(_CONNECTING_SECONDS, seconds),
                allow_redirects=False,
                # The operator's proxy and certificates, as the usual variables name them.
                **session.merge_environment_settings(url, {}, stream=True, verify=None, cert=None),
            ) as reply,
        ):
            while with_body and (part := reply.raw.read1(2**16, decode_content=True)):
                body += part
                if len(body) > MAX_REPLY_BYTES:
                    raise NoReplyError("The reply was too long.")
                if time.monotonic() > deadline:
                    raise late
            return Reply(reply.status_code, reply.headers, bytes(body))
    # The library's own messages hold the whole address, so none is passed on.
    except (requests.ReadTimeout, ReadTimeoutError):
        raise late from None
    except (requests.RequestException, HTTPError) as error:
        cause = getattr(error.args[0], "reason", None) if error.args else None
        if _FAILED_HANDSHAKE.search(str(cause)):
            raise NotSentError(f"{_origin(url)} offers no TLS that is trusted.") from None
        # A refused connection and an unknown host are of the first kind too.
        if isinstance(cause, ConnectTimeoutError | ProxyError):
            raise NotSentError(f"{_origin(url)} cannot be reached.") from None
        raise NoReplyError("The connection broke before the reply was whole.") from None


def _forget_location(reply: requests.Response, **_: object) -> None:
    """Even where it follows no redirect, requests reads one's whole body and parses its target."""
    reply.headers.pop("Location", None)
