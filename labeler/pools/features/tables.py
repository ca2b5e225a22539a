"""Numbers standardized, categories one-hot, gaps filled."""

import json
from collections import Counter

import numpy as np
import pyarrow as pa

from labeler.errors import InputError
from labeler.pools.features.featurizer import Source
from labeler.pools.items import Items
from labeler.pools.labels.class_names import MISSING_MARKS, class_key
from labeler.pools.pool import Transform
from labeler.pools.tables.table import Table
from labeler.wording import counted, quoted

MOST_LEVELS = 50
_ROWS_IN_FULL = 100_000
"""A larger table's features are kept in single precision, where that loses next to nothing."""
_ROWS_TO_JUDGE_BY = 10_000
# Sums of doubles, and the 15 digits that a spreadsheet saves, err by less than this share.
_DOUBLE_ROUNDING = 1e-13
# A sum in single precision, such as 1 or 100, is off by a few units in the last place. Larger
# numbers that lie so close together may be real readings.
_SINGLE_STEPS, _LARGEST_SINGLE_TOTAL = 16, 1000
# What is left of a difference that should be zero is tiny, and has few binary digits.
_LARGEST_RESIDUE, _RESIDUE_BITS = 1e-9, 10


class TableFeatures:
    """Numbers are standardized, categories one-hot encoded, and gaps filled."""

    version = 1

    def seconds(self, items: Items) -> float:
        return 0

    def fit(self, source: Source) -> Transform:
        items, wanted = source.items, source.options.standardize
        return fit_table(items, not items.from_array if wanted is None else wanted)

    def apply(self, source: Source, transform: Transform, version: int) -> np.ndarray:
        return apply_table(source.items, transform)

    def describe(self, transform: Transform) -> str:
        numbers, categories = len(transform["fill"]), len(json.loads(str(transform["levels"])))
        counts = {"number": numbers, "category column": categories}
        return " and ".join(counted(count, name) for name, count in counts.items() if count)


def numbers_of(items: Items) -> np.ndarray:
    if items.matrix is not None:
        return items.matrix
    table, columns = items.table, items.having("number")
    single = columns and all(table.columns[at].type == pa.float32() for at in columns)
    matrix = np.empty((len(table), len(columns)), np.float32 if single else np.float64)
    for place, at in enumerate(columns):
        matrix[:, place] = _column(items, at)
    return matrix


def _column(items: Items, at: int) -> np.ndarray:
    table, cells = items.table, items.table.columns[at]
    values = table.numbers(at) if cells.type == pa.string() else cells.to_numpy()
    if items.from_array and not (finite := np.isfinite(values)).all():
        row = int(finite.argmin())
        raise InputError(
            f"{table.place(row)}: column {quoted(table.header[at])} is "
            f"{'NaN' if np.isnan(values[row]) else 'infinite'}. Arrays must be finite."
        )
    return values


def levels_of(table: Table, at: int) -> tuple[list[str], np.ndarray]:
    """A column's distinct values, spelled alike, and each row's index among them."""
    cells, codes = table.encoded(at)
    return ["" if key in MISSING_MARKS else key for key in map(class_key, cells)], codes


def _scale(values: np.ndarray) -> float:
    """The standard deviation, unless dividing by it would blow rounding errors up into noise."""
    if values.min() == values.max():
        return 1
    size = np.abs(values).max()
    if _differ_by_rounding(values):
        return max(1, size)
    # The squares of numbers near 1e-200 are zero. Dividing by a power of two changes no digit.
    unit = np.ldexp(1.0, np.frexp(size)[1])
    return (values / unit).std() * unit


def _differ_by_rounding(values: np.ndarray) -> bool:
    size, span = np.abs(values).max(), np.ptp(values)
    if span <= _DOUBLE_ROUNDING * size:
        exact = size <= 2**53 and (values == values.round()).all()
        return not exact
    if size < _LARGEST_SINGLE_TOTAL and span <= _SINGLE_STEPS * np.spacing(np.float32(size)):
        distinct = np.unique(values).tolist()
        return all(v in (float(np.float32(v)), float(str(np.float32(v)))) for v in distinct)
    if size < _LARGEST_RESIDUE:
        digits = np.frexp(values)[0] * 2**_RESIDUE_BITS
        return bool(np.abs(digits - digits.round()).max() < 1e-9)
    return False


