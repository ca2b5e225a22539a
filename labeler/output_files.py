"""Writing a file for a user. It appears whole, or what was there stays as it was."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from labeler.errors import InputError

SECRET_KEY_FILE = "secret_key"
_SQLITE_START = b"SQLite format 3\0"
_SQLITE_SIDE_FILE = re.compile(r"-(wal|shm|journal)$")


def write_file(path: Path, chunks: Iterable[bytes]) -> None:
    with drafted(path) as draft, draft.open("wb") as file:
        file.writelines(chunks)


@contextmanager
def drafted(path: Path) -> Iterator[Path]:
    """A path to write to, with the same extension. It replaces `path` if the block succeeds."""
    check_output(path)
    try:
        if path.exists() and not path.is_file():
            yield path  # a pipe or a device holds nothing to lose, and must not be replaced
            return
        target = path.resolve()  # a link stays a link
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".labeler-") as folder:
            yield (draft := Path(folder, f"draft{path.suffix}"))
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None


def check_output(path: Path) -> None:
    """Refuse a path that cannot or must not be written. Call it before any long work."""
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}.")
    target = path.resolve()
    if _is_database(Path(_SQLITE_SIDE_FILE.sub("", str(target)))) or _is_database(target):
        raise InputError(f"{path} belongs to a database or a backup. Choose another name.")
    if target.name == SECRET_KEY_FILE and target.exists():
        raise InputError(f"{path} is an installation's secret key. Choose another name.")
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"Cannot write {path}: it is read-only.")


def _is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_SQLITE_START)) == _SQLITE_START
