"""Any `Model`, with outside models' guesses added to what it makes of the features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from labeler.evidence import NO_LABEL
from labeler.models.answers import Floats, Rows
from labeler.models.blend.members import KernelRidge
from labeler.models.blend.model import Blend
from labeler.models.blend.regressions import regressions_on
from labeler.models.blend.views import View, views_of
from labeler.models.guesses.smoothing import forget_other_sources, smoothed_guesses
from labeler.models.guesses.source import Source
from labeler.models.guesses.weighing import Grouping, Term, Weights
from labeler.models.model import Candidates, Model, Task

# The prior mean and standard deviation of each term's weight. Sources share the means.
OWN_MODEL = (1.0, 0.5)
SMOOTHED = (0.5, 0.5)
CONFIDENCE = (0.5, 1.5)
REGRESSION = (1.0, 1.0)
USUAL_ACCURACY, GUESS_DEVIATION = 0.7, 1.5
CLASS_DEVIATION, CONFUSION_DEVIATION = 0.3, 0.5

LEVELS = 4
"""Stated confidences are few and mean something else for each class. So each class's guesses are
cut into this many levels by confidence, and each level gets offsets of its own."""
MOST_OFFSETS = 10_100
"""Of one grouping. With more, answers are too few to learn which classes a source confuses."""
ERRORS_RIDGE = 1.0
_SUREST = 1e-6
_CELLS_WEIGHED = 500_000
_CELLS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class SourceErrors:
    """How the answers depart from what the guesses suggest, as a function of the item.

    There is a regression for each class that the source guesses, since it may take quite different
    items for one class than for another.
    """

    source: Source
    view: View
    by_guess: dict[int, KernelRidge]
    answered: Rows
    """Ascending."""
    held_out: np.ndarray
    """The score of each of those, without its own answer."""

    @classmethod
    def fit(cls, source: Source, view: View, answered: Rows, residuals: Floats) -> "SourceErrors":
        order = np.argsort(answered)
        answered, targets = answered[order], residuals[order].astype(np.float32)
        guesses, by_guess, held_out = source.labels[answered], {}, np.zeros_like(targets)
        for guess in np.setdiff1d(guesses, NO_LABEL).tolist():
            own = guesses == guess
            [ridge] = regressions_on([view], answered[own], targets[own], priors=np.empty(0))
            by_guess[guess], held_out[own] = ridge.member, ridge.held_out
        return cls(source, view, by_guess, answered, held_out)

    def scores(self, rows: Rows) -> np.ndarray:
        scores = np.zeros((len(rows), self.held_out.shape[1]))
        is_answered = np.isin(rows, self.answered)
        scores[is_answered] = self.held_out[np.searchsorted(self.answered, rows[is_answered])]
        for guess, regression in self.by_guess.items():
            if (own := ~is_answered & (self.source.labels[rows] == guess)).any():
                scores[own] = regression.scores(self.view.matrix, rows[own])
        return scores


@dataclass
class WithGuesses(Model):
    task: Task
    own: Model | None
    """None until two classes are answered."""
    errors: Sequence[SourceErrors]
    weights: Weights
    weighed: Rows
    """The places of the answers that the weights were fitted to."""

    def __post_init__(self) -> None:
        self.name = f"{self.own.name} and guesses" if self.own else "guesses"
        self.classes = np.arange(self.task.class_count)
        self.has_sharp_boundary = bool(self.own and self.own.has_sharp_boundary)

    @classmethod
    def fit(cls, task: Task, own: Model | None) -> "WithGuesses":
        forget_other_sources(task)
        answers = task.answers
        # An unchecked import may be the very model whose guesses are being judged.
        weighed = np.flatnonzero(~answers.unverified)[-_CELLS_WEIGHED // task.class_count :]
        rows, labels = answers.items[weighed], answers.labels[weighed]
        chances = own.held_out()[weighed] if own else None
        errors = _errors(task, own, rows, labels) if own else []
        weights = Weights.fit(*_terms(task, own, errors, rows, chances), labels)
        return cls(task, own, errors, weights, weighed)

    def probabilities(self, rows: Rows) -> Floats:
        chances = self.own.probabilities(rows) if self.own else None
        return softmax(self._scores(rows, chances), axis=1)

    def held_out(self) -> Floats:
        return self._of_latest(len(self.task.answers), self.own.held_out() if self.own else None)

    def held_out_latest(self, count: int) -> Floats:
        return self._of_latest(count, self.own.held_out_latest(count) if self.own else None)

    def plan(self, candidates: Candidates, count: int, random: np.random.Generator) -> Rows:
        if self.own:
            return self.own.plan(candidates, count, random)
        return candidates.rows[np.argsort(candidates.chances[:, 0], kind="stable")[:count]]

    def _of_latest(self, count: int, chances: Floats | None) -> Floats:
        influence = np.zeros((len(self.task.answers), self.task.class_count))
        influence[self.weighed] = self.weights.influence
        scores = self._scores(self.task.answers.items[-count:], chances)
        return softmax(scores - influence[-count:], axis=1)

    def _scores(self, rows: Rows, chances: Floats | None) -> Floats:
        scores = np.empty((len(rows), self.task.class_count))
        step = _CELLS_AT_ONCE // (self.task.class_count * len(self.weights.of_terms))
        for block in (slice(start, start + step) for start in range(0, len(rows), step)):
            part = None if chances is None else chances[block]
            terms = _terms(self.task, self.own, self.errors, rows[block], part)
            scores[block] = self.weights.scores(*terms)
        return scores


def _errors(task: Task, own: Model, rows: Rows, labels: Rows) -> list[SourceErrors]:
    """Their residuals are from a fit with so few weights that no answer shows in another's."""
    terms = _stated_terms(task, rows), [_everything(rows)]
    expected = softmax(Weights.fit(*terms, labels).scores(*terms), axis=1)
    residuals = (labels[:, None] == np.arange(task.class_count)) - expected
    view = own.planner.view if isinstance(own, Blend) else views_of(task.geometry).plain
    view = replace(view, ridge=ERRORS_RIDGE)
    return [SourceErrors.fit(source, view, rows, residuals) for source in task.guesses]


