"""A table's tags: in one column, or as a column of 0 and 1 for each tag.

A blank cell is an item that nobody has labeled, unless the options say that it has no tags.
"""

import json
import re
from collections.abc import Collection
from fnmatch import fnmatchcase

import numpy as np
import pyarrow as pa

from labeler.errors import InputError
from labeler.label_space import TAG_SEPARATOR
from labeler.pools.formats.grid import text_array
from labeler.pools.labels.class_names import (
    MISSING_MARKS,
    NONE_OF_THESE,
    class_key,
    encode_labels,
    in_words,
    typed_label,
)
from labeler.pools.labels.tag_cells import UnclearCellError, read_cells
from labeler.pools.labels.typed import TypedLabels
from labeler.pools.options import ReadOptions
from labeler.pools.tables.cells import first_distinct
from labeler.pools.tables.table import Table
from labeler.wording import counted, listing, quoted

TAGS_NAME = re.compile(r"(.*[ _.-])?(tags?|labels?)|cats", re.IGNORECASE)
MOST_TAGS = 1000

_GATHERED = "tags"
_LISTS_NAME = re.compile(r"labels?|cats", re.IGNORECASE)
_PREFIX = re.compile(r"(?:tags?|labels?|cats|class)[ _.:-]+(?=\S)", re.IGNORECASE)
_YES, _NO = {"1", "true", "yes", "y", "x", "✓", "✔"}, {"0", "false", "no", "n"}
_ON, _OFF, _BLANK, _OTHER = 1, 0, -1, -2
_TAG_SHARE = 0.8


def prepare_tags(table: Table, options: ReadOptions) -> None:
    """Finds the column of tags that the file's layout implies."""
    is_doccano = {"label", "Comments"} <= set(table.header)
    if is_doccano:  # It writes an empty list whether or not anyone has looked at the item.
        table.no_labels["label"] = {"[]"}
        table.implied.setdefault("Comments", "ignored")
    for at, name in enumerate(table.header):
        is_free = not table.is_export and "label" not in table.implied.values()
        if is_free and _LISTS_NAME.fullmatch(name) and (is_doccano or _holds_lists(table, at)):
            table.implied.setdefault(name, "label")
    _gather_flags(table, options)


def typed_tags(table: Table, at: int, options: ReadOptions) -> TypedLabels:
    (cells, codes), name = table.encoded(at), table.header[at]
    try:
        found, joiner = read_cells(
            cells, [*_known(options), *options.label_map] if options.classes else []
        )
    except UnclearCellError as unclear:
        place = table.place(int(np.argmax(codes == cells.index(unclear.cell))))
        raise InputError(
            f"{place}: {quoted(unclear.cell)} in column {quoted(name)} {unclear.why}"
        ) from None
    found |= dict.fromkeys(table.no_labels.get(name, ()))
    blank = NONE_OF_THESE if options.blank_is_none and not table.is_export else None
    labels = [blank if (tags := found[cell]) is None else typed_label(tags) for cell in cells]
    typed = TypedLabels.of(labels).take(codes)

    notes = []
    if joiner != TAG_SEPARATOR:
        notes.append(f"Took {joiner!r} to join the tags in column {quoted(name)}.")
    if None in labels and NONE_OF_THESE not in labels and not table.is_export:
        notes.append(
            f"Took {counted(len(typed) - typed.total, 'item')} with nothing in column "
            f"{quoted(name)} as not labeled. If such an item has no tags, say so "
            "(--blank-is-none)."
        )
    table.notes += [note for note in notes if note not in table.notes]
    return typed


def tags_in(table: Table, at: int, options: ReadOptions) -> list[str] | None:
    """The tags that a column holds, in order. None if its cells can hardly be tags."""
    sample = _tags_by_cell(set(table.sample(at)), options)
    uses = [class_key(tag) for tags in sample or () for tag in tags]
    if sample is None or len(set(uses)) > max(MOST_TAGS / 10, len(uses) / 2):
        return None
    every = _tags_by_cell(table.encoded(at)[0], options)
    names, _ = encode_labels([tag for tags in every or () for tag in tags])
    return names if every is not None and len(names) <= MOST_TAGS else None


def holds_known_tags(table: Table, at: int, options: ReadOptions) -> bool:
    """Whether its cells are mostly made of the options' classes."""
    keys, cells = set(map(class_key, _known(options))), table.columns[at]
    by_cell = _tags_by_cell(first_distinct(cells, 199), options) if keys else None
    known = [class_key(tag) in keys for tags in by_cell or () for tag in tags]
    return bool(known) and sum(known) >= _TAG_SHARE * len(known)


def _holds_lists(table: Table, at: int) -> bool:
    cells = set(table.encoded(at)[0]) - {""}
    return bool(cells) and all(re.match(r"""\[(["'\d]|\]$)""", cell) for cell in cells)


def _tags_by_cell(cells: Collection[str], options: ReadOptions) -> list[list[str]] | None:
    try:
        return [tags or [] for tags in read_cells(cells, _known(options))[0].values()]
    except UnclearCellError:
        return None


def _known(options: ReadOptions) -> list[str]:
    return [*options.classes, *options.former_classes]


