"""What the loop needs to know of a goal: what to ask next, when it is done, and how to say so."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from labeler.advice import Forecast, Reason
from labeler.evidence import Evidence, LabelArrays
from labeler.graph.geometry import Geometry
from labeler.guarantee.evaluation import Guarantee
from labeler.guarantee.freeze import Freeze
from labeler.guarantee.planner import FreezePlanner
from labeler.models.fit import Fit
from labeler.sampling.draws import Draws
from labeler.sampling.sample import Sample
from labeler.strategies.strategy import Query
from labeler.targets.choice import Targets


@dataclass(frozen=True)
class Turn:
    """All that the choice of a query may depend on."""

    geometry: Geometry
    seed: int
    fit: Fit | None
    """The newest, which may be of older evidence."""
    known: LabelArrays
    evidence: Evidence
    open: Set[int]
    """The items that others are answering."""
    taken: Container[int]
    """Those, and the items that are kept from this person."""
    draws: Draws
    is_guided: bool
    """Otherwise the manager chose one of the papers' strategies."""
    guarantee: Callable[[], Guarantee]
    """It may leave out the last few answers."""
    answers_left: int | None
    """Of the budget, if there is one. Open queries count as left."""


@dataclass(frozen=True)
class Findings:
    """What the answers have shown so far."""

    guarantee: Guarantee
    shape: Iterable[Reason] = ()
    """What confirmed loops ask for. In `is_met` it may be slow, so read it last and once."""
    sample: Sample | None = None
    """Only for a goal that `makes_draws`."""


@dataclass(frozen=True)
class Goal(ABC):
    """Where a method takes `classes`, they are the names."""

    targets: Targets

    seeks_guarantee: ClassVar[bool]
    """Whether the labels are frozen and checked, and answers repeated to choose a standard."""
    promises_labels: ClassVar[bool]
    """Whether the accuracy target is part of it. Only then may a page or an export speak of it."""
    infers_labels: ClassVar[bool] = True
    """Whether an export holds the model's labels. If not, it holds only those `decided`."""
    rechecks: ClassVar[bool] = True
    """Whether settled items are asked again: at random, or where the model doubts the answer."""
    makes_draws: ClassVar[bool] = False
    """Whether all its queries are its own, drawn by a design that the loop renews."""
    asking: ClassVar[str | None] = None
    """How `propose` chooses, after "Items to ask about were chosen". None names the strategy."""

    def propose(self, turn: Turn) -> Query | None:
        """None leaves the query to the guarantee's checks, if any, and then to the strategy."""
        return None

    def is_refit_due(self, evidence: Evidence, fitted: int) -> bool:
        """Beside the usual schedule, where no worker fits. The last fit was of `fitted` entries."""
        return False

    def is_freeze_due(self, planner: FreezePlanner) -> bool:
        return self.seeks_guarantee and planner.is_due()

    def freeze(
        self, planner: FreezePlanner, random: np.random.Generator, order: np.ndarray | None
    ) -> Freeze:
        """As `FreezePlanner.freeze`."""
        return planner.freeze(random, order)

    def decided(self, known: LabelArrays, voted: Mapping[int, int]) -> dict[int, int]:
        """By row, the labels that people gave. `voted` are those that stand."""
        return dict(voted)

    def is_design_due(
        self, draws: Draws, known: LabelArrays, count: int, is_dear: bool = False
    ) -> bool:
        """`count` is the evidence's length. A design `is_dear` where the pool is sampled."""
        return False

    def is_bought(self, findings: Findings) -> bool:
        """Whether the budget has ended short of the goal, and with a lesser result to report."""
        return False

    @abstractmethod
    def is_met(self, findings: Findings) -> bool:
        """It is true once every item is settled."""

    @abstractmethod
    def reasons(self, findings: Findings, classes: Sequence[str]) -> list[Reason]:
        """Each thing that `is_met` goes by, in words, and the most important first."""

    def headline(self, findings: Findings, reasons: Sequence[Reason]) -> list[str]:
        """The sentences that follow "Stable". Until then the first unmet reason is the headline."""
        return [reasons[0]["text"]]

    @abstractmethod
    def forecast(
        self, planner: FreezePlanner, findings: Findings, classes: Sequence[str]
    ) -> Forecast | None:
        """The answers still needed, or None if it is too early. `planner` has the newest fit."""

    def first_forecast(self, items: int, classes: Sequence[str]) -> Forecast | None:
        """Before any answer, if the pool's size alone says much."""
        return None

    @abstractmethod
    def methods(self, findings: Findings, classes: Sequence[str], vouched: int) -> Iterator[str]:
        """For a methods section: what was shown, and what was not.

        `vouched` is how many imported labels count as answers on a manager's word.
        """
