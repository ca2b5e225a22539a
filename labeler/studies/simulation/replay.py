"""The labeling loop, answered by a simulated oracle."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from labeler.label_space import ONE_CLASS, LabelSpace
from labeler.loop.answer_book import AnswerBook
from labeler.loop.loop import Loop
from labeler.loop.problem import Problem
from labeler.strategies.strategy import Query
from labeler.targets.choice import Targets
from labeler.voting.standard import ONE_ANSWER


@dataclass(frozen=True, eq=False)
class Oracle:
    """The seed fixes every item's answers beforehand, whatever is asked and in whatever order."""

    truth: np.ndarray
    class_count: int
    seed: int
    noise: float = 0.0
    """The chance that an answer is replaced by any other class, or has one tag wrong."""
    recorded: Sequence[Sequence[int]] | None = None
    """Real people's answers for each row. They are drawn without replacement while they last."""
    space: LabelSpace = ONE_CLASS

    def answer(self, item: int, earlier: int) -> tuple[int, Hashable]:
        """The item's answer after so many others, and who gave it. None is a new person."""
        label = int(self.truth[item])
        if self.recorded is not None:
            turn, at = divmod(earlier, len(self.recorded[item]))
            order = self._random(item, turn, b"order").permutation(len(self.recorded[item]))
            label = int(self.recorded[item][order[at]])
        if self.noise and (random := self._random(item, earlier, b"slip")).random() < self.noise:
            label = self._slip(label, random)
        return label, None

    def _slip(self, label: int, random: np.random.Generator) -> int:
        """Half of the slips on an item with tags overlook one. The others add one, if they can."""
        if not self.space.multilabel:
            return (label + int(random.integers(1, self.class_count))) % self.class_count
        own = self.space.classes_of(label)
        others = [tag for tag in range(self.class_count) if tag not in own]
        is_overlooked = own and (not others or random.random() < 0.5)
        return label ^ self.space.label_of([random.choice(own if is_overlooked else others)])

    def _random(self, item: int, count: int, purpose: bytes) -> np.random.Generator:
        return np.random.default_rng([self.seed, item, count, *purpose])


class Replay:
    """A run in progress. Looking at its `loop` never changes what it asks next."""

    def __init__(self, problem: Problem, strategy: str, oracle: Oracle, targets: Targets) -> None:
        self.loop, self.oracle = Loop(problem, strategy, targets=targets), oracle
        self.queries: list[Query] = []
        self._book, self._asked = AnswerBook(problem.space), Counter[int]()
        self._book.show_to(self.loop)
        self.loop.steer()

    @classmethod
    def without_errors(cls, problem: Problem, strategy: str, truth: np.ndarray) -> "Replay":
        """The oracle never errs, so no answer goes to measuring agreement."""
        oracle = Oracle(truth, problem.class_count, problem.seed, space=problem.space)
        return cls(problem, strategy, oracle, Targets(standard=ONE_ANSWER, space=problem.space))

    def advance(self, count: int) -> bool:
        """Answer queries until there are `count` answers. False if they ran out before."""
        while len(self.queries) < count:
            if (query := self.loop.propose()) is None:
                return False
            self.queries.append(query)
            self.loop.note_asked(query)
            self.answer(query.item, query.uniform_draw)
            self.loop.refit_if_due()
        return True

    def answer(self, item: int, uniform_draw: bool) -> None:
        label, person = self.oracle.answer(item, self._asked[item])
        self._asked[item] += 1
        self._book.answer(item, label, person, uniform_draw)
        self._book.show_to(self.loop)
