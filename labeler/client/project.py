"""One project on a server, with the methods of an `ActiveLabeler` where they apply."""

import json
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import IO, Any, cast
from urllib.parse import quote

from labeler.advice import EXAMPLES, KEEP_GOING, Advice, Judgment, Mistake
from labeler.batch import CHANGES, BatchReport, SentItems
from labeler.client import files
from labeler.client.connection import Connection, Document, error_of, parsed, pauses
from labeler.documents import (
    AskPreview,
    Delivery,
    Label,
    LabeledItem,
    NewWebhook,
    OpenQuery,
    Prediction,
    ProjectStatus,
    PromptRecord,
    QuestionStanding,
    Webhook,
)
from labeler.errors import InputError, QuestionNeededError
from labeler.output_files import check_output, write_file
from labeler.shares import Share, Shares
from labeler.wording import listing

_TEMPORARILY_IDLE = ("waiting", "preparing")
_WITH_FORMATS = ("labels", "decided", "answers", "shares", "differences", "tag-columns", CHANGES)
_OF_NO_QUESTION = ("/answers", "/batches", "/jobs", "/webhooks", "/deliveries")
_REPLIES_AT_ONCE = 100
_ITEMS_AT_ONCE, _BYTES_AT_ONCE = 1000, 500_000


def upload(
    connection: Connection, given: Any, stem: str, column: str, multilabel: bool = False
) -> str:
    file = files.as_file(given, stem, column, multilabel)
    return str(connection.call("POST", "/uploads", files={"file": file}, repeatable=True)["id"])


