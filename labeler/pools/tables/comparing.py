"""Compares the cells of two tables, whatever saving them again did to their spelling."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labeler.pools.labels.class_names import MISSING_MARKS
from labeler.pools.tables.cells import count_distinct, hashes, parts, take
from labeler.pools.tables.numbers import among, looks_numeric
from labeler.pools.tables.table import Table

_KEPT_DIGITS = 1e-14  # A spreadsheet keeps 15 digits of a fraction.
_LARGEST_EXACT = 2.0**53


class Codes(NamedTuple):
    """Equal cells have equal codes. One of `theirs` that is not among `ours` has -1."""

    ours: np.ndarray
    theirs: np.ndarray

    @property
    def found(self) -> float:
        return float((self.theirs >= 0).mean())


def compare(ours: Table, own: int, theirs: Table, their: int, role: str) -> Codes:
    """`role` is that of our column."""
    mine, other = _keys(ours.columns[own], role), _keys(theirs.columns[their], role)
    encoded = mine.dictionary_encode()
    codes = encoded.indices.to_numpy()
    found = pc.index_in(other, encoded.dictionary).fill_null(-1).to_numpy()
    if (found < 0).any() and any(map(looks_numeric, theirs.sample(their, 20))):
        return _by_value(Codes(codes, found), ours.parse(own).values, theirs.parse(their).values)
    return Codes(codes, found)


def _keys(cells: pa.ChunkedArray, role: str) -> pa.Array:
    return pa.array(np.concatenate([hashes(_plain(part, role)) for part in parts(cells)]))


def _plain(part: pa.Array, role: str) -> pa.ChunkedArray:
    text = pa.chunked_array([part])
    plain = pc.replace_substring(pc.utf8_trim_whitespace(text), "\r\n", "\n")
    if not pc.all(pc.string_is_ascii(plain)).as_py():
        plain = pc.utf8_normalize(plain, "NFC")
    if role == "category":
        plain = pc.utf8_lower(plain)
    return pc.if_else(pa.array(among(text, MISSING_MARKS)), "", plain)


def _by_value(spelled: Codes, ours: np.ndarray, theirs: np.ndarray) -> Codes:
    """`1.50`, `1,5` and `1.5` are one number."""
    exact = np.abs(ours) < _LARGEST_EXACT
    values, places = np.unique(ours[exact], return_inverse=True)
    if not len(values):
        return spelled
    first = int(spelled.ours.max()) + 1
    renamed = np.append(np.arange(first), -1)
    renamed[spelled.ours[exact]] = first + places
    nearest = np.searchsorted(values[:-1] + np.diff(values) / 2, theirs)
    slack = np.where(theirs == np.round(theirs), 0, _KEPT_DIGITS)
    close = np.isclose(theirs, values[nearest], rtol=slack, atol=0) & (spelled.theirs < 0)
    return Codes(renamed[spelled.ours], np.where(close, first + nearest, renamed[spelled.theirs]))


def together(columns: Iterable[Codes]) -> Codes:
    """One code for each row, from those of its cells."""
    first = next(others := iter(columns))
    count, joint = len(first.ours), np.concatenate(first, dtype=np.int64)
    for column in others:
        codes = np.concatenate(column)
        unknown = (joint < 0) | (codes < 0)
        joint = np.unique(joint * (int(codes.max()) + 2) + codes, return_inverse=True)[1]
        joint[unknown] = -1
    groups, ours = np.unique(joint[:count], return_inverse=True)
    places = np.searchsorted(groups, joint[count:]).clip(max=len(groups) - 1)
    return Codes(ours, np.where(groups[places] == joint[count:], places, -1))


def pair_off(codes: Codes) -> np.ndarray:
    """For each of their rows, a row of ours with its code, or -1. None is used twice."""
    counts = np.bincount(codes.ours)
    order = np.argsort(codes.theirs, kind="stable")
    ranked = codes.theirs[order]
    turn = np.arange(len(order)) - np.searchsorted(ranked, ranked)
    paired = (ranked >= 0) & (turn < counts[ranked])
    places = (counts.cumsum() - counts)[ranked[paired]] + turn[paired]
    rows = np.full(len(order), -1)
    rows[order[paired]] = np.argsort(codes.ours, kind="stable")[places]
    return rows


def mostly_distinct(cells: pa.ChunkedArray) -> bool:
    """Whether a column could name its rows. Measurements and class numbers repeat."""
    filled = take(cells, np.flatnonzero(~among(cells, [""])))
    return count_distinct(filled) > 0.9 * len(filled) > 0
