"""JSON and JSON Lines: one item a record, wherever in the document the records lie."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from labeler.errors import InputError
from labeler.pools.formats.files import File
from labeler.pools.formats.grid import Grid, gather, text_array
from labeler.pools.formats.json_layouts import Records, inner_records, is_page, records_in
from labeler.pools.formats.label_studio import from_tasks, is_task
from labeler.wording import listing

BINARY = "(binary data)"

_START = re.compile(r'\s*(\[?\s*\{\s*"|\[\s*\[\s*["\d-]|\[\s*"[^"\n]*"\s*,)')
_SPACE = re.compile(r"[\s,]*(```\s*)?")
_LINE_SUFFIXES = (".jsonl", ".ndjson")
_MESSAGE_KEYS = ({"role", "content"}, {"role", "parts"}, {"from", "value"}, {"speaker", "text"})
_RECORDS_TO_JUDGE_BY = 1024

Numbered = Iterator[tuple[int, Any]]


class _Number(str):
    """A JSON number, as typed."""


_decoder = json.JSONDecoder(parse_float=_Number, parse_int=_Number, parse_constant=_Number)


def recognizes(file: File) -> bool:
    start = "".join(file.first_lines)[:1000]
    return file.suffix in (".json", *_LINE_SUFFIXES) or bool(_START.match(start))


def is_one_document(file: File) -> bool:
    return file.suffix not in _LINE_SUFFIXES


def read(file: File) -> list[Grid]:
    """Nested objects become columns like `a.b`."""
    try:
        found, records = _records(file)
        start, tasks = list(islice(records, _RECORDS_TO_JUDGE_BY)), None
        records = chain(start, records)
        if any(is_task(record) for _, record in start):
            tasks = from_tasks(file.name, records, file.options)
            records = enumerate(tasks.records, 1)
        elif not any(map(_is_chat, sample := [record for _, record in start])):
            outer = replace(found, records=(record for _, record in records))
            if inner := inner_records(file, outer, sample):
                found, records = inner, enumerate(inner.records, 1)
        if start and _are_messages(start[0][1]):
            grid = _keyed(file.name, ((at, {"messages": own}) for at, own in records))
        elif all(isinstance(record, list) for _, record in start):
            # As in a CSV file, the first row may be a header.
            rows = ((at, row if isinstance(row, list) else [row]) for at, row in records)
            grid = gather(file.name, ((at, list(map(_cell, row))) for at, row in rows))
        else:
            grid = _keyed(file.name, records)
    except RecursionError:
        raise InputError(f"{file.name} is nested too deeply to be a table.") from None
    grid.widths, grid.encoding, grid.unit = None, file.encoding, "record"
    grid.notes, grid.implied = list(found.notes), dict.fromkeys(found.hidden, "ignored")
    if found.paths[1:]:
        grid.sheet, grid.sheets = found.paths[0], found.paths
    if tasks:
        grid.implied, grid.notes = tasks.implied, grid.notes + tasks.notes
    return [grid]


def _keyed(file: str, records: Numbered) -> Grid:
    names: list[str] = []
    places: dict[str, int] = {}
    spelled: dict[str, str] = {}

    def place_of(name: str, beside: dict[str, str]) -> int:
        """A new key is a new column, unless it stands in for a known one in another case."""
        if name not in places:
            known = spelled.setdefault(name.strip().casefold(), name)
            if known in beside:
                places[name] = len(names)
                names.append(name)
            else:
                places[name] = places[known]
        return places[name]

    def as_row(record: Any) -> list[str]:
        if isinstance(record, list):
            record = {f"column {place}": value for place, value in enumerate(record, 1)}
        cells = dict(_flatten(record if isinstance(record, dict) else {"value": record}))
        placed = {place_of(name, cells): cell for name, cell in cells.items()}
        if len(placed) < len(cells):
            raise InputError(
                f"{file} has keys that differ only in letter case, now as one column and "
                f"now as two: {listing(list(cells))}. Rename one."
            )
        return [placed.get(place, "") for place in range(len(names))]

    grid = gather(file, ((number, as_row(record)) for number, record in records))
    grid.names = text_array(names[: len(grid.columns)]).to_pylist()
    return grid


def _records(file: File) -> tuple[Records, Numbered]:
    """A file of several values has a record in each, unless they are the pages of an API."""
    values = _values(file.name, file.lines())
    start = list(islice(values, 2))
    values, first = chain(start, values), start[0][1] if start else None
    is_array = isinstance(first, list) and (len(start) == 1 or _holds_objects(first))
    # Among other lists of messages, in this file or in its folder, each is one conversation.
    if is_array and not ((start[1:] or file.has_siblings) and _are_messages(first)):
        arrays = (value if isinstance(value, list) else [value] for _, value in values)
        values = enumerate(chain.from_iterable(arrays), 1)
        first = next(iter(first or ()), None)
    elif len(start) == 1 and isinstance(first, dict) and not is_task(first):
        found = None if _is_record(file, first) else records_in(file, first)
        if found and (len(list(found.records)) > 1 or "id" not in first):
            return found, enumerate(found.records, 1)
    if not (isinstance(first, dict) and is_page(first) and (found := records_in(file, first))):
        return Records([]), values

    def of_every_page() -> Iterator[Any]:
        for _, page in values:  # The last may be empty.
            own = records_in(file, page, found.paths[0]) if isinstance(page, dict) else None
            yield from own.records if own else ()

    return found, enumerate(of_every_page(), 1)


def _is_record(file: File, only: dict[str, Any]) -> bool:
    """Whether a file's only object is one item, whatever lists it holds."""
    is_chat = _is_chat(only) and not is_page(only)
    is_line = file.suffix in _LINE_SUFFIXES and len(only) > 1
    return is_chat or is_line or isinstance(only.get("text"), str)


