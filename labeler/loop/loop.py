"""The labeling loop: answers in; queries, inferred labels and advice out. It does no I/O.

A simulation drives all of it: `propose`, `follow`, `refit_if_due`. The service splits it: web
processes `follow` the log and `propose`, while workers `fit`, take snapshots, any `due_freeze` and
the `outlook`, and store what comes out. The `guarantee` needs no fit, so it is always current.
"""

from collections.abc import Callable, Collection, Container, Mapping, Sequence, Set
from dataclasses import replace
from functools import partial

import numpy as np

from labeler.advice import Advice
from labeler.batch import Alert
from labeler.batches import novelty
from labeler.batches.checking import unlike_awaited
from labeler.batches.planner import BatchPlanner
from labeler.evidence import (
    NO_LABEL,
    Batch,
    Evidence,
    EvidenceCursor,
    ItemVotes,
    LabelArrays,
    Labels,
    Observation,
)
from labeler.goals.choice import goal_of
from labeler.goals.goal import Findings, Goal
from labeler.guarantee.evaluation import Guarantee, exported, guarantee_of
from labeler.guarantee.freeze import Freeze, in_force
from labeler.guarantee.planner import FreezePlanner, is_time_for_last_checks
from labeler.loop import steps
from labeler.loop.other_rows import OtherRows, for_every_row, joining, rows_of_batch, with_likeliest
from labeler.loop.outlook import Outlook, outlook_of
from labeler.loop.problem import Problem
from labeler.loop.proposing import Proposer
from labeler.loop.schedule import is_batch_refit, is_refit
from labeler.loop.shape_history import ShapeHistory
from labeler.loop.snapshot import Snapshot
from labeler.loop.steps import Compute, compute_here
from labeler.loop.verdict import advise, is_stable
from labeler.models.fit import Fit
from labeler.models.weighed_answers import WeighedAnswers, weigh
from labeler.sampling.design import EVEN_SHARE, Design
from labeler.sampling.draws import Draws
from labeler.sampling.judging import records_of, with_copies
from labeler.sampling.sample import Sample
from labeler.strategies.names import DEFAULT_STRATEGY, GUIDED
from labeler.strategies.strategy import Query
from labeler.targets.choice import Targets
from labeler.voting.agreement_sample import AgreementSample
from labeler.voting.reliability import reliability_of

NOBODY: frozenset[int] = frozenset()
_MOST_LAG = 1 / 32
"""Of all the evidence: how much of it the guarantee that steers the queries may leave out."""
UNSEEN_LEEWAY = 2
"""In few columns a small region may hold a loop. The first freeze waits until the largest one
with no answer is within this factor of what "stable" would then ask; the draws do the rest."""