def fit_table(items: Items, standardize: bool) -> Transform:
    """One column at a time, since the numbers of a large table would not fit in memory."""
    matrix, columns = items.matrix, items.having("number")
    width = len(columns) if matrix is None else matrix.shape[1]
    fill, center, scale = np.zeros((3, width)) + np.array([[0], [0], [1]])
    is_single = standardize and len(items.table) > _ROWS_IN_FULL
    each = (_column(items, at) for at in columns) if matrix is None else matrix.T
    for at, values in enumerate(each if standardize or not items.from_array else []):
        values = values.astype(np.float64)
        if not (gaps := np.isnan(values)).all():
            fill[at] = values[gaps] = np.median(values[~gaps])
            if standardize:
                center[at] = values.mean()
                scale[at] = _scale(values)
        is_single = is_single and _suits_single_precision(values, center[at], scale[at])
        if matrix is None:
            _note_gaps(items.table, columns[at], gaps, fill[at])
    levels = []
    for at in items.having("category"):
        keys, codes = levels_of(items.table, at)
        counts: Counter[str] = Counter()
        for key, count in zip(keys, np.bincount(codes).tolist(), strict=True):
            counts[key] += count
        levels.append(sorted(key for key, _ in counts.most_common(MOST_LEVELS)))
        _level_places(items.table, at, levels[-1], keys, codes)
    own = {"fill": fill, "center": center, "scale": scale, "levels": np.array(json.dumps(levels))}
    return own | ({"single_precision": np.array(True)} if is_single else {})


def _suits_single_precision(values: np.ndarray, center: float, scale: float) -> bool:
    """Beside a far outlier, the ordinary values of a column would all round to the same few."""
    some = (values[:: len(values) // _ROWS_TO_JUDGE_BY + 1] - center) / scale
    return len(np.unique(some.astype(np.float32))) >= 0.99 * len(np.unique(some))


def apply_table(items: Items, transform: Transform) -> np.ndarray:
    table, numbers = items.table, numbers_of(items)
    if numbers.shape[1] != len(transform["fill"]):
        raise InputError(
            f"{table.name} has {counted(numbers.shape[1], 'number')} for each item, "
            f"where the project has {len(transform['fill']):,}."
        )
    for place, at in enumerate(items.having("number") if items.matrix is None else []):
        gaps = np.isnan(numbers[:, place])
        numbers[gaps, place] = transform["fill"][place]
        _note_gaps(table, at, gaps, transform["fill"][place])
    if transform["center"].any() or (transform["scale"] != 1).any():
        numbers = numbers.copy() if numbers is items.matrix else numbers
        numbers -= transform["center"]
        numbers /= transform["scale"]
    if "single_precision" in transform:
        with np.errstate(over="ignore"):  # Such a number is refused as too large to measure.
            numbers = numbers.astype(np.float32, copy=False)
    levels = json.loads(str(transform["levels"]))
    blocks = [_one_hot(table, *pair) for pair in zip(items.having("category"), levels, strict=True)]
    return np.hstack([numbers, *blocks]) if blocks else numbers


def _note_gaps(table: Table, at: int, gaps: np.ndarray, fill: float) -> None:
    if gaps.any():
        table.notes.append(
            f"Column {quoted(table.header[at])}: {counted(int(gaps.sum()), 'missing cell')} "
            f"imputed with the median, {fill:g} "
            f"(first in {table.unit} {table.lines[gaps.argmax()]})."
        )


def _one_hot(table: Table, at: int, levels: list[str]) -> np.ndarray:
    places = _level_places(table, at, levels, *levels_of(table, at))
    return places[:, None] == np.arange(len(levels))


def _level_places(
    table: Table, at: int, levels: list[str], keys: list[str], codes: np.ndarray
) -> np.ndarray:
    """Each row's place in `levels`, or -1, with a note on the cells that are missing or rare."""
    position = {key: place for place, key in enumerate(levels)}
    places = np.array([position.get(key, -1) for key in keys])[codes]
    name = quoted(table.header[at])
    if missing := int(np.array([not key for key in keys])[codes].sum()):
        table.notes.append(
            f"Column {name}: {counted(missing, 'missing cell')} counted as a category of their own."
        )
    if rare := int((places < 0).sum()):
        table.notes.append(
            f"Column {name}: {counted(rare, 'cell')} outside its {len(levels)} commonest values "
            "counted as one category."
        )
    return places
