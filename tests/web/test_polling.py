import threading
from contextlib import closing
from http.client import HTTPConnection

from waitress import create_server, wasyncore

from labeler.web.polling import poll_until_closed


def sized(environ, start_response):
    body = b"x" * int(environ["PATH_INFO"][1:])
    start_response("200 OK", [("Content-Length", str(len(body)))])
    return [body]


def test_idle_connections_are_served_again_and_closed_ones_make_room():
    sockets = {}
    server = create_server(sized, map=sockets, host="127.0.0.1", port=0)
    (polling := threading.Thread(target=poll_until_closed, args=[sockets], daemon=True)).start()

    def connect():
        return HTTPConnection("127.0.0.1", server.effective_port, timeout=30)

    def fetch(connection, size, **headers):
        connection.request("GET", f"/{size}", headers=headers)
        return len(connection.getresponse().read())

    with closing(connect()) as kept:
        # The largest reply does not fit in a socket's buffer, so the loop has to send the rest.
        for size in (1, 8_000_000, 10, 100):
            assert fetch(kept, size) == size
            for how in ("close", "keep-alive"):
                with closing(connect()) as brief:
                    assert fetch(brief, size, Connection=how) == size
    server.trigger.pull_trigger(lambda: wasyncore.close_all(sockets))
    polling.join(30)
    server.task_dispatcher.shutdown()
    assert not polling.is_alive()
