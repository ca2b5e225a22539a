"""Simulated annotators who send each request until it is taken, and remember each reply."""

import random
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import click

from benchmarks.service.client import Client, RefusedError
from benchmarks.service.stage import API

_PATIENCE_SECONDS = 300
_PAUSE_SECONDS = 0.2
_UNDOING = 0.03


def persist(
    clients: Sequence[Client], request: Callable[..., Any], setbacks: Counter[str] | None = None
) -> Any:
    """Any refusal but 503 ends the run."""
    deadline, setbacks = (
        time.monotonic() + _PATIENCE_SECONDS,
        Counter() if setbacks is None else setbacks,
    )
    while time.monotonic() < deadline:
        try:
            return request(random.choice(clients))
        except ConnectionError as error:
            setbacks[
                "no server" if isinstance(error.__cause__, ConnectionRefusedError) else "no reply"
            ] += 1
        except RefusedError as refusal:
            if refusal.status != 503:
                raise
            setbacks["503"] += 1
        time.sleep(_PAUSE_SECONDS / 2)
    raise click.ClickException("No server took a request for five minutes.")


class Team:
    """Half answer one item at a time and half in batches, and all undo now and then."""

    def __init__(
        self, ports: Sequence[int], people: Sequence[str], truth: Sequence[str], project: str
    ) -> None:
        self.acknowledged: dict[int, tuple[str, str]] = {}
        """By query: the item and its label."""
        self.setbacks: Counter[str] = Counter()
        self.undone = 0
        self._truth, self._batch = truth, f"{project}/answers"
        self._finished_at = [0] * len(people)
        self._ended, self._threads = threading.Event(), ThreadPoolExecutor(len(people))
        self._working = [
            self._threads.submit(self._label, number, [Client(port, person) for port in ports])
            for number, person in enumerate(people)
        ]

    def wait_for_answers(self, count: int) -> None:
        self._wait(lambda: len(self.acknowledged) >= count)

    def wait_until_spent(self, budget: int) -> None:
        """Until everyone has been told that this budget is spent. It must be, exactly."""
        self._wait(lambda: set(self._finished_at) == {budget})
        if len(self.acknowledged) != budget:
            raise click.ClickException(
                f"{len(self.acknowledged)} answers for a budget of {budget}."
            )

    def close(self) -> None:
        self._ended.set()
        self._threads.shutdown()

    def _wait(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not condition():
            for person in self._working:
                if person.done():
                    person.result()
            if time.monotonic() > deadline:
                raise click.ClickException("The annotators made no progress for five minutes.")
            time.sleep(0.005)

    def _label(self, number: int, clients: list[Client]) -> None:
        def send(method: str, path: str, body: object) -> Any:
            return persist(clients, lambda one: one.send(method, path, body), self.setbacks)

        hold, chance = 1 + 2 * (number % 2), random.Random(number)
        held: list[Any] = []
        while not self._ended.wait(0 if held else _PAUSE_SECONDS):
            given = {one["id"]: (id_ := one["item"]["id"], self._truth[int(id_)]) for one in held}
            if given.keys() & self.acknowledged.keys():
                raise click.ClickException(f"An acknowledged answer was asked for again: {given}")
            answers = [{"query": query, "label": label} for query, (_, label) in given.items()]
            if hold == 1 and answers:
                body = {"label": answers[0]["label"], "next": True}
                reply = send("PUT", f"{API}/queries/{answers[0]['query']}/answer", body)
            else:
                reply = send("POST", self._batch, {"answers": answers, "hold": hold})
            if refused := [one for one in reply.get("receipts", ()) if one["error"]]:
                raise click.ClickException(f"Answers were refused: {refused}")
            self.acknowledged |= given
            if given and chance.random() < _UNDOING:
                reply = send("POST", f"{API}/queries/{max(given)}/undo", {"next": True})
                del self.acknowledged[max(given)]
                self.undone += 1
            held = reply.get("queries") or [*filter(None, [reply.get("next")])]
            self._finished_at[number] = reply["budget"] if reply["idle"] == "finished" else 0
