"""Folders and zips whose files are items, read in place: nothing is unpacked."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

import numpy as np
import pyarrow as pa

from labeler.errors import InputError
from labeler.pools.formats.files import (
    DAMAGE,
    File,
    decoded_names,
    file_names,
    files_in,
    open_archive,
)
from labeler.pools.formats.grid import text_array
from labeler.pools.identifying import COUNTER_NAME
from labeler.pools.items import Items
from labeler.pools.kinds.base import FileKind, ItemFile, UnreadableError, changed
from labeler.pools.kinds.catalog import file_kinds
from labeler.pools.kinds.examining import (
    examine,
    item_names,
    kind_by_content,
    kind_by_suffix,
    kind_of_files,
)
from labeler.pools.labels.class_names import class_key
from labeler.pools.labels.known_items import names_files, naming, only_naming
from labeler.pools.options import ReadOptions
from labeler.pools.tables.comparing import mostly_distinct
from labeler.pools.tables.parts import table_files
from labeler.pools.tables.reader import read_table
from labeler.pools.tables.table import Table
from labeler.wording import counted, listing, quoted

_TABLE_NAME = re.compile(r".*\.(csv|tsv|xlsx|jsonl|parquet)", re.IGNORECASE)
_NOTES_BESIDE_A_TABLE = 5
"""So few documents that a table does not name are its codebook and the like, and not the items."""

_SAVED_PAGE = re.compile(r"(.*)\.html?", re.IGNORECASE)
_PAGE_ASSET = re.compile(r"(.*?)[_.-](files|Dateien|fichiers|archivos|arquivos|bestanden|file)/.*")

Opener = Callable[[str], IO[bytes]]

FOLDER = "folder"
_UNSORTED = re.compile(
    r"[_\W]*(un(sorted|labell?ed|classified|categori[sz]ed|assigned)|not?[ _-]?(sorted|label\w*)"
    r"|to[ _-]?(do|sort|label)|inbox|incoming)([ _-].*)?",
    re.IGNORECASE,
)


@contextmanager
def _opener(root: Path) -> Iterator[Opener]:
    if root.is_dir():
        yield lambda name: (root / name).open("rb")
    else:
        with open_archive(root) as archive:
            yield archive.open


def _content(open_file: Opener, name: str, most_bytes: int) -> bytes:
    """Reading stops soon after `most_bytes`."""
    if name.startswith(("/", "\\")) or ".." in re.split(r"[/\\]", name):
        raise UnreadableError("its path leads out of the folder")
    try:
        with open_file(name) as file:
            content = bytearray()
            while len(content) <= most_bytes and (piece := file.read(2**24)):
                content += piece
    except (OSError, *DAMAGE):
        raise UnreadableError("cannot be opened") from None
    return bytes(content)


def _files(root: Path, kind: FileKind, counts: dict[str, int]) -> Iterator[ItemFile]:
    with _opener(root) as open_file:
        for name, count in counts.items():
            try:
                yield ItemFile(name, _content(open_file, name, kind.most_bytes), count)
            except UnreadableError as error:
                raise changed(name, error) from None


def open_folder(folder: File, quick: bool) -> Items | None:
    """None if it holds a table, perhaps in parts, and no file that is an item."""
    root, options, progress = folder.path, folder.options, folder.progress
    files = file_names(root)
    parts, others = table_files(folder, files)
    is_table = bool(parts) and options.table is None
    # Where text files proved to be tables, no other file is an item.
    if is_table and (not others or any(map(kind_by_suffix, parts))):
        return None
    tables = [name for name in files if _TABLE_NAME.fullmatch(name)]
    given = {Path(path).name for path in (options.table, options.embeddings) if path}
    files = [name for name in files if not _TABLE_NAME.fullmatch(name) and name not in given]
    tables = [name for name in tables if PurePosixPath(name).name not in given]
    described = None
    if options.table is not None:
        described = read_table(options.table, options)
    elif len(tables) == 1:
        with closing(files_in(root, tables)) as paths:
            described = read_table(next(paths), options)

    assets = _page_assets(files)
    kind = kind_of_files([name for name in files if name not in assets], options)
    has_text = described is not None or kind.has_texts
    shown, encoding = decoded_names(root, files, options.encoding, has_text)
    files = [name for name in files if not (kind.has_texts and name in assets)]
    is_named = bool(options.kind) or any(map(kind_by_suffix, files))
    with _opener(root) as open_file:
        if not is_named and not is_table:
            loaders = (partial(_content, open_file, name, kind.most_bytes) for name in files)
            with suppress(InputError):  # A kind lacks its extra, but these may not be its files.
                kind = kind_by_content(files, loaders, kind) or kind
        loaders = (partial(_content, open_file, name, kind.most_bytes) for name in files)
        names = [shown[name] for name in files]
        found = examine(kind, names, loaders, progress, quick, options.encoding)
    kept, notes = {files[at]: count for at, count in found.counts.items()}, found.notes
    if not kept:
        if is_table and options.image_column is None:
            return None
        if not is_named:
            nouns = ", ".join(own.noun for own in file_kinds())
            raise InputError(
                f"{root.name} holds no {nouns} or table in a format that labeler reads"
                + (f", only {listing(list(shown.values()), 5)}." if shown else ".")
            )
        raise InputError(" ".join([f"{root.name} holds no {kind.noun} that can be read.", *notes]))
    if assets and kind.has_texts:
        notes.append(
            f"Left out {counted(len(assets), 'file')} that a browser saved with the pages."
        )
    rivals = sorted({own.name for own in map(kind_by_suffix, files) if own} - {kind.name})
    if rivals:
        notes.append(f"The items are the {kind.noun}s, and not the other files (--kind).")
    if len(tables) > 1 and options.table is None:
        notes.append(
            f"Left out the tables {listing(tables)}. Give one as the {kind.noun}s' table (--table)."
        )
    if encoding and not options.encoding:
        example = next(name for name in shown.values() if not name.isascii())
        notes.append(
            f"Read names such as {quoted(example)} as {encoding}. "
            "If they look wrong, name their encoding (--encoding)."
        )
    if paged := [shown[name] for name in kept if kept[name] > 1]:
        notes.append(f"Each page of {listing(paged, 5)} is an item.")

    names = [own for name, count in kept.items() for own in item_names(shown[name], count)]
    items = None if described is None else _join(root, kind.noun, names, described, options)
    if items is None:
        are_notes = len(names) <= (_NOTES_BESIDE_A_TABLE if kind.has_texts else 1)
        if is_table and are_notes and not options.kind:
            return None
        items = _plain_items(root, kind.noun, names, options)
        items.table.encoding = encoding
        if described is not None:
            items.table.notes.append(
                f"{_names_none(described, kind.noun, names)}, and is left out."
            )
    return replace(found.attach(items, partial(_files, root, kind, kept)), other_kinds=rivals)


def _page_assets(names: list[str]) -> set[str]:
    """Beside `a.html`, a browser saves the page's pictures, scripts and frames in `a_files/`."""
    pages = {found[1] for found in map(_SAVED_PAGE.fullmatch, names) if found}
    inside = filter(None, map(_PAGE_ASSET.fullmatch, names if pages else ()))
    return {found[0] for found in inside if found[1] in pages}


