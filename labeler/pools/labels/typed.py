"""A column of labels as a file spells them, which reads like a list and is kept as codes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class TypedLabels(Sequence[str | None]):
    names: Sequence[str]
    """Each once. Some may be no row's."""
    codes: np.ndarray
    """Each row's index among them, or -1 where it has no label."""

    @classmethod
    def of(cls, typed: Iterable[str | None]) -> "TypedLabels":
        if isinstance(typed, TypedLabels):
            return typed
        places: dict[str, int] = {}
        codes = (-1 if name is None else places.setdefault(name, len(places)) for name in typed)
        return cls(codes=np.fromiter(codes, np.int32), names=list(places))

    @classmethod
    def blank(cls, size: int) -> "TypedLabels":
        return cls([], np.full(size, -1, np.int32))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return TypedLabels(self.names, self.codes[at])
        return None if (code := self.codes[at]) < 0 else self.names[code]

    def __iter__(self) -> Iterator[str | None]:
        return iter(self.decoded(self.names, None, object))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TypedLabels | list) and list(self) == list(other)

    @property
    def is_given(self) -> np.ndarray:
        return self.codes >= 0

    @property
    def total(self) -> int:
        return int(np.count_nonzero(self.is_given))

    def counts(self) -> dict[str, int]:
        """Of the names that occur."""
        counts = np.bincount(self.codes + 1, minlength=len(self.names) + 1)[1:].tolist()
        return {name: count for name, count in zip(self.names, counts, strict=True) if count}

    def decoded(self, values: Iterable[Any], blank: Any, dtype: Any) -> np.ndarray:
        """For each row, the one of `values` that stands for its name."""
        return np.array([*values, blank], dtype)[self.codes]

    def renamed(self, name_of: Callable[[str], str | None]) -> "TypedLabels":
        return TypedLabels.of(map(name_of, self.names)).take(self.codes)

    def take(self, rows: np.ndarray) -> "TypedLabels":
        """A row of -1 has no label."""
        return TypedLabels(self.names, np.append(self.codes, np.int32(-1))[rows])

    def only(self, kept: np.ndarray) -> "TypedLabels":
        """The rows outside of this mask lose their labels."""
        return TypedLabels(self.names, np.where(kept, self.codes, -1))

    def over(self, other: "TypedLabels") -> "TypedLabels":
        """With the other's labels in the rows that have none."""
        codes = np.where(other.is_given, other.codes + len(self.names), -1)
        both = TypedLabels.of([*self.names, *other.names])
        return both.take(np.where(self.is_given, self.codes, codes))
