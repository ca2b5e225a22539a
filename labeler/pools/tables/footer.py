"""Recognises the totals and remarks that stand below a table."""

import re

import numpy as np

from labeler.pools.tables.numbers import looks_numeric
from labeler.pools.tables.table import Table

_SUMMARY = re.compile(
    r"(grand |sub)?(totals?|totale|totaal|sum|summe|suma|gesamt|average|mean)\b:?(.{0,12})",
    re.IGNORECASE,
)
_CODE = re.compile(r"\S*\d\S*")  # An item's number, such as T-1021, where a remark has words.


def is_footer(table: Table, row: int) -> bool:
    """Whether `row`, taken as the table's last, is no item."""
    cells = [column[row].as_py().strip() for column in table.columns]
    filled = [cell for cell in cells if cell]
    if len(filled) == 1 and filled[0].startswith("```"):
        return True
    if row < 2 or len(cells) == 1:
        return False
    if len(filled) == 1 and cells[0] and not looks_numeric(cells[0]):
        if _CODE.fullmatch(cells[0]):
            return False
        breaks = sum(column[row - 1].as_py().count("\n") for column in table.columns)
        apart = table.lines[row] - table.lines[row - 1] > 1 + breaks and len(cells) > 2
        above = table.columns[0].slice(max(0, row - 20), min(20, row)).to_pylist()
        return bool(apart) or all(map(looks_numeric, above))

    titled = [at for at, cell in enumerate(cells) if _SUMMARY.fullmatch(cell)]
    titled = [at for at in titled if table.columns[at].index(table.columns[at][row]).as_py() == row]
    has_gaps = len(filled) < len(cells)
    if not titled and not has_gaps:
        return False
    numeric = [at for at, cell in enumerate(cells) if looks_numeric(cell)][:20]
    sums = [_sums_up(table.parse(at).values[: row + 1], bool(titled)) for at in numeric]
    if titled:
        title = _SUMMARY.fullmatch(cells[0])
        bare = title is not None and not title[3]  # "Total", but not "Total Recall".
        return any(sums) or (has_gaps and bare and len(cells) > 2)
    return row > 5 and len(sums) >= 2 and all(sums)


def _sums_up(values: np.ndarray, or_mean: bool) -> bool:
    above = values[:-1][np.isfinite(values[:-1])]
    if np.count_nonzero(above) < 2:
        return False
    summaries = [above.sum(), above.mean()] if or_mean else [above.sum()]
    return bool(np.isclose(values[-1], summaries, rtol=1e-3, atol=0.006).any())
