"""Arrow arrays of text: the bytes inside them, and changes to all of their texts at once."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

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


def matching(texts: pa.Array, pattern: str) -> np.ndarray:
    """Whether each holds a match of a regular expression, in RE2's syntax."""
    found = pc.match_substring_regex(texts, pattern).fill_null(False)
    return found.to_numpy(zero_copy_only=False)


def joined(*parts: pa.Array | str, between: str = "") -> pa.Array:
    """Each place's texts, one after the other. It is missing where any of them is."""
    each = (pa.scalar(one, TEXT) if isinstance(one, str) else one for one in (*parts, between))
    return pc.binary_join_element_wise(*each)


def replaced(texts: pa.Array, replacements: Mapping[str, str]) -> pa.Array:
    """In their order."""
    present = offsets_and_bytes(texts)[1].tobytes()
    for old, new in replacements.items():
        if old.encode() in present:
            texts = pc.replace_substring(texts, old, new)
    return texts


def with_values(values: pa.Array, at: np.ndarray, others: pa.Array) -> pa.Array:
    """With the others at these ascending places."""
    mask = np.zeros(len(values), bool)
    mask[at] = True
    return pc.replace_with_mask(values, mask, others) if len(at) else values


def mapped(values: pa.Array, function: Callable[[Any], Any], kind: pa.DataType = TEXT) -> pa.Array:
    """It calls the function once for each distinct value. A missing one stays so."""
    encoded = values.dictionary_encode()
    return pa.array([*map(function, encoded.dictionary.to_pylist())], kind).take(encoded.indices)


def split(values: pa.Array, size: int) -> list[pa.Array]:
    return [values.slice(start, size) for start in range(0, len(values), size)]