def _terms(
    task: Task,
    own: Model | None,
    errors: Sequence[SourceErrors],
    rows: Rows,
    chances: Floats | None,
) -> tuple[list[Term], list[Grouping]]:
    count, terms, groupings = task.class_count, _stated_terms(task, rows), [_everything(rows)]
    if own and chances is not None:
        unseen = np.full((len(rows), count), 1 / (len(task.answers) + count))
        unseen[:, own.classes] = chances
        terms.append(Term(np.log(unseen + _SUREST), *OWN_MODEL))
    terms += [_shared(task, one.scores(rows), *REGRESSION) for one in errors]
    for source in task.guesses:
        guesses = source.labels[rows].astype(np.intp) + 1
        groupings.append(Grouping(guesses, count + 1, CONFUSION_DEVIATION))
        if smoothed := smoothed_guesses(task, source):
            terms.append(_shared(task, smoothed.log_chances[rows].astype(float), *SMOOTHED))
        if source.sureness_in_class.any():
            levels = ((source.sureness_in_class[rows] + 1) * LEVELS / 2).astype(np.intp)
            groups = guesses * LEVELS + levels.clip(max=LEVELS - 1)
            groupings.append(Grouping(groups, (count + 1) * LEVELS, CLASS_DEVIATION))
            if smoothed:
                terms.append(_shared(task, smoothed.sureness[rows].astype(float), *REGRESSION))
    return terms, [one for one in groupings if one.group_count * count <= MOST_OFFSETS]


def _stated_terms(task: Task, rows: Rows) -> list[Term]:
    """Of each source's guess for the item itself, and of its confidence in that."""
    count, terms = task.class_count, []
    usual = np.log(USUAL_ACCURACY / (1 - USUAL_ACCURACY) * (count - 1))
    for source in task.guesses:
        is_guess = source.labels[rows, None] == np.arange(count)
        terms.append(_shared(task, is_guess, usual, GUESS_DEVIATION))
        for sureness in (source.sureness, source.sureness_in_class):
            if sureness.any():
                terms.append(_shared(task, source.at_guess(sureness, rows, count), *CONFIDENCE))
    return terms


def _shared(task: Task, scores: np.ndarray, mean: float, deviation: float) -> Term:
    return Term(scores, mean / len(task.guesses), deviation)


def _everything(rows: Rows) -> Grouping:
    return Grouping(np.zeros(len(rows), np.intp), 1, CLASS_DEVIATION)
