"""Bytes to text."""

from collections.abc import Iterator
from pathlib import Path

import charset_normalizer

from labeler.errors import InputError
from labeler.progress import Progress, silent


def find_encoding(path: Path) -> str:
    match = charset_normalizer.from_bytes(
        path.read_bytes(),
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        threshold=10,  # A table is not prose: it may look as untidy as it likes.
        preemptive_behaviour=False,
    ).best()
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
        with path.open(encoding=encoding, newline="") as file:
            yield file.readline().removeprefix("\ufeff")
            while lines := file.readlines(2**20):
                progress(f"Reading {path.name}", file.buffer.tell() / size)
                yield from lines
    except LookupError:
        raise InputError(f"There is no encoding called {encoding!r}.") from None
    except UnicodeError:
        raise InputError(
            f"{path.name} is not in the encoding {encoding}. Name its own (--encoding)."
        ) from None
