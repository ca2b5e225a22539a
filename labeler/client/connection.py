"""Requests to a server, sent again for as long as that is safe and could help."""

import time
from collections.abc import Callable, Iterator
from functools import cache
from typing import IO, Any, TypeVar
from urllib.parse import urlsplit

import requests
from pydantic import TypeAdapter
from urllib3.exceptions import ConnectTimeoutError, InvalidHeader
from urllib3.util import Retry

from labeler.errors import InputError

T = TypeVar("T")
Document = dict[str, Any]
PREFIX = "/api/v1"
_TEMPORARY = (429, 502, 503, 504)
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 5.0
_CONNECTING_SECONDS, _REPLYING_SECONDS = 10, 300
_PAGE_SIZE = 1000
_BYTES_AT_ONCE = 2**20


def pauses() -> Iterator[float]:
    """The seconds between tries, which grow."""
    pause = _FIRST_PAUSE
    while True:
        yield pause
        pause = min(1.5 * pause, _LONGEST_PAUSE)


class Connection:
    def __init__(self, address: str, token: str, patience: float) -> None:
        if urlsplit(address).scheme not in ("http", "https") or not urlsplit(address).hostname:
            raise InputError(f"An address starts with http:// or https://, unlike {address!r}.")
        if (
            not isinstance(token, str)
            or not (token := token.strip()).isascii()
            or not token.isprintable()
        ):
            raise InputError("That is no API token. Make one on your account page.", "unauthorized")
        self.address, self.patience = address.rstrip("/").removesuffix(PREFIX), patience
        self.session = requests.Session()
        # A plain header would be replaced by the credentials in a .netrc file.
        self.session.auth = _Bearer(token)

    def send(
        self,
        method: str,
        path: str,
        *,
        repeatable: bool = False,
        into: IO[bytes] | None = None,
        **parts: Any,
    ) -> requests.Response:
        """A request that is not `repeatable` is sent again only if it never left this machine.

        With `into`, the body of a successful reply goes to that file, and is not held in memory.
        """
        repeatable = repeatable or method in ("GET", "PUT")
        url, deadline = f"{self.address}{PREFIX}{path}", time.monotonic() + self.patience
        timeout = _CONNECTING_SECONDS, _REPLYING_SECONDS
        for pause in pauses():
            try:
                reply = self.session.request(
                    method, url, timeout=timeout, allow_redirects=False, stream=True, **parts
                )
                _receive(reply, into)
            except requests.exceptions.SSLError as error:
                raise InputError(f"{self.address} is not trusted: {error}", "unreachable") from None
            except (
                requests.ConnectionError,
                requests.Timeout,
                requests.exceptions.ChunkedEncodingError,
            ) as error:
                if not (repeatable or _was_never_sent(error)):
                    raise InputError(
                        f"The reply from {self.address} was lost. The change may have been made.",
                        "reply_lost",
                    ) from error
                refusal = InputError(f"{self.address} does not answer.", "unreachable")
            else:
                if reply.status_code < 300:
                    return reply
                refusal = _refusal(reply)
                if reply.status_code not in _TEMPORARY or not repeatable:
                    break
                pause = max(pause, _retry_after(reply))
                # An export's `Location` pins the revision to wait for, so that later answers do
                # not put it off for ever. Only its query is used, so the token goes nowhere else.
                if pinned := urlsplit(reply.headers.get("Location", "")).query:
                    url, parts["params"] = url.partition("?")[0], pinned
            if time.monotonic() + pause > deadline:
                break
            time.sleep(pause)
        raise refusal

    def call(self, method: str, path: str, **parts: Any) -> Any:
        reply = self.send(method, path, **parts)
        try:
            return reply.json() if reply.content else None
        except ValueError:
            raise _refusal(reply) from None

    def each(self, path: str, query: Document) -> Iterator[Any]:
        offset = 0
        while True:
            page = self.call("GET", path, params={"limit": _PAGE_SIZE, **query, "offset": offset})
            yield from page["results"]
            if page["next"] is None:
                return
            offset += len(page["results"])


class _Bearer(requests.auth.AuthBase):
    def __init__(self, token: str) -> None:
        self._token = token

    def __call__(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request


def _receive(reply: requests.Response, into: IO[bytes] | None) -> None:
    with reply:
        if into is None or reply.status_code >= 300:
            _ = reply.content
            return
        into.seek(0)
        into.truncate()  # An earlier try may have been cut short.
        into.writelines(reply.iter_content(_BYTES_AT_ONCE))


def parsed(kind: type[T], document: Document) -> T:
    """Fields that a later server adds are passed over."""
    return _adapter(kind).validate_python(document)


_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


def error_of(problem: Document) -> InputError:
    return InputError(problem["message"], problem.get("reason") or problem["code"])


def _refusal(reply: requests.Response) -> InputError:
    try:
        return error_of(reply.json()["error"])
    except (ValueError, LookupError, TypeError):
        moved = f" It points to {reply.headers['Location']}." if reply.is_redirect else ""
        said = f"{reply.url} answered {reply.status_code}, and not as labeler does.{moved}"
        return InputError(said, "unreachable")


def _retry_after(reply: requests.Response) -> float:
    """The seconds that the server, or a proxy before it, asks to be left alone."""
    try:
        return Retry().parse_retry_after(reply.headers.get("Retry-After", "0"))
    except InvalidHeader:
        return 0


def _was_never_sent(error: Exception) -> bool:
    cause = getattr(error.args[0], "reason", None) if error.args else None
    return isinstance(cause, ConnectTimeoutError)  # A refused connection is one too.
