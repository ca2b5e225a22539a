"""Arrays that go by a pool's row numbers, and hold the values of only some of its rows."""

from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np


def places_in(held_rows: np.ndarray, rows: Any) -> tuple[np.ndarray, np.ndarray]:
    """Each row's place among the ascending `held_rows`, and whether it is there."""
    # With another type, numpy would convert all the held rows.
    rows = np.asarray(rows, held_rows.dtype)
    places = held_rows.searchsorted(rows).clip(max=len(held_rows) - 1)
    return places, held_rows[places] == rows


@dataclass(frozen=True, eq=False)
class ByRow:
    """Index it by rows, as an array of the pool's size. Any use of it as a whole is an error."""

    rows: np.ndarray
    """Ascending."""
    values: Any
    """An array or a sparse matrix, with a place for each of `rows`."""
    length: int
    fill: int | None = None
    """What the other rows read as. With None, reading one is an error."""

    def __len__(self) -> int:
        return self.length

    @property
    def shape(self) -> tuple[int, ...]:
        return self.length, *self.values.shape[1:]

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self.values.dtype)

    def copy(self) -> "ByRow":
        return replace(self, values=self.values.copy())

    def __getitem__(self, key: Any) -> Any:
        rows, *columns = key if isinstance(key, tuple) else (key,)
        if isinstance(rows, slice) and rows == slice(None):
            return replace(self, values=self.values[key])
        places, is_held = self._places(np.atleast_1d(rows), self.fill is None)
        found = self.values[(places, *columns) if columns else places]
        if not is_held.all():
            found[~is_held] = self.fill
        return found if np.ndim(rows) else found[0]

    def __setitem__(self, key: Any, values: Any) -> None:
        rows, *columns = key if isinstance(key, tuple) else (key,)
        self.values[(self._places(rows, True)[0], *columns)] = values

    def _places(self, rows: np.ndarray, needs_all: bool) -> tuple[np.ndarray, np.ndarray]:
        if len(rows) and rows.dtype.kind not in "iu":
            self._refuse()
        places, is_held = places_in(self.rows, rows)
        if needs_all and not is_held.all():
            raise IndexError(f"Row {rows[~is_held][0]} is outside the sample.")
        return places, is_held

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("Only a sample's rows are held. Index by rows, or take what is `held`.")

    __array__ = __iter__ = __eq__ = __ne__ = _refuse
    __hash__ = object.__hash__


def by_row(rows: np.ndarray, values: Any, length: int, fill: int | None = None) -> Any:
    """A `ByRow`, to stand where an array is expected. None stays None."""
    return None if values is None else ByRow(rows, values, length, fill)


def held(array: Any) -> Any:
    """The values that a `ByRow` holds. A plain array holds all of its own."""
    return array.values if isinstance(array, ByRow) else array
