"""What a process remembers of each project. All of it can be rebuilt from the database."""

import threading
from collections import OrderedDict, deque
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from sqlalchemy.orm import Session

from labeler.batches.delivery import Delivery
from labeler.evidence import NO_LABEL, EvidenceCursor, LabelArrays
from labeler.graph.geometry import Geometry
from labeler.guarantee.evaluation import Guarantee, guarantee_of
from labeler.guarantee.freeze import Freeze
from labeler.loop.loop import Loop
from labeler.loop.problem import Problem
from labeler.models.fit import Fit
from labeler.sampling.design import Design, Round
from labeler.sampling.draws import Draws
from labeler.sampling.sample import Sample
from labeler.service import arrays
from labeler.service.answer_log import batches, designs, freezes
from labeler.service.answer_log.entries import LogEntry
from labeler.service.answer_log.ledger import CHANGING_THE_PAST, Ledger, ReplayFilter
from labeler.service.answer_log.log import entries_after
from labeler.service.answer_log.other_rows import FetchedRows
from labeler.service.lineage import Lineage, positive_place, space_of
from labeler.store.database import LockWaits, acquire
from labeler.store.models import Project
from labeler.store.states import Status
from labeler.targets.choice import Targets
from labeler.topology.settings import TopologySettings
from labeler.voting.reliability import Reliability

if TYPE_CHECKING:
    from labeler.model_file.classifier import Model

MAX_PROJECTS = 64
MAX_BYTES = 2**30
_BYTES_PER_ENTRY = 1500
_BYTES_PER_FROZEN_ROW = 20
_CLOSE_ENTRIES = 500
# Working out the guarantee costs a few rounds, and more in a large pool, so they share one.
_LEAST_LAG, _ROWS_PER_LAG = 32, 2000


class Judged(NamedTuple):
    """All that an export's labels follow from, beside a fit. Later answers leave it alone."""

    guarantee: Guarantee
    known: LabelArrays
    reliability: Reliability
    delivered: Sequence[Delivery] = ()
    """The sealed batches' labels, with what people have corrected since."""


@dataclass
class _OfQuestion:
    """All that follows from the log for one question."""

    ledger: Ledger
    inputs_version: int = 0
    loop: Loop | None = None
    loop_made_for: tuple[object, ...] = ()
    fit: str | None = None
    guidance: tuple[str | None, Fit | None] = None, None
    freezes: dict[tuple[int, bool], Freeze] = field(default_factory=dict)
    """By position, and whether it is void."""
    cursor: EvidenceCursor = field(default_factory=lambda: EvidenceCursor(0))
    guarantee: tuple[object, Guarantee] | None = None
    designs: dict[tuple[int, int], Design] = field(default_factory=dict)
    """By position, and the number of classes that it was read for."""
    sample: tuple[object, Sample] | None = None
    deliveries: tuple[object, list[Delivery]] | None = None

    @property
    def frozen_rows(self) -> int:
        frozen = sum(len(one.labels) for one in self.freezes.values())
        return frozen + sum(one.size for one in self.designs.values())


