"""What a program holds, as a file to upload or as JSON."""

import io
import os
from pathlib import Path
from typing import Any

from labeler.errors import InputError


def as_file(given: Any, stem: str, column: str, multilabel: bool = False) -> tuple[str, bytes]:
    """A name and the contents. A plain list becomes a table with this one column."""
    if isinstance(given, str | os.PathLike):
        path = Path(given).expanduser()
        if path.is_dir():
            raise InputError(f"{path} is a folder. Zip it to send it.")
        try:
            return path.name, path.read_bytes()
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq

    from labeler.pools.in_memory import as_array, has_names, holds_lists_of_records, open_given
    from labeler.pools.options import ReadOptions

    buffer = io.BytesIO()
    if multilabel and column == "label" and not has_names(given):
        given = {
            column: [
                tags if tags is None or isinstance(tags, str) else [*map(str, tags)]
                for tags in given
            ]
        }
    if not has_names(given) and not holds_lists_of_records(given):
        given = as_array(given)
        if given.ndim == 1:
            given = {column: given}
        elif given.dtype.kind in "biuf":
            np.save(buffer, given, allow_pickle=False)
            return f"{stem}.npy", buffer.getvalue()
    table = open_given(given, ReadOptions(multilabel=multilabel)).table
    pq.write_table(pa.table(table.columns, names=table.header), buffer)
    return f"{stem}.parquet", buffer.getvalue()


def as_json_items(given: Any) -> list[Any]:
    from labeler.pools.in_memory import (
        as_array,
        has_names,
        holds_lists_of_records,
        open_given,
        require_every_row,
    )
    from labeler.pools.options import ReadOptions

    if holds_lists_of_records(given):
        return open_given(given, ReadOptions()).table.cells(0)
    if not has_names(given):
        return list(as_array(given).tolist())
    items = open_given(given, ReadOptions())
    if items.media or items.matrix is not None:
        raise InputError("Such items are too large to send. Export the model, and label them here.")
    require_every_row(items.table)
    columns = map(items.table.cells, range(len(items.table.header)))
    return [dict(zip(items.table.header, row, strict=True)) for row in zip(*columns, strict=True)]
