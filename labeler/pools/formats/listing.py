"""The files in a folder or a zip. No name in a zip becomes a path."""

import re
import shutil
import tempfile
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from labeler.errors import InputError
from labeler.pools import limits
from labeler.pools.formats.files import open_archive
from labeler.wording import quoted

_CLUTTER = re.compile(r"(.*/)?(\.[^./].*|__MACOSX/.*|thumbs\.db|desktop\.ini)", re.IGNORECASE)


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


@contextmanager
def file_in(root: Path, name: str) -> Iterator[Path]:
    """One in a zip is copied out for the while."""
    if root.is_dir():
        yield root / name
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, re.sub(r"[^\w. -]", "_", PurePosixPath(name).name)[-60:])
        with open_archive(root) as archive, archive.open(name) as source, copy.open("wb") as target:
            size = archive.getinfo(name).file_size
            limits.refuse_above(limits.MAX_TABLE_BYTES, size, "bytes", quoted(name))
            shutil.copyfileobj(source, target)
        yield copy
