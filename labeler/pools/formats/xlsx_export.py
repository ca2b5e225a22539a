"""A table as a workbook of one sheet, whose XML is made a batch of rows at a time.

A cell becomes a number, a date or a truth value only if it would read back as it was typed.
"""

import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, time, timedelta
from itertools import chain, count, islice, product
from string import ascii_uppercase
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labeler.errors import InputError
from labeler.pools.export import check_row_count
from labeler.text_arrays import (
    TEXT,
    joined,
    mapped,
    matching,
    offsets_and_bytes,
    replaced,
    split,
    with_values,
)

_CELL_UNITS = 32_767  # of UTF-16, in which an emoji takes two
_DAY_ZERO = datetime(1899, 12, 30)
_FIRST_DAY = "1900-03-01"  # spreadsheets miscount the days before it
_WIDE = 20  # characters; a date or number that does not fit its column shows as ####

_SHORT_WHOLE = "0|-?[1-9][0-9]{0,10}"  # a longer one would show as 1E+11
_LONG_WHOLE = "-?[1-9][0-9]{11,14}"  # a spreadsheet keeps 15 digits
_CODE = "^(0[0-9]+|[0-9]{16,})$"
_DECIMAL = r"-?[0-9]+(\.[0-9]*[1-9])?(e-[0-9]+)?"
_SHORT_DECIMAL = r"-?(0\.0{0,3}([1-9][0-9]{0,13})?|[1-9][0-9]{0,6}\.[0-9]{0,7})[1-9]"
"""Having at most 15 digits, these are sure to read back as typed."""
_DAY, _CLOCK = "[0-9]{4}-[0-9]{2}-[0-9]{2}", "[0-9]{2}:[0-9]{2}:[0-9]{2}"
_MAY_BE_TYPED = f"^(TRUE|FALSE|{_DECIMAL}|{_DAY}( {_CLOCK})?|{_CLOCK})$"
_NOT_IN_XML = "[\x00-\x08\x0b-\x1f\ufffe\uffff]"
_ESCAPED = re.compile(f"{_NOT_IN_XML}|_(?=x[0-9A-Fa-f]{{4}}(_|{_NOT_IN_XML}))")

_LOOKS = ("0", "yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss", "hh:mm:ss")
_AS_WHOLE, _AS_DAY, _AS_MOMENT, _AS_TIME, _BOLD = (f' s="{at}"' for at in range(1, 6))
_XML = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_RELATIONS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_TYPES = "application/vnd.openxmlformats"
_SHEET = "worksheets/sheet1.xml"


def write_workbook(header: Sequence[str], batches: Iterable[Sequence[pa.Array]]) -> Iterator[bytes]:
    """A workbook is a zip that ends with its index, so it is built on disk and then sent."""
    temporary = tempfile.TemporaryFile
    with temporary() as spool, temporary() as rows, temporary() as book:
        codes, wide, line = _spool(batches, len(header), spool), np.zeros(len(header), bool), 2
        rows.write(_rows(split(_as_text(pa.array(header, TEXT), _BOLD), 1), 1))
        for batch in pa.ipc.open_stream(spool) if spool.peek(1) else ():
            columns = _cells(batch.columns, codes)
            wide |= [pc.any(pc.starts_with(cells, " s=")).as_py() or False for cells in columns]
            rows.write(_rows(columns, line))
            line += len(batch)
        _zip(book, rows, line - 1, wide)
        book.seek(0)
        while piece := book.read(2**18):
            yield piece


def _spool(batches: Iterable[Sequence[pa.Array]], width: int, spool: IO[bytes]) -> np.ndarray:
    """Check the rows and keep them. Returns which columns hold codes: 007 keeps 100 text."""
    codes, writer, rows = np.zeros(width, bool), None, 0
    for columns in batches:
        batch = pa.record_batch(columns, names=[""] * width)
        check_row_count("xlsx", rows := rows + len(batch))
        for at in (at for at, cells in enumerate(columns) if cells.type == TEXT):
            codes[at] |= matching(columns[at], _CODE).any()
            for row in np.flatnonzero(np.diff(offsets_and_bytes(columns[at])[0]) > _CELL_UNITS):
                if len(columns[at][row].as_py().encode("utf-16-le")) > 2 * _CELL_UNITS:
                    raise InputError(
                        f"A cell of {columns[0][row].as_py()!r} is longer than the {_CELL_UNITS:,} "
                        "characters that a spreadsheet holds. Export as CSV instead."
                    )
        writer = writer or pa.ipc.new_stream(spool, batch.schema)
        writer.write_batch(batch)
    spool.seek(0)
    return codes


