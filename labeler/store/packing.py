"""Arrays as few bytes, without loss.

Floats that half precision holds exactly are kept in it, and whole numbers as their differences.
The first bytes of all values then come together, and so on, which is what lets them compress.
"""

import json
import math
from collections.abc import Iterator, Mapping

import numpy as np

MARK = b"labeler arrays 1\n"
_VALUES_AT_ONCE = 2**17  # They stay in the processor's cache.


def packed(arrays: Mapping[str, np.ndarray]) -> bytes:
    """Of arrays of numbers."""
    header, pieces = [], []
    for name, array in arrays.items():
        flat, own = array.ravel(), []
        for start in range(0, flat.size, _VALUES_AT_ONCE):
            dtype, piece = _compressed(flat[start : start + _VALUES_AT_ONCE])
            own.append((dtype, len(piece)))
            pieces.append(piece)
        header.append((name, array.dtype.str, array.shape, _VALUES_AT_ONCE, own))
    return b"".join([MARK, json.dumps(header).encode(), b"\n", *pieces])


def unpacked(data: bytes) -> dict[str, np.ndarray]:
    at = data.index(b"\n", len(MARK)) + 1
    arrays, view = {}, memoryview(data)
    for name, dtype, shape, step, pieces in json.loads(data[len(MARK) : at]):
        flat = np.empty(math.prod(shape), dtype)
        for into, (kept_as, length) in zip(_slices(flat, step), pieces, strict=True):
            into[:] = _expanded(view[at : at + length], np.dtype(kept_as), len(into))
            at += length
        arrays[name] = flat.reshape(shape)
    return arrays


def _slices(flat: np.ndarray, step: int) -> Iterator[np.ndarray]:
    return (flat[start : start + step] for start in range(0, flat.size, step))


def _compressed(values: np.ndarray) -> tuple[str, bytes]:
    import pyarrow as pa

    if values.dtype.kind == "i":
        values = np.diff(values, prepend=values.dtype.type(0))
    elif values.dtype == np.float32 and not (values.view(np.uint32) & 0x1FFF).any():
        with np.errstate(over="ignore"):
            halves = values.astype(np.float16)
        values = halves if np.array_equal(halves, values) else values
    planes = values.view(np.uint8).reshape(len(values), -1).T
    # Each plane has its own frequencies of bytes, so each is compressed by itself.
    frames = (pa.compress(np.ascontiguousarray(one), "zstd", asbytes=True) for one in planes)
    return values.dtype.str, b"".join(frames)


def _expanded(data: memoryview, dtype: np.dtype[np.generic], count: int) -> np.ndarray:
    import pyarrow as pa

    planes = np.frombuffer(pa.decompress(data, count * dtype.itemsize, "zstd"), np.uint8)
    values = np.stack(list(planes.reshape(-1, count)), axis=1).view(dtype).ravel()
    return values.cumsum(dtype=dtype) if dtype.kind == "i" else values
