"""From a file to a pool: a new one, more items for a project, or new features for its items."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from labeler.errors import InputError
from labeler.pools.features.choice import kind_of, versions
from labeler.pools.features.featurizer import Source
from labeler.pools.features.measuring import Measurer, measures_by
from labeler.pools.ids import Ids
from labeler.pools.items import (
    Items,
    check_numbers,
    check_short_rows,
    checked_ids,
    item_ids,
    own_columns,
    prepared,
    settle_roles,
)
from labeler.pools.kinds.base import FileKind, ItemFile, Kind, Media
from labeler.pools.kinds.catalog import kind_named
from labeler.pools.labels.known_items import KnownItems
from labeler.pools.opening import open_items
from labeler.pools.options import ReadOptions
from labeler.pools.pool import HIDDEN_ROLES, Column, Measures, Pool, Transform
from labeler.pools.tables.label_cells import typed_labels
from labeler.pools.tables.label_columns import offered_labels
from labeler.pools.tables.layout import SAMPLE_ROWS, find_header
from labeler.pools.tables.roles import MEASURED, guess_content, stated_roles
from labeler.pools.tables.table import Table
from labeler.progress import Progress, silent
from labeler.wording import counted, listing, quoted

_NO_TEXTS = {"number": "numbers", "dates": "dates", "file names": "file names", "empty": "nothing"}


def read_pool(path: Path, options: ReadOptions, progress: Progress = silent) -> Pool:
    return measure(*read_items(path, options, progress), options, progress)


def read_items(given: Path | Items, options: ReadOptions, progress: Progress) -> tuple[Items, Ids]:
    """A new pool's items and their ids, to which a second file can be joined before `measure`."""
    items = prepared(_opened(given, options, progress), options)
    settle_roles(items, options)
    ids = checked_ids(items)
    if not options.embeddings:
        check_numbers(items)
    return items, ids


def measure(items: Items, ids: Ids, options: ReadOptions, progress: Progress) -> Pool:
    return first_pool(items, ids, Measurer(items, ids, options, progress).fit())


def first_pool(items: Items, ids: Ids, measures: Measures) -> Pool:
    """With the labels in its label column."""
    pool = _as_pool(items, ids, measures)
    if (label := items.column("label")) is not None:
        _add_labels(pool, items.table, label)
    return pool


def _as_pool(items: Items, ids: Ids, measures: Measures) -> Pool:
    columns, cells, has_ids = own_columns(items, ids)
    return Pool(
        *(measures.features, measures.transform, measures.words, measures.contents),
        kind_of(measures.transform, columns).name,
        ids,
        columns,
        cells,
        layers=measures.layers,
        test_rows=items.table.test_rows,
        notes=items.table.notes,
        has_id_column=has_ids,
        media=items.media,
    )


def read_more(
    given: Path | Items,
    options: ReadOptions,
    columns: Sequence[Column],
    transform: Transform,
    progress: Progress = silent,
) -> Pool:
    """Items for a project that has these `columns`, measured by its `transform` as it stands."""
    more = open_more(given, options, columns, transform, progress)
    return replace(more.pool, **vars(more.whole))


@dataclass
class More:
    """Further items, of which only the new ones need be measured."""

    pool: Pool
    """Without any row's measures."""
    source: Source
    exported_ids: Ids | None = None
    """Those of an export, which has ids even where the project has only row numbers."""

    @cached_property
    def whole(self) -> Measures:
        return measures_by(self.source, self.pool.transform)

    def take(self, rows: np.ndarray) -> Measures:
        """The measures of these ascending rows."""
        if len(rows) == len(self.pool):
            return self.whole
        # A file of embeddings is matched with all the rows.
        if "whole" in vars(self) or "embeddings" in versions(self.pool.transform):
            return self.whole.take(rows)
        if not len(rows):
            return self.take(np.zeros(1, int)).take(rows)
        check_numbers(self.source.items)
        items = self.source.items.take(rows)
        items.table.notes = self.pool.notes
        source = replace(self.source, items=items, ids=self.pool.ids.take(rows))
        return measures_by(source, self.pool.transform)


def open_more(
    given: Path | Items,
    options: ReadOptions,
    columns: Sequence[Column],
    transform: Transform,
    progress: Progress,
) -> More:
    columns = [Column(*column) for column in columns]
    found = _opened(given, expecting(options, columns, transform), progress)
    found = kind_of(transform, columns).prepared(found, options)
    source = found.table
    source.pool_columns = dict(columns)
    method, roles = str(transform["method"]), [column.role for column in columns]
    _check_kind(found, kind_of(transform, columns), "image" in roles, transform)

    by_user = stated_roles(source, options)
    stated = found.known | by_user
    if source.header_row is None and len(source.unnamed) == len(source.header) > 0:
        _check_nameless(source, columns, stated, options)
    places = _places(source, columns, stated, measured=method == "columns")
    found.roles = ["ignored"] * len(source.header)
    for place, role in zip(places, roles, strict=True):
        if place is not None:
            found.roles[place] = role
    check_short_rows(found)
    # A column named for the occasion comes before the project's own label column.
    label = next((at for at in stated if stated[at] == "label"), None)
    if label is None and (own := found.column("label")) is not None and own not in by_user:
        label = own
    if extra := [n for at, n in enumerate(source.header) if at not in places and at not in stated]:
        source.notes.append(f"Left out the columns that the project lacks: {listing(extra)}.")

    blank = pa.chunked_array([pa.repeat("", len(source))])
    cells = [blank if place is None else source.columns[place] for place in places]
    table = replace(source, header=[column.name for column in columns], columns=cells)
    items = replace(found, table=table, roles=roles)
    ids = item_ids(items)
    pool = _as_pool(items, ids, Measures(np.empty((0, 0)), transform, None, None))
    if label is not None:
        _add_labels(pool, source, label)
    else:
        unseen = (at for at, role in enumerate(found.roles) if role in HIDDEN_ROLES)
        pool.label_offer = offered_labels(source, unseen, options.classes)
    exported = Ids(source.columns[0]) if source.is_export else None
    return More(pool, Source(items, ids, options, progress), exported)


