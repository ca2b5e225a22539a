"""The blend as a `Model`. Its members are weighed by how well each predicts held-out answers."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg.blas import sger
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from labeler.models.anchors import nearness, squared_distances
from labeler.models.answers import Floats, Rows
from labeler.models.blend.members import (
    Forest,
    KernelRidge,
    NamePrior,
    NeighborScores,
    Nodes,
    RidgeFit,
    mix_of,
)
from labeler.models.blend.regressions import regressions_on
from labeler.models.blend.self_training import SelfTraining, pool_sample
from labeler.models.blend.views import (
    FEATURES,
    GRAPH,
    LAYERS,
    RANKS,
    WORDS,
    DistanceKernel,
    Ranks,
    Views,
    WordKernel,
    layer_views,
    views_of,
)
from labeler.models.calibration import Calibration
from labeler.models.model import BuiltIn, Candidates, NewItems, Task
from labeler.models.tags.calibration import TagCalibration
from labeler.named_arrays import Arrays, prefixed, sparse_from, sparse_parts, under

FOREST = "forest"
_STORED_AS = {GRAPH: "whitened", RANKS: "ranks"}
"""Views of layers are stored under their own names."""
MOST_FOREST_CLASSES = 100
NAMED_FROM = 0.05
"""A member with this much of the weight appears in the blend's name."""

USUAL_SHARPNESS = 5.0
# The answers are no uniform sample, so the calibration that suits them is a little off for the
# pool. Both corrections are empirical, from the pools of benchmarks/real_pools.
HARDNESS = 0.45
"""Queries are harder than other items, so the sharpness is raised by this over the class count."""
HALF_FADING_CLASSES = 20
"""Class names give every class some score, and this many together outweigh a clear leader."""

OPENING = (20, 200)
"""The first queries are one for each class, within these limits."""
_CLUSTERED = 6000
_NEAREST_TO_A_NAME = 10
CANDIDATES = (400, 2000)
"""A plan is chosen from the most uncertain items: eight for each query, within these limits."""
DOUBT_SCALE = 0.15
"""A margin of this much in the scores makes an item e times less worth asking."""


@dataclass(frozen=True)
class BlendClassifier:
    shares: np.ndarray
    """Of the answers, by class. The members' scores are added to these."""
    members: Mapping[str, tuple[float, KernelRidge | NeighborScores | Forest]]
    """By name, each with its weight."""
    scaling: DistanceKernel
    axes: np.ndarray | None
    """As `View.axes`."""
    ranks: Ranks | None
    names: NamePrior | None
    trust: np.ndarray
    """The weights of the names' two scores."""
    calibration: Calibration | TagCalibration
    self_training: SelfTraining | None = None

    @property
    def name(self) -> str:
        ranked = sorted(self.members.items(), key=lambda member: -member[1][0])
        parts = [f"{name} {weight:.0%}" for name, (weight, _) in ranked if weight >= NAMED_FROM]
        return f"blend ({', '.join(parts)}{', with class names' * bool(self.names)})"

    def scores(self, matrices: Mapping[str, Any], rows: Rows, summed: Any) -> np.ndarray:
        """`matrices` hold each member's inputs by its name, and `summed` is for the `names`."""
        members = ((name, weight, one) for name, (weight, one) in self.members.items() if weight)
        each = (weight * one.scores(matrices[name], rows) for name, weight, one in members)
        scores = self.shares + sum(each)
        if self.names:
            scores += np.tensordot(self.trust, self.names.scores(summed), 1)
        return scores

    def probabilities(self, scores: np.ndarray, matrices: Mapping[str, Any], rows: Rows) -> Floats:
        if self.self_training:
            scores = self.self_training.applied(scores, matrices, rows)
        return self.calibration.chances(scores)

    def probabilities_of(self, new: NewItems) -> Floats:
        if self.axes is None:
            along_graph = new.averaging(nearness(new.apart))
        else:
            both = (self.scaling.scaled(one) @ self.axes for one in (new.references, new.features))
            whitened = NewItems.among(*both)
            along_graph = whitened.features + whitened.neighborhoods()
        matrices = {
            FEATURES: new.features,
            GRAPH: along_graph,
            WORDS: new.words,
            **{name: own for name, own in layer_views(new.layers).items() if name in self.members},
            RANKS: self.ranks and self.ranks.points(new.features),
            FOREST: new.features,
        }
        summed = new.features
        if self.names and self.names.uses_neighbors:
            summed = summed + new.neighborhoods()
        rows = np.arange(len(new.features))
        return self.probabilities(self.scores(matrices, rows, summed), matrices, rows)


