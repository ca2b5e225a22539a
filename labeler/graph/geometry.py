"""A pool as the strategies see it: its features and its graph, as plain arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from labeler.by_row import ByRow, by_row, places_in
from labeler.named_arrays import SPARSE_PARTS, sparse_from, sparse_parts

if TYPE_CHECKING:
    from scipy.sparse import csr_array

FEW_COLUMNS = 3
_PLAIN = ("features", "indptr", "indices", "lengths", "duplicate_of")
_OPTIONAL = ("layers", "present")


class Block(NamedTuple):
    """Some rows of a pool, ascending, with their measures as in `Geometry`."""

    rows: np.ndarray
    features: np.ndarray
    words: "csr_array | None" = None
    layers: np.ndarray | None = None

    @classmethod
    def joined(cls, parts: "Sequence[Block]") -> "Block":
        """In the order given, and with the first one's precision."""
        from scipy.sparse import vstack

        if len(parts) == 1:
            return parts[0]
        rows, features, words, layers = zip(*parts, strict=True)
        return cls(
            np.concatenate(rows),
            np.concatenate(features, dtype=features[0].dtype),
            vstack(words, "csr") if all(one is not None for one in words) else None,
            np.concatenate(layers) if all(one is not None for one in layers) else None,
        )

    def take(self, places: np.ndarray | slice) -> "Block":
        each: Any = (None if own is None else own[places] for own in self)
        return Block(*each)


