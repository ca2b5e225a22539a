"""Makes one table of a workbook's sheets."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labeler.errors import InputError
from labeler.pools.tables.table import Table
from labeler.wording import listing, quoted

_MOST_LEFT_OUT = 20


def join_sheets(sheets: list[Table]) -> Table:
    """The largest sheet, and every other that has its columns, in the workbook's order."""
    main = max(sheets, key=lambda sheet: len(sheet) * len(sheet.header))
    parts = [sheet for sheet in sheets if sheet is main or _continues(main, sheet)]
    read = [str(part.sheet) for part in parts]
    notes = [note for part in parts for note in part.notes]
    if len(sheets) > 1:
        left = [str(sheet.sheet) for sheet in sheets if sheet.sheet not in read]
        notes.append(
            f"Read the sheet{'s' * (len(read) > 1)} {listing(read)}"
            + (f", and left out {listing(left)} for having other columns" if left else "")
            + " (--sheet)."
        )
    if len(parts) == 1:
        return replace(main, notes=notes)
    joined = replace(main, header=list(main.header), notes=notes, sheet=", ".join(read))
    for part in parts:
        joined.header += [name for name in part.header if joined.named(name) is None]
    joined.columns = [
        pa.chunked_array([chunk for part in parts for chunk in _chunks(part, name)], pa.string())
        for name in joined.header
    ]
    joined.hidden = {
        name for name in joined.header for part in parts if _own_name(part, name) in part.hidden
    }
    joined.lines = np.concatenate([part.lines for part in parts])
    joined.sheet_ends = dict(zip(read, np.cumsum([len(part) for part in parts]), strict=True))
    return joined


def _own_name(sheet: Table, name: str) -> str | None:
    return None if (at := sheet.named(name)) is None else sheet.header[at]


def _chunks(sheet: Table, name: str) -> list[pa.Array]:
    at = sheet.named(name)
    return [pa.repeat("", len(sheet))] if at is None else sheet.columns[at].chunks


def _continues(main: Table, sheet: Table) -> bool:
    """Whether a sheet holds further items, and neither notes nor more about the same ones."""
    shared = [name for name in main.header if sheet.named(name) is not None]
    same = len(shared) == len(main.header) == len(sheet.header)
    every = len(main.header) + len(sheet.header) - len(shared)
    if not same and (2 * len(shared) <= every or main.header_row is None):
        return False
    if not _repeats(main, sheet, shared):
        return True
    if same:
        raise InputError(
            f"The sheets {quoted(str(main.sheet))} and {quoted(str(sheet.sheet))} of {main.name} "
            "seem to hold the same items. Choose one (--sheet)."
        )
    return False


def _repeats(main: Table, sheet: Table, shared: list[str]) -> bool:
    """Whether most of the sheet's rows are in the main one, perhaps with a cell corrected."""
    pairs = [(main.columns[main.find(name)], sheet.columns[sheet.find(name)]) for name in shared]
    counters = {at for at, name in enumerate(shared[:2]) if sheet.counts_up(sheet.find(name))}
    for left_out in [None, *range(min(len(pairs), _MOST_LEFT_OUT))]:
        if not (places := set(range(len(pairs))) - {left_out}) - counters:
            continue
        kept = [pairs[at] for at in sorted(places)]
        ours, theirs = (
            pc.binary_join_element_wise(*side, "\x1f") for side in zip(*kept, strict=True)
        )
        telling = 2 * pc.count_distinct(ours).as_py() > len(main)
        if telling and 2 * pc.sum(pc.is_in(theirs, ours)).as_py() > len(sheet):
            return True
    return False
