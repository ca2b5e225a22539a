"""Against `labeler serve` on loopback, and against a stand-in that fails on cue."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from werkzeug.serving import make_server

from labeler import Client, InputError, load_model
from labeler.client import connection
from labeler.documents import Item, OpenQuery
from labeler.errors import BusyError
from labeler.service.access import OPERATOR
from labeler.service.dispatch import drain
from labeler.service.people import tokens
from labeler.service.projects import exports
from labeler.web.app import create_app
from tests.model_file.samples import TOPICS, texts
from tests.processes import environment, free_port, serving, wait_for

QUERY = OpenQuery(1, "random", Item("0", {}, None, {}), 0.0, 0, [])


def code_of(action, *arguments):
    with pytest.raises(InputError) as raised:
        action(*arguments)
    return raised.value.code


@pytest.mark.slow
def test_a_project_is_labeled_across_a_restart(site, manager, tmp_path):
    token, env = tokens.create_token(site, OPERATOR, manager.name)[1], environment(site)
    port, (items, truth) = free_port(), texts(150)
    with Client(f"http://127.0.0.1:{port}", token, patience=180) as client:
        with serving(env, port=port) as server:
            project = client.create_project(
                "my topics?", items[:120], TOPICS, budget=40, standard="one-answer"
            )
            assert project.import_suggestions(truth[:120], "llm")["suggestions"] == {"llm": 120}
            assert project.advice().verdict == "keep going"
            project.tell_many({one: truth[int(one.item.id)] for one in project.ask_many(10)})
            held = project.ask()
            server.kill()
            server.wait()

        with ThreadPoolExecutor() as thread:
            told = thread.submit(project.tell, held, right := truth[int(held.item.id)])
            with serving(env, port=port):
                told.result()
                project.tell(held, right)
                assert project.status().spent == 11
                wrong = next(name for name in TOPICS if name != right)
                assert code_of(project.tell, held, wrong) == "already_answered"
                assert code_of(project.tell_many, {held: "news"}) == "unknown_label"

                while query := project.ask():
                    assert query.item.cells == {"text": items[int(query.item.id)]}
                    project.tell(query, truth[int(query.item.id)])
                assert (project.idle, project.status().spent) == ("finished", 40)
                assert len(list(client.each("/projects/my topics%3F/items", limit=7))) == 120
                assert len(list(project.items(status="answered"))) == 40
                assert list(project.labels().values()) == truth[:120].tolist()
                wait_for(lambda: project.advice().suggestions, "the source's record")

                project.export(tmp_path / "model", "model")
                found = project.predict(pd.DataFrame({"text": items[120:] * 40}))
                assert [one.id for one in found] == [str(row) for row in range(1200)]
                assert [one.label for one in found[:30]] == truth[120:].tolist()
                assert (load_model(tmp_path / "model").predict(items[120:]) == truth[120:]).all()

                assert (
                    code_of(client.create_project, "my topics?", items, TOPICS, 9) == "name_taken"
                )
                assert code_of(client.create_project, "p", np.ones((1, 2)), "ab", 9) == "job_failed"
                assert code_of(client.project("none").status) == "not_found"
                with Client(server.address, "stale") as stranger:
                    assert code_of(stranger.projects) == "unauthorized"


@contextmanager
def client_of(server, token):
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    try:
        with Client(f"http://127.0.0.1:{server.server_address[1]}", token) as client:
            yield client
    finally:
        server.shutdown()


def on_pause(monkeypatch, action):
    """The client calls `action` in place of sleeping."""
    monkeypatch.setattr(connection, "time", SimpleNamespace(monotonic=time.monotonic, sleep=action))


def test_an_export_does_not_wait_for_answers_that_came_after_it_was_asked_for(
    site, manager, make_project, monkeypatch, tmp_path
):
    truth, pauses = make_project(strategy="s2"), []
    token = tokens.create_token(site, OPERATOR, manager.name)[1]
    monkeypatch.setattr(exports, "PATIENCE_SECONDS", 0)

    def answer():
        query = project.ask()
        project.tell(query, truth[query.item.id])

    def has_caught_up():
        drain(site)
        with suppress(BusyError):  # The request's own thread may still be fitting.
            return exports.export(site, OPERATOR, "disc", "diagrams")

    def catch_up_and_fall_behind(seconds):
        pauses.append(seconds)
        assert pauses == [5], "it pauses once, for as long as Retry-After says"
        wait_for(has_caught_up, "the results")
        answer()

    with client_of(make_server("127.0.0.1", 0, create_app(site)), token) as client:
        project = client.project("disc")
        for _ in range(3):
            answer()
        on_pause(monkeypatch, catch_up_and_fall_behind)
        project.export(tmp_path / "diagrams.json", "diagrams")
    assert pauses == [5]
    assert json.loads((tmp_path / "diagrams.json").read_text())["answered"]["labels"] == 3


@contextmanager
def scripted(*statuses, headers=(("Location", "/elsewhere"),), bodies=None):
    """A server that gives these replies in turn. None hangs up."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def reply(self):
            self.rfile.read(int(self.headers["Content-Length"] or 0))
            seen.append(self.path)
            if status := statuses[len(seen) - 1]:
                self.send_response(status)
                for header in headers:
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(bodies[len(seen) - 1] if bodies else b"")

        do_GET = do_PUT = do_POST = reply

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server, client_of(server, "token") as client:
        yield client, seen


