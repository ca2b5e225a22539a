"""A table that comes in parts: the sheets of a workbook, or the files of a folder or a zip."""

import re
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import PurePosixPath
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labeler.errors import InputError
from labeler.pools import limits
from labeler.pools.formats.files import EmptyFileError, File, file_names, files_in
from labeler.pools.formats.references import bibtex, tagged
from labeler.pools.kinds.catalog import file_suffix
from labeler.pools.tables.label_columns import LABEL_NAME
from labeler.pools.tables.roles import names_each_row
from labeler.pools.tables.table import Table
from labeler.pools.tables.tool_labels import COMMENTS, label_column
from labeler.wording import counted, listing, quoted

PART = "part"
"""The column that says which file a row is from, where the files have names of their own."""

_PART_NAME = re.compile(
    r".*\.(csv|tsv|xlsx?|ods|(nd)?json|jsonl|parquet|pq|feather|arrow|dta|sav|ris|bib|enw|ciw|nbib)"
    r"|(.*/)?(part-\d+[\w-]*|\d{6}_\d+)",
    re.IGNORECASE,
)
_BESIDE_PARTS = re.compile(
    r"(.*/)?(_[^/.]*|readme[^/]*|licen[cs]e[^/]*|(dataset_\w+|state|manifest)\.json|.*\.(crc|py))",
    re.IGNORECASE,
)
_PLAIN_NAME = re.compile(r"(.*/)?[^/.]*|.*\.(txt|tab|data?)", re.IGNORECASE)
_VERSIONED = re.compile(r"(.*/)?(_delta_log/.*|metadata/.*\.metadata\.json)")
_SHARD = re.compile(
    r"(part|data|chunk|shard)[-_.]?\d.*|[-_]\d+-of-\d+.*|^\d+(_\d+)?$|[0-9a-f-]{32,}.*",
    re.IGNORECASE,
)
_MOST_LEFT_OUT = 20


def table_files(folder: File, names: Sequence[str]) -> tuple[list[str], list[str]]:
    """A folder's tables; and its other files, without those that programs write beside tables."""
    own = [name for name in names if not _BESIDE_PARTS.fullmatch(name)]
    tables = list(filter(_PART_NAME.fullmatch, own))
    others = [name for name in own if not _PART_NAME.fullmatch(name)]
    if tables or folder.options.kind or folder.options.table:
        return tables, others
    plain = list(filter(_PLAIN_NAME.fullmatch, others))
    rest = [name for name in others if not _PLAIN_NAME.fullmatch(name)]
    if not plain or any(map(file_suffix().search, rest)):
        return [], others
    # One document alone would make no pool.
    return (plain, rest) if len(others) == 1 or _are_tables(folder, plain) else ([], others)


def _are_tables(folder: File, names: Sequence[str]) -> bool:
    """Whether text files are no documents, but references or rows under one header."""
    openings = set()
    with closing(files_in(folder.path, names)) as paths:
        for path in paths:
            try:
                file = replace(folder, path=path)
                if b"\0" in file.start and not file.start.startswith((b"\xff\xfe", b"\xfe\xff")):
                    return False
                is_references = tagged.recognizes(file) or bibtex.recognizes(file)
            except InputError:  # Among documents, it will be named and left out.
                return False
            openings.add(None if is_references else file.first_lines[0].rstrip())
            if len(openings) > 1 or not (is_references or _has_tab_cells(file.first_lines)):
                return False
    return True


def _has_tab_cells(lines: Sequence[str]) -> bool:
    return len(lines) > 1 and all("\t" in line.strip() for line in lines[:2])


def join_files(folder: File, read: Callable[[File], Table]) -> Table:
    root, names = folder.path, file_names(folder.path)
    if any(map(_VERSIONED.fullmatch, names)):
        raise InputError(
            f"{root.name} is a Delta or Iceberg table, whose folder also holds deleted rows. "
            "Save its current rows as Parquet."
        )
    tables, others = table_files(folder, names)
    if not tables:
        raise InputError(f"{root.name} is a folder or a zip with no table in it.")
    parts, rows = {}, 0
    with closing(files_in(root, tables)) as paths:
        for name, path in zip(tables, paths, strict=True):
            file = replace(folder, path=path, has_siblings=len(tables) > 1)
            with suppress(*[EmptyFileError] * file.has_siblings):
                parts[name] = part = _with_partitions(read(file), name)
                limits.check_table_size(root.name, rows := rows + len(part), len(part.header))
    if not parts:
        raise InputError(f"The tables in {root.name} are all empty.")
    table = _join_files(root.name, parts) if len(parts) > 1 else next(iter(parts.values()))
    if others:
        table.notes.append(f"Left out the files that are no tables: {listing(others, 5)}.")
    return table


