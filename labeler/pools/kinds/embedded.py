"""Files that lie inside a table's cells, as a Parquet file's pictures and sounds do."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from labeler.errors import InputError
from labeler.pools.formats.grid import text_array
from labeler.pools.formats.json_records import BINARY
from labeler.pools.items import Items
from labeler.pools.kinds.base import FileKind, ItemFile
from labeler.pools.kinds.examining import TRIED, examine, item_names, kind_by_content, kind_of_files
from labeler.pools.options import ReadOptions
from labeler.pools.tables.roles import stated_roles
from labeler.pools.tables.table import Table
from labeler.progress import Progress
from labeler.wording import listing, quoted


def items_of(table: Table, progress: Progress, quick: bool) -> Items:
    """The items are the files in the column that the options name, or in the first with any."""
    roles = stated_roles(table, table.options) if table.files else {}
    free = [at for at in map(table.find, table.files) if roles.get(at, "image") == "image"]
    for at in sorted(free, key=lambda at: at not in roles):
        name = table.header[at]
        first = [own for own in table.files[name].drop_null().slice(0, TRIED).to_pylist() if own]
        # Bytes without a name need not be files: they may be a vector or a shape.
        if kind := _kind(table.cells(at), first, is_file=table.cell(0, at) != BINARY):
            if others := [own for own in table.files if own != name]:
                table.notes.append(
                    f"The items are the files in column {quoted(name)}. Those in "
                    f"{listing(others)} are left out (--image-column)."
                )
            return _embedded_items(table, at, kind, progress, quick)
    if table.files:
        table.notes.append(f"The bytes in {listing(list(table.files))} are left out.")
    return Items(replace(table, files={}))


def _embedded_items(
    table: Table, at: int, kind: FileKind, progress: Progress, quick: bool
) -> Items:
    """Where names are blank or repeat, the files go by their rows' numbers."""
    names, stored = table.cells(at), table.files[table.header[at]]

    def contents() -> Iterator[bytes]:
        return (own.as_py() or b"" for own in stored)

    if not all(map(str.strip, names)) or max(Counter(names).values()) > 1:
        names = list(map(str, table.row_numbers.tolist()))
    loaders = (partial(bytes, own) for own in contents())
    found = examine(kind, names, loaders, progress, quick, table.options.encoding)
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
    kept.files = {}
    return found.attach(Items(kept, known={at: "image"}), files)


def _kind(names: list[str], first: list[bytes], is_file: bool) -> FileKind | None:
    likely = kind_of_files(names, ReadOptions())
    try:
        found = kind_by_content(names, (partial(bytes, content) for content in first), likely)
    except InputError:  # A kind lacks its extra, which matters only if these are files.
        if is_file:
            raise
        return None
    return found or (likely if is_file else None)
