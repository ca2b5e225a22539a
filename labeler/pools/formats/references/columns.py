"""References as a table: the same columns, whichever format they came in."""

from collections import Counter
from collections.abc import Iterable, Mapping

from labeler.pools.formats.files import File
from labeler.pools.formats.grid import Grid, gather

Reference = dict[str, list[str]]
"""The values of each field."""
Columns = Mapping[str, tuple[str, ...]]
"""For each column, the fields that can hold it, the best first."""

_MEASURED = ("title", "abstract")
_IDS = ("pmid", "accession", "key")


def reference_grid(
    file: File, columns: Columns, references: Iterable[tuple[int, Reference]], unit: str = "line"
) -> Grid:
    """Fields without a column of their own are kept, but hidden: notes often hold a verdict."""
    names, filled = list(columns), Counter[str]()

    def as_row(reference: Reference) -> list[str]:
        cells = {}
        for column, fields in columns.items():
            values = reference.pop(next((one for one in fields if reference.get(one)), ""), [])
            cells[column] = (" " if column in _MEASURED else "; ").join(values)
        cells |= {field: "; ".join(values) for field, values in reference.items() if values}
        names.extend(field for field in cells if field not in names)
        filled.update(column for column in cells if cells[column])
        return [cells.get(column, "") for column in names]

    grid = gather(file.name, ((line, as_row(one)) for line, one in references))
    grid.names, grid.widths, grid.unit, grid.encoding = names, None, unit, file.encoding
    grid.implied = {column: "shown" if column in columns else "ignored" for column in names}
    grid.implied |= {column: "text" for column in _MEASURED if filled[column]}
    if names[0] in _IDS and 0 < len(grid.lines) == filled[names[0]] == len(
        grid.columns[0].unique()
    ):
        grid.implied[names[0]] = "id"
    return grid
