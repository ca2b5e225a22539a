"""A fit for finding a class: it ranks the unanswered items, and is quick enough for every answer.

The last items of a class look little like the first, so a model that fits the answers closely
ranks them late. Here a few finds outweigh all the other answers, and the model stays smooth.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression

from labeler.evidence import NO_LABEL
from labeler.graph.geometry import Block
from labeler.label_space import Tags
from labeler.models.anchors import anchors_of, most_tolerated, unseen_share
from labeler.models.answers import Floats, Rows
from labeler.models.blend.views import views_of
from labeler.models.class_and_rest import as_two_sides
from labeler.models.fit import CONSTANT, Fit
from labeler.models.fitting import LIKELIEST
from labeler.models.guesses.source import Source
from labeler.models.model import Task
from labeler.models.own_estimator import OwnEstimator
from labeler.models.tags.chances import TagChances
from labeler.threads import one_thread

RANKED = 2000
"""Rows listed in `Fit.boundary`: enough to last until the next fit."""
FAIR_TRY, FEW_FINDS = 16, 4
"""So many answers with no find discredit a lead, if it rests on a name or on fewer finds."""
OWN_FROM = 5
"""A user's classifier is cross-validated, so it waits for this many answers of each kind."""

# For texts and embeddings. They were chosen on the reviews of benchmarks/screening, seeds 0 to 2.
RIDGE = 25.0
"""Beside answers whose mean weight is 1."""
FINDS_WEIGH = 10.0
"""All the finds together weigh this many times as much as all the other answers."""
VECTOR_WEIGHT, GUESS_WEIGHT = 0.2, 0.05
"""In the similarity of two items, where their words weigh 1."""
NEIGHBORHOOD = 0.35
"""This share of an item's score is the mean over it and its neighbours."""

# For tables.
TREES, LEAF, ANSWERS_PER_LEAF = 50, 5, 15


@one_thread
def fit_ranking(task: Task, sought: Sequence[int], count: int) -> Fit:
    """Of the first `count` observations. Its `boundary` lists the likeliest items first."""
    geometry, answers = task.geometry, task.answers
    unanswered = np.setdiff1d(np.arange(geometry.size), answers.items, assume_unique=True)
    rankers = [_Ranker(task, label) for label in sought]
    taught = [one for one in rankers if one.is_taught]
    chances = np.column_stack([one.chances() for one in rankers])
    random = np.random.default_rng([task.seed, *b"ranking"])
    shuffled = random.permutation(geometry.size)
    shuffled = shuffled[np.isin(shuffled, unanswered)]
    leading = [at for at, one in enumerate(rankers) if one.has_a_lead]
    orders = [_best_first(shuffled, chances[:, at]) for at in leading]
    if any(one.should_explore for one in rankers):
        orders.append(shuffled[:RANKED])
    tags = _tag_listing(task, sought, chances) if task.space.multilabel else None
    if tags:
        labels, confidence = tags.best()
        likeliest, listed = labels[:, None], confidence[:, None].astype(np.float32)
    else:
        likeliest, listed = _listing(task, sought, chances)
    held_out = likeliest[answers.items], listed[answers.items]
    likeliest[answers.items], listed[answers.items] = NO_LABEL, 0
    likeliest[answers.items, 0], listed[answers.items, 0] = answers.labels, 1
    none = np.empty(0, np.intp)
    return Fit(
        likeliest=likeliest,
        chances=listed,
        unlisted_share=1 / max(task.class_count - likeliest.shape[1], 1),
        answered=answers.items,
        held_out_likeliest=held_out[0],
        held_out_chances=held_out[1],
        count=count,
        model=taught[0].name if taught else CONSTANT,
        has_sharp_boundary=False,
        opening=none,
        suspects=none,
        rechecks=none,
        ties=answers.ties,
        probes=none,
        boundary=_in_turns(orders),
        remote=none,
        unseen_share=unseen_share(anchors_of(geometry), answers.items),
        tolerated_share=most_tolerated(geometry.size),
        misses=0,
        expected_error=float(1 - listed[:, 0].mean()),
        overconfidence=1.0,
        minority=len(answers) - task.space.commonest(answers.labels)[1],
        copies_differ=0,
        tags=tags,
        held_out_tags=tags and tags.take(answers.items),
    )


