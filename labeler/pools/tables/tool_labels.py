"""Labels as other tools write them: in lists, joined, or in several rows for one item."""

import ast
import json
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labeler.pools.formats.grid import text_array
from labeler.pools.labels.class_names import class_key, could_be_classes, tags_of
from labeler.pools.labels.votes import vote
from labeler.pools.tables.label_cells import standing_labels
from labeler.pools.tables.numbers import among
from labeler.pools.tables.table import Table
from labeler.pools.tables.tag_columns import prepare_tags
from labeler.wording import counted, quoted

COMMENTS = "Comments"
"""The column that marks a table as doccano's."""

_LISTS_NAME = re.compile(r"labels?|cats|.*\.responses", re.IGNORECASE)
_LONGEST = 10_000
_PRODIGYS_OWN = re.compile(
    r"_.*|answer|accept|label|options|config\..*|(meta\.)?(score|pattern)|priority|spans|tokens"
    r"|versions|sessions|view_id"
)
_PRODIGYS_ITEM = "_input_hash"


def settle_labels(table: Table, by_item: bool) -> Table:
    """With `by_item`, the rows that are about one item become one."""
    is_prodigys = _mark_prodigys(table)
    if table.options.multilabel:
        prepare_tags(table, table.options)
    elif not table.is_export:
        _unlist(table)
    label = label_column(table)
    if not (by_item and table.item_key and label is not None):
        return table
    asks_each_tag = is_prodigys and table.options.multilabel and table.header[label] == "label"
    return _one_row_each(table, label, asks_each_tag)


def label_column(table: Table) -> int | None:
    """The one that the options or the file's format name."""
    options = table.options
    stated = [
        options.label_column,
        *(own for own, role in options.roles.items() if role == "label"),
    ]
    implied = [name for name, role in table.implied.items() if role == "label"]
    return next((table.named(name) for name in (*stated, *implied) if name), None)


def _mark_prodigys(table: Table) -> bool:
    """Its `answer` accepts or rejects either one `label`, or the options listed in `accept`."""
    names = set(table.header)
    if table.is_export or "answer" not in names or not names & {"accept", "_task_hash", "_view_id"}:
        return False
    if not among(table.columns[table.find("answer")], ["accept", "reject", "ignore", ""]).all():
        return False
    table.implied |= dict.fromkeys(filter(_PRODIGYS_OWN.fullmatch, table.header), "ignored")
    for name in [name for name in ("accept", "label") if name in names][:1]:
        given = (
            one for cell in table.encoded(table.find(name))[0] for one in _classes(cell) or [cell]
        )
        if could_be_classes(given, table.options.classes):
            table.implied[name] = "label"
    if _PRODIGYS_ITEM in names and table.filled(table.find(_PRODIGYS_ITEM)).all():
        table.item_key = [_PRODIGYS_ITEM]
    return True


def _unlist(table: Table) -> None:
    """A list of one becomes that label. Other lists stay in a hidden column of their own."""
    stated = label_column(table)
    named = [at for at, name in enumerate(table.header) if _LISTS_NAME.fullmatch(name)]
    tried = [*([] if stated is None else [stated]), *named]
    at, lists = next(((at, own) for at in tried if (own := _lists(table, at))), (None, {}))
    if at is None:
        return
    name, cells = table.header[at], table.cells(at)
    table.implied |= {own: "ignored" for own in table.header if own == COMMENTS}
    if None in lists.values():
        table.implied[name] = "ignored"
        table.notes.append(f"Column {quoted(name)} holds spans or the like, which are no classes.")
        return
    if several := sum(len(lists[cell] or ()) > 1 for cell in cells):
        table.header.append(whole := f"{name} (all)")
        table.columns.append(table.columns[at])
        table.implied[whole] = "ignored"
        table.notes.append(
            f"{counted(several, 'item has', 'items have')} several labels, and so none here. "
            f"The hidden column {quoted(whole)} keeps them."
        )
    single = {cell: own[0] if own and len(own) == 1 else "" for cell, own in lists.items()}
    table.columns[at] = pa.chunked_array([text_array([single[cell] for cell in cells])])
    table.implied.setdefault(name, "ignored" if "label" in table.implied.values() else "label")