@dataclass
class Blend(BuiltIn):
    name: str
    classes: Rows
    views: Views
    classifier: BlendClassifier
    planner: RidgeFit
    """The regression with the most weight."""
    held_out_scores: np.ndarray
    effort: float
    has_sharp_boundary: bool = False
    scored: tuple[Rows, np.ndarray] | None = field(default=None, init=False)
    """The rows that self-training has already scored, ascending, and their scores before it."""

    @staticmethod
    def suits(task: Task) -> bool:
        return True

    @classmethod
    def fit(cls, task: Task) -> "Blend":
        views, items, labels = views_of(task.geometry), task.answers.items, task.answers.labels
        names, classes = None, np.unique(labels)
        if task.class_vectors is not None:
            names = NamePrior.of(views, task.class_vectors)
            classes = np.arange(len(task.class_vectors))
        columns = np.searchsorted(classes, labels)
        blend = cls.mixed(task, classes, columns, names, partial(_calibration, columns))
        # Guesses are weighed against the held-out scores, which self-training would leave behind.
        if not task.guesses and (sample := pool_sample(task.geometry)):
            scores, answered = blend._scores(sample.rows), task.geometry.near_duplicate_of[items]
            trained = SelfTraining.fit(sample, scores, blend._softmax, answered, columns)
            blend.classifier = replace(blend.classifier, self_training=trained)
            blend.scored = sample.rows, scores
        return blend

    @classmethod
    def mixed(
        cls,
        task: Task,
        classes: Rows,
        columns: np.ndarray,
        names: NamePrior | None,
        calibrate: Callable[[np.ndarray, bool], Calibration | TagCalibration],
    ) -> "Blend":
        """`columns` are as in `Forest.fit`.

        `calibrate` takes the held-out scores, and whether the names have a part in them.
        """
        views, items = views_of(task.geometry), task.answers.items
        members = columns if columns.ndim > 1 else columns[:, None] == np.arange(len(classes))
        targets = members.astype(np.float32)
        targets -= (shares := targets.mean(axis=0))
        priors = np.empty((0, *targets.shape))
        if names:
            priors = names.scores(names.summed(views, items))

        ridges = regressions_on(views.all, items, targets, priors, task.effort)
        fitted: dict[str, tuple[KernelRidge | Forest, np.ndarray]]
        fitted = {ridge.view.name: (ridge.member, ridge.held_out) for ridge in ridges}
        if not views.is_embedding and len(classes) <= min(MOST_FOREST_CLASSES, len(items) / 2):
            fitted[FOREST] = Forest.fit(views, items, columns, shares, task.seed)

        each = np.stack([held_out for _, held_out in fitted.values()])
        weights = mix_of(each, targets)
        held_out = shares + np.tensordot(weights, each, 1)
        trust = weights[: len(ridges)] @ np.stack([ridge.trust for ridge in ridges])
        classifier = BlendClassifier(
            shares=shares,
            members={name: (float(weights[at]), fitted[name][0]) for at, name in enumerate(fitted)},
            scaling=views.scaling,
            axes=views.smoothed.axes,
            ranks=views.ranks,
            names=names if trust.any() else None,
            trust=trust,
            calibration=calibrate(held_out, bool(trust.any())),
        )
        planner = ridges[weights[: len(ridges)].argmax()]
        return cls(classifier.name, classes, views, classifier, planner, held_out, task.effort)

    @property
    def _softmax(self) -> Calibration:
        assert isinstance(self.classifier.calibration, Calibration)
        return self.classifier.calibration

    def probabilities(self, rows: Rows) -> Floats:
        scores = np.empty((len(rows), len(self.classes)), np.float32)
        is_new = np.ones(len(rows), bool)
        if self.scored:
            known, of_known = self.scored
            is_new = ~np.isin(rows, known)
            scores[~is_new] = of_known[np.searchsorted(known, rows[~is_new])]
        scores[is_new] = self._scores(rows[is_new])
        return self.classifier.probabilities(scores, self._matrices, rows)

    def _scores(self, rows: Rows) -> np.ndarray:
        summed = self.classifier.names and self.classifier.names.summed(self.views, rows)
        return self.classifier.scores(self._matrices, rows, summed)

    @property
    def _matrices(self) -> dict[str, Any]:
        return {view.name: view.matrix for view in self.views.all} | {FOREST: self.views.features}

    def held_out(self) -> Floats:
        """From before self-training, through which an answer would vouch for itself."""
        return self.classifier.calibration.chances(self.held_out_scores)

    def plan(self, candidates: Candidates, count: int, random: np.random.Generator) -> Rows:
        first, second = np.log(candidates.chances[:, :2].clip(min=1e-30)).T
        margins = (first - second) / self._softmax.sharpness
        order = most_uncertain(margins, count, self.effort)
        doubt = np.exp((margins[order[0]] - margins[order]) / DOUBT_SCALE)
        return self.spread_out(candidates.rows[order], doubt, count)

    def spread_out(self, rows: Rows, doubt: np.ndarray, count: int) -> Rows:
        """First the unsure rows whose answers would most lower the variance of the other ones.

        Each pick is taken as answered before the next is made, so similar items are not both
        asked. After `count` picks come the other unsure items, for when answers outrun the fits.
        """
        doubt = doubt.astype(np.float32)
        covariance = np.asfortranarray(self.planner.covariance(rows), np.float32)
        # Answering i lowers j's variance by covariance[i, j]² / variance[i]. `reach` sums the
        # numerators, weighted by each j's doubt, and is updated along with the covariance.
        reach = np.square(covariance) @ doubt
        plan: list[int] = []
        for _ in range(min(count, len(rows))):
            variance = np.diag(covariance).clip(min=0) + self.planner.view.ridge
            worth = doubt * np.sqrt(reach.clip(min=0) / variance)
            worth[plan] = -1
            plan.append(pick := int(worth.argmax()))
            shift = covariance[:, pick] / np.sqrt(variance[pick])
            reach += shift * (shift * (shift**2 @ doubt) - 2 * (covariance @ (shift * doubt)))
            sger(-1, shift, shift, a=covariance, overwrite_a=True)
        return np.append(rows[plan], np.delete(rows, plan))

    def to_arrays(self, references: Rows) -> dict[str, np.ndarray]:
        own = self.classifier
        scale = {"centre": own.scaling.centre, "spread": own.scaling.spread}
        arrays = {"shares": own.shares} | prefixed("scale", scale)
        arrays |= prefixed("calibration", asdict(own.calibration))
        for name, (weight, member) in own.members.items():
            if isinstance(member, Forest):
                nodes = member.nodes._replace(votes=member.nodes.votes.astype(np.float32))
                arrays |= prefixed("forest", nodes._asdict() | {"weight": weight})
                continue
            assert isinstance(member, KernelRidge)
            weights, kernel = {"weights": weight * member.weights}, member.kernel
            if isinstance(kernel, WordKernel):
                arrays |= prefixed("words", weights | sparse_parts(member.centres))
            elif name == FEATURES:
                parts = {"centres": member.centres, "is_embedding": kernel.is_embedding}
                arrays |= prefixed("plain", weights | parts)
            elif name == GRAPH and own.axes is None:
                smoothed = self.views.smoothed.matrix
                arrays["graph_scores"] = weight * member.scores(smoothed, references)
            else:
                parts = {"centres": member.centres, "centre": kernel.centre}
                prefix = _STORED_AS.get(name, name)
                arrays |= prefixed(prefix, weights | parts | {"spread": kernel.spread})
        if own.axes is not None:
            arrays["whitened/axes"] = own.axes
        if own.ranks:
            arrays |= prefixed("ranking", asdict(own.ranks))
        if own.self_training:
            arrays |= prefixed("self_training", asdict(own.self_training))
        if names := own.names:
            parts = {"vectors": names.vectors, "spread": names.spread, "usual": names.usual}
            arrays |= prefixed("names", parts | {"trust": own.trust})
        return arrays

    @staticmethod
    def load(arrays: Arrays) -> BlendClassifier:
        calibration = Calibration(**{k: float(v) for k, v in under("calibration", arrays).items()})
        return loaded_blend(arrays, calibration, NamePrior)


