"""Label Studio's exports as plain records: a task's data, and the label that people gave it.

JSON holds whole tasks. JSON-MIN and CSV hold a flat row for each annotation.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from labeler.errors import InputError
from labeler.pools.formats.label_studio_export import BOOKKEEPING, OUR_ID, OUR_META, OUR_PICTURE
from labeler.pools.labels.class_names import class_key
from labeler.pools.labels.votes import vote
from labeler.pools.options import ReadOptions
from labeler.pools.tables.label_columns import FEW_VALUES, LABEL_NAME
from labeler.pools.tables.reviews import is_void, rejected_rows, review_columns
from labeler.pools.tables.table import Table
from labeler.wording import counted, listing, quoted

TASK_ID = "task_id"
_USUAL_CONTROL = re.compile(rf"{LABEL_NAME.pattern}|choices?|sentiment|taxonomy", re.IGNORECASE)
_SEVERAL = ".choices"

Annotation = dict[str, list[str]]
"""By control, the classes that were chosen."""


@dataclass
class _Task:
    id: str
    data: dict[str, Any]
    annotations: list[Annotation] = field(default_factory=list)
    hidden: dict[str, Any] = field(default_factory=dict)
    seen: set[str] = field(default_factory=set)
    """What tells apart the annotations that it has been given so far."""


@dataclass
class Converted:
    records: list[dict[str, Any]]
    implied: dict[str, str]
    notes: list[str]


def is_task(record: Any) -> bool:
    return bool(_dict(record, "data")) and any(
        isinstance(record.get(key), list) for key in ("annotations", "completions", "predictions")
    )


def is_flat_export(table: Table) -> bool:
    return {"id", "annotator", "annotation_id", "lead_time"} <= set(map(_plain, table.header))


def from_tasks(name: str, records: Iterable[tuple[int, Any]], options: ReadOptions) -> Converted:
    tasks: list[_Task] = []
    by_id: dict[str, list[_Task]] = defaultdict(list)
    other_kinds, guessed, rejected, repeats = Counter[str](), 0, 0, 0
    for number, record in records:
        if not (data := _dict(record, "data")):
            raise InputError(f"{name}, record {number}, is a Label Studio task without data.")
        ours = _dict(_dict(record, "meta"), OUR_META)
        names = _dict(ours, "names")
        data = {str(names.get(key, key)): cell for key, cell in data.items()}
        done = _dicts(record, "annotations") or _dicts(record, "completions")
        # An export can hold a task twice. Another project's may give its id to other data.
        id_ = str(record.get("id") or "")
        task = next((own for own in by_id[id_] if _agree(own.data, data)), None)
        repeats += task is not None
        if task is None:
            tasks.append(task := _Task(id_, data, hidden=_dict(ours, "hidden")))
            by_id[id_] += [task] * bool(id_)
        done = [one for one in done if str(one.get("id") or one) not in task.seen]
        task.seen.update(str(one.get("id") or one) for one in done)
        rejected += sum(bool(one.get("result")) for one in filter(_is_rejected, done))
        done = [one for one in done if not _is_rejected(one)]
        done = [one for one in done if one.get("ground_truth")] or done
        task.annotations += [_choices(one, other_kinds) for one in done]
        guessed += bool(record.get("predictions")) and not any(task.annotations)
    uses = Counter(key for task in tasks for one in task.annotations for key in one)
    controls = [name for name, _ in uses.most_common()]
    converted = _converted(tasks, controls, _label_control(tasks, controls, options), options)
    if repeats:
        converted.notes.append(f"Left out {counted(repeats, 'repeat')} of a task.")
    if shared := [id_ for id_, own in by_id.items() if own[1:]]:
        converted.notes.append(f"Tasks with different data have the id {listing(shared, 3)}.")
    if rejected:
        converted.notes.append(f"Left out {counted(rejected, 'rejected or skipped annotation')}.")
    if other_kinds:
        converted.notes.append(
            f"Left out annotations that are no class: {listing([*other_kinds])}."
        )
    if guessed:
        converted.notes.append(f"Left out the predictions of {counted(guessed, 'task')}.")
    return converted


def _agree(one: dict[str, Any], other: dict[str, Any]) -> bool:
    shared = one.keys() & other.keys()
    return bool(shared) and all(str(one[key]).split() == str(other[key]).split() for key in shared)


def _is_rejected(annotation: dict[str, Any]) -> bool:
    """Skipped by its annotator, or turned down by its newest review."""
    reviews = sorted(_dicts(annotation, "reviews"), key=lambda own: str(own.get("created_at", "")))
    is_turned_down = bool(reviews) and reviews[-1].get("accepted") is False
    return bool(
        annotation.get("was_cancelled") or is_turned_down or is_void(annotation.get("last_action"))
    )


def from_flat(table: Table, options: ReadOptions) -> Converted:
    """Nothing marks a column as an annotation here, so it is known by its place and its cells."""
    header = [_plain(name) if _plain(name) in BOOKKEEPING else name for name in table.header]
    cells = {name: table.cells(at) for at, name in enumerate(header)}
    for name in [name for name in cells if name.endswith(_SEVERAL)]:
        several, control = cells.pop(name), name.removesuffix(_SEVERAL)
        pairs = zip(cells.get(control, [""] * len(table)), several, strict=True)
        cells[control] = [one or (more and f'{{"choices": {more}}}') for one, more in pairs]
    annotation = header.index("annotation_id")
    reviews = {header[at] for at in review_columns(table, annotation)}
    rejected = rejected_rows(table, annotation)
    names = [name for name in cells if name not in BOOKKEEPING and name not in reviews]
    controls = [n for n in names if _could_be_chosen(cells, n, options)]
    # JSON-MIN writes the annotations just before `annotator`, where CSV sorts its columns.
    placed = [n for n in header[header.index("id") : header.index("annotator")] if n in controls]
    controls = placed[::-1] or controls
    tasks: dict[str, _Task] = {}
    for row, id_ in enumerate(cells["id"]):
        task = tasks.setdefault(id_, _Task(id_, {name: cells[name][row] for name in names}))
        if cells["annotation_id"][row] and not rejected[row]:
            task.annotations.append({name: _flat_choices(cells[name][row]) for name in controls})
    label = _label_control(list(tasks.values()), controls, options, guess=bool(placed))
    for task in tasks.values():
        task.data.pop(label or "", None)
    converted = _converted(list(tasks.values()), [label] if label else [], label, options)
    if controls and not label:
        converted.implied |= dict.fromkeys(controls, "ignored")
        converted.notes.append(
            f"Any of {listing(controls)} could hold Label Studio's annotations, so they are "
            "hidden. Say which holds the labels (--label-column)."
        )
    regions = [n for n in names if n != label and any(cell.startswith('[{"') for cell in cells[n])]
    converted.implied |= dict.fromkeys(regions, "ignored")
    return converted


def _plain(name: str) -> str:
    return name.casefold().replace(" ", "_")


def _dict(record: Any, key: str) -> dict[str, Any]:
    found = record.get(key) if isinstance(record, dict) else None
    return found if isinstance(found, dict) else {}


def _dicts(record: dict[str, Any], key: str) -> list[dict[str, Any]]:
    found = record.get(key)
    return [one for one in found if isinstance(one, dict)] if isinstance(found, list) else []


def _choices(annotation: dict[str, Any], other_kinds: Counter[str]) -> Annotation:
    found = {}
    for result in _dicts(annotation, "result"):
        kind, value = str(result.get("type")), _dict(result, "value")
        # A choice about one region has that region's place beside it.
        if kind in ("choices", "taxonomy") and len(value) == 1 and type(value.get(kind)) is list:
            paths = [one if isinstance(one, list) else [one] for one in value[kind]]
            found[str(result.get("from_name"))] = [str(path[-1]) for path in paths if path]
        else:
            other_kinds[kind] += 1
    return found


def _flat_choices(cell: str) -> list[str]:
    if cell.startswith('{"choices"'):
        with suppress(ValueError, TypeError, RecursionError):
            return [str(choice) for choice in json.loads(cell)["choices"]]
    if cell.startswith('[{"taxonomy"'):
        with suppress(ValueError, TypeError, LookupError, RecursionError):
            return [str(path[-1]) for one in json.loads(cell) for path in one["taxonomy"]]
    return [cell] if cell else []


def _could_be_chosen(columns: dict[str, list[str]], name: str, options: ReadOptions) -> bool:
    pairs = zip(columns[name], columns["annotation_id"], strict=True)
    if any(cell and not annotation for cell, annotation in pairs):
        return False
    # A task's data stands in each of its rows, which is no sign of a class.
    cells = [cell for _, cell in set(zip(columns["id"], columns[name], strict=True))]
    values = Counter(choice for cell in cells for choice in _flat_choices(cell))
    few = len(values) <= max(FEW_VALUES, values.total() / 2)
    repeats = len(values) < values.total() or values.total() < len(cells)
    plain = not any(value.startswith('[{"') for value in values)
    return bool(values) and (_are_classes(values, options) or (few and repeats and plain))


def _are_classes(values: Iterable[str], options: ReadOptions) -> bool:
    keys = set(map(class_key, values))
    return 2 * len(keys.intersection(map(class_key, options.classes))) > len(keys)


def _label_control(
    tasks: Sequence[_Task], controls: list[str], options: ReadOptions, guess: bool = True
) -> str | None:
    """Of several that fit equally, the first if it may `guess`, and otherwise none."""

    def values(control: str) -> set[str]:
        chosen = (one.get(control, []) for task in tasks for one in task.annotations)
        return {choice for own in chosen for choice in own}

    best = (
        [name for name in controls if class_key(name) == class_key(options.label_column or "")]
        or [name for name in controls if _are_classes(values(name), options)]
        or [name for name in controls if _USUAL_CONTROL.fullmatch(name)]
        or controls
    )
    return best[0] if len(best) == 1 or (best and guess) else None


def _converted(
    tasks: list[_Task], controls: list[str], label: str | None, options: ReadOptions
) -> Converted:
    def voted(task: _Task, control: str) -> str | None:
        return vote([one.get(control, []) for one in task.annotations], options.multilabel)

    labels = [voted(task, label) if label else "" for task in tasks]
    notes = (
        [f"Took the labels from Label Studio's annotations in {quoted(label)}."] if label else []
    )
    if undecided := labels.count(None):
        why = "tied annotations" + ("" if options.multilabel else " or several classes")
        notes.append(f"{counted(undecided, 'task has', 'tasks have')} {why}, and so no label.")
    for task in tasks:
        task.data.pop(OUR_PICTURE, None)
    if all(OUR_ID in task.data for task in tasks):
        return Converted(list(map(_as_exported, tasks, labels)), {}, notes)
    taken = {class_key(key) for task in tasks for key in task.data}
    names = {name: f"{name} (annotated)" if class_key(name) in taken else name for name in controls}
    if others := [names[name] for name in controls if name != label]:
        notes.append(
            f"Other choices are kept in hidden columns: {listing(others)} (--label-column)."
        )
    records = [
        task.data
        | {names[control]: voted(task, control) or "" for control in controls}
        | ({TASK_ID: task.id} if task.id and TASK_ID not in taken else {})
        for task in tasks
    ]
    implied = {names[name]: "label" if name == label else "ignored" for name in controls}
    return Converted(records, implied, notes)


def _as_exported(task: _Task, label: str | None) -> dict[str, Any]:
    """A task that came from one of our exports goes back to being its row."""
    data = dict(task.data)
    ours = {"id": data.pop(OUR_ID), "label": label or "", "source": "imported" if label else ""}
    return (
        ours
        | {key: data[key] for key in data if key not in ours}
        | {"confidence": ""}
        | task.hidden
    )
