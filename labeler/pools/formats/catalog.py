"""The table of file formats. To add one, write a module like `arrow` and list it in `FORMATS`.

A format only yields cells. Headers, empty rows, numbers and roles are left to `tables.reader`.
Formats are recognized by content first, since downloads often carry the wrong extension.
"""

from collections.abc import Callable
from typing import NamedTuple

from labeler.pools.formats import arrays, arrow, delimited, json_records, refusals, statistics
from labeler.pools.formats.files import File
from labeler.pools.formats.grid import Grid
from labeler.pools.formats.references import bibtex, tagged, xml_records
from labeler.pools.formats.workbooks import cells as workbooks

_OFFICE_ENTRY = "[Content_Types].xml"


class Format(NamedTuple):
    recognizes: Callable[[File], object]
    read: Callable[[File], list[Grid]] | None = None
    """Gives a grid for each sheet. Arrays and folders are no grids: `opening` reads them."""
    is_loaded: Callable[[File], bool] = lambda file: True
    """Whether the whole file is in memory at once."""


def _is_folder(file: File) -> bool:
    return file.path.is_dir() or (file.is_zip and _OFFICE_ENTRY not in file.entries)


FORMATS = {
    "other program's": Format(refusals.named_cause, refusals.refuse),
    "workbook": Format(workbooks.recognizes, workbooks.read),
    "arrow": Format(arrow.recognizes, arrow.read, lambda file: False),
    "statistics": Format(statistics.recognizes, statistics.read),
    "array": Format(arrays.recognizes),
    "folder": Format(_is_folder),
    "other binary": Format(refusals.binary_cause, refusals.refuse),
    "json": Format(json_records.recognizes, json_records.read, json_records.is_one_document),
    "tagged references": Format(tagged.recognizes, tagged.read),
    "bibtex": Format(bibtex.recognizes, bibtex.read),
    "xml references": Format(xml_records.recognizes, xml_records.read),
    "other text": Format(refusals.text_cause, refusals.refuse),
    "delimited": Format(lambda file: True, delimited.read, lambda file: False),
}
"""The first that recognizes a file reads it, so binary formats stand above those made of text."""


def format_of(file: File) -> str:
    return next(name for name, form in FORMATS.items() if form.recognizes(file))