def _with_partitions(table: Table, name: str) -> Table:
    """Spark and pandas keep a column's value in the name of a folder, such as `year=2024`."""
    for folder in PurePosixPath(name).parent.parts:
        column, is_partition, value = map(unquote, folder.partition("="))
        if is_partition and table.named(column) is None:
            _add_column(table, column, value.replace("__HIVE_DEFAULT_PARTITION__", ""))
    return table


def _add_column(table: Table, name: str, cell: str) -> None:
    table.header.append(name)
    table.columns.append(pa.chunked_array([pa.repeat(cell, len(table))]))


def _join_files(root: str, parts: dict[str, Table]) -> Table:
    (first_name, first), *others = parts.items()
    for name, part in others:
        # References have a column for each tag that occurs in their file.
        if not _shared_columns(first, part) and "title" not in first.implied.keys() & part.implied:
            raise InputError(
                f"{root} holds tables with different columns, such as {quoted(first_name)} and "
                f"{quoted(name)}. Give one alone."
            )
    titles = {name: _title(name) for name in parts}
    if (label := label_column(first)) is None:
        label = first.named(next(filter(LABEL_NAME.fullmatch, first.header), "label"))
    personal = {COMMENTS, *([] if label is None else [first.header[label]])}
    keys = {
        name: [own for own in _shared_columns(first, part) if own not in personal]
        for name, part in others
        # Where each file is one item, two may well be alike.
        if titles[name] != titles[first_name] and len(first) > 1
    }
    again = next((name for name in keys if _repeats(first, parts[name], keys[name], 0)), None)
    if len(set(titles.values())) > 1:
        column = (
            PART if all(part.named(PART) is None for part in parts.values()) else f"{PART} (file)"
        )
        for name, part in parts.items():
            _add_column(part, column, titles[name])
            part.implied[column] = "ignored"
    table = _stacked(first, {quoted(name): part for name, part in parts.items()})
    table.name = root
    table.notes.insert(
        0, f"Read {counted(len(parts), 'file')} as one table: {listing(list(parts), 5)}."
    )
    for name in [name for name, role in table.implied.items() if role == "id"]:
        table.implied[name] = "id" if names_each_row(table, table.find(name)) else "shown"
    if again:  # Each is one person's work, if there are labels.
        if label is None:
            raise InputError(
                f"{quoted(first_name)} and {quoted(again)} in {root} seem to hold the same "
                "items. Give one alone."
            )
        table.implied.setdefault(table.header[label], "label")
        table.item_key = keys[again]
    return table


def _title(name: str) -> str:
    """`data/train-00001-of-00004.parquet` is a part of "train", and `test/part-0.csv` of "test"."""
    path = PurePosixPath(name)
    folders = [folder for folder in path.parent.parts if "=" not in folder]
    return _SHARD.sub("", path.stem) or "".join(folders[-1:])


def join_sheets(sheets: list[Table]) -> Table:
    """The largest sheet, and every other that has its columns, in the workbook's order."""
    main = max(sheets, key=lambda sheet: len(sheet) * len(sheet.header))
    parts = [sheet for sheet in sheets if sheet is main or _continues(main, sheet)]
    read = [str(part.sheet) for part in parts]
    if len(parts) > 1:
        main = _stacked(main, {f"sheet {quoted(str(part.sheet))}": part for part in parts})
        main.sheet = ", ".join(read)
    if len(sheets) > 1:
        left = [str(sheet.sheet) for sheet in sheets if sheet.sheet not in read]
        main.notes.append(
            f"Read the sheet{'s' * (len(read) > 1)} {listing(read)}"
            + (f", and left out {listing(left)} for having other columns" if left else "")
            + " (--sheet)."
        )
    return main


