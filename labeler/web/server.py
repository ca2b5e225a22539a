"""The production WSGI server."""

import errno
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from waitress import create_server, wasyncore
from waitress.server import BaseWSGIServer

from labeler.errors import InputError
from labeler.pools.limits import MAX_UPLOAD_BYTES
from labeler.service.installation import Installation
from labeler.service.labeling.warming import warm_up
from labeler.web.app import create_app
from labeler.web.polling import poll_until_closed
from labeler.web.settings import WebSettings

_THREADS = 8
_CONNECTIONS = 900
_FINISH_SECONDS = 20
_LOCK_WAIT_SECONDS = 10  # A request that waits longer for a lock gets a 503.


def listen(host: str, port: int) -> socket.socket:
    """Port 0 takes any that is free."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        is_taken = error.errno in (errno.EADDRINUSE, errno.EACCES)
        remedy = "Choose another port (--port)." if is_taken else "Choose another host (--host)."
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. {remedy}"
        ) from None


def local_address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def serving(site: Installation, listener: socket.socket, settings: WebSettings) -> Iterator[None]:
    """Leaving the block lets requests under way finish, and takes no more."""
    app = create_app(site, settings)
    # This freezes what exists so far against garbage collection, so it comes after the app.
    warm_up(site)
    site.database.lock_waits.seconds = _LOCK_WAIT_SECONDS
    sockets: dict[int, Any] = {}
    server = create_server(
        app,
        map=sockets,
        sockets=[listener],
        threads=_THREADS,
        connection_limit=_CONNECTIONS,
        # A little over the application's limit, which refuses in better words.
        max_request_body_size=MAX_UPLOAD_BYTES + 2**24,
        # The application itself ignores these headers unless it is told of a proxy.
        clear_untrusted_proxy_headers=False,
        ident="labeler",
    )
    threading.Thread(target=poll_until_closed, args=[sockets], daemon=True).start()
    try:
        yield
    finally:
        _shut_down(server)


def _shut_down(server: BaseWSGIServer) -> None:
    """Refuse new connections, and close each of the others once its reply has been sent."""

    def close_idle_connections() -> None:
        for channel in server.active_channels.values():
            if not (channel.request or channel.requests or channel.total_outbufs_len):
                channel.will_close = True

    # The trigger runs these in the thread that owns the sockets.
    server.trigger.pull_trigger(lambda: wasyncore.dispatcher.close(server))
    deadline = time.monotonic() + _FINISH_SECONDS
    while server.active_channels and time.monotonic() < deadline:
        server.trigger.pull_trigger(close_idle_connections)
        time.sleep(0.02)
    server.task_dispatcher.shutdown()
