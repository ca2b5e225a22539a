"""An export as Label Studio's tasks, and the labeling interface that shows them."""

import json
import re
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any
from xml.sax.saxutils import quoteattr

from labeler.pools.export import NOTE, Cell, Rows
from labeler.pools.kinds.base import Part
from labeler.pools.labels.class_names import NONE_OF_THESE, tags_of

OUR_ID = "labeler_id"
"""Not `id`, over which JSON-MIN writes the task's own number."""
OUR_PICTURE = "labeler_picture"
_BLANK = "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' width='800' height='1'/%3E"
"""For an item with no picture, since every task must fill each field of the interface."""
OUR_META = "labeler"
CONTROL = "label"
_SUBJECT = "item"
_BY_PEOPLE = ("answered", "imported")
# What JSON-MIN writes beside a task's data.
BOOKKEEPING = (
    *("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time"),
    *("agreement", "history"),
)


def write_tasks(
    header: Sequence[str],
    rows: Rows,
    unchecked: Container[int],
    media: Iterable[Part] = (),
    multilabel: bool = False,
) -> Iterator[bytes]:
    """People's labels become annotations, and all others predictions.

    `unchecked` holds the places among `rows` of labels that nobody has checked, from any source.
    Hidden columns go into `meta`, since Label Studio shows a task's data to its annotators.
    """
    keys, end = _data_keys(header), header.index("confidence")
    renamed = {key: name for name, key in keys.items() if key != name}
    yield b"["
    remaining = iter(media)
    for at, row in enumerate(rows):
        data: dict[str, Cell] = {OUR_ID: row[0]} | dict(zip(keys.values(), row[3:end], strict=True))
        if part := next(remaining, None):
            data[OUR_PICTURE] = part.data_url if part.content else _BLANK
        hidden = dict(zip(header[end + 1 :], row[end + 1 :], strict=True))
        if hidden.get(NOTE) == NONE_OF_THESE and (row[2] not in _BY_PEOPLE or multilabel):
            hidden[NOTE] = ""  # It would come back as a person's answer.
        meta = {OUR_META: {"names": renamed, "hidden": hidden}}
        source = f"{row[2]}, unchecked" if at in unchecked else row[2]
        label = str(row[1] or "")
        chosen = tags_of(label) if multilabel and row[2] else [label] if label else None
        task = {"data": data, "meta": meta} | _labeled(chosen, source, row[end])
        yield (b",\n" if at else b"\n") + json.dumps(task, ensure_ascii=False).encode()
    yield b"\n]\n"


def labeling_interface(
    header: Sequence[str],
    shown: Sequence[str],
    classes: Sequence[str],
    media_tag: str | None,
    multilabel: bool = False,
) -> str:
    """The XML for Label Studio's project settings. `shown` are names from the `header`."""
    keys = {header[0]: OUR_ID} | _data_keys(header)
    tags = [f'<{media_tag} name="{_SUBJECT}" value="${OUR_PICTURE}"/>'] if media_tag else []
    if not shown and not media_tag:
        tags = [f'<Text name="{_SUBJECT}" value="${OUR_ID}"/>']
    for at, column in enumerate(shown):
        name = f"cell{at}" if tags else _SUBJECT
        tags.append(f'<Header value={_literal(column)} size="5"/>')
        tags.append(f'<Text name="{name}" value="${keys[column]}"/>')
    choice = "multiple" if multilabel else "single"
    tags.append(f'<Choices name="{CONTROL}" toName="{_SUBJECT}" choice="{choice}">')
    tags += [f"  <Choice value={_literal(name)} alias={quoteattr(name)}/>" for name in classes]
    return "\n  ".join(["<View>", *tags, "</Choices>"]) + "\n</View>\n"


def _literal(text: str) -> str:
    """After a dollar sign, Label Studio would read the name of a field."""
    return quoteattr(text.replace("$", "＄"))


def _data_keys(header: Sequence[str]) -> dict[str, str]:
    """By column, a name that an interface can refer to: ASCII letters, digits and underscores."""
    keys: dict[str, str] = {}
    taken = {OUR_ID, OUR_PICTURE, CONTROL, *BOOKKEEPING}
    for at, name in enumerate(header[3 : header.index("confidence")], 1):
        key = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_") or f"column_{at}"
        while key in taken:
            key += "_"
        keys[name] = key
        taken.add(key)
    return keys


def _labeled(
    chosen: list[str] | None, source: Cell, confidence: Cell
) -> dict[str, list[dict[str, Any]]]:
    choice = {"from_name": CONTROL, "to_name": _SUBJECT, "type": "choices"}
    result = [choice | {"value": {"choices": chosen}}] if chosen else []
    given = [] if chosen is None else [{"result": result}]
    if source in _BY_PEOPLE:
        return {"annotations": given, "predictions": []}
    guessed = {"model_version": f"labeler, {source}", "score": confidence}
    return {"annotations": [], "predictions": [one | guessed for one in given]}
