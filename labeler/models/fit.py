"""What a fit hands on: the inferred labels, and the queries that it recommends."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from labeler.by_row import ByRow, by_row, held, places_in
from labeler.evidence import NO_LABEL, Labels
from labeler.label_space import ONE_CLASS, LabelSpace, loaded_labels, stored_labels
from labeler.models.answers import Rows
from labeler.models.tags.chances import TagChances
from labeler.named_arrays import Arrays, prefixed, under

if TYPE_CHECKING:
    from labeler.models.predictor import Predictor

SETTLED = 0.01
"""With a smaller share of the pool expected to be wrong, queries turn to checking that it is so."""
CONSTANT = "constant"
"""The model's name until two classes are answered."""
_LISTS_OF_ROWS = (
    "answered",
    "opening",
    "suspects",
    "rechecks",
    "ties",
    "probes",
    "boundary",
    "remote",
)
_STEERING = (
    *("has_sharp_boundary", "opening", "suspects", "rechecks", "probes", "boundary", "remote"),
    *("unseen_share", "tolerated_share", "misses", "expected_error", "minority"),
)
_APART = "predictor", "prepared"
_OF_LABELS, _OF_TAGS = ("likeliest", "held_out_likeliest"), ("tags", "held_out_tags")


@dataclass(frozen=True)
class Fit:
    """One that `is_sampled` has labels for only its `rows`, and its arrays are `ByRow`."""

    likeliest: Labels
    """(items, up to 3): the best labels, best first; NO_LABEL where nothing else is known.

    For tags, only the best set is listed.
    """
    chances: NDArray[np.float32]
    """The F1 to expect of each. For one class, that is its probability."""
    unlisted_share: float
    """Each other class's share of the probability that is left."""
    answered: Rows
    held_out_likeliest: Labels
    held_out_chances: NDArray[np.float32]
    """For the `answered` rows, what the model would say of each without its own answers."""
    has_sharp_boundary: bool
    """As `Model.has_sharp_boundary`."""
    opening: Rows
    """Typical items, to be asked about before any others."""
    suspects: Rows
    """Items whose answer their neighbourhood contradicts, the most doubtful first."""
    rechecks: Rows
    """Those of them that are worth asking again."""
    ties: Rows
    """Items whose answers cancel out."""
    count: int
    """How much of the evidence it reflects."""
    model: str
    probes: Rows
    """The nearest neighbours of answers that contradict the model, yet are no slips."""
    boundary: Rows
    """Unanswered items that would settle the most doubt, best first."""
    remote: Rows
    """Unanswered items that best break up the largest regions with no answer."""
    unseen_share: float
    """The share of the pool in the largest of those regions."""
    tolerated_share: float
    """How small that share must be before a missed region is unlikely."""
    misses: int
    """How many of the latest answers a fit to the earlier ones gets wrong."""
    expected_error: float
    """The share of the pool expected to be wrong, given how the latest answers were predicted."""
    overconfidence: float
    """How many times as many mistakes to expect as the chances imply, by the same answers.

    It is 1 but for a model of a sharp boundary, which doubts far more than it errs, and for tags,
    which are not as independent as their expected F1 assumes.
    """
    minority: int
    """How many of the answers are outside the commonest class."""
    copies_differ: int
    """How many answers differ from those for items that the features cannot tell from them."""
    tags: TagChances | None = None
    """Where labels are sets of tags. A row whose confidence is 1 has just its label's tags."""
    held_out_tags: TagChances | None = None
    """The same for the `answered` rows, each without its own answers."""
    predictor: "Predictor | None" = None
    """For new items, if one was wanted and took no further fit. It is stored apart."""
    prepared: Arrays | None = None
    """If it was wanted and has grown: all that `Problem.prepared` should now hold."""

    @property
    def space(self) -> LabelSpace:
        return self.tags.space if self.tags else ONE_CLASS

    @property
    def is_sampled(self) -> bool:
        return isinstance(self.likeliest, ByRow)

    @property
    def rows(self) -> Rows:
        """Those that it has labels for, ascending."""
        labels: Any = self.likeliest
        return np.asarray(labels.rows) if self.is_sampled else np.arange(len(labels))

    def covers(self, rows: Any) -> np.ndarray:
        """Whether each of these is among its `rows`."""
        if self.is_sampled:
            return places_in(self.rows, rows)[1]
        return np.asarray(rows, np.intp) < len(self.likeliest)

    def has_label(self, row: int) -> bool:
        """A row lacks one if it came later, or if it lies outside a large pool's sample."""
        return row < len(self.likeliest) and bool(self.likeliest[row, 0] != NO_LABEL)

    @cached_property
    def largest_share(self) -> float:
        """Of the items, with the commonest label."""
        return self.space.commonest(labels := held(self.labels))[1] / len(labels)

    @property
    def labels(self) -> Labels:
        """For every item. An answer that is more likely a slip than not is overruled."""
        return self.likeliest[:, 0]

    @property
    def confidence(self) -> NDArray[np.float32]:
        return self.chances[:, 0]

    def answers_to_see(self, leeway: float = 1.0) -> int:
        """About how many more answers leave no region over `leeway` times the tolerated share."""
        excess = self.unseen_share / (leeway * self.tolerated_share)
        return max(math.ceil(self.count * (excess - 1)), 0)

    def chance_of(self, labels: int | np.ndarray, rows: Rows) -> NDArray[np.float64]:
        """The F1 to expect if each of `rows` gets its label. For one class, its chance.

        `labels` are one for each row, or one for all.
        """
        if self.tags:
            return self._expected_f1(self.tags, np.broadcast_to(labels, len(rows)), rows)
        # NumPy is slow to sum along short rows, so each place in the list gets a long one.
        chances = self.chances[rows].T.astype(float, order="C")
        listed = np.ascontiguousarray(self.likeliest[rows].T) == labels
        unlisted = (1 - chances.sum(axis=0)).clip(min=0) * self.unlisted_share
        return np.where(listed.any(axis=0), (chances * listed).sum(axis=0), unlisted)

    def chance_of_class(self, one_class: int, rows: Rows) -> NDArray[np.float64]:
        """That each of `rows` has this class, or this tag."""
        if not self.tags:
            return self.chance_of(one_class, rows)
        has_it = self.space.has(self.labels[rows], one_class)
        return np.where(self.confidence[rows] == 1, has_it, self.tags.take(rows).of_tag(one_class))

    def _expected_f1(self, tags: TagChances, labels: Labels, rows: Rows) -> NDArray[np.float64]:
        scores = self.confidence[rows].astype(float)
        differs = labels != self.labels[rows]
        sure, unsure = differs & (scores == 1), differs & (scores < 1)
        scores[sure] = self.space.f1(labels[sure], self.labels[rows[sure]])
        scores[unsure] = tags.take(rows[unsure]).expected_f1(labels[unsure])
        return scores

    def preferring(self, rows: Rows, labels: Labels) -> "Fit":
        """The same with these labels put first, each with its own chance."""
        if not len(rows):
            return self
        likeliest, chances = self.likeliest.copy(), self.chances.copy()
        listed = likeliest[rows] == labels[:, None]
        places = np.where(listed.any(axis=1), listed.argmax(axis=1), -1)
        likeliest[rows, places], chances[rows, places] = self.labels[rows], self.confidence[rows]
        likeliest[rows, 0], chances[rows, 0] = labels, self.chance_of(labels, rows)
        return replace(self, likeliest=likeliest, chances=chances)

    def listing(self, rows: Rows, classes: np.ndarray, chances: np.ndarray) -> "Fit":
        """The same with these as the rows' likeliest classes. There may be fewer columns."""
        if not len(rows):
            return self
        likeliest, all_chances, width = self.likeliest.copy(), self.chances.copy(), classes.shape[1]
        likeliest[rows], all_chances[rows] = NO_LABEL, 0
        likeliest[rows, :width], all_chances[rows, :width] = classes, chances
        return replace(self, likeliest=likeliest, chances=all_chances)

    def steered_by(self, other: "Fit") -> "Fit":
        """These labels, with the queries that another fit to the same rows recommends."""
        return replace(self, **{name: getattr(other, name) for name in _STEERING})

    def against_rest(self, tag: int) -> "Fit":
        """A fit of tags as one of two classes: 1 for the items with this tag, 0 for the rest."""
        assert self.held_out_tags is not None
        if self.is_sampled:
            return self.compact.against_rest(tag).as_sample(self.rows, len(self.likeliest))

        def sides(is_inside: np.ndarray, chances: np.ndarray) -> tuple[Labels, NDArray[np.float32]]:
            lead = np.where(is_inside, chances, 1 - chances).astype(np.float32)
            classes = np.column_stack([is_inside, ~is_inside]).astype(np.int16)
            return classes, np.column_stack([lead, 1 - lead])

        chances = self.chance_of_class(tag, np.arange(len(self.labels)))
        likeliest, listed = sides(self.space.has(self.labels, tag), chances)
        held_out = sides((own := self.held_out_tags.of_tag(tag)) > 0.5, own)
        return replace(
            self,
            likeliest=likeliest,
            chances=listed,
            held_out_likeliest=held_out[0],
            held_out_chances=held_out[1],
            tags=None,
            held_out_tags=None,
        )

    def spread_over(self, rows: Rows, size: int) -> "Fit":
        """As a fit to just these rows of a larger pool. The others get no chance of any class."""
        likeliest = np.full((size, self.likeliest.shape[1]), NO_LABEL, self.likeliest.dtype)
        chances = np.zeros(likeliest.shape, np.float32)
        likeliest[:, 0] = self.space.commonest(self.labels)[0]
        likeliest[rows], chances[rows] = self.likeliest, self.chances
        listed: dict[str, Any] = {name: rows[getattr(self, name)] for name in _LISTS_OF_ROWS}
        if self.tags:
            listed["tags"] = TagChances.empty(self.tags.space, size, self.tags.width)
            listed["tags"].put(rows, self.tags)
        return replace(self, likeliest=likeliest, chances=chances, **listed)

    def as_sample(self, rows: Rows, size: int) -> "Fit":
        """The same with nothing of the pool's size. These `rows` may be in any order."""
        order = np.argsort(rows)
        ascending = rows[order].astype(np.intp)
        sampled = self._with_each(lambda own, fill: by_row(ascending, own[order], size, fill))
        listed: dict[str, Any] = {name: rows[getattr(self, name)] for name in _LISTS_OF_ROWS}
        return replace(sampled, **listed)

    @property
    def compact(self) -> "Fit":
        """The reverse of `as_sample`, which leaves out any planned query outside its `rows`."""
        each = {name: places_in(self.rows, getattr(self, name)) for name in _LISTS_OF_ROWS}
        listed: dict[str, Any] = {name: at[is_held] for name, (at, is_held) in each.items()}
        return replace(self._with_each(lambda own, _: held(own)), **listed)

    def widened(self, others: "Fit | None" = None) -> "Fit":
        """With plain arrays, where the rows that it lacks are as in `others`, or have NO_LABEL."""
        if not self.is_sampled:
            return self
        bases = iter(others._each() if others else ())

        def whole(own: Any, fill: int) -> np.ndarray:
            values = next(bases).copy() if others else np.full(own.shape, fill, own.dtype)
            values[own.rows] = own.values
            return values

        return self._with_each(whole)

    def _each(self) -> list[np.ndarray]:
        """The arrays that have a place for every row."""
        tags = [self.tags.tags, self.tags.chances, self.tags.rest] if self.tags else []
        return [self.likeliest, self.chances, *tags]

    def _with_each(self, change: Callable[[Any, int], Any]) -> "Fit":
        """`change` takes each of those, and what it has for a row of which nothing is known."""
        likeliest, chances, *tags = map(change, self._each(), (NO_LABEL, 0, 0, 0, 0))
        own = self.tags and TagChances(self.tags.space, *tags)
        return replace(self, likeliest=likeliest, chances=chances, tags=own)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        if self.is_sampled:
            sample = {"sample": self.rows, "size": np.array(len(self.likeliest))}
            return self._with_each(lambda own, _: held(own)).to_arrays() | sample
        arrays = {name: np.asarray(getattr(self, name)) for name in _PLAIN}
        for name in _OF_LABELS:
            arrays |= stored_labels(name, getattr(self, name))
        for name in _OF_TAGS if self.tags else ():
            arrays |= prefixed(name, getattr(self, name).to_arrays())
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "Fit":
        values: dict[str, Any] = {name: arrays[name] for name in _PLAIN}
        values = {name: value if value.ndim else value.item() for name, value in values.items()}
        values |= {name: loaded_labels(name, arrays) for name in _OF_LABELS}
        for name in _OF_TAGS:
            if stored := under(name, arrays):
                values[name] = TagChances.from_arrays(stored)
        if "sample" not in arrays:
            return cls(**values)
        rows, size = arrays["sample"], int(arrays["size"])
        return cls(**values)._with_each(lambda own, fill: by_row(rows, own, size, fill))


_PLAIN = [one.name for one in fields(Fit) if one.name not in (*_OF_LABELS, *_OF_TAGS, *_APART)]