def _could_name(table: Table, at: int) -> bool:
    name = table.header[at]
    counter = COUNTER_NAME.fullmatch(name) or (table.header_row and name in table.unnamed)
    return not counter and mostly_distinct(table.columns[at])


def _names_none(table: Table, noun: str, names: list[str]) -> str:
    return f"{table.name} has no column that names the {noun}s, such as {quoted(names[0])}"


def _join(
    root: Path, noun: str, names: list[str], table: Table, options: ReadOptions
) -> Items | None:
    """One item for each file, with the cells of the row that names it. None if no row does."""
    stated = options.image_column or next(
        (c for c, r in options.roles.items() if r == "image"), None
    )
    candidates = [table.find(stated)] if stated else range(min(len(table.header), 50))
    namings = [naming(table, at, names, "file names") for at in candidates]
    # Any column of whole numbers resembles the names 1.png, 2.png and so on.
    surer = [one for one in namings if one.found and names_files(table, one.column)] or [
        one for one in namings if one.found and _could_name(table, one.column)
    ]
    column, named_rows, _ = only_naming(table, surer or namings, " (--image-column)")
    rows = np.full(len(names), -1)
    for row in np.flatnonzero(named_rows >= 0)[::-1]:
        rows[named_rows[row]] = row
    if (rows < 0).all():
        if options.table is not None or stated:
            raise InputError(f"{_names_none(table, noun, names)} (--image-column).")
        return None

    typed = table.cells(column)
    matched = {typed[row] for row in rows[rows >= 0]}
    spare = np.setdiff1d(np.arange(len(table)), rows)
    if twice := [int(row) for row in spare if typed[row] in matched]:
        raise InputError(f"{table.place(twice[0])}: {quoted(typed[twice[0]])} has a second row.")
    if len(spare):
        table.notes.append(
            f"Left out {counted(len(spare), 'row')} of {table.name} without a readable {noun}: "
            f"{listing([typed[row] for row in spare])}."
        )
    if bare := [name for name, row in zip(names, rows, strict=True) if row < 0]:
        table.notes.append(
            f"{table.name} has no row for {counted(len(bare), noun)}, "
            f"whose cells stay empty: {listing(bare)}."
        )
    taken = pa.array(rows, mask=rows < 0)
    cells = [own.take(taken).fill_null("") for own in table.columns]
    named = [name if row < 0 else typed[row] for name, row in zip(names, rows, strict=True)]
    cells[column] = pa.chunked_array([text_array(named)])
    joined = replace(table, columns=cells, lines=table.lines[rows], shortest=None, numbering=None)
    joined.struck = {
        name: np.flatnonzero(table.struck_rows(table.find(name))[rows]).tolist()
        for name in table.struck
    }
    if bare:
        joined.name, joined.unit, joined.lines = root.name, noun, np.arange(1, len(names) + 1)
    return Items(joined, known={column: "image"})


