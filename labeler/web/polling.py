"""waitress's loop over its sockets, at a cost that does not grow with the idle ones.

Its own loop asks every connection what it waits for, several times for each request. With
hundreds of annotators that is a sixth of a web process's work.
"""

import select
import time
from contextlib import suppress
from typing import Any

from waitress import wasyncore
from waitress.channel import HTTPChannel

_WAKE_MILLISECONDS = 1000
_REVIEW_SECONDS = 0.1
"""An idle connection is asked again this often, since the server may want it closed."""


def poll_until_closed(sockets: dict[int, Any]) -> None:
    """`sockets` is the server's map, by descriptor."""
    poller, reading = select.poll(), select.POLLIN | select.POLLPRI
    idle, review_at = set[int](), 0.0
    while sockets:
        if (now := time.monotonic()) >= review_at:
            idle, review_at = set(), now + _REVIEW_SECONDS
        for descriptor in sockets.keys() - idle:
            if (one := sockets.get(descriptor)) is None:
                continue
            # In this order, a reply that another thread ends meanwhile is not taken for idleness.
            wanted = reading if one.readable() else 0
            wanted |= select.POLLOUT if one.writable() and not one.accepting else 0
            if wanted:
                poller.register(descriptor, wanted)
            else:
                with suppress(KeyError):
                    poller.unregister(descriptor)
            if wanted == reading and isinstance(one, HTTPChannel) and not one.requests:
                idle.add(descriptor)
        for descriptor, happened in poller.poll(_WAKE_MILLISECONDS):
            idle.discard(descriptor)
            if (one := sockets.get(descriptor)) is None or happened & select.POLLNVAL:
                poller.unregister(descriptor)  # It was closed, and its number may be in use again.
            else:
                wasyncore.readwrite(one, happened)