def loaded_blend(
    arrays: Arrays, calibration: Calibration | TagCalibration, kind_of_names: type[NamePrior]
) -> BlendClassifier:
    """The regressions are stored with their weights multiplied in."""
    shares, centre, plain = arrays["shares"], arrays["scale/centre"], under("plain", arrays)
    scaling = DistanceKernel(centre, float(arrays["scale/spread"]), bool(plain["is_embedding"]))
    members: dict[str, tuple[float, KernelRidge | NeighborScores | Forest]]
    members = {FEATURES: (1, KernelRidge(scaling, plain["centres"], plain["weights"]))}
    if "graph_scores" in arrays:
        members[GRAPH] = 1, NeighborScores(arrays["graph_scores"])
    of_layers = sorted({key.partition("/")[0] for key in arrays if key.startswith(LAYERS)})
    for name, prefix in (_STORED_AS | {name: name for name in of_layers}).items():
        if own := under(prefix, arrays):
            kernel = DistanceKernel(own["centre"], float(own["spread"]), name in of_layers)
            members[name] = 1, KernelRidge(kernel, own["centres"], own["weights"])
    if words := under("words", arrays):
        members[WORDS] = 1, KernelRidge(WordKernel(), sparse_from(words), words["weights"])
    if forest := under("forest", arrays):
        nodes = Nodes._make(forest[name] for name in Nodes._fields).checked(len(centre))
        members[FOREST] = float(forest["weight"]), Forest(scaling, nodes, shares)
    names, trust = None, np.empty(0)
    if stored := under("names", arrays):
        names = kind_of_names(stored["vectors"], centre, float(stored["spread"]), stored["usual"])
        trust = stored["trust"]
    axes = None if "graph_scores" in arrays else arrays["whitened/axes"]
    ranks = Ranks(**under("ranking", arrays)) if RANKS in members else None
    trained = SelfTraining(**stored) if (stored := under("self_training", arrays)) else None
    return BlendClassifier(
        shares, members, scaling, axes, ranks, names, trust, calibration, trained
    )


