"""waitress's loop over its sockets, at a cost that does not grow with the idle ones.

Its own loop asks every connection what it waits for, and hands them all to the system, several
times for each request. It also spins while another thread sends a reply, which keeps that thread
from the interpreter's lock.
"""

import time
from contextlib import suppress
from selectors import EVENT_READ, EVENT_WRITE, BaseSelector, DefaultSelector
from typing import Any

from waitress import wasyncore
from waitress.channel import HTTPChannel

_RETRY_SECONDS = 0.005
_REVIEW_SECONDS = 0.25
"""An idle connection is asked again this often, since the server may want it closed."""


def poll_until_closed(sockets: dict[int, Any]) -> None:
    """`sockets` is the server's map, by descriptor."""
    idle, review_at = set[int](), 0.0
    with DefaultSelector() as selector:
        watched = _Watched(selector)
        while sockets:
            if (now := time.monotonic()) >= review_at:
                idle, review_at = set(), now + _REVIEW_SECONDS
            watched.forget_closed(sockets)
            wait = _REVIEW_SECONDS
            for descriptor in sockets.keys() - idle:
                if (one := sockets.get(descriptor)) is None:
                    continue
                # In this order, a reply that another thread ends meanwhile is not taken for idle.
                wanted = EVENT_READ if one.readable() else 0
                if one.writable() and not one.accepting:
                    if _is_sending(one):
                        wait = _RETRY_SECONDS
                    else:
                        wanted |= EVENT_WRITE
                watched.want(descriptor, one, wanted)
                if wanted == EVENT_READ and isinstance(one, HTTPChannel) and not one.requests:
                    idle.add(descriptor)
            for key, happened in selector.select(wait):
                idle.discard(key.fd)
                for event, handle in ((EVENT_READ, wasyncore.read), (EVENT_WRITE, wasyncore.write)):
                    if happened & event and sockets.get(key.fd) is key.data:
                        handle(key.data)


class _Watched:
    """Tells the selector only of changes. A closed socket's number may be in use again."""

    def __init__(self, selector: BaseSelector) -> None:
        self._selector = selector
        self._wanted: dict[int, tuple[object, int]] = {}

    def want(self, descriptor: int, owner: object, events: int) -> None:
        if self._wanted.get(descriptor, (owner, 0)) != (owner, events):
            if self._wanted.pop(descriptor, None):
                self._selector.unregister(descriptor)
            if events:
                with suppress(OSError):  # Another thread has just closed it.
                    self._selector.register(descriptor, events, owner)
                    self._wanted[descriptor] = owner, events

    def forget_closed(self, sockets: dict[int, Any]) -> None:
        for descriptor in self._wanted.keys() - sockets.keys():
            self.want(descriptor, None, 0)


def _is_sending(connection: Any) -> bool:
    """Whether a request's own thread is writing to it just now."""
    if not isinstance(connection, HTTPChannel):
        return False
    if is_free := connection.outbuf_lock.acquire(blocking=False):
        connection.outbuf_lock.release()
    return not is_free