class Loop:
    def __init__(
        self,
        problem: Problem,
        strategy: str = DEFAULT_STRATEGY,
        compute: Compute = compute_here,
        targets: Targets = Targets(),  # noqa: B008
    ) -> None:
        self.problem, self.is_guided = problem, strategy == GUIDED
        self.freezes: Sequence[Freeze] = ()
        """All that were made, oldest first. It and `targets` may be replaced at any time."""
        self.targets = targets
        self.batch: Batch | None = None
        """If there is one, the queries, the `freezes` and the guarantee are of it alone."""
        self.draws = Draws()
        """It too may be replaced at any time."""
        self.reliability = reliability_of(problem.space)
        self.budget: tuple[int, int] | None = None
        """The answers spent and those left, where there is a limit."""
        self.steering_lag = 0
        """Queries may go by a guarantee that is up to this many answers old."""
        self.test_items_awaited = 0
        self.others: OtherRows | None = None
        """Whoever fits a sampled pool gives it the other rows' measures."""
        self.stores_fits = False
        """As `is_stored` in `steps.fit`."""
        self.held_out, self._paid_before = NOBODY, 0
        self._cursor = EvidenceCursor(problem.geometry.size, space=problem.space)
        self.known, self.evidence = self._cursor.known, self._cursor.evidence
        self.labels = self._cursor.labels
        """Each decided item's standing label."""
        self.snapshots: list[Snapshot] = []
        self._strategy_name, self.compute = strategy, compute
        self._proposer = Proposer(problem, strategy)
        self._guidance: Fit | None = None
        self._fits: dict[int, Fit] = {}
        self._guarantee: tuple[object, int, Guarantee] | None = None
        self._within: tuple[object, LabelArrays] | None = None
        self._whole: tuple[Fit, range, Fit] | None = None

    def hold_out(self, rows: Collection[int]) -> None:
        """Before `follow`: the test items, of which the evidence says nothing. They only grow."""
        if len(rows) != len(self.held_out):
            self._proposer.note((item, None) for item in self.labels)
            self.held_out, self._guarantee = frozenset(rows), None
            self._cursor = EvidenceCursor(self.known.size, rows, self.problem.space)
            self.known, self.labels = self._cursor.known, self._cursor.labels

    def grow(self, problem: Problem) -> None:
        """Take the same problem with more rows. Steer it anew afterwards."""
        self.problem, self._fits, self._guidance, self._guarantee = problem, {}, None, None
        self._cursor = self._cursor.grown(problem.geometry.size)
        self.known, self.labels = self._cursor.known, self._cursor.labels
        self._proposer = Proposer(problem, self._strategy_name)
        self._proposer.note(self.labels.items())

    def follow(self, evidence: list[Observation], votes: Sequence[ItemVotes] = ()) -> None:
        """Take both lists as they now stand: each the same one grown longer, or another."""
        if evidence is not self.evidence:
            self.evidence, self.snapshots, self._fits = evidence, [], {}
        self._proposer.note((item, self.labels.get(item)) for item in self._cursor.follow(evidence))
        self._cursor.follow_votes(votes)
        self.choose_standard()

    @property
    def goal(self) -> Goal:
        return goal_of(self.targets)

    @property
    def is_steered(self) -> bool:
        """The papers' strategies keep to their own queries, unless there are imports to check."""
        return self.is_guided or self._cursor.unverified > 0

    @property
    def checked(self) -> LabelArrays:
        """`known`, as far as the guarantee is of it."""
        inputs = self.known, self._cursor.steps, self.known.standard, self.batch
        if self._within is None or self._within[0] != inputs:
            self._within = inputs, self._cursor.within(self.batch)
        return self._within[1]

    @property
    def guidance(self) -> Fit | None:
        return self._guidance

    def guide(self, fit: Fit | None) -> None:
        """Steer the coming queries by this fit, which may be of older evidence."""
        self._guidance = fit

    def propose(
        self,
        open: Set[int] = NOBODY,
        excluded: Set[int] = NOBODY,
        answered: Container[int] = NOBODY,
        may_repeat: bool = True,
    ) -> Query | None:
        """As `Strategy.propose`. `answered` items are not put to this person again.

        Without `may_repeat`, nothing is spent on items that are settled.
        """
        self.choose_standard()
        excluded = self.held_out.union(excluded) if excluded else self.held_out
        return self._proposer.propose(self, open, excluded, answered, may_repeat)

    def note_asked(self, query: Query) -> None:
        """Its draws stand from now on, whatever becomes of it. The service logs them instead."""
        if query.draws:
            self.draws = self.begun_draws().with_rows(query.draws)

    def refit_if_due(self) -> None:
        """After each answer of a simulation or a notebook, which have no worker."""
        paid, self._paid_before = self._paid_before, self._cursor.paid
        is_due = self._cursor.paid > paid and is_refit(self._cursor.paid)
        is_due |= self.goal.is_refit_due(
            self.evidence, self._guidance.count if self._guidance else 0
        )
        if self.goal.makes_draws:  # Nothing but a new design needs a fit.
            is_due = self.is_design_due()
        if self.batch:
            unfitted = len(self.evidence) - (self._guidance.count if self._guidance else 0)
            is_due = is_batch_refit(self.guarantee(), self.checked, unfitted)
        if is_due or not np.any(self.known.answers == NO_LABEL):
            self.refit()

    def refit(self) -> None:
        """Take the snapshots and any freeze or design that are due, and steer by the newest fit."""
        if not (self.goal.makes_draws or self.batch):
            self.history.catch_up()
        if design := self.due_design():
            self.draws = self.draws.with_design(design)
        if freeze := self.due_freeze():
            self.freezes = [*self.freezes, freeze]
        self.steer()

    def steer(self) -> None:
        """Guide the queries by a fit to all the evidence."""
        self.guide(self.fit())

    def fit(self, count: int | None = None) -> Fit:
        """The fit to all the evidence, or to its first `count` entries."""
        count = len(self.evidence) if count is None else count
        if count not in self._fits:
            wanted = {snapshot.count for snapshot in self.snapshots[-1:]}
            wanted.add(max(self._fits, default=0))
            self._fits = {at: fit for at, fit in self._fits.items() if at in wanted}
            evidence, sought = self.evidence[:count], self.targets.sought
            problem = self.problem_for(evidence)
            if sought and self.others and count == len(self.evidence):
                problem = with_likeliest(problem, self.others, evidence, sought, self.compute)
            self._fits[count] = self.compute(steps.fit, problem, evidence, sought, self.stores_fits)
        return self._fits[count]

    def problem_for(self, evidence: Evidence) -> Problem:
        """With every row outside the sample that a fit to this evidence must speak of."""
        if self.others is None:
            return self.problem
        rows = [*(one.item for one in evidence), *self.problem.allowed, *self.known.votes]
        rows += self.held_out.difference(self.draws.removed)
        if self.batch:
            rows += rows_of_batch(self.batch.rows, self.problem.seed)
        return joining(self.problem, self.others, rows)

    def for_every_row(self, fit: Fit, known: LabelArrays | None = None) -> Fit:
        """The fit with a label for each row, or for those of `known`. It may take minutes."""
        if not fit.is_sampled:
            return fit
        known, evidence = known or self.known, self.evidence[: fit.count]
        if self._whole is None or self._whole[0] is not fit or self._whole[1] != known.rows:
            assert self.others is not None and self.others.is_prepared
            problem = self.problem_for(evidence)
            whole = for_every_row(fit, problem, self.others, evidence, known, self.compute)
            self._whole = fit, known.rows, whole
        return self._whole[2]

    @property
    def whole_fit(self) -> Fit | None:
        """What `for_every_row` last made, if that was for the whole pool."""
        is_whole = self._whole is not None and len(self._whole[1]) == self.known.size
        return self._whole[2] if self._whole and is_whole else None

    def resume(self, snapshots: Sequence[Snapshot], fits: Mapping[int, Fit]) -> None:
        """Take up what was worked out earlier for this same evidence, and by count its fits."""
        self.snapshots = [one for one in snapshots if one.focus == self.problem.focus]
        self._fits = dict(fits)

    @property
    def history(self) -> ShapeHistory:
        return ShapeHistory(self)

    def guarantee(self, lag: int = 0) -> Guarantee:
        """Of all the evidence, or of all but its last `lag` changes."""
        self.choose_standard()
        inputs = tuple(self.freezes), self.targets, self.known.standard, self.batch
        steps, kept = self._cursor.steps, self._guarantee
        if kept is None or kept[0] != inputs or steps - kept[1] > lag:
            kept = inputs, steps, guarantee_of(self.freezes, self.checked, self.targets)
        self._guarantee = kept
        awaited, is_final = self.test_items_awaited, bool(self.budget and not self.budget[1])
        if (is_preparing := not self._is_prepared) or awaited or is_final:
            return replace(
                kept[2], test_items_awaited=awaited, is_final=is_final, is_preparing=is_preparing
            )
        return kept[2]

    def steering_guarantee(self) -> Guarantee:
        """Recent enough to choose a query by."""
        lag = min(self.steering_lag, int(_MOST_LAG * len(self.evidence)))
        return self.guarantee(0 if self.batch else lag)

    def usual_loss(self, fit: Fit) -> float | None:
        """As `novelty.usual_loss`, for the batch."""
        assert self.batch is not None
        return novelty.usual_loss(fit, self.known, self.batch.rows, self.targets.each[0])

    def worse_than_usual(self, usual: float, fit: Fit) -> Alert | None:
        """Whether the model does clearly worse on the batch than on the earlier items."""
        assert self.batch is not None
        freezes, accuracy = in_force(self.freezes, self.known.standard), self.targets.each[0]
        return novelty.worse_than_usual(
            usual, fit, self.known, self.batch.rows, self.evidence, freezes, accuracy
        )

    def published(self, fit: Fit | None = None) -> Fit:
        """The labels as an export holds them, for every row."""
        return exported(self.guarantee(), self._weighed(self.for_every_row(fit or self.fit())))

    def exported_labels(self) -> Labels:
        """Those of `published`. Where the goal infers none, an undecided row has NO_LABEL."""
        if self.goal.infers_labels:
            return self.published().labels
        labels = self.known.space.full(self.known.size)
        decided = self.goal.decided(self.known, self.labels)
        labels[list(decided)] = self.known.space.array(decided.values())
        return labels

    def planner(self, fit: Fit) -> FreezePlanner:
        return self._planner(self._weighed(fit))

    def freezing(self, fit: Fit, planner: FreezePlanner) -> FreezePlanner:
        """The fit's `planner`, made anew if a freeze needs labels that a sampled fit lacks."""
        if not (fit.is_sampled and self.goal.infers_labels):
            return planner
        return self.planner(self.for_every_row(fit, self.checked))

    def due_freeze(self, fit: Fit | None = None) -> Freeze | None:
        """A new freeze, if it is time for one. It counts once it is added to `freezes`."""
        planner, seed = self.planner(fit := fit or self.fit()), self.problem.seed
        if not self.goal.is_freeze_due(planner):
            return None
        random = np.random.default_rng([seed, len(self.freezes), len(self.evidence), *b"freeze"])
        order = None if self.is_steered else planner.uniform_order(self.evidence, seed, random)
        return self.goal.freeze(self.freezing(fit, planner), random, order)

    def due_design(self, fit: Fit | None = None) -> Design | None:
        """A new design, if it is time for one. It counts once it is added to `draws`."""
        if not (self.is_design_due() and (is_open := self.draws.is_open(self.known)).any()):
            return None
        fit = self.for_every_row(fit or self.fit())
        present = self.known.size - len(self.draws.removed)
        likeliest, chances = fit.likeliest, fit.chances
        if fit.tags:
            likeliest, chances = fit.tags.tags, fit.tags.chances
        design = Design.predicting(
            likeliest,
            chances,
            is_open,
            self.problem.class_count,
            present,
            len(self.evidence),
            len(self.draws.rows),
            self.targets.margin,
            EVEN_SHARE if self.is_guided else 1,
            fit.tags.rest if fit.tags else None,
        )
        return design.heeding(self.sample().latest_variances())

    def sample(self) -> Sample:
        """The random draws of every kind, with all the answers."""
        self.choose_standard()
        count, seed = self.problem.class_count, self.problem.seed
        return self.draws.sample(self.known, count, self.freezes, self.evidence, seed)

    def outlook(
        self, classes: Sequence[str], fit: Fit | None = None, with_shape: bool = True
    ) -> Outlook:
        """The shape as of the last snapshot, and the rest as of the fit."""
        shape = list(self.history.reasons()) if self.snapshots and with_shape else None
        weighed = self._weighed(fit or self.fit())
        planner, sources = (
            self._planner(weighed),
            with_copies(self.problem.guesses, self.problem.geometry),
        )
        records = records_of(self.sample(), sources) if sources else []
        return outlook_of(self.goal, self.findings(), planner, weighed, shape, records, classes)

    def findings(self) -> Findings:
        """Of all the evidence. Diagrams are drawn only if its shape is read."""
        sample = self.sample() if self.goal.makes_draws else None
        return Findings(self.guarantee(), self.history.reasons(), sample)

    def advice(self, classes: Sequence[str]) -> Advice:
        """Of all the evidence. `classes` are their names."""
        return advise(self.goal, self.findings(), self.outlook(classes), classes, len(self.labels))

    def is_stable(self) -> bool:
        """Whether `advice` says so."""
        return is_stable(self.goal, self.findings())

    def begun_draws(self) -> Draws:
        if not self.goal.makes_draws:
            return self.draws
        return self.draws.begun(self.known.size, self.problem.class_count)

    def is_design_due(self) -> bool:
        count, is_dear = len(self.evidence), self.problem.geometry.is_sampled
        return self._is_prepared and self.goal.is_design_due(self.draws, self.known, count, is_dear)

    @property
    def _is_prepared(self) -> bool:
        return self.others is None or self.others.is_prepared

    def choose_standard(self) -> AgreementSample:
        return self._cursor.choose_standard(self.targets.accuracy, self.targets.standard)

    def _weighed(self, fit: Fit) -> WeighedAnswers:
        self.choose_standard()
        return weigh(fit, self.known.copy(), self.reliability)

    def is_ending(self, guarantee: Guarantee) -> bool:
        if self.budget is None:
            return False
        to_target = guarantee.unanswered - min(one.allowed for one in guarantee.bounds.values())
        to_target *= self.known.standard // 2 + 1
        return is_time_for_last_checks(*self.budget, to_target)

    def _planner(self, weighed: WeighedAnswers) -> FreezePlanner:
        fit, guarantee, exploring = weighed.by_standard, self.guarantee(), 0
        is_map = fit.has_sharp_boundary and self.problem.geometry.has_few_columns
        if self.is_guided and is_map and not self.batch:
            exploring = fit.answers_to_see(UNSEEN_LEEWAY)
        if self.is_guided and self.choose_standard().is_awaited(len(self.known.votes)):
            exploring = max(exploring, 1)
        planner: Callable[..., FreezePlanner] = FreezePlanner
        if self.batch:
            exploring = max(exploring, unlike_awaited(self.checked))
            planner = partial(BatchPlanner, whole=self.known)
        return planner(
            *(fit, self.checked, self.targets, self.freezes, guarantee, len(self.evidence)),
            *(self.problem.class_count, self.is_guided, exploring, self.is_ending(guarantee)),
        )