def _is_chat(record: Any) -> bool:
    return isinstance(record, dict) and any(map(_are_messages, record.values()))


def _holds_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _are_messages(value: Any) -> bool:
    """A conversation is one item, however many turns it has."""
    return _holds_objects(value) and any(keys <= value[0].keys() for keys in _MESSAGE_KEYS)


def _values(name: str, lines: Iterator[str]) -> Numbered:
    """One on each line, or any number that take several lines each."""
    is_first = True
    for number, line in enumerate(lines, 1):
        if not (text := line.strip().lstrip("\ufeff")) or text.startswith(("```", "//")):
            continue
        try:
            yield number, _decoder.decode(text.removesuffix(","))
        except json.JSONDecodeError as error:
            if not is_first:
                raise _invalid(name, number, error) from None
            yield from _long_values(name, number, chain([line], lines))
        is_first = False


def _long_values(name: str, first_line: int, lines: Iterable[str]) -> Numbered:
    text, end, count = "".join(lines), 0, 0
    while (gap := _SPACE.match(text, end)) and gap.end() < len(text):
        try:
            value, end = _decoder.raw_decode(text, gap.end())
        except json.JSONDecodeError as error:
            raise _invalid(name, first_line + error.lineno - 1, error) from None
        yield (count := count + 1), value


def _invalid(name: str, line: int, error: json.JSONDecodeError) -> InputError:
    return InputError(
        f"{name}, line {line}, is not valid JSON: {error.msg} (character {error.colno})."
    )


def _flatten(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, _cell(value)


def _cell(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else as_json(value)


def as_json(value: Any) -> str:
    if isinstance(value, _Number):
        return value
    if isinstance(value, list):
        return f"[{', '.join(map(as_json, value))}]"
    if isinstance(value, dict):
        pairs = (f"{as_json(str(key))}: {as_json(own)}" for key, own in value.items())
        return f"{{{', '.join(pairs)}}}"
    return json.dumps(value, ensure_ascii=False, default=_unknown_as_text)


def _unknown_as_text(value: object) -> str:
    return BINARY if isinstance(value, bytes) else str(value)
