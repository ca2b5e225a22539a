"""What a label is: one class, or a set of tags. Either way it is one whole number from 0.

One class goes by its index. A set of tags is a bit mask of any width, in which bit i stands for
class i, and 0 for no tag. So labels of both kinds are compared, counted and kept by the same code.
Whatever looks inside a label asks its `LabelSpace`.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations
from operator import and_, or_
from typing import Any, ClassVar

import numpy as np

from labeler.voting.standard import winners

NO_LABEL = -1
"""In place of a label."""
TAG_SEPARATOR = "|"
MACHINE_BITS = 63
"""Masks of up to so many tags fit machine integers. Wider ones are kept as Python's own."""
_ROWS_AT_ONCE = 50_000

Table = Sequence[int] | Mapping[int, int]
"""What each class becomes."""


class LabelSpace(ABC):
    """A negative number is no label: it has no class, and matches nothing."""

    multilabel: ClassVar[bool]

    @property
    @abstractmethod
    def dtype(self) -> Any: ...

    # One label.

    @abstractmethod
    def label_of(self, classes: Iterable[int]) -> int: ...

    @abstractmethod
    def classes_of(self, label: int) -> tuple[int, ...]:
        """Ascending."""

    @abstractmethod
    def named(self, label: int, names: Sequence[Any]) -> Any:
        """A class's name, or a list of the tags' names."""

    def text(self, label: int, names: Sequence[Any]) -> str:
        """As a file's cell holds it."""
        return TAG_SEPARATOR.join(str(names[one]) for one in self.classes_of(label))

    def mapped(self, label: int, table: Table) -> int:
        """With each class replaced. It is NO_LABEL if any of them becomes a negative number."""
        classes = [table[one] for one in self.classes_of(label)]
        return NO_LABEL if min([label, *classes]) < 0 else self.label_of(classes)

    # Several answers to one item.

    @abstractmethod
    def winners(self, answers: Sequence[int], standard: int) -> tuple[int, ...]:
        """As `voting.standard.winners`."""

    @abstractmethod
    def opposing(self, answers: Sequence[int], label: int) -> int:
        """What these answers say, where any that differs from the label has its way."""

    @abstractmethod
    def confusions(self, labels: Iterable[int], names: Sequence[str]) -> list[tuple[str, str]]:
        """The choices on which these labels differ, in words."""

    # Arrays of labels.

    def array(self, labels: Iterable[int]) -> np.ndarray:
        return np.array([int(label) for label in labels], self.dtype)

    def full(self, size: int, label: int = NO_LABEL) -> np.ndarray:
        return np.full(size, label, self.dtype)

    @abstractmethod
    def all_named(self, labels: np.ndarray, names: np.ndarray) -> np.ndarray:
        """As `named`."""

    @abstractmethod
    def has(self, labels: Any, one_class: int) -> Any:
        """Whether a label, or each in an array, has this class."""

    def has_any(self, labels: np.ndarray, classes: Iterable[int]) -> np.ndarray:
        each = (self.has(labels, one) for one in classes)
        return reduce(or_, each, np.zeros(len(labels), bool))

    @abstractmethod
    def pairs(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each place in the array with each class of its label, as two arrays in that order."""

    def members(self, labels: np.ndarray, class_count: int) -> np.ndarray:
        """(labels, classes): whether each has each."""
        members = np.zeros((len(labels), class_count), bool)
        members[self.pairs(labels)] = True
        return members

    def counts(self, labels: np.ndarray, class_count: int) -> np.ndarray:
        """How many of the labels have each class."""
        return np.bincount(self.pairs(labels)[1], minlength=class_count)

    @abstractmethod
    def listed(self, labels: np.ndarray) -> np.ndarray:
        """(labels, the most classes in one): each one's classes, filled up with NO_LABEL."""

    @abstractmethod
    def commonest(self, labels: np.ndarray) -> tuple[int, int]:
        """The label that occurs most, and how often."""

    @abstractmethod
    def f1(self, labels: Any, answers: Any) -> Any:
        """How far each label matches its answer, from 0 to 1. Two empty sets match fully."""

    @abstractmethod
    def most_lost(self, old: np.ndarray, new: np.ndarray) -> np.ndarray:
        """A bound on how much F1 each label loses by this change, whatever its answer is."""

    def all_mapped(self, labels: np.ndarray, table: Table) -> np.ndarray:
        """As `mapped`. Where the table leads outside this space, the array may be a wider one."""
        distinct, places = np.unique(labels, return_inverse=True)
        mapped = [self.mapped(label, table) for label in distinct.tolist()]
        fits = max(mapped, default=0).bit_length() <= MACHINE_BITS
        return np.array(mapped, self.dtype if fits else object)[places]


@dataclass(frozen=True)
class OneClass(LabelSpace):
    multilabel = False

    @property
    def dtype(self) -> Any:
        return np.int16

    def label_of(self, classes: Iterable[int]) -> int:
        (label,) = classes
        return int(label)

    def classes_of(self, label: int) -> tuple[int, ...]:
        return (int(label),) if label >= 0 else ()

    def named(self, label: int, names: Sequence[Any]) -> Any:
        return names[label]

    def winners(self, answers: Sequence[int], standard: int) -> tuple[int, ...]:
        return winners(answers, standard)

    def opposing(self, answers: Sequence[int], label: int) -> int:
        return next((one for one in answers if one != label), label)

    def confusions(self, labels: Iterable[int], names: Sequence[str]) -> list[tuple[str, str]]:
        return [(names[one], names[other]) for one, other in combinations(sorted({*labels}), 2)]

    def all_named(self, labels: np.ndarray, names: np.ndarray) -> np.ndarray:
        return names[labels]

    def has(self, labels: Any, one_class: int) -> Any:
        return labels == one_class

    def pairs(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        places = np.flatnonzero(labels >= 0)
        return places, labels[places]

    def listed(self, labels: np.ndarray) -> np.ndarray:
        return labels[:, None]

    def commonest(self, labels: np.ndarray) -> tuple[int, int]:
        counts = np.bincount(labels, minlength=1)
        return int(counts.argmax()), int(counts.max())

    def f1(self, labels: Any, answers: Any) -> Any:
        return 1.0 * ((labels == answers) & (answers >= 0))

    def most_lost(self, old: np.ndarray, new: np.ndarray) -> np.ndarray:
        return (old != new).astype(float)


@dataclass(frozen=True)
class Tags(LabelSpace):
    count: int

    multilabel = True

    @property
    def dtype(self) -> Any:
        return np.int64 if self.count <= MACHINE_BITS else object

    def label_of(self, classes: Iterable[int]) -> int:
        return reduce(or_, (1 << int(one) for one in classes), 0)

    def classes_of(self, label: int) -> tuple[int, ...]:
        left, classes = max(int(label), 0), []
        while left:
            lowest = left & -left
            classes.append(lowest.bit_length() - 1)
            left ^= lowest
        return tuple(classes)

    def named(self, label: int, names: Sequence[Any]) -> Any:
        return [names[one] for one in self.classes_of(label)]

    def disputed(self, labels: Sequence[int]) -> tuple[int, ...]:
        """The tags that some of these labels have, and others lack."""
        return self.classes_of(reduce(or_, labels) & ~reduce(and_, labels))

    def winners(self, answers: Sequence[int], standard: int) -> tuple[int, ...]:
        """Each tag goes by its own majority. Tied tags may go as any one of the answers says."""
        counted = [int(one) for one in answers[:standard]]
        if not counted or not winners([0] * len(counted), standard):
            return ()
        won, tied = reduce(and_, counted), 0
        for tag in self.disputed(counted):
            if not (sides := winners([one >> tag & 1 for one in counted], standard)):
                return ()
            won |= (sides == (1,)) << tag
            tied |= (len(sides) > 1) << tag
        return tuple(dict.fromkeys(won | (one & tied) for one in counted))

    def opposing(self, answers: Sequence[int], label: int) -> int:
        return reduce(and_, answers) | (reduce(or_, answers) & ~int(label))

    def confusions(self, labels: Iterable[int], names: Sequence[str]) -> list[tuple[str, str]]:
        return [(names[tag], without(names[tag])) for tag in self.disputed([*labels])]

    def all_named(self, labels: np.ndarray, names: np.ndarray) -> np.ndarray:
        plain = names.tolist()
        return np.fromiter((self.named(one, plain) for one in labels.tolist()), object, len(labels))

    def has(self, labels: Any, one_class: int) -> Any:
        return (labels >= 0) & ((labels >> int(one_class)) & 1 == 1)

    def pairs(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        found = [np.empty((2, 0), np.intp)]
        for start in range(0, len(labels), _ROWS_AT_ONCE):
            packed = _as_bytes(labels[start : start + _ROWS_AT_ONCE])
            rows, tags = np.unpackbits(packed, axis=1, bitorder="little").nonzero()
            found.append(np.stack([start + rows, tags]))
        places, classes = np.concatenate(found, axis=1)
        return places, classes

    def listed(self, labels: np.ndarray) -> np.ndarray:
        places, classes = self.pairs(labels)
        columns = np.arange(len(places)) - np.searchsorted(places, places)
        listed = np.full((len(labels), columns.max(initial=0) + 1), NO_LABEL, np.int16)
        listed[places, columns] = classes
        return listed

    def from_members(self, members: np.ndarray) -> np.ndarray:
        """The reverse of `members`."""
        packed = np.packbits(members, axis=1, bitorder="little")
        if self.dtype is object:
            return _from_bytes(packed)
        words = np.zeros((len(packed), 8), np.uint8)
        words[:, : packed.shape[1]] = packed
        return words.view("<i8")[:, 0]

    def commonest(self, labels: np.ndarray) -> tuple[int, int]:
        return next(iter(Counter(labels.tolist()).most_common(1)), (0, 0))

    def f1(self, labels: Any, answers: Any) -> Any:
        labels, answers = np.asarray(labels, self.dtype), np.asarray(answers, self.dtype)
        sizes = _sizes(labels) + _sizes(answers)
        scores = np.where(sizes > 0, 2 * _sizes(labels & answers) / np.maximum(sizes, 1), 1)
        return scores * ((labels >= 0) & (answers >= 0))

    def most_lost(self, old: np.ndarray, new: np.ndarray) -> np.ndarray:
        """One minus F1 is no metric, but Jaccard's distance is.

        F1 is 2J / (1 + J) of Jaccard's index J. That is concave, so it falls most from J = d to 0,
        where d is the distance between the two labels.
        """
        apart = _sizes(old ^ new) / np.maximum(_sizes(old | new), 1)
        return np.where((old < 0) | (new < 0), 1.0 * (old != new), 2 * apart / (1 + apart))


ONE_CLASS = OneClass()


def label_space(class_count: int, multilabel: bool) -> LabelSpace:
    return Tags(class_count) if multilabel else ONE_CLASS


def without(tag: str) -> str:
    """What the lack of a tag is called."""
    return f"not {tag}"


def stored_labels(name: str, labels: np.ndarray) -> dict[str, np.ndarray]:
    """As arrays that need no pickle. Wide masks become places in a table of the distinct ones."""
    if labels.dtype != object:
        return {name: labels}
    known: dict[int, int] = {}
    places = [one if one < 0 else known.setdefault(one, len(known)) for one in labels.flat]
    table = _as_bytes(np.array(list(known), object))
    return {name: np.array(places, np.int32).reshape(labels.shape), f"{name}_sets": table}


def loaded_labels(name: str, arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    """The reverse of `stored_labels`."""
    if f"{name}_sets" not in arrays:
        return arrays[name]
    places = arrays[name]
    labels = places.astype(object)
    labels[places >= 0] = _from_bytes(arrays[f"{name}_sets"])[places[places >= 0]]
    return labels


def _sizes(masks: Any) -> np.ndarray:
    return np.asarray(np.bitwise_count(masks), float)


def _as_bytes(masks: np.ndarray) -> np.ndarray:
    """(masks, bytes), the lowest first. A negative number has no bit."""
    masks = np.maximum(masks, 0)
    if masks.dtype != object:
        return masks.astype("<i8").view(np.uint8).reshape(len(masks), 8)
    width = int(masks.max(initial=0)).bit_length() // 8 + 1
    joined = b"".join(int(mask).to_bytes(width, "little") for mask in masks.tolist())
    return np.frombuffer(joined, np.uint8).reshape(len(masks), width)


def _from_bytes(packed: np.ndarray) -> np.ndarray:
    """Equal masks share one object, so that a row costs only a pointer."""
    shared: dict[int, int] = {}
    joined, width = packed.tobytes(), packed.shape[1]
    starts = range(0, len(joined), width)
    masks = (int.from_bytes(joined[at : at + width], "little") for at in starts)
    return np.array([shared.setdefault(mask, mask) for mask in masks], object)
