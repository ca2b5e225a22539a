"""The job that asks about each item, and makes a source of the replies.

The protocol cannot tell whether a request whose reply was lost has been paid for. So an item is
stored as sent before its request leaves, and only a refusal that costs nothing takes that back.
"""

import hashlib
import queue
import secrets
import threading
import time
from collections import Counter, deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from sqlalchemy import delete, select, update
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from labeler.documents import PromptRecord
from labeler.errors import ConflictError, InputError
from labeler.label_space import label_space, stored_labels
from labeler.models.guesses.source import MOST_SOURCES
from labeler.service import arrays
from labeler.service.access import lock_project, project_by_id, require_editable
from labeler.service.installation import Installation
from labeler.service.jobs import claims
from labeler.service.jobs.work import Work
from labeler.service.language_model import prompts
from labeler.service.language_model.chat import Endpoint, EndpointError, Outcome, TryLaterError
from labeler.service.language_model.choosing import choose
from labeler.service.language_model.prompts import Message, replies_to
from labeler.service.results.guesses import replace_sources
from labeler.store.models import ModelReply, Project, Prompt, label_columns, stored_label
from labeler.store.states import JobState, ReplyState
from labeler.wording import counted, quoted

TURN_SECONDS = 60.0
"""After so long, a worker's lane is handed back for a moment, so that other jobs get it too."""
FIRST_PAUSE = 0.5
_LONGEST_PAUSE, _LONGEST_WAIT = 60, 3600
_TICK_SECONDS = 0.5
_MOST_PAUSES, _MOST_PAUSES_AT_FIRST, _MOST_TRIES = 12, 3, 3
_MOST_FAILURES, _MOST_FAILURES_AT_FIRST, _MOST_WITHOUT_CLASS = 10, 5, 25
"""So many in a row end the job, before they cost more."""
_NO_REPLY = "No reply was stored."
_SHARED = ("state", "label", "tags", "confidence", "text")
"""What an item takes from another that sends the same."""


@dataclass(frozen=True)
class Approved:
    """The job's options: what the manager said yes to."""

    prompt: int
    source: str
    endpoint: str
    pool_size: int
    items: int
    cap: int
    """How many the version will have been asked about in all."""
    unsure: bool
    trial: bool


def fingerprint(endpoint: Endpoint) -> str:
    named = endpoint.destination.address, endpoint.model, sorted(endpoint.options.items())
    return hashlib.sha256(repr(named).encode()).hexdigest()[:16]


def run(work: Work) -> None:
    site, approved = work.site, Approved(**work.claim.arguments["options"])
    with site.database.read() as session:
        prompt = session.get_one(Prompt, (work.claim.project_id, approved.prompt))
    try:
        rest = _Sender(work, approved, prompt).send_all()
    except BaseException:
        if not approved.trial:  # What has been paid for counts, however the job ends.
            with suppress(InputError, DBAPIError):
                publish(site, prompt)
        raise
    if rest:
        claims.release(site, work.claim, rest=rest)
        return
    if not approved.trial:
        publish(site, prompt)
    with site.database.write() as session:
        claims.finish(work.claim.lock(session)[1], result_of(session, prompt))


