"""From a file to a pool: a new one, more items for a project, or new features for its items."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from labeler.errors import InputError
from labeler.pools.export import OUR_COLUMNS, export_header, original_name
from labeler.pools.features.choice import apply_features, fit_features
from labeler.pools.formats.grid import gather
from labeler.pools.items import (
    Items,
    check_short_rows,
    checked_ids,
    item_ids,
    settle_roles,
    typed_labels,
)
from labeler.pools.opening import open_items
from labeler.pools.options import ReadOptions
from labeler.pools.pictures.images import StoredPictures, screen_pictures
from labeler.pools.pool import Column, Pool, Transform
from labeler.pools.tables.roles import MEASURED, stated_roles
from labeler.pools.tables.table import Table
from labeler.progress import Progress, silent
from labeler.wording import listing, quoted


def read_pool(path: Path, options: ReadOptions, progress: Progress = silent) -> Pool:
    items = open_items(Path(path), options, progress)
    settle_roles(items, options)
    ids = checked_ids(items)
    features, transform = fit_features(items, ids, options, progress)
    pool = _as_pool(items, ids, features, transform, items.column("label"))
    if items.table.is_export:
        _drop_our_columns(pool)
    return pool


def _as_pool(
    items: Items, ids: list[str], features: np.ndarray, transform: Transform, label: int | None
) -> Pool:
    table = items.table
    labels, inferred = (None, {}) if label is None else typed_labels(table, label)
    return Pool(
        items.kind,
        ids,
        [Column(*column) for column in zip(table.header, items.roles, strict=True)],
        table.columns,
        features,
        transform,
        labels=labels,
        inferred=inferred,
        notes=table.notes,
        has_id_column=items.id_column is not None,
        picture_source=partial(screen_pictures, items.pictures) if items.pictures else None,
    )


def _drop_our_columns(pool: Pool) -> None:
    """Takes off what an export added, so that exporting again gives the same columns."""
    pairs = list(zip(pool.columns, pool.cells, strict=True))
    kept = [(column, cells) for column, cells in pairs if column.name not in OUR_COLUMNS]
    kept = [(column._replace(name=original_name(column.name)), cells) for column, cells in kept]
    ours, ids = pairs[0]
    if ours.role == "id":
        copies = [
            at for at, (own, cells) in enumerate(kept) if own.role == "shown" and cells == ids
        ]
        if copies:
            kept[copies[0]] = (kept[copies[0]][0]._replace(role="id"), ids)
        elif all(own == str(row) for row, own in enumerate(pool.ids)):
            pool.has_id_column = False
        elif not any(own.name == "id" or own.role == "image" for own, _ in kept):
            kept.insert(0, (ours, ids))
    pool.columns, pool.cells = [own for own, _ in kept], [cells for _, cells in kept]


def read_more(
    path: Path,
    options: ReadOptions,
    columns: Sequence[Column],
    transform: Transform,
    first_row: int,
    progress: Progress = silent,
) -> Pool:
    """Items for a project that has these `columns`, measured by its `transform` as it stands."""
    columns = [Column(*column) for column in columns]
    found = open_items(Path(path), _expecting(options, columns), progress)
    source = found.table
    method, roles = str(transform["method"]), [column.role for column in columns]
    if "image" in roles and found.pixels is None:
        raise InputError(f"The project holds picture files, and {source.name} has none.")
    if method == "model" and "text" not in roles and not found.pictures:
        raise InputError(f"The project holds pictures, and {source.name} has none.")
    if found.pixels is not None and "image" not in roles:
        raise InputError(f"{source.name} holds picture files, and the project does not.")

    stated = found.known | stated_roles(source, options)
    places = _places(source, columns, stated, measured=method == "columns")
    found.roles = ["ignored"] * len(source.header)
    for place, role in zip(places, roles, strict=True):
        if place is not None:
            found.roles[place] = role
    check_short_rows(found)
    # A column named for the occasion comes before the project's own label column.
    label = next((at for at in stated if stated[at] == "label"), None)
    if label is None and (own := found.column("label")) is not None and own not in stated:
        label = own
    if extra := [n for at, n in enumerate(source.header) if at not in places and at not in stated]:
        source.notes.append(f"Left out the columns that the project lacks: {listing(extra)}.")

    blank = pa.chunked_array([pa.repeat("", len(source))])
    cells = [blank if place is None else source.columns[place] for place in places]
    table = replace(source, header=[column.name for column in columns], columns=cells)
    items = replace(found, table=table, roles=roles)
    ids = item_ids(items, first_row)
    features = apply_features(items, ids, transform, options, progress)
    pool = _as_pool(items, ids, features, transform, None)
    if label is not None:
        pool.labels, pool.inferred = typed_labels(source, label)
    return pool


def _expecting(options: ReadOptions, columns: Sequence[Column]) -> ReadOptions:
    """A project whose columns came without names expects the same of further files."""
    nameless = bool(columns) and all(c.name == f"column {at}" for at, c in enumerate(columns, 1))
    if nameless and options.header == "auto" and all(c.role != "number" for c in columns):
        return replace(options, header="none")
    return options


def _places(
    source: Table, columns: Sequence[Column], stated: dict[int, str], measured: bool
) -> list[int | None]:
    """Where each of the project's columns stands in the new file."""
    if len(source.unnamed) == len(source.header) == len(columns):
        return list(range(len(columns)))
    places = []
    names = [column.name for column in columns]
    expected = export_header(names)[3:-1] if source.is_export else names
    for name, (_, role) in zip(expected, columns, strict=True):
        place = source.named(name)
        if role == "image" or (place is None and role == "id"):
            place = next((at for at in stated if stated[at] == role), place)
        if place is None and (role in ("id", "text") or (measured and role in MEASURED)):
            raise InputError(
                f"{source.name} has no column {quoted(name)}, which the project needs. "
                f"Its columns are {listing(source.header)}."
            )
        places.append(place)
    return places


def refit_features(
    kind: str,
    columns: Sequence[Column],
    ids: Sequence[str],
    rows: Iterable[Sequence[str]],
    pictures: Iterable[bytes],
    options: ReadOptions,
    progress: Progress = silent,
) -> tuple[np.ndarray, Transform]:
    """Features from what a project stores: by a model, an embeddings file, or the default way."""
    table = Table("The project", [], [], np.arange(1, len(ids) + 1), decimal=options.decimal)
    items = Items(table)
    if options.embeddings is None and kind == "image":
        items.pictures = StoredPictures(pictures)
        if not options.model:
            from labeler.pools.features.picture_features import shrink_all

            items.pixels = shrink_all(items.pictures)
    elif options.embeddings is None:
        # The leading cell keeps a row whose own cells are all empty.
        table.columns = gather(table.name, enumerate(("item", *row) for row in rows)).columns[1:]
        table.header = [name for name, _ in columns]
        table.separator = ","
        items.roles = [role for _, role in columns]
    return fit_features(items, list(ids), options, progress)