def _lists(table: Table, at: int) -> dict[str, list[str] | None]:
    """Each distinct cell's classes, or None for spans. Nothing if the column holds no lists."""
    cells = table.columns[at]
    listed = pc.match_substring_regex(cells, r"(?s)^\[.*\]$")
    if pc.any(listed).as_py():
        is_whole = pc.all(pc.or_(listed, pc.equal(cells, ""))).as_py()
        if not is_whole or _parsed(cells.filter(listed)[0].as_py()) is None:
            return {}  # "[other]" is a class's name.
        return {cell: _classes(cell) for cell in cells.unique().to_pylist()}
    # doccano's CSV joins them with "#", which a class such as "C#" holds too.
    is_doccanos = {"id", COMMENTS} <= set(table.header) and table.header[at] == "label"
    if not is_doccanos and not pc.any(pc.match_substring(cells, "#")).as_py():
        return {}
    distinct = cells.unique().to_pylist()
    known = set(map(class_key, table.options.classes or (c for c in distinct if "#" not in c)))

    def parts(cell: str) -> list[str]:
        split = cell.split("#")
        is_joined = all(split) if is_doccanos else set(map(class_key, split)) <= known
        return split if is_joined and class_key(cell) not in known else [cell] * bool(cell)

    found: dict[str, list[str] | None] = {cell: parts(cell) for cell in distinct}
    return found if any(len(parts(cell)) > 1 for cell in distinct) else {}


def _parsed(cell: str) -> list | None:
    """As JSON writes a list, or as pandas does."""
    for parse in (json.loads, ast.literal_eval)[: 1 + (len(cell) < _LONGEST)]:
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return found if isinstance(found := parse(cell or "[]"), list) else None
    return None


def _classes(cell: str) -> list[str] | None:
    found = _parsed(cell) if cell[:1] in "[" else None
    if found is None or any(isinstance(one, list | tuple | dict) for one in found):
        return None
    return list(dict.fromkeys(map(str, found)))


def _one_row_each(table: Table, at: int, asks_each_tag: bool) -> Table:
    """Each item keeps one row whose label stands, with the label that most of its rows give."""
    groups: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for row, key in enumerate(
        zip(*(table.cells(table.find(n)) for n in table.item_key), strict=True)
    ):
        groups[key].append(row)
    if len(groups) == len(table) and not asks_each_tag:
        return table
    labels, multilabel = standing_labels(table, at), table.options.multilabel
    chosen = [label and (tags_of(label) if multilabel else [label]) for label in labels]
    kept = [next((row for row in rows if labels[row]), rows[0]) for rows in groups.values()]
    columns = [column.take(kept) for column in table.columns]
    if asks_each_tag:
        cells, why = _accepted_tags(table, at, list(groups.values())), "some tags undecided"
        columns[table.find("answer")] = pa.chunked_array([["accept" if c else "" for c in cells]])
    else:
        given = (
            [own for row in rows if isinstance(own := chosen[row], list)]
            for rows in groups.values()
        )
        cells, why = [vote(own, multilabel) for own in given], "tied answers"
    columns[at] = pa.chunked_array([text_array([cell or "" for cell in cells])])
    if len(groups) < len(table):
        table.notes.append(
            f"The {len(table):,} rows are about {counted(len(groups), 'item')}. To keep each "
            "person's answers, import the file as answers too."
        )
    if undecided := cells.count(None):
        table.notes.append(
            f"{counted(undecided, 'item has', 'items have')} {why}, and so no label."
        )
    return replace(
        table,
        columns=columns,
        lines=table.lines[kept],
        numbering=table.row_numbers[[rows[0] for rows in groups.values()]],
        files={name: contents.take(kept) for name, contents in table.files.items()},
        struck={},
        part_ends={},
        shortest=None,
    )


def _accepted_tags(table: Table, at: int, groups: Sequence[list[int]]) -> list[str | None]:
    """Where each row decides one tag, an item's tags are known only once all are decided."""
    tags, answers = np.array(table.cells(at)), np.array(table.cells(table.find("answer")))
    every = set(map(class_key, table.options.classes or tags))

    def accepted(rows: list[int]) -> str | None:
        decided = tags[rows][np.isin(answers[rows], ["accept", "reject"])]
        cell = json.dumps(tags[rows][answers[rows] == "accept"].tolist(), ensure_ascii=False)
        return cell if every <= set(map(class_key, decided)) else None

    return list(map(accepted, groups))
