"""Named columns of cells as typed, from whatever kind of file."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyarrow as pa

from labeler.errors import InputError
from labeler.pools.export import (
    ANSWERS,
    BATCH,
    NOTE,
    OUR_COLUMNS,
    SPLIT,
    TEST,
    TRAIN,
    is_export,
    original_name,
)
from labeler.pools.labels.class_names import NONE_OF_THESE, class_key
from labeler.pools.options import ReadOptions
from labeler.pools.tables.cells import encoded, first_distinct, release, take
from labeler.pools.tables.numbers import Numbers, among, looks_numeric, parse_numbers, usual_decimal
from labeler.wording import listing, quoted

_NOT_BY_PEOPLE = {"inferred", "simulated"}
_SOURCES = {"answered", "imported", "", *_NOT_BY_PEOPLE}
_LARGEST = 1e100  # Distances square it, and must stay finite.
_MOST_PARSED = 25_000_000  # Beyond so many numbers, a column is parsed again when it is needed.


class NoSuchColumnError(InputError):
    """The user named a column that the file lacks."""

    code = "no_such_column"


@dataclass
class Table:
    name: str
    header: list[str]
    columns: list[pa.ChunkedArray]
    lines: np.ndarray
    """Where each row stands in the file, counted in `unit`s from 1."""
    unit: str = "row"
    notes: list[str] = field(default_factory=list)
    unnamed: set[str] = field(default_factory=set)
    """The names that we made up, for columns that came without one."""
    header_row: int | None = None
    shortest: tuple[int, int] | None = None
    """The row with the fewest cells and their number, if any row stops short."""
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    sheets: list[str] = field(default_factory=list)
    part_ends: dict[str, int] = field(default_factory=dict)
    """Where sheets or files were joined: what to call each, and the rows up to its end."""
    hidden: set[str] = field(default_factory=set)
    """The columns that are hidden in the workbook."""
    struck: dict[str, list[int]] = field(default_factory=dict)
    """By column name, the `row_numbers` of the cells that the workbook strikes through."""
    implied: dict[str, str] = field(default_factory=dict)
    """By column name, the roles that the format gives."""
    no_labels: dict[str, set[str]] = field(default_factory=dict)
    """By column name, the cells that stand for no label yet, such as the folder `unsorted`."""
    files: dict[str, pa.ChunkedArray] = field(default_factory=dict)
    """By column name, the bytes of the files that it holds. Its cells are their names."""
    numbering: np.ndarray | None = None
    """The `row_numbers`, where rows may have been left out."""
    row_span: int = 0
    """How many rows stood below the header, with those that were left out."""
    options: ReadOptions = field(default_factory=ReadOptions)
    """Those that it was read with."""
    item_key: list[str] = field(default_factory=list)
    """Where several rows may be about one item, the columns that say which."""
    pool_columns: dict[str, str] = field(default_factory=dict)
    """If it adds to a pool, the role of each column there."""
    damaged: list[str] = field(default_factory=list)
    """Those of the notes that name items which were left out."""
    marks: dict[str, str] = field(default_factory=dict)
    """By column name, the decimal mark that `numbers` found. Some rows alone may not show it."""
    _parsed: dict[int, Numbers] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: np.ndarray) -> "Table":
        """These rows with their lines and numbers, and no notes. `place` needs them sorted."""
        short = self.shortest and np.flatnonzero(rows == self.shortest[0]).tolist()
        ends = np.searchsorted(rows, list(self.part_ends.values())).tolist()
        return replace(
            self,
            header=list(self.header),
            columns=[take(column, rows) for column in self.columns],
            files={name: take(contents, rows) for name, contents in self.files.items()},
            lines=self.lines[rows],
            numbering=rows if self.numbering is None else self.numbering[rows],
            part_ends=dict(zip(self.part_ends, ends, strict=True)),
            shortest=(short[0], self.shortest[1]) if self.shortest and short else None,
            notes=[],
        )

    @property
    def tag_options(self) -> ReadOptions | None:
        """Where its labels are sets of tags, how those are read."""
        return self.options if self.options.multilabel else None

    @property
    def row_numbers(self) -> np.ndarray:
        """Each row's index as pandas reads the file: from 0, counting the rows that we left out."""
        return np.arange(len(self)) if self.numbering is None else self.numbering

    @property
    def is_export(self) -> bool:
        """Whether we wrote it. Other people's tables can have the same column names."""
        return is_export(self.header) and set(first_distinct(self.columns[2], 9)) <= _SOURCES

    @property
    def source_column(self) -> int | None:
        """An export's `source`, even after its columns were moved, renamed or dropped."""
        if (at := self.named("source")) is None:
            return None
        keys = set(map(class_key, first_distinct(self.columns[at], 49)))
        return at if keys <= _SOURCES and keys != {""} else None

    @property
    def test_rows(self) -> np.ndarray | None:
        """Which rows an export marks as its project's test set; None if it has none."""
        if not self.is_export or ("confidence", SPLIT) not in pairwise(self.header):
            return None
        marks = self.columns[self.header.index(SPLIT)]
        return among(marks, [TEST]) if among(marks, [TRAIN, TEST]).all() else None

    def beside(self, column: int, ours: str) -> int | None:
        """In an export of several questions, that of `ours` which goes with these labels."""
        return self.named(f"{self.header[column]}_{ours}".lower())

    def none_of_these_rows(self, column: int) -> np.ndarray:
        """Which blank cells of an export's labels stand for "none of these"."""
        at = (
            self.named(NOTE) if self.header[column] == OUR_COLUMNS[1] else self.beside(column, NOTE)
        )
        if at is None:
            return np.zeros(len(self), bool)
        return among(self.columns[at].cast(pa.string()), [NONE_OF_THESE]) & ~self.filled(column)

    def inferred_rows(self, column: int) -> np.ndarray:
        """Which cells of a column of labels an export marks as inferred or simulated."""
        if self.named("event") is not None and (at := self.named("simulated")) is not None:
            return among(self.columns[at], ["yes"])  # An exported log.
        if (at := self.beside(column, "source")) is not None:
            return among(self.columns[at].cast(pa.string()), _NOT_BY_PEOPLE)
        at = self.source_column
        if at is None or self.named("label") not in (None, column):
            return np.zeros(len(self), bool)
        return among(self.columns[at], _NOT_BY_PEOPLE)

    def struck_rows(self, column: int) -> np.ndarray:
        if not (numbers := self.struck.get(self.header[column])):
            return np.zeros(len(self), bool)
        return np.isin(self.row_numbers, numbers) & self.filled(column)

    def note(self, note: str) -> None:
        """For what may be found out more than once."""
        if note not in self.notes:
            self.notes.append(note)

    def cells(self, column: int) -> list[str]:
        return self.columns[column].cast(pa.string()).to_pylist()

    def encoded(self, column: int) -> tuple[list[str], np.ndarray]:
        """The column's distinct cells, and each row's index among them."""
        distinct, codes = encoded(self.columns[column].cast(pa.string()))
        return distinct.to_pylist(), codes

    def cell(self, row: int, column: int) -> str:
        return self.columns[column][row].cast(pa.string()).as_py()

    def sample(self, column: int, size: int = 200) -> list[str]:
        """Cells spread evenly over the column."""
        rows = np.linspace(0, len(self) - 1, min(size, len(self))).astype(np.int64)
        return take(self.columns[column], rows).cast(pa.string()).to_pylist()

    def place(self, row: int) -> str:
        parts = [f", {name}" for name, end in self.part_ends.items() if row < end]
        return f"{self.name}{''.join(parts[:1])}, {self.unit} {self.lines[row]}"

    def named(self, name: str) -> int | None:
        """The column of that name, whatever its letter case or surrounding spaces."""
        if name in self.header:
            return self.header.index(name)
        key = class_key(name)
        return next((at for at, own in enumerate(self.header) if class_key(own) == key), None)

    def own_names(self) -> dict[str, int]:
        """The columns by name: in an export, only the pool's, and as the pool called them."""
        places = {name: at for at, name in enumerate(self.header)}
        if not self.is_export:
            return places
        # Our `split` stays on as a hidden column, unless the pool's own needs the name back.
        own = next((name for name in places if name.lower() == f"pool_{SPLIT}"), None)
        if own and self.test_rows is not None:
            del places[SPLIT]
            places = {
                name.removeprefix("pool_") if name == own else name: at
                for name, at in places.items()
            }
        return {
            original_name(name): at
            for name, at in places.items()
            if name not in (*OUR_COLUMNS, NOTE, ANSWERS, BATCH)
        }

    def filled(self, column: int) -> np.ndarray:
        return ~among(self.columns[column], [""])

    def holds_whole_numbers(self, column: int) -> bool:
        values = self.parse(column).values[self.filled(column)]
        return bool((values == np.round(values)).all())

    def counts_up(self, column: int) -> bool:
        """Whether it numbers the rows in their order, from 0 or 1."""
        if not looks_numeric(first := self.cell(0, column)) or set(first) & set("23456789"):
            return False
        values = self.parse(column).values
        return values[0] in (0, 1) and bool((np.diff(values) == 1).all())

    def find(self, column: str | int) -> int:
        """The index of a column given by name, or by position from 1."""
        name = str(column).strip()
        if (index := self.named(name)) is not None:
            return index
        if name.isdecimal() and len(name) < 9 and 1 <= int(name) <= len(self.header):
            return int(name) - 1
        if len(self.unnamed) == len(self.header):
            known = f"It has no header row, so give a position from 1 to {len(self.header)}."
        else:
            known = f"Its columns are {listing(self.header)}."
        raise NoSuchColumnError(f"{self.name} has no column {quoted(name)}. {known}")

    @cached_property
    def _usual_decimal(self) -> str | None:
        return usual_decimal(self.sample(at, 100) for at in range(min(len(self.header), 50)))

    def parse(self, column: int) -> Numbers:
        if (parsed := self._parsed.get(column)) is None:
            cells = self.columns[column].cast(pa.string())
            stated = self.marks.get(self.header[column], self.decimal)
            parsed = parse_numbers(cells, stated, stated or self._usual_decimal, self.separator)
            release()
            if len(self) * (len(self._parsed) + 1) <= _MOST_PARSED:
                self._parsed[column] = parsed
        return parsed

    def numbers(self, column: int) -> np.ndarray:
        """The column as floats, NaN where a cell is missing. Anything else is refused."""
        parsed = self.parse(column)

        def refuse(row: int, cause: str) -> InputError:
            return InputError(
                f"{self.place(row)}: {quoted(self.cell(row, column))} "
                f"in column {quoted(self.header[column])} {cause}"
            )

        if len(parsed.strays):
            row = int(parsed.strays[0])
            if looks_numeric(self.cell(row, column)):
                raise refuse(row, "has another decimal mark than the column is read with.")
            raise refuse(
                row, "is not a number. Correct the cell, or give the column another role (--role)."
            )
        if parsed.doubtful is not None:
            raise refuse(
                parsed.doubtful, "can be read two ways. Name the decimal mark (--decimal)."
            )
        if (huge := np.abs(parsed.values) > _LARGEST).any():
            row = int(huge.argmax())
            size = "infinite" if np.isinf(parsed.values[row]) else "too large"
            raise refuse(row, f"is {size} and cannot be measured. Correct the cell or empty it.")
        self.marks[self.header[column]] = parsed.mark
        return parsed.values
