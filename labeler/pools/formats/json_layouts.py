"""Finds the records in a JSON object: under any path, by their keys, or as columns."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from labeler.errors import InputError
from labeler.pools.formats.files import File
from labeler.pools.labels.class_names import match_class
from labeler.pools.tables.layout import CODE, COMMON_NAME
from labeler.wording import listing, quoted

_PAGING = re.compile(
    r"(next|prev|previous|start|end)[_-]?(page|cursor|url|link|token|page_?token)?|_?links"
    r"|has_?more|paging|pagination|cursor|page|offset|.*next_?link|response_metadata",
    re.IGNORECASE,
)
_ABOUT_A_PAGE = re.compile(
    rf"{_PAGING.pattern}|_?meta(data)?|total.*|count|limit|per_page|ok|status|kind|object|info",
    re.IGNORECASE,
)
_NAMES_OF_COLUMNS = ("columns", "fields", "header", "headers", "cols")
_EACH = "[]"
"""In a path, it stands for each record of a list: `products[].reviews`."""
_PART_OF_A_RECORD = re.compile(
    r"messages|turns|conversations?|dialog(ue)?|chat|thread|utterances|history|replies|comments"
    r"|annotations|completions|predictions|spans|entities|options|choices",
    re.IGNORECASE,
)
_PROSE_WORDS = 4
_GROUP = "group"
_FEWEST_KEYS = 5  # With fewer, {"Q1": "yes", "Q2": "no"} is one record.
_SAMPLED = 50


@dataclass
class Records:
    records: Iterable[Any]
    paths: list[str] = field(default_factory=list)
    """Where these lie, and then where others do."""
    notes: list[str] = field(default_factory=list)
    hidden: tuple[str, ...] = ()


def is_page(value: dict[str, Any]) -> bool:
    """Whether it is one reply of an API: lists of records, and how to get the next ones."""
    others = [key for key in value if not isinstance(value[key], list)]
    return any(map(_PAGING.fullmatch, others)) and all(map(_ABOUT_A_PAGE.fullmatch, others))


def records_in(file: File, document: dict[str, Any], path: str | None = None) -> Records | None:
    """Those at `path`; without one, those that the options name, or else the largest set."""
    found = dict(_candidates(document, "", file.options.classes))
    if path is not None or not found:
        return found.get(path or "")
    paths = sorted(found, key=lambda own: -_size(found[own]))
    if wanted := (file.options.sheet or "").partition(_EACH)[0]:
        if wanted not in paths:
            raise InputError(
                f"{file.name} has no records under {quoted(wanted)}, but under {listing(paths)}."
            )
        paths.sort(key=lambda own: own != wanted)
    chosen, notes = found[paths[0]], []
    if paths[1:]:
        notes.append(
            f"Read the records under {quoted(paths[0])}, "
            f"and left out those under {listing(paths[1:], 5)} (--sheet)."
        )
    elif paths[0]:
        notes.append(f"Read the records under {quoted(paths[0])}.")
    return replace(chosen, paths=paths, notes=notes + chosen.notes)


def inner_records(file: File, outer: Records, sample: Sequence[Any]) -> Records | None:
    """Records may only group the items, as products do their reviews. These then take their cells.

    `sample` is the start of `outer.records`, which may be a stream.
    """
    if not sample or not all(isinstance(record, dict) for record in sample):
        return None
    path = "".join(outer.paths[:1]).removesuffix(_EACH) + _EACH
    lists = {
        f"{path}.{key}": key
        for key in sample[0]
        if any(_holds_prose(one) for own in sample[:_SAMPLED] for one in _objects(own.get(key)))
    }
    if wanted := file.options.sheet:
        chosen = next(
            (own for own in lists if wanted == own or wanted.startswith(own + _EACH)), None
        )
    elif file.suffix == ".json" and not any(map(_holds_prose, sample)):
        chosen = next((own for own in lists if not _PART_OF_A_RECORD.fullmatch(lists[own])), None)
    else:
        chosen = None
    if chosen is None:
        return None
    key = lists[chosen]
    records = [
        one
        | {
            (f"parent.{name}" if name in one else name): group[name]
            for name in group
            if name != key
        }
        for group in outer.records
        for one in _objects(group.get(key) if isinstance(group, dict) else None)
    ]
    note = f"Read the records under {quoted(chosen)}, each with its group's cells (--sheet)."
    found = replace(outer, records=records, paths=[chosen, path, *outer.paths[1:]], notes=[note])
    return inner_records(file, found, records[:_SAMPLED]) or found


def _objects(value: Any) -> list[dict[str, Any]]:
    return [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []


def _holds_prose(record: dict[str, Any]) -> bool:
    return any(
        _holds_prose(cell) if isinstance(cell, dict) else len(cell.split()) >= _PROSE_WORDS
        for cell in record.values()
        if isinstance(cell, str | dict)
    )


def _size(found: Records) -> float:
    """Many records count for more than a long one."""
    records = list(found.records)
    sample = records[:_SAMPLED]
    return len(records) * (len(str(sample)) / len(sample)) ** 0.5


def _candidates(
    value: dict[str, Any], path: str, classes: Sequence[str]
) -> Iterator[tuple[str, Records]]:
    found = _from_lists(value, classes) or _from_objects(value) or _from_pairs(value)
    if found:
        yield path, found
        return
    for key, inner in value.items():
        own = f"{path}.{key}" if path else key
        if isinstance(inner, dict):
            yield from _candidates(inner, own, classes)
        elif isinstance(inner, list) and inner and key not in _NAMES_OF_COLUMNS:
            if _are(list, inner):
                yield own, Records(_named(inner, value))
            elif _are(dict, inner) or (_are(str, inner) and _outweighs(inner, value)):
                yield own, Records(inner)


def _are(kind: type, values: Collection[Any]) -> bool:
    """A number is a kind of `str` here, and no text."""
    return all(type(value) is kind or value is None for value in values) and any(values)


def _outweighs(texts: list[str], parent: dict[str, Any]) -> bool:
    """Whether a list of texts is what an object holds, and not one record's tags."""
    beside = [value for value in parent.values() if isinstance(value, str)]
    return len(texts) > 1 and all(len(cell) < len(str(texts[:_SAMPLED])) / 4 for cell in beside)


