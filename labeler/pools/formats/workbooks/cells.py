"""A workbook's cells, sheet by sheet."""

import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from labeler.errors import InputError
from labeler.pools import limits
from labeler.pools.formats.files import File, open_archive
from labeler.pools.formats.grid import Grid, cell_text, gather
from labeler.pools.formats.workbooks.appearance import Codes, appearance, column_number
from labeler.pools.formats.workbooks.number_formats import as_code
from labeler.wording import listing

_XLS_START = b"\xd0\xcf\x11\xe0"
_MAIN_ENTRIES = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}  # In xlsx, xlsb and ods.
_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>/]*>')
_SHARED_TEXT_END = re.compile(rb"</(?:\w+:)?si>|<(?:\w+:)?si/>")
_SHARED_TEXT_USE = re.compile(rb't="s"[^>]*>\s*<(?:\w+:)?v>(\d{1,9})<')
_SHEET = re.compile(r"xl/worksheets/[^/]+\.xml")


def recognizes(file: File) -> bool:
    return file.start.startswith(_XLS_START) or bool(file.entries & _MAIN_ENTRIES)


def read(file: File) -> list[Grid]:
    """The chosen sheet, or every visible one that is not empty."""
    path, options = file.path, file.options
    if file.is_zip:
        _check_extent(path)
    try:
        with path.open("rb") as raw, CalamineWorkbook.from_filelike(raw) as book:
            sheets = [
                sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet
            ]
            names = [sheet.name for sheet in sheets]
            if options.sheet is not None:
                wanted = [_find_sheet(path.name, options.sheet, names)]
            else:
                wanted = [s.name for s in sheets if s.visible == SheetVisibleEnum.Visible] or names
            grids = []
            for name in wanted:
                sheet = book.get_sheet_by_name(name, load_merged_cells=False)
                if sheet.start is None:
                    continue
                spans, codes, struck = appearance(file, sheet.name)
                grid = gather(path.name, _rows(sheet.iter_rows(), sheet.start[1], codes))
                grid.widths, grid.sheet, grid.sheets = None, sheet.name, names
                places = range(len(grid.columns))
                grid.hidden = {at for at in places if any(sheet.start[1] + at in s for s in spans)}
                for row in struck.keys() & grid.row_numbers.tolist() if struck else ():
                    for column in struck[row]:
                        grid.struck.setdefault(column - sheet.start[1], []).append(row)
                grids.append(grid)
    except PasswordError:
        raise InputError(f"{path.name} is protected by a password. Save it without one.") from None
    except CalamineError as error:
        raise InputError(f"{path.name} cannot be opened as a workbook: {error}.") from None
    except BaseException as error:
        # The library panics on a date that no calendar holds, and that class cannot be imported.
        if type(error).__name__ != "PanicException":
            raise
        raise InputError(
            f"{path.name} has a cell that cannot be read, such as a huge number shown as a date."
        ) from None
    return grids


def _rows(
    values: Iterable[Sequence[object]], first_column: int, codes: Codes
) -> Iterator[tuple[int, list[str]]]:
    for row, own in enumerate(values):
        cells = list(map(cell_text, own))
        for column, number_format in codes.get(row, {}).items():
            if 0 <= (at := column - first_column) < len(own) and not isinstance(own[at], str):
                cells[at] = as_code(cells[at], number_format)
        yield row + 1, cells


def _find_sheet(file: str, wanted: str, names: list[str]) -> str:
    for name in names:
        if name.strip().casefold() == wanted.strip().casefold():
            return name
    if wanted.isdecimal() and len(wanted) < 10 and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise InputError(f"{file} has no sheet {wanted!r}. Its sheets are {listing(names)}.")


def _check_extent(path: Path) -> None:
    """A sheet is loaded as a full rectangle, so one stray cell far away would take gigabytes."""
    with open_archive(path) as archive:
        unpacked = sum(entry.file_size for entry in archive.infolist())
        limits.refuse_above(limits.MAX_LOADED_BYTES, unpacked, "bytes unpacked", path.name)
        _check_shared_texts(archive, path.name)
        for name in filter(_SHEET.fullmatch, archive.namelist()):
            with archive.open(name) as sheet:
                block = sheet.read(2**22)
                declared = _DIMENSION.search(block)
                if declared and column_number(declared[1]) * int(declared[2]) < 10_000_000:
                    continue
                rows = columns = 0
                while block:
                    if cells := _FILLED_CELL.findall(block):
                        rows = max(rows, int(cells[-1][1]))
                        columns = max(columns, *map(column_number, {cell[0] for cell in cells}))
                        limits.check_table_size(path.name, rows, columns)
                    block = sheet.read(2**22)


def _check_shared_texts(archive: zipfile.ZipFile, file: str) -> None:
    """A text is stored once, but loaded once for each cell that holds it."""
    if "xl/sharedStrings.xml" not in archive.namelist():
        return
    ends = (
        found.end() for found in _SHARED_TEXT_END.finditer(archive.read("xl/sharedStrings.xml"))
    )
    sizes = np.diff(np.fromiter(ends, np.int64), prepend=0)
    total = 0
    for entry in archive.infolist():
        most_uses = entry.file_size // len('<c t="s"><v>0</v></c>')
        if not _SHEET.fullmatch(entry.filename) or (
            sizes.max(initial=0) * most_uses <= limits.MAX_LOADED_BYTES
        ):
            continue
        with archive.open(entry) as sheet:
            for block in iter(partial(sheet.read, 2**22), b""):
                uses = np.fromiter(map(int, _SHARED_TEXT_USE.findall(block)), np.int64)
                total += int(sizes.take(uses, mode="clip").sum())
                limits.refuse_above(limits.MAX_LOADED_BYTES, total, "bytes unpacked", file)
