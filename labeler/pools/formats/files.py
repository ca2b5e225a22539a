"""Opens a file as text, and a zip or a folder as its files. No name in a zip becomes a path."""

import io
import lzma
import re
import shutil
import tempfile
import unicodedata
import zipfile
import zlib
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path, PurePosixPath

import chardet

from labeler.errors import InputError
from labeler.pools import limits
from labeler.pools.options import ReadOptions
from labeler.pools.tables import cells
from labeler.progress import Progress, silent
from labeler.wording import quoted

# These read the same in every encoding, and many of them would drown the few lines that tell.
_ASCII_LINE = re.compile(rb"^[\t\r -~]*\n", re.MULTILINE)
_ASCII = bytes([*b"\t\r\n", *range(32, 127)])
_TELLING_BYTES = 8 * 2**20
CHARACTERS_AT_ONCE = 2**21

DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, NotImplementedError)

_CLUTTER = re.compile(r"(.*/)?(\.[^./].*|__MACOSX/.*|thumbs\.db|desktop\.ini)", re.IGNORECASE)
_SAYS_UTF8 = 0x800
# What Windows writes into a zip, by its language. The format's own, cp437, is the fallback.
_CODE_PAGES = ["cp437", "cp866", "gb18030", "cp932", "cp949", "big5hkscs"]


class EmptyFileError(InputError):
    """It has no rows, which is no fault in one of a table's parts."""


