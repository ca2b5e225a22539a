"""Tells the kinds of file apart, by content first: downloads often carry the wrong extension."""

import re
from pathlib import Path

from labeler.errors import InputError
from labeler.pools.formats.archives import open_archive

_XLS = b"\xd0\xcf\x11\xe0"
_SIGNATURES = {b"\x93NUMPY": "array", b"PAR1": "parquet", _XLS: "workbook"}
_JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s*\[?\s*\{\s*"')
_NOT_READ = {
    rb"\x80[\x02-\x05]": "a pickle, which could run code and is never loaded. Use .npz or CSV",
    rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a": "compressed. Unpack it, or use a zip",
    rb"%PDF-": "a PDF, not a table. Save the table as CSV or xlsx",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "a single picture. Give a folder or a zip of pictures",
}


def file_format(path: Path) -> str:
    """One of "pictures" (a folder or zip), "array", "parquet", "workbook", "json" and "text"."""
    if path.is_dir():
        return "pictures"
    try:
        with path.open("rb") as file:
            start = file.read(256)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    if not start:
        raise InputError(f"{path.name} is empty.")
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _zip_format(path)
    for signature, form in _SIGNATURES.items():
        if start.startswith(signature):
            return form
    for pattern, cause in _NOT_READ.items():
        if re.match(pattern, start):
            raise InputError(f"{path.name} is {cause}.")
    suffix = path.suffix.lower()
    if suffix in (".npy", ".npz", ".parquet", ".zip", ".xlsx"):
        raise InputError(f"{path.name} is damaged, or is not the {suffix} file that its name says.")
    if suffix in (".json", ".jsonl", ".ndjson") or _JSON_START.match(start):
        return "json"
    return "text"


def is_xls(path: Path) -> bool:
    """Other workbooks are zips. `is_zipfile` cannot tell: Excel keeps an xls's theme in a zip."""
    with path.open("rb") as file:
        return file.read(len(_XLS)) == _XLS


def _zip_format(path: Path) -> str:
    with open_archive(path) as archive:
        names = archive.namelist()
    if {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}.intersection(names):
        return "workbook"
    if "[Content_Types].xml" in names:
        raise InputError(f"{path.name} is a document, not a table. Save the table as CSV or xlsx.")
    return "array" if names and all(name.endswith(".npy") for name in names) else "pictures"