def _add_labels(pool: Pool, table: Table, at: int) -> None:
    pool.labels, inferred = typed_labels(table, at)
    pool.inferred = inferred.total


def _check_kind(found: Items, kind: Kind, has_files: bool, transform: Transform) -> None:
    name, are_files = found.table.name, found.sketches is not None
    if has_files and not (are_files and found.kind is kind):
        raise InputError(f"The project holds {kind.noun} files, and {name} has none.")
    # Pictures from an array may be measured as its numbers, which any array can give.
    reads_media = versions(transform).keys() - {"table", "embeddings"}
    if isinstance(kind, FileKind) and reads_media and not found.media:
        raise InputError(f"The project holds {kind.noun}s, and {name} has none.")
    if are_files and not has_files:
        raise InputError(f"{name} holds {found.kind.noun} files, and the project does not.")


def _opened(given: Path | Items, options: ReadOptions, progress: Progress) -> Items:
    return given if isinstance(given, Items) else open_items(Path(given), options, progress)


def expecting(options: ReadOptions, columns: Sequence[Column], transform: Transform) -> ReadOptions:
    """A project expects files of its own kind, and columns without names if its own came so."""
    if isinstance(kind := kind_of(transform, columns), FileKind):
        options = replace(options, kind=kind.name)
    nameless = bool(columns) and all(c.name == f"column {at}" for at, c in enumerate(columns, 1))
    if nameless and options.header == "auto" and all(c.role != "number" for c in columns):
        return replace(options, header="none")
    return options


def _check_nameless(
    source: Table, columns: Sequence[Column], stated: dict[int, str], options: ReadOptions
) -> None:
    """Columns without names go by position, so the file must at least look like the project."""
    if set(range(len(columns), len(source.header))) - stated.keys():
        raise InputError(
            f"{source.name} has {counted(len(source.header), 'column')} without names, where the "
            f"project has {len(columns):,}. Ignore those at the end (--ignore-column), or check "
            "the separator (--separator)."
        )
    if options.header == "auto" and len(source) > 1:
        top = [cells.slice(0, SAMPLE_ROWS).to_pylist() for cells in source.columns]
        rows = [list(row) for row in zip(*top, strict=True)]
        if (layout := find_header(rows, ())).header is not None and layout.sure:
            raise InputError(
                f"{source.name} seems to name its columns {listing(rows[layout.header])}, and the "
                "project's have no names. Remove that row, or say it is an item (--header none)."
            )
    for at, column in enumerate(columns[: len(source.header)]):
        if column.role == "text" and (held := guess_content(source, at)) in _NO_TEXTS:
            raise InputError(
                f"Column {at + 1} of {source.name} holds {_NO_TEXTS[held]}, where the project has "
                "its texts."
            )


def _places(
    source: Table, columns: Sequence[Column], stated: dict[int, str], measured: bool
) -> list[int | None]:
    """Where each of the project's columns stands in the new file."""
    if len(source.unnamed) == len(source.header) == len(columns):
        return list(range(len(columns)))
    places = []
    exported = source.own_names() if source.is_export else None
    for name, role in columns:
        place = source.named(name) if exported is None else exported.get(name)
        if role == "image" or (place is None and role == "id"):
            place = next((at for at in stated if stated[at] == role), place)
        if place is None and (role in ("id", "text") or (measured and role in MEASURED)):
            raise InputError(
                f"{source.name} has no column {quoted(name)}, which the project needs. "
                f"Its columns are {listing(source.header)}."
            )
        places.append(place)
    return places


def stored_as_items(
    kind: str,
    known: KnownItems,
    columns: Sequence[Column],
    stored_parts: Callable[[Iterable[int], str], Iterable[bytes]],
) -> Items:
    """What a project stores, to be measured again with these roles.

    `stored_parts` gives some rows' parts of that name, each empty where the item has none.
    """
    table = replace(known.table, notes=[], marks={}, pool_columns=dict(columns))
    items = Items(table, [role for _, role in columns])
    if isinstance(own := kind_named(kind), FileKind):

        def files_at(rows: np.ndarray) -> Iterable[ItemFile]:
            contents = stored_parts(rows.tolist(), own.measured_part)
            return map(ItemFile, (known.ids[row] for row in rows), contents)

        items.media = Media(own, lambda: files_at(np.arange(len(table))), files_at=files_at)
    return items
