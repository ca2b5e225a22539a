"""The columns that a workbook's author hid, which the library that reads its cells leaves out."""

import io
import struct
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO
from xml.etree.ElementTree import ParseError, fromstring, iterparse

from labeler.errors import InputError
from labeler.pools.formats.archives import open_archive
from labeler.pools.formats.detection import is_xls

_ODF_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
# In [MS-XLSB]: BrtBundleSh, BrtColInfo and BrtBeginSheetData.
_SHEET_RECORD, _COLUMNS_RECORD, _CELLS_RECORD = 156, 60, 145


def hidden_columns(path: Path, sheet: str) -> list[range]:
    """Spans of columns, counted from 0."""
    if is_xls(path):
        return _in_xls(path, sheet)
    try:
        with open_archive(path) as archive:
            if "xl/workbook.xml" in archive.namelist():
                return _in_xlsx(archive, sheet)
            if "xl/workbook.bin" in archive.namelist():
                return _in_xlsb(archive, sheet)
            return _in_ods(archive, sheet)
    except (ParseError, KeyError, StopIteration, UnicodeError, struct.error) as error:
        raise InputError(f"{path.name} cannot be opened as a workbook: {error!r}.") from None


def _in_xls(path: Path, sheet: str) -> list[range]:
    import xlrd

    try:
        with xlrd.open_workbook(
            path, logfile=io.StringIO(), formatting_info=True, on_demand=True, ragged_rows=True
        ) as book:
            columns = book.sheet_by_name(sheet).colinfo_map
    except Exception as error:  # xlrd reports damage by all kinds, down to failed assertions.
        raise InputError(
            f"{path.name} does not tell which columns are hidden: {error!r}. Save it as xlsx."
        ) from None
    return [range(at, at + 1) for at, own in columns.items() if own.hidden or not own.width]


def _open_sheet(archive: zipfile.ZipFile, workbook: str, link: str) -> IO[bytes]:
    links = fromstring(archive.read(f"xl/_rels/{workbook}.rels"))
    target = next(entry.attrib["Target"] for entry in links if entry.get("Id") == link)
    return archive.open(str(PurePosixPath("/xl", target)).lstrip("/"))


def _in_xlsb(archive: zipfile.ZipFile, sheet: str) -> list[range]:
    with archive.open("xl/workbook.bin") as file:
        sheets = (_texts(data[8:]) for kind, data in _records(file) if kind == _SHEET_RECORD)
        link = next(texts[0] for texts in sheets if texts[1:2] == [sheet])
    spans = []
    with _open_sheet(archive, "workbook.bin", link) as file:
        for kind, data in _records(file):
            if kind == _CELLS_RECORD:
                break
            if kind == _COLUMNS_RECORD:
                first, last, width, _style, flags = struct.unpack_from("<4IH", data)
                if flags & 1 or not width:
                    spans.append(range(first, last + 1))
    return spans


def _records(file: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    while (kind := _number(file)) is not None:
        yield kind, file.read(_number(file) or 0)


def _number(file: IO[bytes]) -> int | None:
    """Seven bits a byte, lowest first, for as long as the eighth is set. None at the file's end."""
    value = 0
    for shift in (0, 7, 14, 21):
        if not (byte := file.read(1)):
            return None
        value |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            break
    return value


def _texts(data: bytes) -> list[str]:
    """Each is a count and so many UTF-16 units."""
    texts, file = [], io.BytesIO(data)
    while count := file.read(4):
        texts.append(file.read(2 * int.from_bytes(count, "little")).decode("utf-16-le"))
    return texts


def _in_xlsx(archive: zipfile.ZipFile, sheet: str) -> list[range]:
    sheets = fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    own = next(entry for entry in sheets if entry.get("name") == sheet)
    link = next(value for name, value in own.items() if name.endswith("}id"))
    spans = []
    with _open_sheet(archive, "workbook.xml", link) as file:
        for _, element in iterparse(file, ["start"]):
            tag = element.tag.rpartition("}")[2]
            if tag == "sheetData":
                break
            unseen = element.get("hidden") in ("1", "true") or element.get("width") == "0"
            if tag == "col" and unseen:
                spans.append(range(int(element.attrib["min"]) - 1, int(element.attrib["max"])))
    return spans


def _in_ods(archive: zipfile.ZipFile, sheet: str) -> list[range]:
    spans, start, inside = [], 0, False
    with archive.open("content.xml") as file:
        for _, element in iterparse(file, ["start"]):
            tag = element.tag.removeprefix(_ODF_TABLE)
            if tag == "table":
                inside = element.get(f"{_ODF_TABLE}name") == sheet
            elif inside and tag == "table-row":
                break
            elif inside and tag == "table-column":
                stop = start + int(element.get(f"{_ODF_TABLE}number-columns-repeated", 1))
                if element.get(f"{_ODF_TABLE}visibility", "visible") != "visible":
                    spans.append(range(start, stop))
                start = stop
            element.clear()
    return spans
