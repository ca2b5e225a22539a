"""Finds the kind of some files, and tries each. Those that cannot be read are named."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import PurePosixPath

import numpy as np
import pyarrow as pa

from labeler.errors import InputError
from labeler.pools.formats.grid import text_array
from labeler.pools.items import Items
from labeler.pools.kinds.base import (
    Examined,
    FileKind,
    ItemFile,
    Media,
    UnreadableError,
    in_threads,
)
from labeler.pools.kinds.catalog import file_kinds, kind_named
from labeler.pools.options import ReadOptions
from labeler.progress import Progress, silent
from labeler.wording import counted, listing

_PREVIEWED, TRIED = 24, 8


def kind_by_suffix(name: str) -> FileKind | None:
    suffix = PurePosixPath(name).suffix.lower()
    return next((kind for kind in file_kinds() if suffix in kind.suffixes), None)


def kind_of_files(names: Iterable[str], options: ReadOptions) -> FileKind:
    """The one that the options name, or else that of most files.

    A text that is named like another file, as a caption or a transcript is, does not count.
    """
    if options.kind:
        if not isinstance(named := kind_named(options.kind), FileKind):
            own = listing([kind.name for kind in file_kinds()])
            raise InputError(f"The kinds of file are {own}, not {options.kind!r}.")
        return named
    found = [(PurePosixPath(name).stem, kind) for name in names if (kind := kind_by_suffix(name))]
    described = {stem for stem, kind in found if not kind.has_texts}
    counts = Counter(kind for stem, kind in found if not (kind.has_texts and stem in described))
    return max(file_kinds(), key=counts.__getitem__)


def kind_by_content(
    names: Sequence[str], loaders: Iterable[Callable[[], bytes]], likely: FileKind
) -> FileKind | None:
    """The first kind that can read one of the first files, starting with the `likely` one."""
    first = list(islice(loaders, TRIED))
    for kind in dict.fromkeys([likely, *file_kinds()]):
        if examine(kind, names[: len(first)], first, silent, quick=False).counts:
            return kind
    return None


@dataclass
class Examination:
    kind: FileKind
    counts: dict[int, int]
    """How many items each file gives that can be read, by its place."""
    items: list[Examined]
    """A preview examines only the first."""
    notes: list[str]

    def attach(self, items: Items, files: Callable[[], Iterable[ItemFile]]) -> Items:
        """Gives a table with a row for each item its media, and the cells read from them."""
        table, known = items.table, dict(items.known)
        table.notes[:0] = self.notes
        blank = [""] * (len(table) - len(self.items))
        for place, (name, role) in enumerate(self.kind.columns.items()):
            if (taken := table.named(name)) is not None:
                table.header[taken] += " (table)"
            known[len(table.header)] = role
            table.header.append(name)
            cells = [one.cells[place] for one in self.items] + blank
            table.columns.append(pa.chunked_array([text_array(cells)]))
        sketches = np.frombuffer(b"".join(one.sketch for one in self.items), np.uint8)
        details = [one.details for one in self.items]
        media = Media(self.kind, files, sketches.reshape(len(details), -1), details)
        return replace(items, known=known, media=media)


def examine(
    kind: FileKind,
    names: Sequence[str],
    loaders: Iterable[Callable[[], bytes]],
    progress: Progress,
    quick: bool,
    encoding: str | None = None,
) -> Examination:
    """Each of `loaders` gives one file's bytes. With `quick`, only the first of many are tried."""

    def attempt(job: tuple[str, Callable[[], bytes]]) -> list[Examined] | str:
        name, load = job
        try:
            if len(content := load()) > kind.most_bytes:
                return f"more than the limit of {kind.most_bytes:,} bytes"
            return kind.examine(ItemFile(name, content, encoding=encoding))
        except UnreadableError as error:
            return str(error)

    found, checked = Examination(kind, {}, [], []), len(names)
    unreadable: dict[str, list[str]] = {}
    for at, result in enumerate(in_threads(attempt, zip(names, loaders, strict=True))):
        progress(f"Reading {kind.noun}s", (at + 1) / len(names))
        if isinstance(result, str):
            unreadable.setdefault(result, []).append(names[at])
            continue
        found.counts[at] = len(result)
        found.items += result
        if quick and len(found.counts) >= _PREVIEWED and len(names) > 20 * _PREVIEWED:
            checked = at + 1
            break
    found.notes = [
        f"Left out {counted(len(own), 'unreadable file')} ({cause}): {listing(own, 200)}."
        for cause, own in unreadable.items()
    ]
    if checked < len(names):
        found.notes.append(
            f"Only the first {checked} files were checked; the import checks them all."
        )
    found.counts |= dict.fromkeys(range(checked, len(names)), 1)
    return found


def item_names(name: str, count: int) -> list[str]:
    return [name + (f"#page={page}" if page > 1 else "") for page in range(1, count + 1)]
