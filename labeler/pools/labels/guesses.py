"""Files of other models' guesses: a label for some or all items, and perhaps a confidence."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from labeler.errors import InputError
from labeler.evidence import NO_LABEL
from labeler.label_space import ONE_CLASS, LabelSpace, Tags, label_space
from labeler.models.guesses.source import MOST_SOURCES, Source
from labeler.pools.labels.class_names import (
    MISSING_MARKS,
    NONE_OF_THESE,
    class_key,
    match_class,
    tags_of,
)
from labeler.pools.labels.joining import ITEM_NAME, Join, join
from labeler.pools.labels.known_items import KnownItems
from labeler.pools.options import ReadOptions
from labeler.pools.tables.cells import take
from labeler.pools.tables.label_cells import typed_labels
from labeler.pools.tables.reader import read_table
from labeler.pools.tables.reviews import rejection_notes
from labeler.pools.tables.table import Table
from labeler.wording import counted, listing, quoted

_CONFIDENCE_NAME = re.compile(r"confidence|probability|proba?|score", re.IGNORECASE)
_BLANK, _NOT_A_CLASS = NO_LABEL, -2


class Guesses(NamedTuple):
    sources: list[Source]
    notes: list[str]

    def named(self, name: str) -> "Guesses":
        """Several sources keep their own names, after this one."""
        several = len(self.sources) > 1
        renamed = [replace(s, name=f"{name}: {s.name}" if several else name) for s in self.sources]
        return Guesses(renamed, self.notes)


class Matched(NamedTuple):
    """A table of guesses, with each row's item found."""

    joined: Join
    columns: list[int]
    """One for each source."""
    codes: np.ndarray
    """(rows, sources): a label, or a negative number."""
    confidence: np.ndarray | None


def match_file(
    path: Path, known: KnownItems, classes: Sequence[str], options: ReadOptions
) -> Matched:
    """The file is one source; or has no `label`, and a column for each source."""
    table = read_table(path, options)
    is_guessed = options.header == "auto" and table.header_row and len(table.header) <= 3
    if is_guessed and sum(match_class(name, classes) is not None for name in table.header) == 1:
        table = read_table(path, replace(options, header="none"))
    return match_table(table, known, classes, options)


def read_each(
    paths: Sequence[Path], known: KnownItems, classes: Sequence[str], space: LabelSpace = ONE_CLASS
) -> Guesses:
    """Sources are named after their files."""
    options = ReadOptions(classes=tuple(classes), multilabel=space.multilabel)
    files = [(match_file(path, known, classes, options), path.stem) for path in paths]
    return together([sources_in(*file, known, classes) for file in files])


def together(parts: Sequence[Guesses]) -> Guesses:
    sources = [source for part in parts for source in part.sources]
    names = [source.name for source in sources]
    check_count(len(names))
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two sources of suggestions are named {quoted(twice[0])}. Rename one.")
    return Guesses(sources, [note for part in parts for note in part.notes])


def check_count(sources: int) -> None:
    if sources > MOST_SOURCES:
        raise InputError(f"Suggestions may come from {MOST_SOURCES} sources, not from {sources:,}.")


def match_table(
    table: Table, known: KnownItems, classes: Sequence[str], options: ReadOptions
) -> Matched:
    table.options = replace(table.options, classes=tuple(classes))
    table.pool_columns = dict(known.columns)
    columns = _label_columns(table, known, classes, options)
    check_count(len(columns))
    scores = [at for at, own in enumerate(table.header) if _CONFIDENCE_NAME.fullmatch(own)]
    if len(table.unnamed) == len(table.header) == columns[-1] + 2:
        scores = [columns[-1] + 1] * (not len(table.parse(columns[-1] + 1).strays))
    sure = _confidence(table, scores[0]) if scores and len(columns) == 1 else None
    codes = np.column_stack([_codes(table, at, classes) for at in columns])
    others = [at for at in range(len(table.header)) if at not in (*columns, *scores)]
    joined = join(table, known, others, lambda at: tuple(codes[at].tolist()), options.id_column)
    return Matched(joined, columns, codes, sure)


