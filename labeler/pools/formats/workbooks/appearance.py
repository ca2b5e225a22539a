"""What the library that reads the cells does not say: hidden columns, codes and struck cells."""

import io
import re
import struct
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple
from xml.etree.ElementTree import Element, ParseError, fromstring, iterparse

from labeler.errors import InputError
from labeler.pools.formats.files import File, open_archive
from labeler.pools.formats.workbooks.number_formats import makes_codes

Codes = dict[int, dict[int, str]]
"""By row and column, both from 0, the number formats that make codes."""

_ODF_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ODF_VALUE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value"
_ODF_STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
_SHOWN_CODE = re.compile(r"(?P<before>[^\W\d]+[-_/#]?)?(?P<digits>\d+([-/]\d+)*)")
_MOST_REPEATS = 10_000
# In [MS-XLSB]: BrtBundleSh, BrtColInfo, BrtBeginSheetData and BrtRowHdr.
_SHEET_RECORD, _COLUMNS_RECORD, _CELLS_RECORD, _ROW_RECORD = 156, 60, 145, 0
# BrtFmt, BrtXF and BrtBeginCellXFs; and BrtCellRk, BrtCellReal and BrtFmlaNum.
_FORMAT_RECORD, _STYLE_RECORD, _CELL_STYLES_RECORD = 44, 47, 617
_NUMBER_RECORDS = (2, 5, 9)
# BrtFont and its flag fStrikeout; and BrtCellRk to BrtFmlaError, which are the filled cells.
_FONT_RECORD, _STRIKEOUT, _CELL_RECORDS = 43, 8, range(2, 12)


class Appearance(NamedTuple):
    hidden: list[range]
    """Spans of columns from 0."""
    codes: Codes
    struck: dict[int, set[int]]
    """By row, the columns whose cells are struck through, both from 0."""


def appearance(file: File, sheet: str) -> Appearance:
    found = Appearance([], defaultdict(dict), defaultdict(set))
    if not file.is_zip:
        _of_xls(file.path, sheet, found)
        return found
    try:
        with open_archive(file.path) as archive:
            if "xl/workbook.xml" in file.entries:
                _of_xlsx(archive, sheet, found)
            elif "xl/workbook.bin" in file.entries:
                _of_xlsb(archive, sheet, found)
            else:
                _of_ods(archive, sheet, found)
    except (ParseError, KeyError, StopIteration, ValueError, struct.error) as error:
        raise InputError(f"{file.name} cannot be opened as a workbook: {error!r}.") from None
    return found


def column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _coding(styles: list[int], formats: dict[int, str]) -> dict[int, str]:
    """By a style's place, its number format, if that makes codes. No built-in one does."""
    return {at: formats[own] for at, own in enumerate(styles) if makes_codes(formats.get(own, ""))}


def _of_xls(path: Path, name: str, found: Appearance) -> None:
    import xlrd

    try:
        with xlrd.open_workbook(
            path, logfile=io.StringIO(), formatting_info=True, on_demand=True, ragged_rows=True
        ) as book:
            sheet = book.sheet_by_name(name)
    except Exception as error:  # xlrd reports damage by all kinds, down to failed assertions.
        raise InputError(
            f"{path.name} does not tell which columns are hidden: {error!r}. Save it as xlsx."
        ) from None
    columns = sheet.colinfo_map.items()
    found.hidden.extend(range(at, at + 1) for at, own in columns if own.hidden or not own.width)
    formats = {key: own.format_str or "" for key, own in book.format_map.items()}
    coding = _coding([style.format_key for style in book.xf_list], formats)
    fonts = {at for at, font in enumerate(book.font_list) if font.struck_out}
    striking = {at for at, style in enumerate(book.xf_list) if style.font_index in fonts}
    for row in range(sheet.nrows if coding or striking else 0):
        for column, cell in enumerate(sheet.row(row)):
            if cell.xf_index in coding:
                found.codes[row][column] = coding[cell.xf_index]
            if cell.xf_index in striking:
                found.struck[row].add(column)


def _open_sheet(archive: zipfile.ZipFile, workbook: str, link: str) -> IO[bytes]:
    links = fromstring(archive.read(f"xl/_rels/{workbook}.rels"))
    target = next(entry.attrib["Target"] for entry in links if entry.get("Id") == link)
    return archive.open(str(PurePosixPath("/xl", target)).lstrip("/"))


