"""RIS, PubMed, EndNote, Web of Science and RefWorks files: a tag and its value on each line."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from labeler.pools.formats.files import File
from labeler.pools.formats.grid import Grid
from labeler.pools.formats.references.columns import Columns, Reference, reference_grid


class Dialect(NamedTuple):
    opening: str
    line: re.Pattern[str]
    columns: Columns
    lists: tuple[str, ...] = ()
    """The tags whose further lines are each a value, and no wrapped text."""
    closing: tuple[str, ...] = ()
    """The tags that belong to no reference."""


_RIS = Dialect(
    "TY",
    re.compile(r"([A-Z][A-Z0-9])\s\s?[-–](?:\s(.*))?"),
    {
        "title": ("TI", "T1", "CT", "BT"),
        "abstract": ("AB", "N2"),
        "authors": ("AU", "A1"),
        "year": ("PY", "Y1", "DA"),
        "journal": ("JF", "T2", "JO", "JA"),
        "keywords": ("KW",),
        "doi": ("DO",),
    },
    lists=("KW",),
    closing=("ER",),
)
_RIS_TAG = re.compile(
    r"A[1-4BDNUV]|BT|C[1-8ANPTY]|D[ABOP]|E[DPRT]|I[DS]|J[12AFO]|KW|L[1-4ABK]|M[1-3]|N[12V]|OP"
    r"|P[BPY]|R[INP]|S[ENPT]|T[1-3AITY]|U[1-5R]|V[LO]|Y[12]"
)
_PUBMED = Dialect(
    "PMID",
    re.compile(r"(?=.{4}[-–])([A-Z][A-Z0-9]{1,3})\s*[-–](?:\s(.*))?"),
    {
        "pmid": ("PMID",),
        "title": ("TI", "BTI"),
        "abstract": ("AB", "OAB"),
        "authors": ("FAU", "AU"),
        "year": ("DP",),
        "journal": ("JT", "TA"),
        "keywords": ("OT", "MH"),
        "doi": ("DO",),
    },
)
_ENDNOTE = Dialect(
    "%0",
    re.compile(r"(%\S)(?:\s(.*))?"),
    {
        "title": ("%T",),
        "abstract": ("%X",),
        "authors": ("%A",),
        "year": ("%D",),
        "journal": ("%J", "%B"),
        "keywords": ("%K",),
        "doi": ("%R",),
    },
    lists=("%K",),
)
_WEB_OF_SCIENCE = Dialect(
    "PT",
    re.compile(r"([A-Z][A-Z0-9])(?:\s(.*))?"),
    {
        "accession": ("UT",),
        "title": ("TI",),
        "abstract": ("AB",),
        "authors": ("AF", "AU"),
        "year": ("PY",),
        "journal": ("SO",),
        "keywords": ("DE", "ID"),
        "doi": ("DI",),
    },
    lists=("AU", "AF", "BE", "CR", "C1"),
    closing=("ER", "EF", "FN", "VR"),
)
_REFWORKS = Dialect(
    "RT",
    re.compile(
        r"(A[1-6BDNV]|C[LNR]|D[BOS]|ED|FD|I[DPS]|J[AFO]|K1|L[AKL]|NO|O[LPT]|P[BMPR]|PMC?ID"
        r"|R[DT]|S[FLNPRT]|T[1-3]|U[1-9L]|VO|WP|YR)(?:\s(.*))?"
    ),
    {
        "title": ("T1",),
        "abstract": ("AB",),
        "authors": ("A1",),
        "year": ("YR",),
        "journal": ("JF", "JO", "T2"),
        "keywords": ("K1",),
        "doi": ("DO",),
    },
)
_MOST_LINES_ABOVE = 30


def recognizes(file: File) -> bool:
    return not file.options.separator and _dialect_of(file.first_lines) is not None


def _dialect_of(lines: Sequence[str]) -> Dialect | None:
    """Publishers put a few lines about themselves above the first reference."""
    filled = [line.rstrip() for line in lines if line.strip()]
    for dialect in (_RIS, _PUBMED, _ENDNOTE, _WEB_OF_SCIENCE, _REFWORKS):
        tags = [found and found[1] for found in map(dialect.line.fullmatch, filled)]
        pairs = pairwise(tags[:_MOST_LINES_ABOVE])
        if any(first == dialect.opening and second not in (None, first) for first, second in pairs):
            # Without a dash, a tag is just a word in capitals, such as a tweet's "RT".
            known = {tag for own in dialect.columns.values() for tag in own}.intersection(tags)
            if dialect in (_RIS, _PUBMED) or len(known) >= 2:
                return dialect
    return None


def read(file: File) -> list[Grid]:
    dialect = _dialect_of(file.first_lines)
    assert dialect is not None
    return [reference_grid(file, dialect.columns, _references(file.lines(), dialect))]


def _references(lines: Iterable[str], dialect: Dialect) -> Iterator[tuple[int, Reference]]:
    start, tag, is_spaced = 0, "", True
    reference: Reference = defaultdict(list)
    for number, line in enumerate(lines, 1):
        line = line.lstrip("\ufeff").rstrip()  # Files that were joined keep their marks.
        tagged = dialect.line.fullmatch(line)
        if not tagged or (dialect is _RIS and _is_wrapped_text(tagged, is_spaced)):
            if line and tag:
                values = reference[tag]
                wrapped = [values.pop()] if values and tag not in dialect.lists else []
                values.append(" ".join([*wrapped, line.strip()]))
            continue
        tag, value = tagged[1], (tagged[2] or "").strip()
        if start and (tag in dialect.closing or (tag == dialect.opening and tag in reference)):
            yield start, reference
            start, reference = 0, defaultdict(list)
        if tag in dialect.closing:
            tag = ""
            continue
        start = start or number
        if tag == dialect.opening:
            is_spaced = line[2:4].isspace()
        if tag in ("LID", "AID") and value.endswith(" [doi]"):
            reference["DO"] = [value.removesuffix(" [doi]")]
        else:
            reference[tag] += filter(None, [value])
    if start:
        yield start, reference


def _is_wrapped_text(tagged: re.Match[str], is_spaced: bool) -> bool:
    """RIS puts two spaces before the dash, and an abstract's "CI - 95%" one.

    Some programs write their tags with one too, which the reference's first line shows.
    """
    tag, value = tagged.groups()
    if tagged.string[2:4].isspace() or tag == "TY" or (tag == "ER" and not value):
        return False
    return is_spaced or tag == "ER" or not _RIS_TAG.fullmatch(tag)
