"""Bytes to text."""

import io
import re
from collections.abc import Iterator
from pathlib import Path

import chardet

from labeler.errors import InputError
from labeler.progress import Progress, silent

# These read the same in every encoding, and many of them would drown the few lines that tell.
_ASCII_LINE = re.compile(rb"^[\t\r -~]*\n", re.MULTILINE)


def find_encoding(path: Path) -> str:
    raw = _ASCII_LINE.sub(b"", path.read_bytes())
    if not raw:
        return "utf-8"
    found = chardet.detect(
        raw, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True, max_bytes=len(raw)
    )
    return found["encoding"] or "utf-8"  # It names none for text with control characters.


def text_lines(path: Path, encoding: str, progress: Progress = silent) -> Iterator[str]:
    """The file's lines with their own line ends, and without a byte-order mark."""
    size = path.stat().st_size
    try:
        with path.open("rb") as raw, io.TextIOWrapper(raw, encoding, newline="") as file:
            yield file.readline().removeprefix("\ufeff")
            while lines := file.readlines(2**20):
                progress(f"Reading {path.name}", raw.tell() / size)
                yield from lines
    except LookupError:
        raise InputError(f"There is no encoding called {encoding!r}.") from None
    except UnicodeError:
        raise InputError(
            f"{path.name} is not in the encoding {encoding}. Name its own (--encoding)."
        ) from None
