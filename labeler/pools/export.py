"""An export's formats and columns, as its writers and its readers know them."""

import re
from collections.abc import Iterable, Mapping, Sequence

from labeler.errors import InputError

Cell = str | float | int | None
Rows = Iterable[Sequence[Cell]]

FORMATS = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "jsonl": "application/x-ndjson",
    "parquet": "application/vnd.apache.parquet",
}
"""Each format's media type. Its name is its extension."""
OUR_COLUMNS = ("id", "label", "source", "confidence")
SPLIT, TRAIN, TEST = "split", "train", "test"
"""A fifth column, after `confidence`, where a project has a test set; and its values."""
NOTE, SKIPPED, OUTWEIGHED, TIE = "labeling_note", "skipped", "outweighed", "tie"
"""A column where an item was skipped, fits no class, or has a label that is not its answers'."""
NOT_SCREENED = "not screened"
"""The note of an item that nobody has answered, where the goal infers no labels."""
ANSWERS = "labeling_answers"
"""The last of our columns, with what people said, where that is more than the labels show."""
BATCH = "labeling_batch"
"""One more where the items come in batches."""
COUNTED, WEIGHT = "counted_answer", "weight"
"""Two more where the goal is to count: the answer that the shares go by, and its weight."""
LABEL_NUMBERS: Mapping[str, type] = {"confidence": float}

GUARDED = r"'*(?:[ \n]*[=+\-@]|[\t\r])"
"""How a cell that a spreadsheet would run starts. Apostrophes count, so that guarding undoes."""

_CLASH = re.compile(rf"(pool_)*({'|'.join(OUR_COLUMNS)}|{NOTE}|{ANSWERS}|{BATCH})", re.IGNORECASE)
_SHEET_ROWS = 1_048_576


def export_header(
    columns: Sequence[str],
    hidden: int = 0,
    split: bool = False,
    note: bool = False,
    answers: bool = False,
    weights: bool = False,
    batch: bool = False,
) -> list[str]:
    """The last `hidden` columns stand after `confidence`, which keeps them hidden when read."""
    ours = (*OUR_COLUMNS, *[SPLIT] * split, *[NOTE] * note, *[ANSWERS] * answers)
    ours += (COUNTED, WEIGHT) * weights + (BATCH,) * batch
    clashes = {name for name in columns if name.lower() in (*ours, NOTE, ANSWERS, BATCH)}
    # `label` becomes `pool_label`, so a `pool_label` beside it has to move on as well.
    while more := {f"pool_{name}" for name in clashes}.intersection(columns) - clashes:
        clashes |= more
    own = [f"pool_{name}" if name in clashes else name for name in columns]
    shown = len(own) - hidden
    return [*ours[:3], *own[:shown], *ours[3:], *own[shown:]]


def question_columns(question: str) -> dict[str, str]:
    """In an export of several questions: this one's name for each column that they all have."""
    own = {name: name for name in (*OUR_COLUMNS[1:], NOTE, ANSWERS, COUNTED, WEIGHT)}
    if question == "label":
        return own
    return {name: f"{question}_{name}" for name in own} | {"label": question}


def is_export(header: Sequence[str]) -> bool:
    return tuple(header[:3]) == OUR_COLUMNS[:3] and OUR_COLUMNS[3] in header


def original_name(exported: str) -> str:
    return exported.removeprefix("pool_") if _CLASH.fullmatch(exported) else exported


def check_row_count(format: str, rows: int) -> None:
    if format == "xlsx" and rows >= _SHEET_ROWS:
        raise InputError(f"A sheet holds {_SHEET_ROWS:,} rows. Export as CSV instead.")