def test_an_answer_is_sent_again_until_it_is_acknowledged():
    with scripted(None, 503, 200) as (client, seen):
        client.project("p").tell(QUERY, "a")
    assert seen == ["/api/v1/queries/1/answer"] * 3


@pytest.mark.parametrize(("status", "code"), [(None, "reply_lost"), (503, "unreachable")])
def test_what_may_have_been_done_is_not_done_twice(status, code):
    with scripted(status, 200) as (client, seen):
        assert code_of(client.request, "POST", "/users", {}) == code
    assert len(seen) == 1


def test_a_download_that_is_cut_short_starts_over(tmp_path, monkeypatch):
    monkeypatch.setattr("labeler.client.connection._BYTES_AT_ONCE", 2)
    length, bodies = [("Content-Length", "6")], [b"wrong", b"id\r\n7\n"]
    with scripted(200, 200, headers=length, bodies=bodies) as (client, _):
        client.project("p").export(tmp_path / "labels.csv")
    assert (tmp_path / "labels.csv").read_bytes() == bodies[1]


def test_a_redirect_is_reported_and_not_followed():
    with scripted(302, 200) as (client, seen), pytest.raises(InputError, match="/elsewhere"):
        client.projects()
    assert len(seen) == 1


def test_a_location_gives_the_query_and_never_another_address():
    with scripted(503, 503, 200, headers=[("Location", "/other?a=1&revision=7")]) as (client, seen):
        client.request("GET", "/export", a=1)
    assert seen == ["/api/v1/export?a=1", *["/api/v1/export?a=1&revision=7"] * 2]


@pytest.mark.parametrize(
    ("header", "expected"),
    [("7", [7]), ("soon", [0.1]), ("Thu, 01 Jan 2015 00:00:00 GMT", [0.1]), ("3600", [])],
)
def test_retry_after_is_kept_to_within_the_patience(header, expected, monkeypatch):
    pauses = []
    on_pause(monkeypatch, pauses.append)
    with scripted(429, 404, headers=[("Retry-After", header)]) as (client, seen):
        code_of(client.projects)
    assert (pauses, len(seen)) == (expected, len(expected) + 1)


def test_patience_ends():
    with Client(f"http://127.0.0.1:{free_port()}", "token", patience=0.15) as client:
        assert code_of(client.request, "POST", "/users", {}) == "unreachable"