def _plain_items(root: Path, noun: str, names: list[str], options: ReadOptions) -> Items:
    """Files without a table. The folder that each lies in is often its class."""
    classes = set(map(class_key, options.classes))
    parents = [PurePosixPath(name).parent.parts for name in names]
    own_name = root.resolve().name if root.is_dir() else root.stem
    folder_of = {parts: _folder(parts, own_name, classes) for parts in set(parents)}
    folders = [folder_of[parts] for parts in parents]
    counts = Counter(folders)
    sorted_ones = {folder for folder in counts if class_key(folder) in classes}

    columns, known = {"file": names}, {0: "image"}
    if len(counts) > 1 or sorted_ones or FOLDER in options.named_columns():
        columns[FOLDER], known[1] = folders, "ignored"
    cells = [pa.chunked_array([text_array(column)]) for column in columns.values()]
    table = Table(root.name, list(columns), cells, np.arange(1, len(names) + 1), noun)
    table.options = options
    if sorted_ones:
        unsorted = counts.keys() - sorted_ones
    else:  # Files beside the subfolders have not been sorted into one.
        outer = {parts[-2] for parts in folder_of if len(parts) > 1}
        unsorted = {one for one in counts if not one or one in outer or _UNSORTED.fullmatch(one)}
    if unsorted and len(unsorted) < len(counts):
        table.no_labels[FOLDER] = unsorted
        where = [folder or own_name for folder in sorted(unsorted)]
        table.notes.append(
            f"No class is named like {listing(where, 5)}, so the folder gives no label to "
            f"{counted(sum(counts[folder] for folder in unsorted), noun)}."
        )
    return Items(table, known=known)


def _folder(parents: tuple[str, ...], own_name: str, classes: set[str]) -> str:
    """The nearest folder that is a class, or else the nearest.

    The pool's own name counts only for files in no subfolder: `cat.zip` may hold `unsorted/`.
    """
    nearest = parents[::-1] or (own_name,)
    return next((one for one in nearest if class_key(one) in classes), "".join(parents[-1:]))