@dataclass(frozen=True)
class Sieve:
    """Puts rows with no edges in about the order of a class's ranking, to pick some to rank."""

    label: int
    of_guesses: np.ndarray | None = None
    of_features: np.ndarray | None = None
    of_words: np.ndarray | None = None
    trees: ExtraTreesClassifier | None = None
    """They take the place of the three lists of weights."""

    def scores(self, block: Block, sources: Sequence[Source]) -> Floats:
        guesses = _votes(sources, self.label, len(block.rows))
        if self.trees is not None:
            points = np.hstack([block.features, guesses], dtype=np.float32)
            return self.trees.predict_proba(points)[:, 1]
        inputs = guesses, block.features, block.words
        weights = self.of_guesses, self.of_features, self.of_words
        parts = (own @ by for own, by in zip(inputs, weights, strict=True) if by is not None)
        return sum(parts, np.zeros(len(guesses)))


@one_thread
def sieves_for(task: Task, sought: Sequence[int]) -> list[Sieve]:
    """For each of the classes of which something is known."""
    rankers = [one for one in (_Ranker(task, label) for label in sought) if one.has_a_lead]
    for one in rankers:
        one.chances()
    return [one.sieve for one in rankers]


@one_thread
def sift(sieves: Sequence[Sieve], block: Block, sources: Sequence[Source]) -> tuple[Block, Floats]:
    """The rows that any of them puts first, with their scores by each."""
    scores = np.column_stack([one.scores(block, sources) for one in sieves])
    kept = np.unique(np.argsort(-scores, axis=0, kind="stable")[:RANKED])
    return block.take(kept), scores[kept]


def _votes(sources: Sequence[Source], label: int, size: int) -> np.ndarray:
    """(items, sources): how surely each source guesses the class."""
    votes = [one.space.has(one.labels, label) * (1 + one.sureness / 2) for one in sources]
    return np.array(votes, np.float32).reshape(len(votes), size).T


