"""Simulated annotators who label one project over HTTP, and remember what they were told."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle

import requests

from tests.processes import wait_for

_PAUSE_SECONDS = 0.05


class EndedError(Exception):
    """The test ended before the budget did."""


class Crowd:
    """Each client sends a request again, to the next address, until a server takes it."""

    def __init__(self, addresses, tokens, truth, project):
        self.addresses, self.truth, self.project = addresses, truth, project
        self.handed = {}
        """By query: the client and the item."""
        self.acknowledged = {}
        """By query: the item and its label."""
        self.setbacks = Counter()
        """The message of each 503, or `no reply`."""
        self._allowed, self._ended = 0, threading.Event()
        self._threads = ThreadPoolExecutor(len(tokens))
        self._clients = [self._threads.submit(self._label, token) for token in tokens]

    def allow(self, answers):
        """Work until about this many answers are in, so that some budget outlasts a fault."""
        self._allowed = answers

    def wait_for(self, condition, what):
        def met():
            for client in self._clients:
                if client.done():
                    client.result()
            return condition()

        return wait_for(met, what)

    def reach(self, answers):
        self.wait_for(lambda: len(self.acknowledged) >= answers, f"{answers} answers")

    def finish(self):
        self.allow(float("inf"))
        self.wait_for(lambda: all(client.done() for client in self._clients), "the budget's end")
        for client in self._clients:
            client.result()

    def close(self):
        self._ended.set()
        self._threads.shutdown()

    def _label(self, token):
        with requests.Session() as session:
            session.headers["Authorization"] = f"Bearer {token}"
            addresses = cycle(self.addresses)
            while not self._ended.wait(_PAUSE_SECONDS):
                if len(self.acknowledged) >= self._allowed:
                    continue
                asked = self._send(session, addresses, "POST", f"projects/{self.project}/queries")
                if asked.status_code == 204:
                    if asked.headers["Labeler-Idle"] == "finished":
                        return
                    continue
                query, item = asked.json()["id"], asked.json()["item"]["id"]
                assert self.handed.setdefault(query, (token, item)) == (token, item)
                assert query not in self.acknowledged, "an acknowledged answer was asked for again"
                answer = {"label": self.truth[item]}
                self._send(session, addresses, "PUT", f"queries/{query}/answer", answer)
                self.acknowledged[query] = (item, answer["label"])

    def _send(self, session, addresses, method, path, body=None):
        while not self._ended.is_set():
            url = f"{next(addresses)}/api/v1/{path}"
            try:
                reply = session.request(method, url, json=body, timeout=120)
            except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError):
                self.setbacks["no reply"] += 1
            else:
                if reply.status_code != 503:
                    assert reply.ok, f"{method} {path}: {reply.status_code} {reply.text}"
                    return reply
                self.setbacks[reply.json()["error"]["message"]] += 1
            self._ended.wait(4 * _PAUSE_SECONDS)
        raise EndedError