@dataclass
class File:
    """A file to be read, with what the formats need to recognize it."""

    path: Path
    options: ReadOptions
    progress: Progress = silent
    has_siblings: bool = False
    """Whether it is one of a folder's several tables, and so may hold a single item."""

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @cached_property
    def start(self) -> bytes:
        """Its first bytes. A folder has none."""
        if self.path.is_dir():
            return b""
        try:
            with self.path.open("rb") as file:
                start = file.read(512)
        except OSError as error:
            raise InputError(f"{self.path} cannot be read: {error.strerror}.") from None
        if not start:
            raise EmptyFileError(f"{self.name} is empty.")
        return start

    @property
    def is_zip(self) -> bool:
        """Judged by its start: `zipfile.is_zipfile` would find the theme inside an xls."""
        return self.start.startswith((b"PK\x03\x04", b"PK\x05\x06"))

    @cached_property
    def entries(self) -> set[str]:
        """The names inside it, if it is a zip."""
        if not self.is_zip:
            return set()
        with open_archive(self.path) as archive:
            return set(archive.namelist())

    def check_size(self, is_loaded: bool = False) -> None:
        """`is_loaded` says that it cannot be read in parts."""
        limit = limits.MAX_LOADED_BYTES if is_loaded else limits.MAX_TABLE_BYTES
        limits.refuse_above(limit, size := self.path.stat().st_size, "bytes", self.name)
        if size > cells.MOST_IN_MEMORY:
            cells.require_room(size * 3 // 2)

    @cached_property
    def encoding(self) -> str:
        self.check_size()
        return self.options.encoding or find_encoding(self.path)

    @cached_property
    def first_lines(self) -> list[str]:
        """Enough lines to recognize a format by, even one that is no text."""
        return list(islice(chain.from_iterable(map(lines_in, self._texts(silent, "replace"))), 300))

    def lines(self) -> Iterator[str]:
        """Its lines with their own line ends, and without a byte-order mark."""
        return chain.from_iterable(map(lines_in, self.texts()))

    def texts(self) -> Iterator[str]:
        """As `lines`, with many in each text."""
        return self._texts(self.progress, "strict")

    def _texts(self, progress: Progress, errors: str) -> Iterator[str]:
        size, encoding = self.path.stat().st_size, self.encoding
        try:
            with self.path.open("rb") as raw, io.TextIOWrapper(raw, encoding, errors, "") as file:
                text = file.read(CHARACTERS_AT_ONCE).removeprefix("\ufeff")
                yield text + file.readline()
                while text := file.read(CHARACTERS_AT_ONCE):
                    progress(f"Reading {self.name}", raw.tell() / size)
                    yield text + file.readline()
        except LookupError:
            raise InputError(f"There is no encoding called {encoding!r}.") from None
        except UnicodeError:
            raise InputError(
                f"{self.name} is not in the encoding {encoding}. Name its own (--encoding)."
            ) from None


def lines_in(text: str) -> Iterable[str]:
    """Unlike `splitlines`, it ends them only as files do."""
    return io.StringIO(text, newline="") if text else [""]


def find_encoding(path: Path) -> str:
    raw = b""
    with path.open("rb") as file:
        while len(raw) < _TELLING_BYTES and (part := file.read(2**18) + file.readline(2**24)):
            if part.translate(None, _ASCII):
                raw += _ASCII_LINE.sub(b"", part)
    if not raw:
        return "utf-8"
    found = chardet.detect(
        raw, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True, max_bytes=len(raw)
    )
    return found["encoding"] or "utf-8"  # It names none for text with control characters.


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


def decoded_names(
    root: Path, names: list[str], encoding: str | None, has_text: bool
) -> tuple[dict[str, str], str | None]:
    """Each file's name as people typed it, and the code page that this needed, if any.

    A zip need not say how its names are encoded.
    """
    raw = {} if root.is_dir() else _undeclared(root, names)
    every = b"\n".join(raw.values())
    # macOS writes UTF-8 without saying so. A named encoding is then meant for the files' text.
    if not raw or (_is_utf8(every) and (has_text or not encoding)):
        encoding = None
    elif not encoding:
        encoding = _code_page(every)
    try:
        typed = {name: raw[name].decode(encoding or "utf-8") for name in raw}
    except LookupError:
        raise InputError(f"There is no encoding called {encoding!r}.") from None
    except UnicodeError:
        raise InputError(
            f"The names in {root.name} are not in the encoding {encoding}. "
            "Name their own (--encoding)."
        ) from None
    # macOS also stores accents apart from their letters.
    plain = (unicodedata.normalize("NFC", typed.get(n, n).replace("\\", "/")) for n in names)
    return dict(zip(names, plain, strict=True)), encoding


def _code_page(raw: bytes) -> str:
    """Names are short, so an accent or two would pass for a letter of another script."""
    western = raw.decode("cp437")
    accents = re.findall(r"[^\0-\x7f]", western)
    in_words = re.findall(r"(?<=[a-z]{2})[^\0-\x7f]|[^\0-\x7f](?=[a-z]{2})", western)
    if all(map(str.isalpha, accents)) and 2 * len(in_words) >= len(accents):
        return "cp437"
    found = chardet.detect(raw, include_encodings=_CODE_PAGES, no_match_encoding="cp437")
    return found["encoding"] or "cp437"


def _undeclared(root: Path, names: list[str]) -> dict[str, bytes]:
    with zipfile.ZipFile(root) as archive:
        entries = map(archive.getinfo, names)
        return {
            entry.filename: entry.filename.encode("cp437")
            for entry in entries
            if not (entry.flag_bits & _SAYS_UTF8 or entry.filename.isascii())
            if entry.filename == entry.orig_filename  # Otherwise an extra field gave the name.
        }


def _is_utf8(raw: bytes) -> bool:
    return raw.decode(errors="replace").encode() == raw


def _files_under(root: Path) -> Iterator[Path]:
    """Links to folders are followed last, and only to folders that no other path has reached."""
    seen: set[Path] = set()
    folders = deque([root])
    while folders:
        folder = folders.popleft()
        if (real := folder.resolve()) in seen:
            continue
        seen.add(real)
        try:
            paths = sorted(folder.iterdir())
        except OSError as error:
            raise InputError(f"{folder} cannot be read: {error.strerror}.") from None
        for path in paths:
            if _CLUTTER.fullmatch(path.name):
                continue
            if path.is_dir():
                (folders.append if path.is_symlink() else folders.appendleft)(path)
            elif path.is_file() or not path.exists():  # A broken link is listed as unreadable.
                yield path


def file_names(root: Path) -> list[str]:
    if root.is_dir():
        names = {path.relative_to(root).as_posix() for path in _files_under(root)}
    else:
        with open_archive(root) as archive:
            names = {entry.filename for entry in archive.infolist() if not entry.is_dir()}
    limits.refuse_above(limits.MAX_ROWS, len(names), "files", root.name)

    def natural(name: str) -> tuple[str, str]:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name

    return sorted((name for name in names if not _CLUTTER.fullmatch(name)), key=natural)


def files_in(root: Path, names: Iterable[str]) -> Generator[Path, None, None]:
    """One in a zip is copied out until the next is asked for."""
    if root.is_dir():
        yield from (root / name for name in names)
        return
    with tempfile.TemporaryDirectory() as folder, open_archive(root) as archive:
        for name in names:
            size = archive.getinfo(name).file_size
            limits.refuse_above(limits.MAX_TABLE_BYTES, size, "bytes", quoted(name))
            copy = Path(folder, re.sub(r"[^\w. -]", "_", PurePosixPath(name).name)[-60:])
            with archive.open(name) as source, copy.open("wb") as target:
                shutil.copyfileobj(source, target)
            yield copy
            copy.unlink()
