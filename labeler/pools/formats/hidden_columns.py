"""The columns that a workbook's author hid, which the library that reads its cells leaves out."""

import zipfile
from pathlib import Path, PurePosixPath
from xml.etree.ElementTree import ParseError, fromstring, iterparse

from labeler.errors import InputError
from labeler.pools.formats.archives import open_archive

_ODF_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def hidden_columns(path: Path, sheet: str) -> list[range]:
    """Spans of columns, counted from 0, in an xlsx or ods file."""
    if not zipfile.is_zipfile(path):
        return []
    try:
        with open_archive(path) as archive:
            if "xl/workbook.xml" in archive.namelist():
                return _in_xlsx(archive, sheet)
            return _in_ods(archive, sheet) if "content.xml" in archive.namelist() else []
    except (ParseError, KeyError, StopIteration) as error:
        raise InputError(f"{path.name} cannot be opened as a workbook: {error!r}.") from None


def _in_xlsx(archive: zipfile.ZipFile, sheet: str) -> list[range]:
    sheets = fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    own = next(entry for entry in sheets if entry.get("name") == sheet)
    link = next(value for name, value in own.items() if name.endswith("}id"))
    links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(entry.attrib["Target"] for entry in links if entry.get("Id") == link)
    spans = []
    with archive.open(str(PurePosixPath("/xl", target)).lstrip("/")) as file:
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
