"""An export's rows as RIS references, for a reference manager or another screening tool."""

import re
from collections.abc import Iterator, Sequence

from labeler.pools.export import NOTE, Rows, original_name

MIME = "application/x-research-info-systems"
_NAMES = {
    "TI": ("title", "primary title", "article title", "document title"),
    "AB": ("abstract", "abstract note"),
    "AU": ("authors", "author"),
    "PY": ("year", "publication year"),
    "JF": ("journal", "source title", "publication title"),
    "KW": ("keywords", "author keywords"),
    "DO": ("doi",),
    "UR": ("url",),
    "VL": ("volume",),
    "IS": ("issue",),
    "AN": ("pmid",),
}
_TAGS = {name: tag for tag, names in _NAMES.items() for name in names}
_TAG = re.compile(r"(?!ER|LB)[A-Z][A-Z0-9]")
_LISTS = ("AU", "A2", "A3", "A4", "KW", "UR")
"""A cell holds their values with semicolons between them."""


def write_references(header: Sequence[str], rows: Rows) -> Iterator[bytes]:
    """The label goes in `LB`, and in a note that says where it came from.

    Any column that has no tag becomes a note too. With no title, the first shown one stands in.
    """
    shown = range(3, header.index("confidence"))
    # A pool that was read from RIS keeps its other tags as the names of hidden columns.
    tags = [
        name if "TY" in header and _TAG.fullmatch(name) else _TAGS.get(_plain(name), "")
        for name in header
    ]
    names = [_in_one_line(original_name(name)) for name in header]
    untagged = [] if {"TI", "AB"} & {*tags} else [at for at in shown if not tags[at]]
    note_at = header.index(NOTE) if NOTE in header else None
    others = [at for at in range(3, len(header)) if at != note_at]
    for row in rows:
        cells = ["" if cell is None else _in_one_line(str(cell)) for cell in row]
        id_, label, source = cells[:3]
        title = next((at for at in untagged if cells[at] != id_), None)
        filled = [
            ("TI" if at == title else tags[at], names[at], cells[at]) for at in others if cells[at]
        ]
        yield _reference(id_, label, source, cells[note_at] if note_at else "", filled)


def _in_one_line(text: str) -> str:
    """Or a line of the text could be read as a tag."""
    return " ".join(text.splitlines()).strip()


def _plain(name: str) -> str:
    return name.casefold().replace("_", " ").strip()


def _reference(
    id_: str, label: str, source: str, note: str, filled: list[tuple[str, str, str]]
) -> bytes:
    """`filled` has a tag, a column's name and a value for each cell that is not empty."""
    first = {"TY": "JOUR", "ID": id_} | {
        tag: value for tag, _, value in filled if tag in ("TY", "ID")
    }
    lines = list(first.items())
    for tag, _, value in (cell for cell in filled if cell[0] and cell[0] not in first):
        lines += [(tag, one.strip()) for one in (value.split(";") if tag in _LISTS else [value])]
    decision = f"{label} ({source})" if label else note or "no label"
    lines += [("LB", label), ("N1", f"labeler: {decision}")]
    lines += [("N1", f"{name}: {value}") for tag, name, value in filled if not tag]
    text = "".join(f"{tag}  - {value}\r\n" for tag, value in lines if value)
    return f"{text}ER  - \r\n\r\n".encode()