def _named(rows: list[list[Any]], parent: dict[str, Any]) -> Sequence[Any]:
    """Rows beside a list of their columns, as pandas' `split` writes them."""
    for key in _NAMES_OF_COLUMNS:
        if isinstance(columns := parent.get(key), list):
            names = [str(one.get("name") if isinstance(one, dict) else one) for one in columns]
            if all(len(row or ()) == len(set(names)) == len(names) for row in rows):
                records = [dict(zip(names, row, strict=True)) for row in rows]
                index = parent.get("index")
                is_indexed = isinstance(index, list) and len(index) == len(rows)
                return (
                    _with_keys(list(map(str, parent["index"])), records) if is_indexed else records
                )
    return rows


def _from_lists(value: dict[str, Any], classes: Sequence[str]) -> Records | None:
    """A list for each column; or for each group of items, such as "train" and "test"."""
    lists = list(value.values())
    if len(lists) < 2 or not _are(list, lists) or None in lists or "columns" in value:
        return None
    first = [own[0] for own in lists if own]
    names_columns = any(COMMON_NAME.fullmatch(key.casefold()) for key in value)
    names_classes = all(match_class(key, classes) is not None for key in value)
    if _are(dict, first):
        if any(set(record) != set(first[0]) for record in first):
            return None
    elif len(set(map(len, lists))) == 1 and not names_classes:
        return Records([dict(zip(value, row, strict=True)) for row in zip(*lists, strict=True)])
    elif names_columns or not _are(str, first):
        return None
    records = [
        {_GROUP: key} | (one if isinstance(one, dict) else {"text": one})
        for key, own in value.items()
        for one in own
    ]
    note = f"Read the records under {listing(list(value))}, which the column {_GROUP!r} names."
    return Records(records, notes=[note], hidden=(_GROUP,))


def _from_objects(value: dict[str, Any]) -> Records | None:
    """An object for each record, or for each column. pandas writes both."""
    objects = list(value.values())
    if not objects or not all(isinstance(one, dict) and one for one in objects):
        return None
    outer, inner = list(value), list(dict.fromkeys(key for one in objects for key in one))
    if not set(objects[0]).intersection(*objects[1:]):
        return None
    if len(outer) == 1 and not _counts(inner):  # Only a wrapper.
        return None
    if _counts(inner) != _counts(outer):
        by_column = _counts(inner)
    elif _names_columns(inner) != _names_columns(outer):
        by_column = _names_columns(outer)
    else:
        by_column = len(inner) > len(outer)
    if len(outer) == 1 and any(isinstance(cell, dict) for cell in objects[0].values()):
        return None
    if by_column:
        records = [{name: column.get(key) for name, column in value.items()} for key in inner]
        return Records(_with_keys(inner, records))
    return Records(_with_keys(outer, objects))


def _from_pairs(value: dict[str, Any]) -> Records | None:
    """A text or a label for each id."""
    if len(value) < _FEWEST_KEYS or not all(map(CODE.fullmatch, value)):
        return None
    is_plain = _are(str, value.values()) or _counts(list(value))
    if not is_plain or any(isinstance(cell, dict) for cell in value.values()):
        return None
    return Records([{"id": key, "value": cell} for key, cell in value.items()])


def _counts(keys: list[str]) -> bool:
    return set(keys) == set(map(str, range(len(keys))))


def _names_columns(keys: list[str]) -> bool:
    return any(COMMON_NAME.fullmatch(key.casefold()) for key in keys)


def _with_keys(keys: list[str], records: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The keys are the records' ids, unless they only count them."""
    if keys == list(map(str, range(len(keys)))):
        return records
    name = "key" if any("id" in map(str.casefold, record) for record in records) else "id"
    return [{name: key} | record for key, record in zip(keys, records, strict=True)]