def _stacked(main: Table, named_parts: dict[str, Table]) -> Table:
    """The parts one below the other, with the columns of `main` first."""
    parts = list(named_parts.values())
    notes = list(dict.fromkeys(note for part in parts for note in part.notes))
    joined = replace(main, header=list(main.header), notes=notes)
    for part in parts:
        joined.header += [name for name in part.header if joined.named(name) is None]
    joined.columns = [
        pa.chunked_array([chunk for part in parts for chunk in _chunks(part, name)], pa.string())
        for name in joined.header
    ]
    joined.files = {name: _contents(parts, name) for part in parts for name in part.files}
    joined.hidden = {
        name for name in joined.header for part in parts if _own_name(part, name) in part.hidden
    }
    implied = (pair for part in (*parts, main) for pair in part.implied.items())
    joined.implied = {name: role for name, role in implied if name in joined.header}
    joined.lines = np.concatenate([part.lines for part in parts])
    starts = np.cumsum([0, *(part.row_span for part in parts)])
    joined.numbering = np.concatenate([p.row_numbers + starts[at] for at, p in enumerate(parts)])
    joined.row_span = int(starts[-1])
    joined.struck = {}
    for part, start in zip(parts, starts.tolist(), strict=False):
        for name, numbers in part.struck.items():
            own = joined.struck.setdefault(joined.header[joined.find(name)], [])
            own += [start + number for number in numbers]
    ends = np.cumsum([len(part) for part in parts]).tolist()
    joined.part_ends = dict(zip(named_parts, ends, strict=True))
    short = (
        (end - len(part) + part.shortest[0], part.shortest[1])
        for part, end in zip(parts, ends, strict=True)
        if part.shortest
    )
    joined.shortest = min(short, key=lambda own: own[1], default=None)
    return joined


def _own_name(part: Table, name: str) -> str | None:
    return None if (at := part.named(name)) is None else part.header[at]


def _chunks(part: Table, name: str) -> list[pa.Array]:
    at = part.named(name)
    return [pa.repeat("", len(part))] if at is None else part.columns[at].chunks


def _contents(parts: list[Table], name: str) -> pa.ChunkedArray:
    each = (part.files.get(name, pa.chunked_array([pa.nulls(len(part))])) for part in parts)
    return pa.chunked_array([chunk for own in each for chunk in own.cast(pa.large_binary()).chunks])


def _shared_columns(main: Table, part: Table) -> list[str]:
    """None unless they are most of the two tables' columns."""
    shared = [name for name in main.header if part.named(name) is not None]
    every = len(main.header) + len(part.header) - len(shared)
    is_nameless = len(main.unnamed) == len(main.header)
    return shared if len(shared) == every or (2 * len(shared) > every and not is_nameless) else []


def _continues(main: Table, sheet: Table) -> bool:
    """Whether a sheet holds further items, and neither notes nor more about the same ones."""
    if not (shared := _shared_columns(main, sheet)) or not _repeats(
        main, sheet, shared, _MOST_LEFT_OUT
    ):
        return bool(shared)
    if len(shared) == len(main.header) == len(sheet.header):
        raise InputError(
            f"The sheets {quoted(str(main.sheet))} and {quoted(str(sheet.sheet))} of {main.name} "
            "seem to hold the same items. Choose one (--sheet)."
        )
    return False


def _repeats(main: Table, part: Table, shared: list[str], tried: int) -> bool:
    """Whether most of the part's rows are in the main one, but for one of `tried` columns."""
    pairs = [(main.columns[main.find(name)], part.columns[part.find(name)]) for name in shared]
    counters = {at for at, name in enumerate(shared[:2]) if part.counts_up(part.find(name))}
    for left_out in [None, *range(min(len(pairs), tried))]:
        if not (places := set(range(len(pairs))) - {left_out}) - counters:
            continue
        kept = [pairs[at] for at in sorted(places)]
        ours, theirs = (
            pc.binary_join_element_wise(*side, "\x1f") for side in zip(*kept, strict=True)
        )
        telling = 2 * pc.count_distinct(ours).as_py() > len(main)
        if telling and 2 * pc.sum(pc.is_in(theirs, ours)).as_py() > len(part):
            return True
    return False
