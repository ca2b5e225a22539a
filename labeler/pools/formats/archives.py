"""Zip files, of which workbooks and .npz files are two kinds. No entry's name becomes a path."""

import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from labeler.errors import InputError
from labeler.pools import limits

DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, NotImplementedError)


@contextmanager
def open_archive(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            entries = archive.infolist()
            limits.refuse_above(limits.MAX_ZIP_ENTRIES, len(entries), "entries", path.name)
            # zipfile never returns more of an entry than the size declared here.
            unpacked = sum(entry.file_size for entry in entries)
            limits.refuse_above(limits.MAX_UNPACKED_BYTES, unpacked, "bytes unpacked", path.name)
            if any(entry.flag_bits & 1 for entry in entries):
                raise InputError(f"{path.name} is protected by a password. Zip it without one.")
            yield archive
    except DAMAGE as error:
        raise InputError(f"{path.name} is damaged or incomplete: {error}.") from None
