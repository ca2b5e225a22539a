"""Items' ids, which read like a list and take no Python object each."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from labeler.pools.tables import cells


class Ids(Sequence[str]):
    def __init__(self, given: "Sequence[str] | np.ndarray | pa.Array | pa.ChunkedArray") -> None:
        """An array of NumPy's holds row numbers."""
        if isinstance(given, Ids):
            given = given.array
        elif not isinstance(given, pa.Array | pa.ChunkedArray):
            given = pa.array(given, None if isinstance(given, np.ndarray) else pa.string())
        whole = pa.chunked_array([given]) if isinstance(given, pa.Array) else given
        self.array: pa.ChunkedArray = whole.cast(pa.string())

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, at: Any) -> Any:
        return self.array[at].to_pylist() if isinstance(at, slice) else self.array[int(at)].as_py()

    def __iter__(self) -> Iterator[str]:
        return (one for part in cells.parts(self.array) for one in part.to_pylist())

    def __contains__(self, one: object) -> bool:
        return isinstance(one, str) and self.array.index(one).as_py() >= 0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ids | list) and self.array.equals(Ids(other).array)

    def __repr__(self) -> str:
        return f"Ids({self[:20]}{'...' * (len(self) > 20)})"

    def take(self, rows: np.ndarray) -> "Ids":
        return Ids(cells.take(self.array, rows))