def _cells(columns: Sequence[pa.Array], codes: np.ndarray) -> list[pa.Array]:
    """The XML of each cell after its address. An empty one has none."""
    size = len(columns[0])
    texts = pa.concat_arrays([own if own.type == TEXT else pa.nulls(size, TEXT) for own in columns])
    cells, left = pa.nulls(len(texts), TEXT), np.diff(offsets_and_bytes(texts)[0]) > 0
    at = np.flatnonzero(left & ~np.repeat(codes, size))
    is_plain = matching(texts.take(at), f"^({_SHORT_WHOLE}|{_SHORT_DECIMAL})$")
    plain, at = at[is_plain], at[~is_plain]
    cells = with_values(cells, plain, joined("><v>", texts.take(plain), "</v></c>"))
    at = at[matching(texts.take(at), _MAY_BE_TYPED)]
    cells = with_values(cells, at, mapped(texts.take(at), _typed))
    at = np.flatnonzero(left & cells.is_null().to_numpy(zero_copy_only=False))
    cells = with_values(cells, at, _as_text(texts.take(at)))
    return [
        own if given.type == TEXT else mapped(given, _number)
        for given, own in zip(columns, split(cells, size), strict=True)
    ]


def _number(value: float, look: str = "") -> str | None:
    return f"{look}><v>{value!r}</v></c>" if np.isfinite(value) else None


def _typed(cell: str) -> str | None:
    """None if it stays text."""
    if cell in ("TRUE", "FALSE"):
        return f' t="b"><v>{cell == "TRUE":d}</v></c>'
    with suppress(ValueError):
        if repr(float(cell)) == cell:
            return f"><v>{cell}</v></c>"
    if re.fullmatch(_LONG_WHOLE, cell):
        return _number(int(cell), _AS_WHOLE)
    with suppress(ValueError):
        if re.fullmatch(_CLOCK, cell):
            return _moment(datetime.combine(_DAY_ZERO, time.fromisoformat(cell)), _AS_TIME)
        # Midnight would read back as a day.
        if re.match(_DAY, cell) and cell >= _FIRST_DAY and not cell.endswith(" 00:00:00"):
            return _moment(datetime.fromisoformat(cell), _AS_MOMENT if " " in cell else _AS_DAY)
    return None


def _moment(moment: datetime, look: str) -> str | None:
    days = (moment - _DAY_ZERO) / timedelta(days=1)
    return _number(int(days) if days.is_integer() else days, look)


def _as_text(texts: pa.Array, look: str = "") -> pa.Array:
    def escaped(text: str) -> str:
        return _ESCAPED.sub(lambda found: f"_x{ord(found[0]):04X}_", text)

    at = np.flatnonzero(matching(texts, f"{_NOT_IN_XML}|_x"))
    texts = with_values(texts, at, mapped(texts.take(at), escaped))
    texts = replaced(texts, {"&": "&amp;", "<": "&lt;", ">": "&gt;"})
    return joined(f'{look} t="inlineStr"><is><t xml:space="preserve">', texts, "</t></is></c>")


def _letters(width: int) -> list[str]:
    every = chain.from_iterable(product(ascii_uppercase, repeat=size) for size in count(1))
    return [*map("".join, islice(every, width))]


def _rows(columns: Sequence[pa.Array], first_line: int) -> bytes:
    lines = pa.array(np.arange(len(columns[0])) + first_line).cast(TEXT)
    cells = (
        joined(f'<c r="{letters}', lines, '"', own).fill_null("")
        for letters, own in zip(_letters(len(columns)), columns, strict=True)
    )
    return offsets_and_bytes(joined('<row r="', lines, '">', *cells, "</row>"))[1].tobytes()


