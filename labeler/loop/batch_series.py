"""The batches of a notebook or a simulation, which have no database and no worker."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from labeler.advice import Advice
from labeler.batch import (
    FIRST_NAME,
    WORSE,
    Alert,
    BatchReport,
    State,
    Verdict,
    checked_name,
    unlike_alert,
)
from labeler.batches.delivery import Delivery, as_delivered, class_shares
from labeler.batches.novelty import unlike_group
from labeler.errors import ConflictError, NotFoundError
from labeler.evidence import Batch, Labels
from labeler.loop.loop import Loop
from labeler.loop.problem import Problem
from labeler.loop.verdict import as_sealed, verdict_of
from labeler.models.fit import Fit
from labeler.wording import listing, quoted


@dataclass
class Record:
    batch: Batch
    alerts: list[Alert] = field(default_factory=list)
    answers: int = 0
    usual: float | None = None
    """As `usual_loss`."""
    verdict: Verdict | None = None
    delivery: Delivery | None = None
    """It and the verdict are set when the batch is sealed."""

    def to_dict(self) -> dict[str, Any]:
        """All but the delivery."""
        batch = vars(self.batch) | {"rows": [self.batch.rows.start, self.batch.rows.stop]}
        return {key: own for key, own in vars(self).items() if key != "delivery"} | {"batch": batch}

    @classmethod
    def from_dict(cls, stored: dict[str, Any], delivery: Delivery | None) -> "Record":
        own = stored["batch"]
        batch = Batch(**own | {"rows": range(*own["rows"]), "unlike": tuple(own["unlike"])})
        kept = stored["alerts"], stored["answers"], stored["usual"], stored["verdict"]
        return cls(batch, *kept, delivery)


class BatchSeries:
    """Has the loop check one batch after another, and seals each. At first it has none."""

    def __init__(self, loop: Loop, classes: Sequence[str], records: Sequence[Record] = ()) -> None:
        self.records, self._loop, self._classes = list(records), loop, list(classes)
        if self.records:
            loop.batch = (self._current or self.records[-1]).batch

    def name_for(self, name: object) -> str:
        """Of the next batch. With None it is its number."""
        name = len(self.records) + 1 if name is None else name
        taken = [one.batch.name.casefold() for one in self.records] or [FIRST_NAME]
        if (checked := checked_name(name)).casefold() in taken:
            raise ConflictError(f"There is a batch {quoted(checked)} already.", "batch_closed")
        return checked

    def begin(self, name: str = FIRST_NAME) -> None:
        """Make a batch of the rows that the loop has."""
        loop = self._loop
        paid = sum(len(one.votes) for one in loop.known.votes.values())
        self.records.append(Record(Batch(name, range(loop.known.size)), answers=paid))
        loop.batch = self.records[0].batch
        self._seal_if_done()

    def add(self, problem: Problem, name: str) -> None:
        """`problem` is the loop's, with the batch's rows after its own."""
        loop = self._loop
        rows = range(loop.known.size, problem.geometry.size)
        if not self.records:
            self.begin()
        unlike = unlike_group(problem.geometry, rows)
        alerts = [unlike_alert(unlike)] if unlike else []
        self.records.append(Record(Batch(name, rows, tuple(unlike)), alerts))
        loop.grow(problem)
        self._move_on()

    def note_answer(self, item: int) -> None:
        """Of one that costs budget."""
        for record in self.records:
            record.answers += item in record.batch.rows and not record.delivery

    def advance(self) -> None:
        """After the loop has taken any answers."""
        if self._seal_if_done():
            self._move_on()

    def seal(self, name: str) -> None:
        """As it stands, with or without its guarantee."""
        if (record := self.find(name)) is self._current:
            self._seal(record)
            self._move_on()
        elif not record.delivery:
            raise ConflictError("Only the batch that is being checked can be sealed.")

    def find(self, name: object) -> Record:
        for record in self.records:
            if record.batch.name.casefold() == str(name).casefold():
                return record
        known = listing([one.batch.name for one in self.records]) or "none"
        raise NotFoundError(f"There is no batch {quoted(str(name))}. The batches are: {known}.")

    def published(self) -> Fit:
        """As `Loop.published`, with the sealed batches' labels as they were delivered."""
        loop, sealed = self._loop, (one.delivery for one in self.records if one.delivery)
        kept = (replace(one, labels=one.corrected(loop.labels, loop.known.space)) for one in sealed)
        return as_delivered(loop.published(), kept)

    def labels(self, name: object) -> Labels:
        """Of a sealed batch, without any later correction."""
        record = self.find(name)
        if record.delivery:
            return record.delivery.labels
        return self.published().labels[record.batch.rows.start : record.batch.rows.stop]

    def changes(self, name: object = None) -> dict[int, tuple[int, int]]:
        """By row, the label that was delivered and the one that people have given since."""
        changes = {}
        for record in self.records if name is None else [self.find(name)]:
            if delivery := record.delivery:
                now = delivery.corrected(self._loop.labels, self._loop.known.space)
                for at in np.flatnonzero(now != delivery.labels).tolist():
                    changes[delivery.start + at] = int(delivery.labels[at]), int(now[at])
        return changes

    def advice(self, advice: Advice) -> Advice:
        """The loop's, unless every batch is sealed."""
        verdict = self.records[-1].verdict if self.records else None
        return as_sealed(advice, verdict) if verdict else advice

    def reports(self) -> list[BatchReport]:
        reports, current = [], self._current
        for record in self.records:
            state, verdict = State.SEALED if record.delivery else State.WAITING, record.verdict
            if record is current:
                self._look_for_mistakes(record)
                state, verdict = State.CHECKING, self._verdict(self.labels(record.batch.name))
            counts = len(record.batch.rows), record.answers
            verdicts = [verdict] if verdict else []
            reports.append(
                BatchReport(record.batch.name, state, *counts, verdicts, record.alerts[:])
            )
        return reports

    @property
    def _current(self) -> Record | None:
        return next((one for one in self.records if not one.delivery), None)

    def _seal_if_done(self) -> bool:
        if (record := self._current) is None or record.batch is not self._loop.batch:
            return False
        if is_done := self._loop.is_stable():
            self._seal(record)
        return is_done

    def _seal(self, record: Record) -> None:
        loop = self._loop
        self._look_for_mistakes(record)
        labels = loop.published().labels
        record.delivery = Delivery.of(record.batch.rows, labels, loop.labels, loop.known.space)
        record.verdict = self._verdict(record.delivery.labels)
        record.batch = loop.batch = replace(record.batch, is_finished=True)

    def _move_on(self) -> None:
        """To the oldest batch that is not sealed. Its freezes have all of the risk to spend."""
        if record := self._current:
            if record.batch is not self._loop.batch:
                self._loop.batch, self._loop.freezes = record.batch, ()
            self._loop.refit()
            if record.usual is None:
                record.usual = self._loop.usual_loss(self._loop.fit())
            self.advance()

    def _look_for_mistakes(self, record: Record) -> None:
        is_told = any(alert["kind"] == WORSE for alert in record.alerts)
        if is_told or record.usual is None or (fit := self._loop.guidance) is None:
            return
        if alert := self._loop.worse_than_usual(record.usual, fit):
            record.alerts.append(alert)

    def _verdict(self, labels: Labels) -> Verdict:
        loop = self._loop
        shares = class_shares(labels, loop.known.space, self._classes)
        return verdict_of(loop.goal, loop.guarantee(), self._classes, shares)
