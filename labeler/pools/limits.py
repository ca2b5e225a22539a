"""How large an input may be. docs/reference/limits.md states the same figures."""

from labeler.errors import InputError

MAX_UPLOAD_BYTES = 4 * 2**30
MAX_TABLE_BYTES = 4 * 2**30
MAX_LOADED_BYTES = 2 * 2**30
"""Of a file that cannot be read in parts, such as a workbook."""
MAX_ROWS = 12_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 400_000_000
MAX_CELL_CHARACTERS = 1_000_000
MAX_WINDOW_CHARACTERS = 20_000
MAX_MESSAGES = 1_000
MAX_ID_CHARACTERS = 500
MAX_ARRAY_VALUES = 1_000_000_000
MAX_FEATURE_VALUES = 4_000_000_000
MAX_IMPORTED_LABELS = 5_000_000
"""Every process replays the log, in which each takes some 600 bytes."""
MAX_PIXELS = 120_000_000
MAX_PAGES = 10_000
MAX_PICTURE_BYTES = 200 * 2**20
MAX_UNPACKED_BYTES = 8 * 2**30
MAX_ZIP_ENTRIES = 250_000


def refuse_above(limit: int, found: int, unit: str, name: str) -> None:
    if found > limit:
        raise InputError(f"{name} is too large: it has more than the limit of {limit:,} {unit}.")


def check_table_size(name: str, rows: int, columns: int) -> None:
    refuse_above(MAX_ROWS, rows, "rows", name)
    refuse_above(MAX_COLUMNS, columns, "columns", name)
    refuse_above(MAX_CELLS, rows * columns, "cells", name)


def check_feature_size(name: str, rows: int, width: int) -> None:
    if rows * width > MAX_FEATURE_VALUES:
        raise InputError(
            f"{name} is too large: {rows:,} items of {width:,} features each are more than the "
            f"limit of {MAX_FEATURE_VALUES:,} values. Measure fewer columns, or split the pool."
        )