def _calibration(columns: Rows, held_out: np.ndarray, by_names: bool) -> Calibration:
    classes = held_out.shape[1]
    usual = Calibration(USUAL_SHARPNESS, by_names * classes / (classes + HALF_FADING_CLASSES))
    found = usual.fitted(held_out, columns, log_bounds=(-1, 4.5), within=0.01)
    return replace(found, sharpness=found.sharpness * (1 + HARDNESS / classes))


def most_uncertain(margins: np.ndarray, count: int, effort: float = 1.0) -> Rows:
    """The places of the candidates that a plan of `count` queries is chosen from."""
    least, most = CANDIDATES
    return np.argsort(margins, kind="stable")[: max(least, min(8 * count, int(most * effort**0.5)))]


def opening_size(class_count: int) -> int:
    return int(np.clip(class_count, *OPENING))


def opening(task: Task) -> Rows:
    """Typical items: those nearest to k-means centres, which start at the classes' names."""
    views = views_of(task.geometry)
    random = np.random.default_rng([task.seed, *b"opening"])
    rows = random.permutation(task.geometry.size)[:_CLUSTERED]
    view = views.smoothed if views.is_embedding else views.plain
    assert isinstance(view.kernel, DistanceKernel)
    points = view.kernel.scaled(view.matrix[rows])
    starts = points[: opening_size(task.class_count)].copy()
    if task.class_vectors is not None:
        names = NamePrior.of(views, task.class_vectors)
        closeness = names.closeness(views.with_neighborhoods(rows))[:, : len(starts)]
        nearest = np.argsort(-closeness, axis=0, kind="stable")[:_NEAREST_TO_A_NAME]
        starts[: closeness.shape[1]] = points[nearest].mean(axis=0)
    # It warns where there are fewer distinct rows than clusters.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        clusters = KMeans(len(starts), init=starts, n_init=1, max_iter=20).fit(points)
    largest_first = np.argsort(-np.bincount(clusters.labels_), kind="stable")
    return rows[squared_distances(clusters.cluster_centers_[largest_first], points).argmin(axis=1)]