@dataclass
class _Ranker:
    """Of one class against the rest."""

    task: Task
    label: int
    name: str = CONSTANT

    def __post_init__(self) -> None:
        has = self.task.space.has
        self.items, self.is_find = (
            self.task.answers.items,
            has(self.task.answers.labels, self.label),
        )
        self.fewest = min(np.count_nonzero(self.is_find), np.count_nonzero(~self.is_find))
        self.is_taught = bool(self.is_find.any())
        """One find is enough to look for others like it."""
        self.guesses = _votes(self.task.guesses, self.label, self.task.geometry.size)
        self.sieve = Sieve(self.label, np.ones(len(self.task.guesses)))
        """As of the last call of `chances`."""

    @property
    def has_a_lead(self) -> bool:
        """Whether its order is better than chance. A name such as "include" soon proves empty."""
        is_named = self.task.class_vectors is not None and len(self.items) < FAIR_TRY
        return self.is_taught or bool(self.task.guesses) or is_named

    @property
    def should_explore(self) -> bool:
        """The first finds may be unlike the rest, so a search that stalls on them looks around."""
        is_stalled = len(self.items) >= FAIR_TRY and not self.is_find[-FAIR_TRY:].any()
        return not self.is_taught or (is_stalled and int(self.is_find.sum()) < FEW_FINDS)

    def chances(self) -> Floats:
        task, views = self.task, views_of(self.task.geometry)
        if not self.is_taught:
            return self._before_any_find()
        if task.estimator and self.fewest >= OWN_FROM:
            model = OwnEstimator.fit(as_two_sides(replace(task, focus=self.label)), task.estimator)
            self.name = model.name
            return model.probabilities(np.arange(task.geometry.size))[:, 1]
        if views.is_embedding or task.geometry.words is not None or not self.fewest:
            return self._by_regression()
        return self._by_trees()

    def _before_any_find(self) -> Floats:
        """By the guesses, or else by the class's description. Only the order means much."""
        task, rarity = self.task, 1 / (len(self.items) + self.task.class_count)
        scores = self.guesses.sum(axis=1)
        if task.class_vectors is not None:
            direction = task.class_vectors[self.label] - task.class_vectors.mean(axis=0)
            scores = scores + task.geometry.features @ direction
            self.sieve = replace(self.sieve, of_features=direction)
        return rarity * (1 + np.tanh(scores) / 2)

    def _by_regression(self) -> Floats:
        """Weighted ridge regression, solved for the answers' weights by conjugate gradients."""
        geometry, views, items = self.task.geometry, views_of(self.task.geometry), self.items
        self.name = f"ridge regression on {'words and ' * (geometry.words is not None)}features"
        scale = (VECTOR_WEIGHT if geometry.words is not None else 1) ** 0.5
        vectors = views.scaling.scaled(geometry.features[items]) * scale
        guesses = self.guesses * GUESS_WEIGHT**0.5
        own = [vectors, guesses[items]]
        if geometry.words is not None:
            own.append(geometry.words[items])
        finds = int(self.is_find.sum())
        weights = np.where(self.is_find, FINDS_WEIGH / finds, 1 / max(len(items) - finds, 1))
        ridges = RIDGE * weights.mean() / weights
        targets = np.where(self.is_find, 1.0, -1.0)

        def fitted(dual: Floats) -> Floats:
            single = dual.astype(np.float32)  # Or the matrices would be copied to 64 bits.
            return dual.sum() + sum(part @ (part.T @ single) for part in own)

        shape = len(items), len(items)
        system = LinearOperator(shape, lambda dual: fitted(dual) + ridges * dual, dtype=float)
        scaling = LinearOperator(shape, lambda rest: rest / (ridges + 1), dtype=float)
        dual = cg(system, targets, rtol=1e-3, M=scaling)[0].astype(np.float32)
        direction = vectors.T @ dual * (scale / views.scaling.spread)
        scores = geometry.features @ direction - views.scaling.centre @ direction
        of_guesses, *of_words = (part.T @ dual for part in own[1:])
        scores += guesses @ of_guesses
        if geometry.words is not None:
            scores += geometry.words @ of_words[0]
        self.sieve = Sieve(self.label, of_guesses * GUESS_WEIGHT**0.5, direction, *of_words)
        # An answer lifts its own score by about its weight, which no unanswered item enjoys.
        unhelped = scores[items] - dual * ((geometry.words is not None) + (vectors**2).sum(axis=1))
        scores += NEIGHBORHOOD * (views.step @ scores - scores)
        return self._calibrated(scores, unhelped)

    def _calibrated(self, scores: Floats, of_answers: Floats) -> Floats:
        """Chances in the order of the scores, with which the answers are about as often finds."""
        centre, spread = of_answers.mean(), float(scores.std()) or 1.0
        slope, level = 1.0, -np.log(self.task.class_count)
        if self.fewest:
            inputs = ((of_answers - centre) / spread)[:, None]
            line = LogisticRegression(solver="liblinear").fit(inputs, self.is_find)
            slope, level = max(float(line.coef_[0, 0]), 0.1), float(line.intercept_[0])
        odds = np.exp((level + slope * (scores.astype(float) - centre) / spread).clip(-200, 30))
        return odds / (1 + odds)

    def _by_trees(self) -> Floats:
        """Their leaves hold several answers, so that the chances seldom tie at 0."""
        self.name = "extremely randomized trees"
        points = np.hstack([self.task.geometry.features, self.guesses], dtype=np.float32)
        leaf = int(np.clip(len(self.items) // ANSWERS_PER_LEAF, 1, LEAF))
        seed = (self.task.seed + len(self.items)) % 2**32
        trees = ExtraTreesClassifier(TREES, min_samples_leaf=leaf, random_state=seed)
        self.sieve = Sieve(self.label, trees=trees.fit(points[self.items], self.is_find))
        return trees.predict_proba(points)[:, 1]


def _best_first(rows: Rows, chances: Floats) -> Rows:
    return rows[np.argsort(-chances[rows], kind="stable")[:RANKED]]


def _in_turns(orders: list[Rows]) -> Rows:
    """The first of each, then the second of each, with no row twice."""
    rows = np.column_stack(orders).ravel()
    return rows[np.sort(np.unique(rows, return_index=True)[1])]


def _tag_listing(task: Task, sought: Sequence[int], chances: Floats) -> TagChances:
    """The tags that are not sought get no chance."""
    own = TagChances.of(chances, len(sought))
    return replace(own, space=Tags(task.class_count), tags=np.array(sought, np.int16)[own.tags])


def _listing(task: Task, sought: Sequence[int], chances: Floats) -> tuple[np.ndarray, np.ndarray]:
    """As `Fit.likeliest` and `chances`. What is not sought goes to the commonest other class."""
    counts = np.bincount(task.answers.labels, minlength=task.class_count)
    others = [int(one) for one in np.argsort(-counts, kind="stable") if one not in sought][:1]
    if others:
        chances = np.column_stack([chances, (1 - chances.sum(axis=1)).clip(min=0)])
    chances = chances / chances.sum(axis=1, keepdims=True).clip(min=1e-30)
    order = np.argsort(-chances, axis=1, kind="stable")[:, :LIKELIEST]
    classes = np.array([*sought, *others], np.int16)[order]
    return classes, np.take_along_axis(chances, order, 1).astype(np.float32)
