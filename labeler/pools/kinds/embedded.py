"""Files that lie inside a table's cells, as a Parquet file's pictures and sounds do."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa

from labeler.errors import InputError
from labeler.pools.formats.grid import text_array
from labeler.pools.items import Items
from labeler.pools.kinds.base import FileKind, ItemFile
from labeler.pools.kinds.catalog import file_kinds
from labeler.pools.kinds.examining import examine, item_names, kind_of_files
from labeler.pools.options import ReadOptions
from labeler.pools.tables.table import Table
from labeler.progress import Progress, silent
from labeler.wording import quoted

_TRIED = 8


def embedded_items(
    table: Table, at: int, contents: Callable[[], Iterable[bytes]], progress: Progress, quick: bool
) -> Items:
    """Column `at` holds the files' names, and `contents` gives each row's bytes at every call.

    Where names are blank or repeat, the files go by their rows' numbers.
    """
    names = table.cells(at)
    kind = _kind(names, list(islice(contents(), _TRIED)))
    if not all(map(str.strip, names)) or max(Counter(names).values()) > 1:
        names = list(map(str, table.row_numbers.tolist()))
    found = examine(kind, names, (partial(bytes, own) for own in contents()), progress, quick)
    if not (counts := found.counts):
        column = f"Column {quoted(table.header[at])} of {table.name}"
        raise InputError(" ".join([f"{column} holds no file that can be read.", *found.notes]))

    def files() -> Iterator[ItemFile]:
        rows = enumerate(contents())
        return (ItemFile(names[row], own, counts[row]) for row, own in rows if row in counts)

    rows = np.repeat(list(counts), list(counts.values()))
    cells = [column.take(rows) for column in table.columns]
    paged = [name for row in counts for name in item_names(names[row], counts[row])]
    cells[at] = pa.chunked_array([text_array(paged)])
    numbers = table.row_numbers[rows]
    kept = replace(table, columns=cells, lines=table.lines[rows], numbering=numbers, shortest=None)
    return found.attach(Items(kept, known={at: "image"}), files)


def _kind(names: list[str], first: list[bytes]) -> FileKind:
    """The first kind that can read the first files, starting with what the names suggest."""
    likely = kind_of_files(names, ReadOptions())
    for kind in (likely, *file_kinds()):
        loaders = [partial(bytes, content) for content in first]
        if examine(kind, names[: len(first)], loaders, silent, quick=False).counts:
            return kind
    return likely