class RemoteProject:
    def __init__(self, connection: Connection, name: str, question: str | None = None) -> None:
        self.name, self._connection, self._about = name, connection, {"question": question}
        self._path = f"/projects/{quote(name, safe='')}"
        self.idle: str | None = None
        """Why the last request for a query got none, such as "finished" or "paused"."""

    def status(self) -> ProjectStatus:
        return parsed(ProjectStatus, self._call("GET", ""))

    def question(self, name: str) -> "RemoteProject":
        """The same project, whose advice, labels, imports and model are of this question."""
        return RemoteProject(self._connection, self.name, name)

    def questions(self) -> list[QuestionStanding]:
        found = self._connection.each(f"{self._path}/questions", {})
        return [parsed(QuestionStanding, one) for one in found]

    def add_question(
        self, name: str, classes: Iterable[object], multilabel: bool = False
    ) -> "RemoteProject":
        body = {"name": name, "classes": [*map(str, classes)], "multilabel": multilabel}
        self._connection.call("POST", f"{self._path}/questions", json=body)
        return self.question(name)

    def rename_question(self, old: str, new: str) -> None:
        self._connection.call("PATCH", self._of_question(old), json={"name": new})

    def remove_question(self, name: str) -> None:
        """Its answers are kept, for `restore_question`."""
        self._connection.call("DELETE", self._of_question(name))

    def restore_question(self, name: str) -> None:
        self._connection.call("POST", f"{self._of_question(name)}/restore")

    def ask(self) -> OpenQuery | None:
        """Your open query, or a new one. It waits a while for items that are with other people."""
        return next(iter(self.ask_many(1)), None)

    def ask_many(self, count: int) -> list[OpenQuery]:
        """Up to `count` open queries, to answer together."""
        deadline = time.monotonic() + self._connection.patience
        for pause in pauses():
            batch = self._call("POST", "/answers", json={"hold": count}, repeatable=True)
            self.idle = batch["idle"]
            if self.idle not in _TEMPORARILY_IDLE or time.monotonic() + pause > deadline:
                break
            time.sleep(pause)
        return [parsed(OpenQuery, query) for query in batch["queries"][:count]]

    def tell(self, query: OpenQuery, label: object) -> None:
        """When this returns, the answer is on disk. Tags are given as a list.

        With several questions, give a dict that has each one's answer under its name.
        """
        self._connection.call("PUT", f"/queries/{query.id}/answer", json=_answer(label))

    def tell_many(self, labels: Mapping[OpenQuery, object]) -> None:
        """An answer that is refused leaves the others standing, and is then raised."""
        answers = [{"query": query.id} | _answer(label) for query, label in labels.items()]
        refused = []
        for start in range(0, len(answers), _REPLIES_AT_ONCE):
            body = {"answers": answers[start : start + _REPLIES_AT_ONCE]}
            receipts = self._call("POST", "/answers", json=body, repeatable=True)["receipts"]
            refused += [receipt for receipt in receipts if receipt["error"]]
        if refused:
            error = error_of(refused[0]["error"])
            error.add_note(f"Not saved: the queries {[one['query'] for one in refused]}.")
            raise error

    def skip(self, query: OpenQuery, note: str = "") -> None:
        path = f"/queries/{query.id}/skip"
        self._connection.call("POST", path, json={"note": note}, repeatable=True)

    def advice(self) -> Advice:
        if advice := self.estimate()["advice"]:
            return parsed(Advice, advice)
        return Advice(KEEP_GOING, "Keep going: there is no answer yet.", [], cast(Any, {}), at=0)

    def estimate(self, positive_class: str | None = None) -> Document:
        """The diagrams and the advice, as the API gives them."""
        return dict(self._call("GET", "/estimate", params={"positive_class": positive_class}))

    def items(self, **conditions: str) -> Iterator[LabeledItem]:
        """All that meet the conditions, such as `status="answered"`, a page at a time."""
        found = self._connection.each(f"{self._path}/items", self._about | conditions)
        return (parsed(LabeledItem, item) for item in found)

    def labels(self, batch: str | None = None) -> dict[str, Label | None]:
        """By id, every item's label as an export holds it, or those of one batch."""
        if not (self._about["question"] or (status := self.status()).classes):
            names = listing([one.name for one in status.questions], len(status.questions))
            message = f"{self.name!r} asks {names}. Use `.question(name).labels()`."
            raise QuestionNeededError(message)
        rows = self._records("labels", batch)
        # A sealed batch comes as it was delivered, with a column for each question.
        name = self._about["question"] or "label"
        own = ((row["id"], row[name if f"{name}_source" in row else "label"]) for row in rows)
        return {id_: None if label == "" else label for id_, label in own}

    def shares(self, by: str | None = None) -> dict[str, Any]:
        """By class, or with a column by group and then class: `.share`, `.low` and `.high`."""
        return parsed(Shares, self._call("GET", "/shares", params={"by": by})).of_each()

    def differences(self, by: str) -> dict[tuple[str, str], dict[str, Share]]:
        """For each pair of groups, each class's share in the first minus that in the second."""
        return parsed(Shares, self._call("GET", "/shares", params={"by": by})).between()

    def export(
        self,
        path: str | PathLike[str],
        content: str = "labels",
        by: str | None = None,
        batch: str | None = None,
    ) -> None:
        """A table's format is that of the path's extension. `content` may be "model"."""
        check_output(target := Path(path))
        format = target.suffix[1:].lower() if content in _WITH_FORMATS else None
        with self._exported(content, format or None, by, batch) as file:
            write_file(target, iter(lambda: file.read(2**20), b""))

    def prisma(self) -> Document:
        """The counts for a PRISMA flow diagram."""
        return dict(self._call("GET", "/exports/prisma"))

    def predict(self, new_items: Any) -> list[Prediction]:
        found: list[Prediction] = []
        for items in _in_parts(files.as_json_items(new_items)):
            reply = self._call("POST", "/predictions", json={"items": items}, repeatable=True)
            part = [parsed(Prediction, one) for one in reply["predictions"]]
            if not reply["has_ids"]:
                part = [replace(one, id=str(at)) for at, one in enumerate(part, len(found))]
            found += part
        return found

    def add_items(self, pool: Any, batch: str | None = None) -> Document:
        """With a `batch`, they form a closed one of that name, with a guarantee of its own."""
        body = {"pool": self._upload(pool, "items", "text")}
        return self._job("/items", body | ({} if batch is None else {"batch": str(batch)}))

    def send_items(
        self, items: Any, batch: str | None = None, size: int | None = None
    ) -> SentItems:
        """Put items with ids into an open batch, which closes at `size`. It is safe twice."""
        records = list(items) if isinstance(items, Sequence) else files.as_json_items(items)
        chosen = {
            key: own for key, own in {"batch": batch, "size": size}.items() if own is not None
        }
        sent = [
            parsed(
                SentItems,
                self._call("POST", "/sent-items", json={"items": part} | chosen, repeatable=True),
            )
            for part in _in_parts(records)
        ]
        names = dict.fromkeys(name for one in sent for name in one.batches)
        closed = [name for one in sent for name in one.closed]
        return SentItems(sum(x.added for x in sent), sum(x.known for x in sent), [*names], closed)

    def batches(self) -> list[BatchReport]:
        """Oldest first: each one's state, cost, verdicts and alerts."""
        return [
            parsed(BatchReport, one) for one in self._connection.each(f"{self._path}/batches", {})
        ]

    def close_batch(self, batch: str) -> BatchReport:
        return parsed(BatchReport, self._on_batch("POST", batch, "/close"))

    def seal(self, batch: str) -> BatchReport:
        """End the batch that is being checked as it stands, even with no guarantee."""
        return parsed(BatchReport, self._on_batch("POST", batch, "/seal"))

    def discard_batch(self, batch: str) -> None:
        """One that is open or could not be imported, with its items."""
        self._on_batch("DELETE", batch)

    def changes(self, batch: str | None = None) -> list[Document]:
        """The labels of sealed batches that have changed since they were delivered."""
        return [*self._records(CHANGES, batch)]

    def import_labels(self, labels: Any, **reading: Any) -> Document:
        """`reading` is as in the API, such as `label_map={"biling": "billing"}`."""
        body = {"labels": self._upload(labels, "labels", "label"), "reading": reading}
        return self._job("/labels", body)

    def import_suggestions(self, suggestions: Any, source: str | None = None) -> Document:
        """They replace any earlier ones from a source of the same name, by default the file's."""
        body = {"suggestions": self._upload(suggestions, "suggestions", "label")}
        return self._job("/suggestions", body | ({"source": source} if source else {}))

    def preview_model(
        self,
        source: str | None = None,
        prompt: str | None = None,
        *,
        cap: int | None = None,
        unsure: bool = False,
        retry: bool = False,
    ) -> AskPreview:
        """What asking the server's language model would send. It sends nothing."""
        order = {"source": source, "prompt": prompt, "cap": cap, "unsure": unsure, "retry": retry}
        given = {name: value for name, value in order.items() if value is not None}
        reply = self._call("POST", "/ask-model/preview", json=given, repeatable=True)
        return parsed(AskPreview, reply)

    def ask_model(self, preview: AskPreview, trial: bool = False) -> Document:
        """Say yes to a preview, or only to its trial, and wait for the job."""
        order: Document = {
            "source": preview.source,
            "prompt": preview.prompt,
            "approval": preview.approval,
        }
        order |= {"cap": preview.cap} if preview.cap else {}
        choices = {"unsure": preview.unsure, "retry": preview.retry, "trial": trial}
        return self._job("/ask-model", order | choices)

    def stop_asking_model(self) -> None:
        self._call("DELETE", "/ask-model")

    def prompts(self) -> list[PromptRecord]:
        """Every version that the language model has been asked, oldest first."""
        found = self._connection.each(f"{self._path}/prompts", self._about)
        return [parsed(PromptRecord, record) for record in found]

    def judge_sources(self) -> Judgment:
        """Each source's accuracy, kappa, precision and recall, and how each pair compares."""
        return parsed(Judgment, self._call("GET", "/sources"))

    def mistakes(self, source: str, more: int = EXAMPLES) -> list[Mistake]:
        """Where a source goes wrong, the latest first. No later source is scored on these items."""
        reply = self._call("POST", "/sources/mistakes", json={"source": source, "more": more})
        return [parsed(Mistake, one) for one in reply["mistakes"]]

    def add_webhook(self, url: str, events: Sequence[str] = ()) -> NewWebhook:
        """With no `events` it gets all. Only this call gives its `secret`."""
        body = {"url": url, "events": [events] if isinstance(events, str) else list(events)}
        return parsed(NewWebhook, self._call("POST", "/webhooks", json=body))

    def webhooks(self) -> list[Webhook]:
        return [parsed(Webhook, one) for one in self._connection.each(f"{self._path}/webhooks", {})]

    def remove_webhook(self, id: int) -> None:
        self._call("DELETE", f"/webhooks/{id}")

    def test_webhook(self, id: int) -> Delivery:
        """Have a test event sent. `deliveries` shows what becomes of it."""
        return parsed(Delivery, self._call("POST", f"/webhooks/{id}/test"))

    def deliveries(self) -> Iterator[Delivery]:
        """The events for the project's webhooks, newest first."""
        found = self._connection.each(f"{self._path}/deliveries", {})
        return (parsed(Delivery, one) for one in found)

    def resend(self, id: int) -> Delivery:
        """Have one of the `deliveries` sent again."""
        return parsed(Delivery, self._call("POST", f"/deliveries/{id}/resend", repeatable=True))

    def wait_for(self, job: Document) -> Document:
        """The result of a job that the API has accepted, for as long as it takes."""
        for pause in pauses():
            if job["state"] != "pending":
                break
            time.sleep(pause)
            job = self._call("GET", f"/jobs/{job['id']}")
        if job["state"] == "failed":
            raise InputError(job["error"], "job_failed")
        return dict(job["result"])

    def __repr__(self) -> str:
        return f"<project {self.name!r} at {self._connection.address}>"

    def _call(self, method: str, path: str, **parts: Any) -> Any:
        if self._about["question"] and not path.startswith(_OF_NO_QUESTION):
            parts["params"] = parts.get("params", {}) | self._about
        return self._connection.call(method, self._path + path, **parts)

    def _of_question(self, name: str) -> str:
        return f"{self._path}/questions/{quote(name, safe='')}"

    def _upload(self, given: Any, stem: str, column: str) -> str:
        multilabel = not isinstance(given, str | PathLike) and self.status().multilabel
        return upload(self._connection, given, stem, column, multilabel)

    def _job(self, path: str, body: Document) -> Document:
        return self.wait_for(self._call("POST", path, json=body))

    def _on_batch(self, method: str, batch: str, action: str = "") -> Any:
        path = f"/batches/{quote(str(batch), safe='')}{action}"
        return self._call(method, path, repeatable=method == "POST")

    def _records(self, content: str, batch: str | None) -> Iterator[Document]:
        with self._exported(content, "jsonl", batch=batch) as lines:
            yield from map(json.loads, lines)

    @contextmanager
    def _exported(
        self, content: str, format: str | None, by: str | None = None, batch: str | None = None
    ) -> Iterator[IO[bytes]]:
        path = f"{self._path}/exports/{quote(content, safe='')}"
        query = {"format": format, "by": by, "batch": batch} | self._about
        with tempfile.TemporaryFile() as file:
            self._connection.send("GET", path, params=query, into=file)
            file.seek(0)
            yield file


def _answer(label: object) -> Document:
    if isinstance(label, Mapping):
        return {"labels": {str(name): _sent(own) for name, own in label.items()}}
    return {"label": _sent(label)}


def _sent(label: object) -> Label:
    # A NumPy scalar in an array of no dimensions cannot be iterated.
    if isinstance(label, Iterable) and not isinstance(label, str) and getattr(label, "ndim", 1) > 0:
        return [str(tag) for tag in label]
    return str(label)


def _in_parts(items: list[Any]) -> Iterator[list[Any]]:
    start = size = 0
    for at, item in enumerate(items):
        size += (own := len(json.dumps(item)))
        if at > start and (at - start == _ITEMS_AT_ONCE or size > _BYTES_AT_ONCE):
            yield items[start:at]
            start, size = at, own
    yield items[start:]
