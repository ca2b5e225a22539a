"""Everything but the answers that a project's queries and estimates depend on."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from labeler.by_row import places_in
from labeler.evidence import NO_LABEL, Evidence
from labeler.graph.geometry import Block, Geometry
from labeler.label_space import ONE_CLASS, LabelSpace
from labeler.named_arrays import Arrays
from labeler.topology.settings import TopologySettings

if TYPE_CHECKING:
    from labeler.models.guesses.source import Source
    from labeler.models.model import Estimator

ALL_DRAWN_UP_TO = 10
"""With more classes than this, a diagram for each would take minutes."""

_last_pool: dict[object, Geometry] = {}


def has_one_boundary(class_count: int, space: LabelSpace = ONE_CLASS) -> bool:
    """Two classes share one. Two tags have one each."""
    return class_count <= 2 and not space.multilabel


def drawn_classes(
    class_count: int, wanted: tuple[int, ...] = (0,), space: LabelSpace = ONE_CLASS
) -> list[int]:
    """The classes that get a diagram."""
    if class_count > ALL_DRAWN_UP_TO:
        return sorted(set(wanted))
    return [1] if has_one_boundary(class_count, space) else list(range(class_count))


@dataclass(frozen=True, eq=False)
class Problem:
    geometry: Geometry
    class_count: int
    topology: TopologySettings = TopologySettings()  # noqa: RUF009
    seed: int = 0
    class_vectors: np.ndarray | None = None
    """Each class's name and description as features, where the items are texts."""
    wanted: tuple[int, ...] = (0,)
    """The classes that get a diagram where there are too many to draw them all."""
    pool_key: object = None
    """Names the geometry, so that a process which is sent it again knows it."""
    guesses: "tuple[Source, ...]" = ()
    estimator: "Estimator | None" = None
    allowed: Mapping[int, tuple[int, ...]] = field(default_factory=dict)
    """By row, the labels that it may still have: one for each part of a class that was split."""
    none_class: int | None = None
    """The class "none of these", once someone has answered it."""
    focus: int | None = None
    """As `Targets.focus`."""
    space: LabelSpace = ONE_CLASS
    joined: Block | None = None
    """Rows outside the geometry's sample that a model is to see as well, such as answered ones."""
    prepared: Arrays = field(default_factory=dict)
    """What another process has put in the compact geometry's `prepared`."""
    effort: float = 1.0
    """As `Task.effort`."""

    @property
    def rows(self) -> np.ndarray | None:
        """Those that a model sees, in the order of `compact`. None if they are all the pool's."""
        present = self.geometry.present
        return present if self.joined is None else np.append(self.geometry.rows, self.joined.rows)

    @property
    def has_one_boundary(self) -> bool:
        return has_one_boundary(self.class_count, self.space)

    @property
    def drawn(self) -> list[int]:
        return drawn_classes(self.class_count, self.wanted, self.space)

    def compact(self, evidence: Evidence) -> "tuple[Problem, Evidence]":
        """As a model is to see both: with its `rows` alone, numbered from 0."""
        self.geometry.compact.prepared.update(self.prepared)
        if (rows := self.rows) is None:
            return self, evidence
        geometry, order = self.geometry.compact, np.argsort(rows, kind="stable")

        def placed(items: list[int], values: Iterable[Any]) -> Iterator[tuple[int, Any]]:
            places, is_seen = places_in(rows[order], items)
            return compress(zip(order[places].tolist(), values, strict=True), is_seen)

        problem = replace(
            self,
            geometry=geometry.joined_by(self.joined) if self.joined else geometry,
            pool_key=None,
            guesses=tuple(one.take(rows) for one in self.guesses),
            allowed=dict(placed(list(self.allowed), self.allowed.values())),
            joined=None,
            prepared={},
        )
        observations = placed([one.item for one in evidence], evidence)
        return problem, [one._replace(item=at) for at, one in observations]

    def against_rest(self, tag: int, evidence: Evidence = ()) -> "tuple[Problem, Evidence]":
        """Both as of two classes: 1 for the items with this tag, and 0 for the rest."""

        def side(labels: Any) -> Any:
            return np.where(labels == NO_LABEL, NO_LABEL, self.space.has(labels, tag))

        guesses = tuple(
            replace(one, labels=side(one.labels).astype(np.int16), space=ONE_CLASS)
            for one in self.guesses
        )
        problem = Problem(
            *(self.geometry, 2, self.topology, self.seed),
            guesses=guesses,
            estimator=self.estimator,
            focus=1 if tag == self.focus else None,
        )
        return problem, [one._replace(label=int(side(one.label))) for one in evidence]

    def __setstate__(self, state: dict[str, Any]) -> None:
        # What all fits of a pool share is memoised on the geometry object.
        if (key := state["pool_key"]) is not None:
            if key not in _last_pool:
                _last_pool.clear()
            state["geometry"] = _last_pool.setdefault(key, state["geometry"])
        self.__dict__.update(state)