def _gather_flags(table: Table, options: ReadOptions) -> None:
    """Columns of 0 and 1 are hidden, and a further column lists each row's tags."""
    wanted = options.label_column
    named = _named_columns(table, wanted) if wanted else []
    if named:
        tags = {at: _tag_of(table.header[at], options) or table.header[at] for at in named}
    elif len(tags := _flag_columns(table, options)) < 2:
        return
    names = [table.header[at] for at in tags]
    table.implied |= dict.fromkeys(names, "ignored")
    others = [name for name in table.header if name not in names]
    has_labels = "label" in table.implied.values() or any(map(TAGS_NAME.fullmatch, others))
    lacking = _lacking(tags.values(), options)
    if not named and (has_labels or lacking or class_key(wanted or _GATHERED) != _GATHERED):
        why = f", and there is none for {listing(lacking, 5)}" if lacking else ""
        table.notes.append(
            f"The columns {listing(names, 5)} are named after tags{why}. They are hidden, and read "
            "as labels only if you name them all, with commas between them (--label-column)."
        )
        return
    cells = _listed_flags(table, tags)
    table.header.append(name := wanted if wanted and named else _GATHERED)
    table.columns.append(pa.chunked_array([cells]))
    table.implied[name] = "label"
    if struck := [table.row_numbers[table.struck_rows(at)] for at in tags if table.struck]:
        table.struck[name] = np.concatenate(struck).tolist()
    table.notes.append(f"Column {quoted(name)} lists the tags of the columns {listing(names, 5)}.")


def _named_columns(table: Table, wanted: str) -> list[int]:
    """`--label-column` may name several: `a,b,c`, or `tag_*`."""
    if table.named(wanted) is not None:
        return []
    if "*" in wanted:
        pattern = wanted.replace("[", "[[]")
        return [at for at, name in enumerate(table.header) if fnmatchcase(name, pattern)]
    names = re.split(r"[,|]", wanted)
    return list(dict.fromkeys(map(table.find, names))) if len(names) > 1 else []


def _tag_of(column: str, options: ReadOptions) -> str | None:
    """The tag that a column is named after. Of unknown tags, only a prefix tells: `tag_refund`."""
    bare = column[prefix.end() :] if (prefix := _PREFIX.match(column)) else None
    if not (known := _known(options)):
        return bare
    for key in (class_key, in_words):
        for name in filter(None, (column, bare)):
            if found := next((tag for tag in known if key(tag) == key(name)), None):
                return found
    return bare


def lacking_columns(table: Table, options: ReadOptions) -> list[str]:
    """Where only some of the tags have a column of 0 and 1, the others."""
    tags = _flag_columns(table, options) if options.multilabel else {}
    return _lacking(tags.values(), options) if tags else []


def _flag_columns(table: Table, options: ReadOptions) -> dict[int, str]:
    found = {at: _tag_of(name, options) for at, name in enumerate(table.header)}
    return {at: tag for at, tag in found.items() if tag and _are_flags(table, at)}


def _lacking(tags: Collection[str], options: ReadOptions) -> list[str]:
    covered = {options.classes[at] for tag, at in options.former_classes.items() if tag in tags}
    return [name for name in options.classes if name not in tags and name not in covered]


def _flags(table: Table, at: int) -> np.ndarray:
    meanings = dict.fromkeys(MISSING_MARKS, _BLANK) | dict.fromkeys(_YES, _ON)
    meanings |= dict.fromkeys(_NO, _OFF)
    cells, codes = table.encoded(at)
    keys = (class_key(cell.replace(",", ".")) for cell in cells)
    return np.array([meanings.get(key, _OTHER) for key in keys], np.int8)[codes]


def _are_flags(table: Table, at: int) -> bool:
    """A few slips apart, which are then refused by name."""
    flags = _flags(table, at)
    return bool(np.sum(flags == _OTHER) <= np.sum(flags >= 0) / 4)


def _listed_flags(table: Table, tags: dict[int, str]) -> pa.Array:
    """Where no cell says no, people only ticked, and a blank beside a tick says no."""
    columns, names = list(tags), np.array(list(tags.values()), object)
    flags = np.column_stack([_flags(table, at) for at in columns])
    is_blank = flags == _BLANK
    is_unlabeled = is_blank.all(axis=1, keepdims=True)
    is_unclear = is_blank & ~is_unlabeled & (flags == _OFF).any()
    for wrong, why in (
        (flags == _OTHER, "is neither 0 nor 1."),
        (is_unclear, "says neither 0 nor 1, as its row's other tags do. Fill it in."),
    ):
        if wrong.any():
            row, place = map(int, np.argwhere(wrong)[0])
            cell, name = table.cell(row, columns[place]), table.header[columns[place]]
            what = quoted(cell) if cell.strip() else "the empty cell"
            raise InputError(f"{table.place(row)}: {what} in column {quoted(name)} {why}")
    packed = np.packbits(np.hstack([is_unlabeled, flags == _ON]), axis=1)
    _, firsts, codes = np.unique(
        packed.view(f"V{packed.shape[1]}")[:, 0], return_index=True, return_inverse=True
    )
    listed = (json.dumps(names[flags[row] == _ON].tolist(), ensure_ascii=False) for row in firsts)
    cells = ["" if blank else own for own, blank in zip(listed, is_unlabeled[firsts], strict=True)]
    return text_array(cells).take(codes)
