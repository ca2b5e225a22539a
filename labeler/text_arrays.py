"""Arrow arrays of text, and the bytes inside them."""

from typing import TypeAlias

import numpy as np
import pyarrow as pa

TEXT = pa.large_string()
"""Unlike `pa.string`, it holds more than 2 GB."""
Texts: TypeAlias = pa.Array | pa.ChunkedArray


def as_text(values: Texts) -> pa.Array:
    """One array of `TEXT`, empty where a value is missing."""
    texts = values.cast(TEXT)
    texts = texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts
    return texts.fill_null("") if texts.null_count else texts


def offsets_and_bytes(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Where each of an array of `TEXT` starts and the last ends, and their UTF-8 run together."""
    if not len(texts):
        return np.zeros(1, np.int64), np.zeros(0, np.uint8)
    _, offsets, data = texts.buffers()
    own = np.frombuffer(offsets, np.int64, len(texts) + 1, 8 * texts.offset)
    return own - own[0] if own[0] else own, np.frombuffer(data or b"", np.uint8)[own[0] : own[-1]]


def text_array(offsets: np.ndarray, data: bytes | np.ndarray) -> pa.Array:
    """The reverse of `offsets_and_bytes`."""
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(TEXT, len(offsets) - 1, buffers)