def sources_in(matched: Matched, name: str, known: KnownItems, classes: Sequence[str]) -> Guesses:
    (joined, columns, codes, sure), table = matched, matched.joined.table
    sources, notes, space = (
        [],
        list[str](),
        label_space(len(classes), table.tag_options is not None),
    )
    for column, own in zip(columns, codes.T, strict=True):
        notes += rejection_notes(table, column)
        notes += _notes_on_other_words(table, column, own, classes)
        if space.multilabel and _BLANK in own and 0 not in own:
            notes.append(
                f"Took a blank in {table.name} for no suggestion. If it stands for no tags, write "
                f"'[]' or {NONE_OF_THESE!r}."
            )
        given = np.flatnonzero(own >= 0)
        rows = joined.rows[given]
        if (rows < 0).any():
            raise joined.stranger(int(given[rows.argmin()]), known)
        labels = space.full(len(known.ids))
        labels[rows] = own[given]
        if (differs := labels[rows] != own[given]).any():
            raise InputError(
                f"{table.place(int(given[differs.argmax()]))}: the item "
                f"{quoted(known.ids[rows[differs.argmax()]])} has two different suggestions. "
                "Give each source a file or a column of its own."
            )
        confidence = np.full(len(labels), np.nan, np.float32)
        if sure is not None:
            confidence[rows] = sure[given]
        title = name if len(columns) == 1 else table.header[column]
        sources.append(Source(title, labels, confidence, space=space))
    return Guesses(sources, notes)


def _label_columns(
    table: Table, known: KnownItems, classes: Sequence[str], options: ReadOptions
) -> list[int]:
    if options.label_column is not None:
        return [table.find(options.label_column)]
    if "label" in table.implied.values():
        return [table.header.index(name) for name, role in table.implied.items() if role == "label"]
    if (named := table.named("label")) is not None or len(table.header) == 1:
        return [named or 0]
    shown = {table.named(column.name) for column in known.columns if column.visible}
    fitting = [
        at
        for at, name in enumerate(table.header)
        if at not in shown
        and not ITEM_NAME.fullmatch(name)
        and not _CONFIDENCE_NAME.fullmatch(name)
        if _are_mostly_classes(_codes(table, at, classes))
    ]
    if not fitting:
        raise InputError(
            f"{table.name} has no column 'label', nor another that holds the classes "
            f"{listing(classes)}. Its columns are {listing(table.header)}."
        )
    return fitting


def _codes(table: Table, column: int, classes: Sequence[str]) -> np.ndarray:
    places = dict.fromkeys(MISSING_MARKS, _BLANK)
    places |= {class_key(name): place for place, name in enumerate(classes)}
    given, inferred = typed_labels(table, column)
    typed = given.over(inferred)
    if table.tag_options:
        space = Tags(len(classes))
        codes = (_tag_code(name, places, space) for name in typed.names)
        return typed.decoded(codes, _BLANK, space.dtype)
    codes = (places.get(class_key(name), _NOT_A_CLASS) for name in typed.names)
    return typed.decoded(codes, _BLANK, np.int16)


def _tag_code(typed: str, places: dict[str, int], space: Tags) -> int:
    """A set with a word that is no tag is no guess."""
    tags = [places.get(class_key(tag), _NOT_A_CLASS) for tag in tags_of(typed)]
    return space.label_of(tags) if min(tags, default=0) >= 0 else _NOT_A_CLASS


def _are_mostly_classes(codes: np.ndarray) -> bool:
    return bool(np.sum(codes >= 0) > np.sum(codes == _NOT_A_CLASS))


def _notes_on_other_words(
    table: Table, column: int, codes: np.ndarray, classes: Sequence[str]
) -> list[str]:
    """A language model now and then answers with something else, which is no guess."""
    strange = np.flatnonzero(codes == _NOT_A_CLASS)
    words = listing(take(table.columns[column], strange).cast("string").unique().to_pylist(), 3)
    if not _are_mostly_classes(codes):
        held = f"holds {words} for the classes {listing(classes)}" if len(strange) else "is empty"
        raise InputError(f"Column {quoted(table.header[column])} of {table.name} {held}.")
    left = f"Left out {counted(len(strange), 'suggestion')} in {table.name} naming no class"
    return [f"{left}: {words}."] if len(strange) else []


def _confidence(table: Table, column: int) -> np.ndarray:
    parsed = table.parse(column)
    if len(parsed.strays):
        row = int(parsed.strays[0])
        raise InputError(
            f"{table.place(row)}: the confidence {quoted(table.cell(row, column))} is no number."
        )
    return parsed.values.clip(-1e30, 1e30)
