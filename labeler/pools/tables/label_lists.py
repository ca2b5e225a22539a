"""Labels as lists, such as `["spam"]`: doccano's, and those of tables made from its files."""

import ast
import json
import re
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from labeler.pools.formats.grid import text_array
from labeler.pools.tables.table import Table
from labeler.wording import counted, quoted

_NAME = re.compile(r"labels?|cats", re.IGNORECASE)
_LONGEST = 10_000


def unlist_labels(table: Table) -> None:
    """A list of one becomes that label. Other lists stay in a hidden column of their own."""
    implied = [name for name, role in table.implied.items() if role == "label"]
    places = map(table.header.index, implied or filter(_NAME.fullmatch, table.header))
    at = next((at for at in places if _holds_lists(table, at)), None)
    if at is None:
        return
    name, cells = table.header[at], table.cells(at)
    lists = {cell: _classes(cell) for cell in set(cells)}
    table.implied |= {own: "ignored" for own in table.header if own == "Comments"}
    if None in lists.values():
        table.implied[name] = "ignored"
        table.notes.append(f"Column {quoted(name)} holds spans or the like, which are no classes.")
        return
    sizes = [len(lists[cell] or ()) for cell in cells]
    if several := sum(size > 1 for size in sizes):
        table.header.append(whole := f"{name} (all)")
        table.columns.append(table.columns[at])
        table.implied[whole] = "ignored"
        table.notes.append(
            f"{counted(several, 'item has', 'items have')} several labels, and so none here. "
            f"The hidden column {quoted(whole)} keeps them."
        )
    single = {cell: own[0] if own and len(own) == 1 else "" for cell, own in lists.items()}
    table.columns[at] = pa.chunked_array([text_array([single[cell] for cell in cells])])
    table.implied[name] = "label"


def _holds_lists(table: Table, at: int) -> bool:
    cells = table.columns[at]
    listed = pc.match_substring_regex(cells, r"(?s)^\[.*\]$")
    if not (pc.any(listed).as_py() and pc.all(pc.or_(listed, pc.equal(cells, ""))).as_py()):
        return False
    return _parsed(cells.filter(listed)[0].as_py()) is not None  # "[other]" is a class's name.


def _parsed(cell: str) -> list | None:
    """As JSON writes a list, or as pandas does."""
    for parse in (json.loads, ast.literal_eval)[: 1 + (len(cell) < _LONGEST)]:
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return found if isinstance(found := parse(cell or "[]"), list) else None
    return None


def _classes(cell: str) -> list[str] | None:
    found = _parsed(cell)
    if found is None or any(isinstance(one, list | tuple | dict) for one in found):
        return None
    return list(dict.fromkeys(map(str, found)))
