"""Each item's chance of each tag, and the F1 that a set of tags can then be expected to reach.

The tags are taken to be independent, given their chances p. For a set S of k tags,

    E[F1] = Σ over j in S of 2 · p_j · E[1 / (k + 1 + how many other tags the item has)]

and since 1 / (n + 1) is the integral of t^n from 0 to 1, that is

    ∫ t^k · G(t) · Σ over j in S of 2 · p_j / (1 − p_j + p_j · t) dt,  G(t) = Π (1 − p + p · t)

which a few points of Gauss's rule give. The empty set scores G(0). The best set is always the k
likeliest tags, for some k (Lewis 1995).
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from labeler.label_space import NO_LABEL, Tags

_CELLS_AT_ONCE = 1_000_000
_SUREST = 1 - 1e-6


@dataclass(frozen=True)
class TagChances:
    """Only each row's likeliest tags are listed, so that its size does not grow with the tags."""

    space: Tags
    tags: np.ndarray
    """(rows, listed), the likeliest first."""
    chances: np.ndarray
    """That the row has each of those."""
    rest: np.ndarray
    """How many of the other tags each row is expected to have."""

    @classmethod
    def of(cls, chances: np.ndarray, width: int) -> "TagChances":
        """From (rows, every tag)."""
        tags = np.argsort(-chances, axis=1, kind="stable")[:, :width]
        listed = np.take_along_axis(chances, tags, 1)
        rest = (chances.sum(axis=1) - listed.sum(axis=1)).clip(min=0)
        parts = tags.astype(np.int16), listed.astype(np.float16), rest.astype(np.float32)
        return cls(Tags(chances.shape[1]), *parts)

    @classmethod
    def empty(cls, space: Tags, size: int, width: int) -> "TagChances":
        """No row has a chance of any tag."""
        none = cls.of(np.zeros((1, space.count)), width)
        return none.take(np.zeros(size, np.intp))

    @property
    def width(self) -> int:
        return self.tags.shape[1]

    def take(self, rows: np.ndarray) -> "TagChances":
        return TagChances(self.space, self.tags[rows], self.chances[rows], self.rest[rows])

    def put(self, rows: np.ndarray, other: "TagChances") -> None:
        """In place, from as many rows of the same width."""
        self.tags[rows], self.chances[rows], self.rest[rows] = other.tags, other.chances, other.rest

    def copy(self) -> "TagChances":
        return replace(
            self, tags=self.tags.copy(), chances=self.chances.copy(), rest=self.rest.copy()
        )

    def of_tag(self, tag: int) -> np.ndarray:
        listed = self.tags == tag
        own = (self.chances * listed).sum(axis=1, dtype=float)
        return np.where(listed.any(axis=1), own, self._unlisted)

    def of_every_tag(self) -> np.ndarray:
        """(rows, tags)."""
        chances = np.repeat(self._unlisted[:, None], self.space.count, axis=1)
        np.put_along_axis(chances, self.tags, self.chances, axis=1)
        return chances

    def best(self) -> tuple[np.ndarray, np.ndarray]:
        """For each row, the set with the highest expected F1, and that F1."""
        labels, scores = self.space.full(len(self.rest)), np.empty(len(self.rest))
        for rows, part in self.in_blocks():
            nodes, weighted, terms, of_none = part._integrand()
            powers = nodes ** np.arange(1, self.width + 1)[:, None]
            by_size = np.einsum("rkn,kn,rn->rk", terms.cumsum(axis=1), powers, weighted)
            by_size = np.column_stack([of_none, by_size])
            members = np.zeros((len(rows), self.space.count), bool)
            is_chosen = np.arange(self.width) < by_size.argmax(axis=1)[:, None]
            np.put_along_axis(members, part.tags, is_chosen, axis=1)
            labels[rows], scores[rows] = self.space.from_members(members), by_size.max(axis=1)
        return labels, scores.clip(max=1)

    def expected_f1(self, labels: np.ndarray) -> np.ndarray:
        """Of a label for each row."""
        scores = np.empty(len(labels))
        for rows, part in self.in_blocks():
            nodes, weighted, terms, of_none = part._integrand()
            members = self.space.members(labels[rows], self.space.count)
            is_in, sizes = np.take_along_axis(members, part.tags, 1), members.sum(axis=1)
            summed = np.einsum("rkn,rk->rn", terms, is_in)
            summed += (2 * part._unlisted * (sizes - is_in.sum(axis=1)))[:, None]
            integrals = (summed * nodes ** sizes[:, None] * weighted).sum(axis=1)
            scores[rows] = np.where(sizes > 0, integrals, of_none)
        return scores.clip(max=1) * (labels != NO_LABEL)

    def in_blocks(self) -> Iterator[tuple[np.ndarray, "TagChances"]]:
        """Some rows at a time, for work that needs a column for every tag."""
        step = _CELLS_AT_ONCE // max(self.space.count, 10 * self.width)
        for start in range(0, len(self.rest), step):
            rows = np.arange(start, min(start + step, len(self.rest)))
            yield rows, self.take(rows)

    def to_arrays(self) -> dict[str, np.ndarray]:
        count = np.array(self.space.count)
        return {"count": count, "tags": self.tags, "chances": self.chances, "rest": self.rest}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "TagChances":
        return cls(Tags(int(arrays["count"])), arrays["tags"], arrays["chances"], arrays["rest"])

    @property
    def _unlisted(self) -> np.ndarray:
        """Each row's chance of any one tag that it does not list."""
        return (self.rest.astype(float) / max(self.space.count - self.width, 1)).clip(max=1)

    def _integrand(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The points t; G(t) times their weights; each tag's term at each; and G(0).

        The unlisted tags are many and each is unlikely, so their number follows Poisson's law.
        """
        nodes, weights = np.polynomial.legendre.leggauss(3 + math.isqrt(2 * self.width))
        nodes, chances = (nodes + 1) / 2, self.chances.astype(float).clip(max=_SUREST)
        factors = 1 - chances[..., None] * (1 - nodes)
        weighted = factors.prod(axis=1) * np.exp(self.rest[:, None] * (nodes - 1)) * weights / 2
        of_none = (1 - chances).prod(axis=1) * np.exp(-self.rest)
        return nodes, weighted, 2 * chances[..., None] / factors, of_none
