"""Bytes to text."""

import io
from collections.abc import Iterator
from pathlib import Path

import charset_normalizer

from labeler.errors import InputError
from labeler.progress import Progress, silent


def decoded(raw: bytes, encodings: list[str]) -> charset_normalizer.CharsetMatch | None:
    # Judge validity, not looks: by its looks, a UTF-8 table of signs passes for Windows-1252.
    return charset_normalizer.from_bytes(
        raw, steps=1, chunk_size=0, cp_isolation=encodings, preemptive_behaviour=False
    ).best()


def find_encoding(path: Path) -> str:
    match = decoded(path.read_bytes(), ["utf_8", "utf_16", "cp1252"])
    if match is None:
        raise InputError(
            f"{path.name} is not text in UTF-8, UTF-16 or Windows-1252. "
            "If it is a table, name its encoding (--encoding)."
        )
    return match.encoding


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
