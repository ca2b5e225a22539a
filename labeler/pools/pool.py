"""A pool as read from a file: its items as people see them, and as the engine measures them."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from labeler.pools.kinds.base import Media
from labeler.progress import Progress, silent

if TYPE_CHECKING:
    import pyarrow as pa
    from scipy.sparse import csr_array

    from labeler.graph.build import GraphReport
    from labeler.graph.geometry import Geometry
    from labeler.graph.spec import GraphSpec
    from labeler.pools.ids import Ids
    from labeler.pools.labels.typed import TypedLabels

Transform = dict[str, np.ndarray]
"""What was fitted to turn items into features. It saves with `np.savez`, without pickle."""

HIDDEN_ROLES = ("ignored", "label")


class Column(NamedTuple):
    name: str
    role: str

    @property
    def visible(self) -> bool:
        """Whether annotators see it."""
        return self.role not in HIDDEN_ROLES


@dataclass
class Measures:
    """Items as the engine knows them."""

    features: np.ndarray
    transform: Transform
    words: "csr_array | None"
    """For texts, the weight of each term in each."""
    contents: np.ndarray | None
    """A fingerprint of each, equal only for copies; None where they are not known."""
    layers: np.ndarray | None = field(default=None, kw_only=True)
    """For texts that a model encoded, what its inner layers make of each."""

    def take(self, rows: np.ndarray | slice) -> "Measures":
        each = (self.words, self.contents, self.layers)
        words, contents, layers = (None if own is None else own[rows] for own in each)
        return Measures(self.features[rows], self.transform, words, contents, layers=layers)

    def geometry(
        self, spec: "GraphSpec", progress: Progress = silent
    ) -> "tuple[Geometry, GraphReport]":
        """With the graph that `spec` describes, and a report on that."""
        from labeler.graph.build import build_geometry

        beside = {"words": self.words, "contents": self.contents, "layers": self.layers}
        return build_geometry(self.features, spec, progress, **beside)

    def followed_by(self, more: "Measures") -> "Measures":
        """With more rows, which were measured by the same transform."""
        from scipy import sparse

        features = np.concatenate([self.features, more.features], dtype=self.features.dtype)
        words = contents = layers = None
        if self.words is not None and more.words is not None:
            words = sparse.vstack([self.words, more.words], "csr")
        if self.contents is not None and more.contents is not None:
            contents = np.concatenate([self.contents, more.contents])
        if self.layers is not None and more.layers is not None:
            layers = np.concatenate([self.layers, more.layers])
        return Measures(features, self.transform, words, contents, layers=layers)


class Measurable(Protocol):
    """A pool whose measures are had a part at a time."""

    @property
    def size(self) -> int: ...

    @property
    def transform(self) -> Transform: ...

    @property
    def contents(self) -> np.ndarray | None:
        """As in `Measures`, of every row."""

    def take(self, rows: np.ndarray, progress: Progress = silent) -> Measures:
        """The measures of these ascending rows."""


@dataclass
class Pool(Measures):
    """While a project is made of a large one, the measures are those of its sample alone."""

    kind: str
    """A name from `kinds.catalog`."""
    ids: "Ids"
    columns: list[Column]
    cells: list["pa.ChunkedArray"] = field(repr=False)
    """One array for each column."""
    labels: "TypedLabels | None" = None
    """The label column as typed, None where blank; or None without a label column."""
    inferred: int = 0
    """How many labels an export marks as inferred or simulated: none is in `labels`."""
    label_offer: str | None = None
    """Without a label column, one that holds nothing but classes."""
    test_rows: np.ndarray | None = None
    """Which rows an export marks as a test set."""
    notes: list[str] = field(default_factory=list)
    has_id_column: bool = False
    """Whether the ids come from the file. Otherwise they are row numbers."""
    media: Media | None = None

    def __len__(self) -> int:
        return len(self.ids)