class _Sender:
    """Only the job's own thread writes. Each request has a thread that hands back its outcome."""

    def __init__(self, work: Work, approved: Approved, prompt: Prompt) -> None:
        self.work, self.approved, self.prompt = work, approved, prompt
        self.database, self.endpoint = work.site.database, Endpoint.from_environment()
        if fingerprint(self.endpoint) != approved.endpoint:
            raise ConflictError(
                "The worker's language model is not the one that was approved, so it was not "
                "asked. The operator must give every process the same LABELER_LLM_ settings."
            )
        self.waiting: deque[int] = deque()
        self.pool_version = -1
        """As of which `waiting` was chosen."""
        self.in_flight: dict[str, Message] = {}
        self.arriving: queue.SimpleQueue[tuple[Message, Outcome | Exception]] = queue.SimpleQueue()
        self.unstored: list[tuple[Message, Outcome | Exception]] = []
        self.width = 1
        """How many requests may be open. Each reply widens it, and each pause halves it."""
        self.resume_at = 0.0
        self.pauses = self.failures = self.without_class = 0
        """How many there have been in a row."""
        self.tries: Counter[str] = Counter()
        self.problem: Exception | None = None
        self.takes_turns = False

    def send_all(self) -> float:
        """Returns 0 when it is done, or else the seconds for which the job is to rest."""
        self._choose()
        turn_ends = time.monotonic() + TURN_SECONDS
        try:
            while (self.waiting and not self.problem) or self.in_flight:
                now = time.monotonic()
                pause = self.resume_at - now
                # A turn does not end in a run of failures, which would never be counted in full.
                is_calm = not (self.pauses or self.failures or self.without_class)
                is_over = self.takes_turns and (
                    pause > _LONGEST_PAUSE or (is_calm and now > turn_ends)
                )
                self._report(pause)
                if is_over and not self.in_flight:
                    return max(pause, 1)
                if not (is_over or self.problem or pause > 0):
                    self._send_more()
                if self.in_flight or pause > 0:
                    self._collect(pause if 0 < pause < _TICK_SECONDS else _TICK_SECONDS)
        finally:
            while self.in_flight:  # These are paid for, even if the job was stopped.
                self._collect(_TICK_SECONDS)
        if self.problem:
            raise self.problem
        return 0

    def _choose(self) -> None:
        approved = self.approved
        self.pool_version = self.work.project().pool.pool_version
        choice = choose(
            self.work.site, self.prompt, approved.pool_size, approved.cap, approved.unsure
        )
        self.waiting = deque(choice.untried if approved.trial else choice.rows.tolist())

    def _report(self, pause: float) -> None:
        total = self.approved.items
        done = max(total - len(self.waiting) - len(self.in_flight), 0)
        step = f"Asked {self.prompt.model} about {done:,} of {counted(total, 'item')}"
        if pause >= 1:
            step += f". The server is busy, so the next request waits {pause:,.0f} s"
        self.work.progress(step, done / max(total, 1))

    def _send_more(self) -> None:
        if not self.waiting or len(self.in_flight) >= self.width:
            return
        leaving: dict[str, Message] = {}
        with self.database.write() as session:
            self.takes_turns = self.work.claim.fence(session).state == JobState.PENDING
            project = require_editable(project_by_id(session, self.prompt.project_id))
            if hidden := {*self.prompt.columns} - {*prompts.sendable_columns(session, project)}:
                raise ConflictError(f"The column {min(hidden)!r} may no longer be sent.")
            is_same_pool = project.pool.pool_version == self.pool_version
            room = min(self.width - len(self.in_flight), len(self.waiting)) if is_same_pool else 0
            rows = [self.waiting.popleft() for _ in range(room)]
            for message in prompts.messages(session, project, self.prompt, rows):
                if self._mark_as_sent(session, message):
                    leaving[message.digest] = message
        self.in_flight |= leaving
        for message in leaving.values():
            threading.Thread(target=self._request, args=[message], daemon=True).start()
        if not is_same_pool:  # Items may have been removed.
            self._choose()

    def _mark_as_sent(self, session: Session, message: Message) -> bool:
        """Whether it needs a request. A duplicate shares the reply to its original."""
        prompt = self.prompt
        same = select(ModelReply).where(replies_to(prompt), ModelReply.digest == message.digest)
        original = session.scalar(same.limit(1))
        marked = ModelReply(project_id=prompt.project_id, version=prompt.version, row=message.row)
        marked.digest, marked.estimated_tokens = message.digest, message.estimated_tokens(prompt)
        marked.state, marked.text = ReplyState.SENT, _NO_REPLY
        for column in _SHARED if original else ():
            setattr(marked, column, getattr(original, column))
        session.add(marked)
        return original is None

    def _request(self, message: Message) -> None:
        prompt = self.prompt
        try:
            outcome = self.endpoint.ask(
                message.chat(prompt), prompt.classes, prompt.rejected, prompt.multilabel
            )
        except Exception as error:
            self.arriving.put((message, error))
        else:
            self.arriving.put((message, outcome))

    def _collect(self, seconds: float) -> None:
        """An outcome is forgotten only once it is stored, so it outlasts a failed transaction."""
        with suppress(queue.Empty):
            while True:
                message, outcome = self.arriving.get(not self.unstored, seconds)
                self.unstored.append((message, self._weigh(message, outcome)))
        if not self.unstored:
            return
        with self.database.write() as session:
            unserved = [row for one in self.unstored for row in self._store(session, *one)]
        self.waiting.extend(unserved)  # At the back, so that one item cannot hold up the rest.
        while self.unstored:
            del self.in_flight[self.unstored.pop()[0].digest]

    def _weigh(self, message: Message, outcome: Outcome | Exception) -> Outcome | Exception:
        """Speed up, slow down or give up."""
        if isinstance(outcome, TryLaterError):
            self.tries[message.digest] += outcome.by_item
            if self.tries[message.digest] < _MOST_TRIES:
                self._pause(outcome)
                return outcome
            outcome = Outcome(ReplyState.REFUSED, str(outcome))
        if isinstance(outcome, Exception):
            self.problem = outcome
            return outcome
        self.pauses = 0
        if outcome.state == ReplyState.REPLIED:
            self.prompt.rejected = sorted({*(self.prompt.rejected or ()), *outcome.rejected})
            self.width, self.failures = min(self.width + 1, self.endpoint.parallel), 0
            self.without_class = self.without_class + 1 if outcome.place is None else 0
            if self.without_class == _MOST_WITHOUT_CLASS:
                self.problem = InputError(
                    f"{self.without_class} replies in a row named no class, so the job ended. "
                    f"Mend the prompt. The last was: {outcome.text}"
                )
        else:
            self.failures += 1
            most = _MOST_FAILURES_AT_FIRST if self.prompt.rejected is None else _MOST_FAILURES
            if self.failures >= most:
                failed = f"{self.failures} requests in a row failed, so the job ended."
                self.problem = EndpointError(f"{failed} {outcome.text}")
        return outcome

    def _pause(self, refusal: TryLaterError) -> None:
        """All requests wait, since a limit on the rate is the same for all."""
        now = time.monotonic()
        if now >= self.resume_at:  # Requests that left together count once.
            self.pauses, self.width = self.pauses + 1, max(self.width // 2, 1)
        seconds = min(FIRST_PAUSE * 2 ** (self.pauses - 1), _LONGEST_PAUSE)
        self.resume_at = max(self.resume_at, now + max(seconds, refusal.seconds))
        is_unknown = self.prompt.rejected is None and not refusal.is_from_server
        if refusal.seconds > _LONGEST_WAIT:
            self.problem = EndpointError(f"{refusal} It asks for a pause of over an hour.")
        elif self.pauses >= (_MOST_PAUSES_AT_FIRST if is_unknown else _MOST_PAUSES):
            self.problem = EndpointError(f"The job ended after {self.pauses} tries. {refusal}")

    def _store(self, session: Session, message: Message, outcome: Outcome | Exception) -> list[int]:
        """Returns the rows that are to be asked about again.

        A reply is stored even when the claim is lost, since no other job will ask for it.
        """
        prompt = self.prompt
        same = replies_to(prompt) & (ModelReply.digest == message.digest)
        if isinstance(outcome, TryLaterError | EndpointError):
            return list(session.scalars(delete(ModelReply).where(same).returning(ModelReply.row)))
        if isinstance(outcome, Outcome):
            space = label_space(len(prompt.codes), prompt.multilabel)
            label = None if outcome.place is None else space.mapped(outcome.place, prompt.codes)
            shared = label_columns(label, prompt.multilabel)
            shared |= {name: getattr(outcome, name) for name in _SHARED if name not in shared}
            session.execute(update(ModelReply).where(same).values(shared))
            used = {"input_tokens": outcome.input_tokens, "output_tokens": outcome.output_tokens}
            session.execute(
                update(ModelReply).where(same, ModelReply.row == message.row).values(used)
            )
            own = update(Prompt).filter_by(project_id=prompt.project_id, number=prompt.number)
            session.execute(own.values(rejected=prompt.rejected))
        return []


def check_room(project: Project, prompt: Prompt) -> None:
    if sum(entry["name"] != prompt.source for entry in project.question.guesses) >= MOST_SOURCES:
        raise ConflictError(f"A project takes {MOST_SOURCES} sources of guesses. Remove one first.")


def is_published(project: Project, prompt: Prompt, guesses: int) -> bool:
    """A guess never changes once it is stored, so their number tells."""
    listed = (entry for entry in project.question.guesses if entry["name"] == prompt.source)
    return any("model" in entry and entry["items"] == guesses for entry in listed)


def publish(site: Installation, prompt: Prompt) -> None:
    """Make the prompt's source hold every guess that it has got."""
    site = site.about(prompt.question)
    stored = select(ModelReply.row, ModelReply.label, ModelReply.tags, ModelReply.confidence)
    with site.database.read() as session:
        project = project_by_id(session, prompt.project_id)
        found = session.execute(stored.where(replies_to(prompt), prompts.HAS_GUESS)).all()
    if not found or is_published(project, prompt, len(found)):
        return
    space = label_space(max(prompt.codes) + 1, prompt.multilabel)
    labels = space.full(project.pool.item_count)
    confidence = np.full(len(labels), np.nan, np.float32)
    rows = [reply.row for reply in found]
    labels[rows] = [stored_label(reply) for reply in found]
    confidence[rows] = np.array([reply.confidence for reply in found], float)
    bundle = stored_labels("labels", labels) | {"confidence": confidence}
    entry = {"name": prompt.source, "version": (version := secrets.token_hex(8))}
    more = {"items": len(rows), "shown": prompt.shown, "model": prompt.model}
    arrays.save(site.database, project.id, arrays.GUESSES, version, bundle)
    unused = [version]
    try:
        with site.database.write() as session:
            project = lock_project(session, project.id)
            check_room(project, prompt)
            replaced = replace_sources(project, [prompt.source], [entry | more])
        unused = replaced
    finally:
        for one in unused:
            arrays.drop(site.database, project.id, arrays.GUESSES, one)


def result_of(session: Session, prompt: Prompt, notes: Sequence[str] = ()) -> dict[str, Any]:
    record = prompts.record_of(session, prompt)
    return asdict(record) | {"notes": [*notes, *notes_on(session, prompt, record)]}


def notes_on(session: Session, prompt: Prompt, record: PromptRecord) -> list[str]:
    """Why some items have no guess."""

    def reason(state: ReplyState) -> str:
        own = select(ModelReply.text).where(replies_to(prompt), ModelReply.state == state)
        own = own.where(~prompts.HAS_GUESS)
        return session.scalar(own.order_by(ModelReply.row).limit(1)) or ""

    notes = []
    if record.no_class:
        replies = counted(record.no_class, "reply", "replies")
        notes.append(f"{replies} named no class, such as {quoted(reason(ReplyState.REPLIED))}.")
    if record.refused:
        notes.append(
            f"The server refused {counted(record.refused, 'item')}, which can be sent again "
            f"(--retry). {reason(ReplyState.REFUSED)}"
        )
    if record.unanswered:
        notes.append(
            f"{counted(record.unanswered, 'item')} got no reply but may have been paid for, so "
            f"only you can choose to send them again (--retry). {reason(ReplyState.SENT)}"
        )
    return notes