def _zip(book: IO[bytes], rows: IO[bytes], lines: int, wide: np.ndarray) -> None:
    widths = "".join(
        f'<col min="{at}" max="{at}" width="{_WIDE}" customWidth="1"/>'
        for at in np.flatnonzero(wide) + 1
    )
    head = (
        f'{_XML}<worksheet {_MAIN}><dimension ref="A1:{_letters(len(wide))[-1]}{lines}"/>'
        '<sheetViews><sheetView tabSelected="1" workbookViewId="0">'
        '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/>'
        '<selection pane="bottomLeft"/></sheetView></sheetViews>'
        f"{widths and f'<cols>{widths}</cols>'}<sheetData>"
    )
    # Members that are opened by name get no date, so the same rows give the same bytes.
    with zipfile.ZipFile(book, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, xml in _other_parts().items():
            with archive.open(name, "w") as part:
                part.write(f"{_XML}{xml}".encode())
        is_huge = rows.tell() + 2 * len(head) >= zipfile.ZIP64_LIMIT
        with archive.open(f"xl/{_SHEET}", "w", force_zip64=is_huge) as part:
            part.write(head.encode())
            rows.seek(0)
            shutil.copyfileobj(rows, part)
            part.write(b"</sheetData></worksheet>")


def _other_parts() -> dict[str, str]:
    kinds = {"workbook.xml": "sheet.main", _SHEET: "worksheet", "styles.xml": "styles"}
    overrides = "".join(
        f'<Override PartName="/xl/{name}" '
        f'ContentType="{_TYPES}-officedocument.spreadsheetml.{kind}+xml"/>'
        for name, kind in kinds.items()
    )
    return {
        "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
        f'<Default Extension="rels" ContentType="{_TYPES}-package.relationships+xml"/>'
        f'<Default Extension="xml" ContentType="application/xml"/>{overrides}</Types>',
        "_rels/.rels": _relations(officeDocument="xl/workbook.xml"),
        "xl/_rels/workbook.xml.rels": _relations(worksheet=_SHEET, styles="styles.xml"),
        "xl/workbook.xml": f'<workbook {_MAIN} xmlns:r="{_RELATIONS}">'
        "<bookViews><workbookView/></bookViews>"
        '<sheets><sheet name="labels" sheetId="1" r:id="rId1"/></sheets></workbook>',
        "xl/styles.xml": _styles(),
    }


def _relations(**targets: str) -> str:
    each = "".join(
        f'<Relationship Id="rId{at}" Type="{_RELATIONS}/{kind}" Target="{target}"/>'
        for at, (kind, target) in enumerate(targets.items(), 1)
    )
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{each}</Relationships>'


def _styles() -> str:
    """The plain one, those of `_LOOKS`, and bold."""
    looks = dict(enumerate(_LOOKS, 164))  # Lower numbers are built in.
    formats = "".join(f'<numFmt numFmtId="{at}" formatCode="{own}"/>' for at, own in looks.items())
    styles = "".join(
        f'<xf numFmtId="{at}" fontId="{font}" fillId="0" borderId="0" xfId="0" '
        'applyNumberFormat="1" applyFont="1"/>'
        for at, font in [(0, 0), *((at, 0) for at in looks), (0, 1)]
    )
    font = '<sz val="11"/><name val="Calibri"/></font>'
    return (
        f'<styleSheet {_MAIN}><numFmts count="{len(looks)}">{formats}</numFmts>'
        f'<fonts count="2"><font>{font}<font><b/>{font}</fonts>'
        '<fills count="2"><fill><patternFill patternType="none"/></fill>'
        '<fill><patternFill patternType="gray125"/></fill></fills>'
        '<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>'
        '<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/>'
        f'</cellStyleXfs><cellXfs count="{len(looks) + 2}">{styles}</cellXfs>'
        '<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>'
        "</styleSheet>"
    )