class ProjectCache:
    """Use under `ProjectCaches.hold`. Each method first catches up with the project given.

    What it returns is of that project's `question`.
    """

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.waiting: deque[Any] = deque()
        """The rounds that wait for the lock."""
        self.model: tuple[tuple[object, ...], Model] | None = None
        """The last one loaded, with all that it depends on. It is replaced unlocked."""
        self.fetched = FetchedRows()
        """Of the pool's version that `geometry` last gave."""
        self._geometry: Geometry | None = None
        self._geometry_bytes = 0
        self._pool_version = 0
        self.drop_uncommitted()

    def drop_uncommitted(self) -> None:
        """Forget all that follows from the log, as after a commit that failed."""
        self.cached_project: Any = None
        """The project's rows and leases, as `labeling.locked_project` last left them."""
        self.standing_out: dict[int, tuple[object, list[str]]] = {}
        """By question: for which state of the log they were sought, and who stands out."""
        self._questions: dict[int, _OfQuestion] = {}
        self._last_read: tuple[tuple[int, int], list[LogEntry]] = (0, 0), []

    @property
    def size(self) -> int:
        each = list(self._questions.values())
        frozen = _BYTES_PER_FROZEN_ROW * sum(one.frozen_rows for one in each)
        models = self.model[1].contents.nbytes if self.model else 0
        entries = max((one.ledger.position for one in each), default=0)
        return self._geometry_bytes + frozen + models + _BYTES_PER_ENTRY * entries

    def is_close_to(self, project: Project, proposes: bool) -> bool:
        """Whether catching up with every question means reading a few entries, and no more."""
        return all(self._is_close_to(one, proposes) for one in project.each_question())

    def _is_close_to(self, project: Project, proposes: bool) -> bool:
        own = self._of(project)
        wanted = _loop_key(project, freezes.targets_of(project))
        is_guided = own.loop_made_for == wanted and own.fit == project.question.fit
        behind = project.log_length - own.ledger.position
        if behind and project.inputs_version != own.inputs_version:
            behind = project.log_length  # The whole log may have to be read again.
        return behind <= _CLOSE_ENTRIES and (
            is_guided or not proposes or project.status != Status.ACTIVE
        )

    def catch_up(self, session: Session, project: Project, proposes: bool) -> None:
        """With every question."""
        for one in project.each_question():
            self.ledger(session, one)
            if proposes and project.status == Status.ACTIVE:
                self.loop(session, one).propose()

    def ledger(self, session: Session, project: Project) -> Ledger:
        """Call it before appending to the log: only a round may show it uncommitted entries."""
        return self._caught_up(session, project).ledger

    def ledgers(self, session: Session, project: Project) -> list[Ledger]:
        """Of every question."""
        return [self.ledger(session, one) for one in project.each_question()]

    def _of(self, project: Project) -> _OfQuestion:
        if (number := project.question.number) not in self._questions:
            self._questions[number] = _OfQuestion(Ledger(question=number))
        return self._questions[number]

    def _caught_up(self, session: Session, project: Project) -> _OfQuestion:
        own = self._of(project)
        if project.log_length > (ledger := own.ledger).position:
            entries = self._entries_after(session, project, ledger.position)
            if any(isinstance(one, CHANGING_THE_PAST) and ledger.counts(one) for one in entries):
                if ledger.position:
                    entries = entries_after(session, project.id, 0)
                ledger = Ledger(ReplayFilter(entries), ledger.question)
                own = self._questions[ledger.question] = _OfQuestion(ledger)
                self.standing_out.pop(ledger.question, None)
            ledger.filter.follow(Lineage.of(project))
            ledger.extend(entries)
        own.inputs_version = project.inputs_version
        return own

    def _entries_after(self, session: Session, project: Project, position: int) -> list[LogEntry]:
        """The questions catch up one after another, so a short stretch is read once for all."""
        if self._last_read[0] == (stretch := (position, project.log_length)):
            return self._last_read[1]
        entries = entries_after(session, project.id, position)
        if len(entries) <= _CLOSE_ENTRIES:
            self._last_read = stretch, entries
        return entries

    def geometry(self, session: Session, project: Project) -> Geometry:
        if self._geometry is None or self._pool_version != project.pool.pool_version:
            earlier = (self._pool_version, self._geometry) if self._geometry else None
            self._geometry, self._pool_version = None, 0
            self._geometry = arrays.load_geometry(session, project, earlier)
            self._geometry_bytes = sum(one.nbytes for one in self._geometry.to_arrays().values())
            self._pool_version, self.fetched = project.pool.pool_version, FetchedRows()
        return self._geometry

    def geometry_at_hand(self, project: Project) -> Geometry | None:
        """If it need not be read. This alone may be called without the lock."""
        # The version is 0 while another is loaded, so it is read on both sides of the geometry.
        is_loaded, geometry = self._pool_version == project.pool.pool_version, self._geometry
        return geometry if is_loaded and self._pool_version == project.pool.pool_version else None

    def problem(self, session: Session, project: Project) -> Problem:
        """Without the class vectors and the guesses, which take a while to get."""
        return Problem(
            self.geometry(session, project),
            len(project.question.classes),
            TopologySettings(**project.topology),
            freezes.seed_of(project),
            wanted=(positive_place(project), *project.question.drawn_classes),
            pool_key=(project.id, project.created_at, project.pool.pool_version),
            allowed=self.ledger(session, project).tally.allowed(),
            focus=freezes.targets_of(project).focus,
            space=space_of(project),
        )

    def freezes(self, session: Session, project: Project) -> list[Freeze]:
        """Those of the project's `batch`, oldest first."""
        own = self._caught_up(session, project)
        positions = own.ledger.freezes_of(project.batch.number)
        keys = [(position, position < own.ledger.void_until) for position in positions]
        if keys != list(own.freezes):
            own.freezes = {
                key: own.freezes.get(key) or freezes.load(session, project, *key) for key in keys
            }
        return list(own.freezes.values())

    def draws(self, session: Session, project: Project) -> Draws:
        """Later entries leave it alone."""
        own, class_count = self._caught_up(session, project), len(project.question.classes)
        ledger = own.ledger
        keys = {(entry.position, class_count): entry for entry, _ in ledger.rounds}
        if keys.keys() != own.designs.keys():
            own.designs = {
                key: own.designs.get(key) or designs.load(session, project, entry)
                for key, entry in keys.items()
            }
        tally, tests = ledger.tally, ledger.first_test_draws
        return Draws(
            [*map(Round, own.designs.values(), (rows.copy() for _, rows in ledger.rounds))],
            test_rows=[one.row for one in tests],
            test_pool=tests[0].pool_size if tests else 0,
            test_labels={row: tally.labels[row] for row in tally.held_out if tally.is_settled(row)},
            removed=tally.removed,
            withdrawn=frozenset(ledger.withdrawn),
        )

    def sample(self, session: Session, project: Project) -> Sample:
        """The random draws of every kind. It needs neither the graph nor a fit."""
        own, state = self._caught_up(session, project), (project.revision, project.log_length)
        if own.sample is None or own.sample[0] != state:
            known, class_count = self._known(session, project), len(project.question.classes)
            frozen, seed = self.freezes(session, project), freezes.seed_of(project)
            made = frozen, own.ledger.tally.evidence, seed
            own.sample = state, self.draws(session, project).sample(known, class_count, *made)
        return own.sample[1]

    def known(self, session: Session, project: Project) -> LabelArrays:
        """A copy, which later answers leave alone."""
        return self._known(session, project).copy()

    def is_settled(self, session: Session, project: Project, row: int) -> bool:
        """By the standard, or by a manager. A test item needs only a label."""
        if row in (tally := self.ledger(session, project).tally).held_out:
            return tally.is_settled(row)
        return bool(self._known(session, project).answers[row] != NO_LABEL)

    def _known(self, session: Session, project: Project) -> LabelArrays:
        own = self._caught_up(session, project)
        tally, known = own.ledger.tally, own.cursor.known
        size, space = project.pool.item_count, space_of(project)
        if (known.size, known.held_out, known.space) != (size, len(tally.left_out), space):
            own.cursor = EvidenceCursor(size, tally.left_out, space)
        own.cursor.follow(tally.evidence)
        own.cursor.follow_votes(tally.item_votes)
        target = project.question.target_accuracy
        own.cursor.choose_standard(target, freezes.chosen_standard(project))
        return own.cursor.known

    def guarantee(self, session: Session, project: Project) -> Guarantee:
        """It needs neither the graph nor a fit."""
        own = self._caught_up(session, project)
        batch = batches.batch_of(project)
        state = project.revision, project.log_length, project.budget, batch
        if own.guarantee is None or own.guarantee[0] != state:
            frozen, _ = self.freezes(session, project), self._known(session, project)
            guarantee = guarantee_of(frozen, own.cursor.within(batch), freezes.targets_of(project))
            awaited = len(own.ledger.awaited_test_items())
            _, left = freezes.budget_of(project, own.ledger)
            guarantee = replace(guarantee, test_items_awaited=awaited, is_final=not left)
            guarantee = replace(guarantee, is_preparing=not project.pool.is_prepared)
            own.guarantee = state, guarantee
        return own.guarantee[1]

    def judged(self, session: Session, project: Project) -> Judged:
        guarantee, known = self.guarantee(session, project), self.known(session, project)
        tally = self.ledger(session, project).tally
        delivered = [
            replace(one, labels=one.corrected(tally.labels, known.space))
            for one in self.deliveries(session, project)
        ]
        return Judged(guarantee, known, tally.reliability, delivered)

    def deliveries(self, session: Session, project: Project) -> list[Delivery]:
        """Of the sealed batches, in today's classes."""
        if not (latest := [one.number for one in project.batches if one.sealed_at is not None]):
            return []
        own, state = self._caught_up(session, project), (latest, Lineage.of(project).codes[:])
        if own.deliveries is None or own.deliveries[0] != state:
            space, each = self._known(session, project).space, batches.all_batches(session, project)
            own.deliveries = (
                state,
                [
                    batches.in_todays_classes(
                        batches.load_delivery(session, one, project), one, project, space
                    )
                    for one in each
                    if batches.delivery_version(one, project)
                ],
            )
        return own.deliveries[1]

    def guidance(self, session: Session, project: Project) -> Fit | None:
        """The newest stored fit, if anything is steered by it."""
        own = self._of(project)
        if project.question.fit != own.guidance[0]:
            stored = arrays.load(session, project.id, arrays.FIT, project.question.fit)
            own.guidance = project.question.fit, Fit.from_arrays(stored) if stored else None
        return own.guidance[1]

    def loop(self, session: Session, project: Project) -> Loop:
        """For proposing queries. It is guided by the newest stored fit, and makes none."""
        own, targets = self._caught_up(session, project), freezes.targets_of(project)
        wanted = _loop_key(project, targets)
        if own.loop is None or wanted != own.loop_made_for:
            problem = self.problem(session, project)
            own.loop, own.loop_made_for, own.fit = Loop(problem, project.strategy), wanted, None
            own.loop.steering_lag = max(_LEAST_LAG, problem.geometry.size // _ROWS_PER_LAG)
        loop, ledger = own.loop, own.ledger
        if loop.known.held_out != len(ledger.tally.held_out) + len(ledger.tally.removed):
            loop.hold_out(ledger.tally.left_out)
        loop.targets, loop.batch = targets, batches.batch_of(project)
        loop.follow(ledger.tally.evidence, ledger.tally.item_votes)
        loop.reliability = ledger.tally.reliability
        loop.budget = freezes.budget_of(project, ledger)
        loop.test_items_awaited = len(ledger.awaited_test_items())
        loop.freezes = self.freezes(session, project)
        if loop.goal.makes_draws:
            loop.draws = self.draws(session, project)
        if project.question.fit != own.fit:
            loop.guide(self.guidance(session, project))
            own.fit = project.question.fit
        return loop


def _loop_key(project: Project, targets: Targets) -> tuple[object, ...]:
    """When any of these changes, the loop is made anew."""
    return project.pool.pool_version, project.strategy, project.seed, targets.focus, targets.space


class ProjectCaches:
    """The most recently used projects, within a count and a size."""

    def __init__(self, lock_waits: LockWaits) -> None:
        self._lock_waits = lock_waits
        self._caches: OrderedDict[int, ProjectCache] = OrderedDict()
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._caches)

    def hold(self, project_id: int) -> AbstractContextManager[ProjectCache]:
        """Take this before opening a transaction, never inside one.

        The other order can deadlock, and the transaction could be older than the cache.
        """
        return self.holding(self.of(project_id))

    def of(self, project_id: int) -> ProjectCache:
        with self._lock:
            if project_id not in self._caches:
                self._caches[project_id] = ProjectCache()
            self._caches.move_to_end(project_id)
            cache = self._caches[project_id]
            self._evict()
        return cache

    @contextmanager
    def holding(self, cache: ProjectCache) -> Iterator[ProjectCache]:
        with self._lock_waits.waiting() as seconds:
            acquire(cache.lock, seconds)
        try:
            yield cache
        finally:
            cache.lock.release()

    def forget(self, project_id: int) -> None:
        with self._lock:
            self._caches.pop(project_id, None)

    def _evict(self) -> None:
        # Two always stay, so that a pair of huge projects in use do not push each other out.
        while len(self._caches) > 2 and (
            len(self._caches) > MAX_PROJECTS
            or sum(cache.size for cache in self._caches.values()) > MAX_BYTES
        ):
            self._caches.popitem(last=False)
