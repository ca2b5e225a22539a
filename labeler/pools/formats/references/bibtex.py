"""BibTeX and BibLaTeX files."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from labeler.errors import InputError
from labeler.pools.formats.files import File
from labeler.pools.formats.grid import Grid
from labeler.pools.formats.references.columns import Reference, reference_grid

_COLUMNS = {
    "key": ("@key",),
    "title": ("title",),
    "abstract": ("abstract",),
    "authors": ("author", "authors"),
    "year": ("year", "date"),
    "journal": ("journal", "journaltitle", "booktitle"),
    "keywords": ("keywords", "author_keywords"),
    "doi": ("doi",),
}
_WORDS = {field for name in _COLUMNS if name != "doi" for field in _COLUMNS[name]}
_ENTRY = re.compile(r"^\s*@[a-z]+\s*[{(][^\n=]*,\s*[\w-]+\s*=", re.IGNORECASE | re.MULTILINE)
# Exports leave these bare, and to LaTeX the rest of "95% of them" would be a comment.
_BARE_SIGN = re.compile(r"(?<!\\)[%&#]|(?<!\\)\$(?=\d[\d.,]*\s)")

# It would print a fault that we report ourselves.
logging.getLogger("bibtexparser").addHandler(logging.NullHandler())


def recognizes(file: File) -> bool:
    is_table = file.options.separator or file.suffix in (".csv", ".tsv")
    return not is_table and bool(_ENTRY.search("".join(file.first_lines)))


def read(file: File) -> list[Grid]:
    return [reference_grid(file, _COLUMNS, _references(file))]


def _references(file: File) -> Iterator[tuple[int, Reference]]:
    from pylatexenc.latex2text import LatexNodes2Text

    decode = LatexNodes2Text().latex_to_text

    def in_words(value: str) -> str:
        if "\\" in value:
            return decode(_BARE_SIGN.sub(r"\\\g<0>", value))
        return re.sub("[{}]", "", value)  # The same, without a parser that is slow.

    for key, entry in _entries(file):
        reference: Reference = defaultdict(list, {"@key": [key], "@type": [entry.entry_type]})
        for field in entry.fields:
            name, value = field.key.lower(), " ".join(str(field.value).split())
            values = value.split(" and ") if name in _COLUMNS["authors"] else [value]
            reference[name] += filter(None, map(in_words if name in _WORDS else str, values))
        yield (entry.start_line or 0) + 1, reference


def _entries(file: File) -> Iterator[tuple[str, Any]]:
    """Joined searches repeat keys, and some programs a field. The library would set those aside."""
    from bibtexparser import Library, parse_string
    from bibtexparser.middlewares import default_parse_stack
    from bibtexparser.model import Entry, ParsingFailedBlock, String

    text = "\n".join(line.rstrip() for line in file.lines())
    keys: list[str] = []
    entries, strings = [], {}
    for block in parse_string(text, parse_stack=[]).blocks:
        while isinstance(block, ParsingFailedBlock):
            if block.ignore_error_block is None:
                raise InputError(
                    f"{file.name}, line {(block.start_line or 0) + 1}: this BibTeX entry cannot "
                    "be read. A brace, a quote or a comma may be missing."
                )
            block = block.ignore_error_block
        if isinstance(block, String):
            strings[block.key] = block
        elif isinstance(block, Entry):
            keys.append(block.key)
            block.key = str(len(keys))
            entries.append(block)
    library = Library([*strings.values(), *entries])
    for step in default_parse_stack(allow_inplace_modification=True):
        library = step.transform(library)
    return zip(keys, library.entries, strict=True)