def _of_xlsx(archive: zipfile.ZipFile, sheet: str, found: Appearance) -> None:
    sheets = fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    own = next(entry for entry in sheets if entry.get("name") == sheet)
    link = next(value for name, value in own.items() if name.endswith("}id"))
    (coding, striking), row, column = _xlsx_styles(archive), 0, 0
    with _open_sheet(archive, "workbook.xml", link) as file:
        for _, element in iterparse(file, ["start"]):
            tag = element.tag.rpartition("}")[2]
            if tag == "sheetData" and not (coding or striking):
                break
            if tag == "row":  # A row or a cell without a place follows the one before.
                row, column = int(element.get("r", row + 1)), 0
            elif tag == "c":
                letters = element.get("r", "").rstrip("0123456789")
                column = column_number(letters.encode()) or column + 1
                if (style := int(element.get("s", 0))) in coding:
                    found.codes[row - 1][column - 1] = coding[style]
                if style in striking:
                    found.struck[row - 1].add(column - 1)
            elif tag == "col" and (
                element.get("hidden") in ("1", "true") or element.get("width") == "0"
            ):
                first, last = int(element.attrib["min"]), int(element.attrib["max"])
                found.hidden.append(range(first - 1, last))
            element.clear()


def _xlsx_styles(archive: zipfile.ZipFile) -> tuple[dict[int, str], set[int]]:
    """Those that make codes, and those that strike through."""
    if "xl/styles.xml" not in archive.namelist():
        return {}, set()
    root = fromstring(archive.read("xl/styles.xml"))
    listed = root.iterfind("{*}numFmts/{*}numFmt")
    formats = {int(own.attrib["numFmtId"]): own.attrib["formatCode"] for own in listed}
    fonts = {
        at
        for at, font in enumerate(root.iterfind("{*}fonts/{*}font"))
        if any(own.get("val") not in ("0", "false") for own in font.iterfind("{*}strike"))
    }
    styles = root.findall("{*}cellXfs/{*}xf")
    striking = {at for at, style in enumerate(styles) if int(style.get("fontId", 0)) in fonts}
    return _coding([int(style.get("numFmtId", 0)) for style in styles], formats), striking


def _of_xlsb(archive: zipfile.ZipFile, sheet: str, found: Appearance) -> None:
    with archive.open("xl/workbook.bin") as file:
        sheets = (
            _xlsb_texts(data[8:]) for kind, data in _xlsb_records(file) if kind == _SHEET_RECORD
        )
        link = next(texts[0] for texts in sheets if texts[1:2] == [sheet])
    (coding, striking), row = _xlsb_styles(archive), 0
    with _open_sheet(archive, "workbook.bin", link) as file:
        for kind, data in _xlsb_records(file):
            if kind == _CELLS_RECORD and not (coding or striking):
                break
            if kind == _COLUMNS_RECORD:
                first, last, width, _style, flags = struct.unpack_from("<4IH", data)
                if flags & 1 or not width:
                    found.hidden.append(range(first, last + 1))
            elif kind == _ROW_RECORD:
                [row] = struct.unpack_from("<I", data)
            elif kind in _CELL_RECORDS:
                column, style = struct.unpack_from("<IH", data)
                if style in coding and kind in _NUMBER_RECORDS:
                    found.codes[row][column] = coding[style]
                if style in striking:
                    found.struck[row].add(column)


def _xlsb_styles(archive: zipfile.ZipFile) -> tuple[dict[int, str], set[int]]:
    if "xl/styles.bin" not in archive.namelist():
        return {}, set()
    formats: dict[int, str] = {}
    styles: list[tuple[int, ...]] = []
    font_flags: list[int] = []
    with archive.open("xl/styles.bin") as file:
        for kind, data in _xlsb_records(file):
            if kind == _FORMAT_RECORD:
                formats[int.from_bytes(data[:2], "little")] = "".join(_xlsb_texts(data[2:])[:1])
            elif kind == _CELL_STYLES_RECORD:  # Those before it are the named styles.
                styles.clear()
            elif kind == _STYLE_RECORD:
                styles.append(struct.unpack_from("<2H", data, 2))
            elif kind == _FONT_RECORD:
                font_flags.append(int.from_bytes(data[2:4], "little"))
    fonts = {at for at, flags in enumerate(font_flags) if flags & _STRIKEOUT}
    striking = {at for at, (_, font) in enumerate(styles) if font in fonts}
    return _coding([number_format for number_format, _ in styles], formats), striking