@dataclass(frozen=True, eq=False)
class Geometry:
    """Items 0..n-1 and a symmetric graph on them, in compressed sparse rows.

    That of a large pool `is_sampled`: it has measures and edges only for the `present` rows, and
    its measures can only be indexed by those. Whatever needs them whole takes `compact`.
    """

    features: np.ndarray
    """(n, d) floats."""
    indptr: np.ndarray
    """(n + 1,): item i's edges are at indptr[i]:indptr[i + 1] of `indices` and `lengths`."""
    indices: np.ndarray
    """Each edge's other end, ascending within an item."""
    lengths: np.ndarray
    """Each edge's Euclidean length; 0 between identical rows."""
    duplicate_of: np.ndarray
    """(n,): the lowest row with the same content as each."""
    words: "csr_array | None" = None
    """(n, terms): for texts, unit-length weights of the terms in each."""
    layers: np.ndarray | None = None
    """(n, components): for texts, a unit-length summary of the encoder's inner layers.

    For conversations it is (n, sections, components)."""
    present: np.ndarray | None = None
    """The rows that count, ascending, unless all do. The others keep their numbers and no edge."""
    base: "Geometry | None" = None
    """If it is another with some rows joined at the end: that one, whose preparations it shares."""

    @property
    def size(self) -> int:
        return len(self.indptr) - 1

    @property
    def has_few_columns(self) -> bool:
        """Whether the pool is a plane or a space, whose regions a few answers can cover."""
        return self.features.shape[1] <= FEW_COLUMNS

    @property
    def rows(self) -> np.ndarray:
        """Those that are present."""
        return np.arange(self.size) if self.present is None else self.present

    @property
    def is_sampled(self) -> bool:
        return isinstance(self.features, ByRow)

    def holds(self, rows: Any) -> np.ndarray:
        """Whether each of these rows is present."""
        if self.present is None:
            return np.asarray(rows, np.intp) < self.size
        return places_in(self.present, rows)[1]

    def has_measures(self, rows: Any) -> np.ndarray:
        """Whether `measures_of` takes each of these rows."""
        return self.holds(rows) if self.is_sampled else np.asarray(rows, np.intp) < self.size

    @cached_property
    def compact(self) -> "Geometry":
        """Of the rows that are present, numbered from 0."""
        if (rows := self.present) is None:
            return self
        indices, duplicate_of = (
            np.searchsorted(rows, own).astype(own.dtype)
            for own in (self.indices, self.duplicate_of[rows])
        )
        indptr = np.append(self.indptr[rows], self.indptr[-1])
        features, words, layers = self.measures_of(rows)
        return Geometry(features, indptr, indices, self.lengths, duplicate_of, words, layers)

    def measures_of(
        self, rows: np.ndarray
    ) -> "tuple[np.ndarray, csr_array | None, np.ndarray | None]":
        """These rows of `features`, `words` and `layers`."""
        words, layers = (None if own is None else own[rows] for own in (self.words, self.layers))
        return self.features[rows], words, layers

    def spread_over(
        self,
        rows: np.ndarray,
        features: np.ndarray,
        words: "csr_array | None",
        layers: np.ndarray | None,
    ) -> "Geometry":
        """The reverse of `compact`: as these rows of a pool with these measures."""
        degrees = np.zeros(len(features) + 1, np.int32)
        duplicate_of = np.arange(len(features), dtype=self.duplicate_of.dtype)
        degrees[rows + 1], duplicate_of[rows] = np.diff(self.indptr), rows[self.duplicate_of]
        indptr, indices = degrees.cumsum(dtype=np.int32), rows[self.indices].astype(np.int32)
        return Geometry(features, indptr, indices, self.lengths, duplicate_of, words, layers, rows)

    def as_sample(self, rows: np.ndarray, size: int) -> "Geometry":
        """As these rows, ascending, of a pool of this size whose other measures lie elsewhere."""
        if len(rows) == size:
            return self
        rows = np.asarray(rows, np.intp)
        measures = (by_row(rows, own, size) for own in (self.features, self.words, self.layers))
        sampled = self.spread_over(rows, *measures)
        vars(sampled)["compact"] = self
        return sampled

    def joined_by(self, block: Block) -> "Geometry":
        """With these rows after its own, all of which must be present."""
        from labeler.graph.extension import extended, extension_of
        from labeler.graph.spec import GraphSpec

        extension = extension_of(self, GraphSpec(), *block[1:])
        return replace(extended(self, [extension]), base=self)

    def __reduce_ex__(self, protocol: Any) -> Any:
        if self.is_sampled:  # Nothing of the pool's size is sent to another process.
            return Geometry.as_sample, (self.compact, self.present, self.size)
        return super().__reduce_ex__(protocol)

    def neighbors(self, item: int) -> np.ndarray:
        return self.indices[self.indptr[item] : self.indptr[item + 1]]

    def weighted(self) -> "csr_array":
        """The graph as a matrix of its edges' lengths, some of which are stored zeros."""
        from scipy.sparse import csr_array

        return csr_array((self.lengths, self.indices, self.indptr), shape=(self.size,) * 2)

    def to_arrays(self) -> dict[str, np.ndarray]:
        if self.is_sampled:
            return self.compact.to_arrays() | {"sample": self.rows, "size": np.array(self.size)}
        each = {name: getattr(self, name) for name in (*_PLAIN, *_OPTIONAL)}
        arrays = {name: array for name, array in each.items() if array is not None}
        if self.words is not None:
            arrays |= {f"words_{name}": part for name, part in sparse_parts(self.words).items()}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Geometry":
        words = None
        if "words_data" in arrays:
            words = sparse_from({name: arrays[f"words_{name}"] for name in SPARSE_PARTS})
        own: dict[str, Any] = {
            name: arrays[name] for name in (*_PLAIN, *_OPTIONAL) if name in arrays
        }
        stored = cls(**own, words=words)
        if "sample" in arrays:
            return stored.as_sample(arrays["sample"], int(arrays["size"]))
        return stored

    @cached_property
    def prepared(self) -> dict[str, np.ndarray]:
        """Where models keep what is slow to work out, small, and depends on no answer."""
        return {}

    @cached_property
    def near_duplicate_of(self) -> np.ndarray:
        """(n,): the lowest row that the features can hardly tell from each."""
        from labeler.graph.neighbors import near_duplicates

        if self.base is not None:
            lowest = np.append(self.base.near_duplicate_of, self.duplicate_of[self.base.size :])
            return lowest[lowest]
        if self.present is not None:
            lowest = np.arange(self.size, dtype=self.compact.near_duplicate_of.dtype)
            lowest[self.present] = self.present[self.compact.near_duplicate_of]
            return lowest
        return near_duplicates(self.features, self.indptr, self.indices, self.lengths)

    def on_cut(self, labels: np.ndarray) -> np.ndarray:
        """Given a label for every item, whether each has a neighbour with another."""
        differs = np.repeat(labels, np.diff(self.indptr)) != labels[self.indices]
        return np.bincount(self.indices[differs], minlength=self.size) > 0

    def cut_edges(self, labels: Mapping[int, int]) -> np.ndarray:
        """The edges whose ends are labeled differently: (m, 2), sorted, lower row first."""
        items = np.array(sorted(labels), dtype=np.int64)
        classes = np.array([labels[item] for item in items.tolist()])
        starts = self.indptr[items]
        degrees = self.indptr[items + 1] - starts
        near = np.repeat(np.arange(len(items)), degrees)
        offsets = starts - (np.cumsum(degrees) - degrees)
        ends = self.indices[offsets[near] + np.arange(len(near))]
        far = np.searchsorted(items, ends).clip(max=len(items) - 1)
        cut = (items[far] == ends) & (near < far) & (classes[near] != classes[far])
        return np.column_stack([items[near[cut]], ends[cut]])
