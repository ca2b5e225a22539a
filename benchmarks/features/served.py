"""The features of a running server, by page, API and command, in the order of a project's life."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

import click

from benchmarks.features.inputs import Inputs
from benchmarks.features.stopwatch import Stopwatch
from benchmarks.service.annotators import Page, Program, form_token, signed_in
from benchmarks.service.client import RefusedError
from benchmarks.service.stage import API, Stage

PATIENCE = 300
"""Seconds. What takes longer counts as failed."""
_PAGES, _ROUTES = "/projects/timed", f"{API}/projects/timed"
_ROUNDS = 20
_SECONDS_AN_ANSWER = 0.05
_LOOKS = {
    "Dashboard": ("", "/estimate"),
    "List items": ("/items", "/items"),
    "List answered items": ("/items?status=answered", "/items?status=answered"),
    "List inferred labels": ("/items/inferred", "/inferred"),
    "One item's history": ("/items/7", "/item?id=7"),
    "Boundary": ("/boundary", "/boundary"),
    "Quality": ("/quality", "/quality"),
    "Review": ("/review", "/review"),
    "Shares": ("/shares", "/shares"),
    "Settings": ("/settings", "/settings"),
}
_EXPORTS = {
    "Export labels, CSV": ("labels", "csv"),
    "Export labels, xlsx": ("labels", "xlsx"),
    "Export labels, JSON Lines": ("labels", "jsonl"),
    "Export labels, Parquet": ("labels", "parquet"),
    "Export answers": ("answers", "csv"),
}


class Served:
    def __init__(self, stage: Stage, port: int, inputs: Inputs, timed: Stopwatch) -> None:
        self.stage, self.port, self.inputs, self.timed = stage, port, inputs, timed
        self.api = stage.manager(port)
        self.browser = signed_in(stage, port, "manager")

    def live_through(self, answers: int) -> None:
        self.start()
        self.answer(answers)
        self.hand_over()
        self.look()
        self.change()

    def start(self) -> None:
        inputs, timed = self.inputs, self.timed
        timed("Start", "API", self._first_question)
        self.program = Program(self.stage, self.port, "program", inputs.truth)
        options = "--classes", ",".join(inputs.classes), "--budget", inputs.size
        self.command("Start", "project", "create", "other", inputs.pool, *options)
        self.command("Delete a project", "project", "delete", "other", "--confirm", "other")

    def answer(self, count: int) -> None:
        for _ in range(count - 2 * _ROUNDS):
            self.program.round()
            time.sleep(_SECONDS_AN_ANSWER)
        page = Page(self.stage, self.port, "person", self.inputs.truth)
        self.timed("Answer, and get the next item", "page", page.round, _ROUNDS)
        self.timed("Answer, and get the next item", "API", self.program.round, _ROUNDS)

    def hand_over(self) -> None:
        """Each follows a new answer, as it does while a team is at work."""
        ask = partial(self.api.send, "POST")
        form = form_token(self.page(f"{_PAGES}/versions").decode())
        item = {"items": [self.inputs.record()]}
        steps: list[tuple[str, str, Callable[[], object]]] = [
            ("Report", "API", partial(self.route, "/exports/report")),
            ("Report", "page", partial(self.page, f"{_PAGES}/report")),
            ("Save a version", "API", partial(ask, f"{_ROUTES}/versions", {"name": "one"})),
            (
                "Save a version",
                "page",
                partial(self.browser.submit, f"{_PAGES}/versions", form | {"version": "two"}),
            ),
            ("Predict a first item", "API", partial(ask, f"{_ROUTES}/predictions", item)),
            ("Export the model", "API", partial(self.route, "/exports/model")),
            ("Export the model", "page", partial(self.page, f"{_PAGES}/data/model")),
        ]
        for feature, interface, step in steps:
            self.program.round()
            self.timed(feature, interface, partial(_once_current, step))
        predict = partial(_once_current, partial(ask, f"{_ROUTES}/predictions", item))
        self.timed("Answer, and predict one item", "API", lambda: self._after_answer(predict), 9)
        commands: list[tuple[object, ...]] = [
            ("Report", "export", "timed", "--content", "report", "--output", "report.html"),
            ("Save a version", "project", "save-version", "timed", "three"),
            ("Predict one item", "predict", "timed", self.inputs.one_item),
            ("Export the model", "export-model", "timed", "model.labeler"),
        ]
        for title, *words in commands:
            self.program.round()
            self.command(str(title), *words)

    def look(self) -> None:
        """The estimates are current by now, so no wait for a fit is counted."""
        self.command("Dashboard", "project", "status", "timed")
        search = f"/items?search={quote(self.inputs.word())}"
        for feature, (page, route) in (_LOOKS | {"Search": (search, search)}).items():
            self.timed(feature, "page", partial(self.page, _PAGES + page))
            self.timed(feature, "API", partial(self.route, route))
        for feature, (content, format) in _EXPORTS.items():
            self.timed(feature, "API", partial(self.route, f"/exports/{content}?format={format}"))
        download = f"{_PAGES}/data/export?content=labels&format=csv"
        self.timed("Export labels, CSV", "page", partial(self.page, download))
        self.command("Export labels, CSV", "export", "timed", "--output", "labels.csv")
        self.command("Back up", "backup", "backup.db")

    def change(self) -> None:
        inputs, timed, send = self.inputs, self.timed, self.api.send
        for feature, command, route, field, make in [
            ("Import 1% of the labels", "import-labels", "/labels", "labels", inputs.more_labels),
            ("Import guesses", "import-suggestions", "/suggestions", "suggestions", inputs.guesses),
            ("Add 1%", "add-items", "/items", "pool", inputs.more_items),
        ]:
            timed(feature, "API", partial(self.job, _ROUTES + route, field, make()))
            self.command(feature, "project", command, "timed", make())
        timed("Judge the guesses", "API", partial(self.route, "/sources"))
        timed("Judge the guesses", "page", partial(self.page, f"{_PAGES}/sources"))
        removal = partial(send, "POST", f"{_ROUTES}/items/remove", {"ids": ["11"]})
        timed("Remove an item", "API", lambda: self.finished(removal()))
        merged = {"old": inputs.classes[:2], "into": "both"}
        timed("Merge classes", "API", partial(send, "POST", f"{_ROUTES}/classes/merge", merged))
        batch = partial(self.job, f"{_ROUTES}/items", "pool", inputs.more_items(), batch="next")
        timed("Add 1% as a batch", "API", batch)
        sent = {"items": [inputs.record()], "batch": "later"}
        timed("Send an item", "API", partial(send, "POST", f"{_ROUTES}/sent-items", sent))
        timed("List batches", "API", partial(self.route, "/batches"))
        timed("List batches", "page", partial(self.page, f"{_PAGES}/batches"))
        tags = {"name": "tags", "classes": ["a", "b", "c"], "multilabel": True}
        timed(
            "Add a question with tags", "API", partial(send, "POST", f"{_ROUTES}/questions", tags)
        )

    def page(self, path: str) -> bytes:
        return bytes(_once_current(partial(self.browser.exchange, "GET", path)))

    def route(self, path: str) -> bytes:
        return bytes(_once_current(partial(self.api.exchange, "GET", _ROUTES + path)))

    def command(self, feature: str, *words: object) -> None:
        self.timed(feature, "command", partial(self.stage.run, *words))

    def job(self, path: str, field: str, file: Path, **more: object) -> None:
        body = {field: self.api.upload(f"{API}/uploads", file)} | more
        self.finished(self.api.send("POST", path, body))

    def finished(self, job: dict[str, Any]) -> None:
        while job["state"] == "pending":
            time.sleep(0.02)
            job = self.api.send("GET", job["url"])
        if job["state"] == "failed":
            raise click.ClickException(job["error"])

    def _after_answer(self, step: Callable[[], object]) -> None:
        self.program.round()
        step()

    def _first_question(self) -> None:
        inputs, api = self.inputs, self.api
        project = {"name": "timed", "classes": inputs.classes, "budget": inputs.size}
        project |= {"pool": api.upload(f"{API}/uploads", inputs.pool), "show_ids": True}
        job = api.send("POST", f"{API}/projects", project)
        while not (query := api.send("POST", f"{_ROUTES}/queries")):
            time.sleep(0.02)
        label = inputs.truth[int(query["item"]["id"])]
        api.send("PUT", f"{API}/queries/{query['id']}/answer", {"label": label})
        self.finished(job)


def _once_current(step: Callable[[], Any]) -> Any:
    """The server answers 503 while it waits for the estimates."""
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            return step()
        except RefusedError as error:
            if error.status != 503 or time.monotonic() > deadline:
                raise
            time.sleep(0.05)