def _xlsb_records(file: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    while (kind := _xlsb_number(file)) is not None:
        yield kind, file.read(_xlsb_number(file) or 0)


def _xlsb_number(file: IO[bytes]) -> int | None:
    """Seven bits a byte, lowest first, while the eighth is set. None at the file's end."""
    value = 0
    for shift in (0, 7, 14, 21):
        if not (byte := file.read(1)):
            return None
        value |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            break
    return value


def _xlsb_texts(data: bytes) -> list[str]:
    """Each is a count and so many UTF-16 units."""
    texts, file = [], io.BytesIO(data)
    while count := file.read(4):
        texts.append(file.read(2 * int.from_bytes(count, "little")).decode("utf-16-le"))
    return texts


def _of_ods(archive: zipfile.ZipFile, sheet: str, found: Appearance) -> None:
    declared, row, inside = 0, 0, False
    striking: set[str] = set()
    struck_columns: set[int] = set()
    with archive.open("content.xml") as file:
        for event, element in iterparse(file, ["start", "end"]):
            tag = element.tag.removeprefix(_ODF_TABLE)
            if event == "start":
                if tag == "table":
                    inside = element.get(f"{_ODF_TABLE}name") == sheet
            elif tag == f"{_ODF_STYLE}style":
                lines = (own.get(f"{_ODF_STYLE}text-line-through-style") for own in element)
                if set(lines) - {None, "none"}:
                    striking.add(element.attrib[f"{_ODF_STYLE}name"])
            elif tag == "table-column" and inside:
                span = range(declared, declared := declared + _repeats(element, "columns"))
                if element.get(f"{_ODF_TABLE}visibility", "visible") != "visible":
                    found.hidden.append(span)
                if element.get(f"{_ODF_TABLE}default-cell-style-name") in striking:
                    struck_columns.update(span[:_MOST_REPEATS])
            elif tag == "table-row":
                if inside:
                    rows = range(row, row := row + _repeats(element, "rows"))
                    if codes := _ods_codes(element):
                        found.codes.update(dict.fromkeys(rows[:_MOST_REPEATS], codes))
                    if striking and (struck := _ods_struck(element, striking, struck_columns)):
                        found.struck.update(dict.fromkeys(rows[:_MOST_REPEATS], struck))
                element.clear()


def _repeats(element: Element, what: str) -> int:
    return int(element.get(f"{_ODF_TABLE}number-{what}-repeated", 1))


def _ods_struck(row: Element, striking: set[str], struck_columns: set[int]) -> set[int]:
    """A cell without a style has its row's, or else its column's."""
    struck: set[int] = set()
    column, of_row = 0, row.get(f"{_ODF_TABLE}default-cell-style-name")
    for cell in row:
        columns = range(column, column := column + _repeats(cell, "columns"))
        if len(cell) and (style := cell.get(f"{_ODF_TABLE}style-name", of_row)) is None:
            struck |= struck_columns.intersection(columns[:_MOST_REPEATS])
        elif len(cell) and style in striking:
            struck.update(columns[:_MOST_REPEATS])
    return struck


def _ods_codes(row: Element) -> dict[int, str]:
    """A cell holds its text as shown, which serves as a format with each digit made a 0."""
    codes: dict[int, str] = {}
    column = 0
    for cell in row:
        columns = range(column, column := column + _repeats(cell, "columns"))
        value, shown = cell.get(_ODF_VALUE, ""), cell.findtext("{*}p", "")
        if value.isdecimal() and shown != value and (code := _SHOWN_CODE.fullmatch(shown)):
            number_format = f'"{code["before"] or ""}"' + re.sub(r"\d", "0", code["digits"])
            if re.sub(r"\D", "", code["digits"]).lstrip("0") == value.lstrip("0"):
                codes |= dict.fromkeys(columns[:_MOST_REPEATS], number_format)
    return codes
