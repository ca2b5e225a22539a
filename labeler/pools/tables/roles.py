"""Decides what each column is for: as the user says, and otherwise by its name and its cells."""

import re
from collections import Counter

import numpy as np
import pyarrow.compute as pc

from labeler.errors import InputError
from labeler.pools.labels.class_names import MISSING_MARKS, class_key
from labeler.pools.options import ReadOptions
from labeler.pools.tables.numbers import NO_NUMBER, among, looks_numeric
from labeler.pools.tables.table import Table
from labeler.wording import counted, listing, quoted

MEASURED = ("number", "category", "text")

LABEL_NAME = re.compile(
    r"(.*[ _.-])?(labels?|class|classes|target|truth|answer|outcome)|y|y_true", re.IGNORECASE
)
ID_NAME = re.compile(
    r"(?i:(.*[ _.-])?(id|uuid|guid)|index|idx|row|row[ _]?(id|no|num|number)|#|no\.|nr\.?"
    r"|unnamed: 0|__index_level_\d+__)|.*[a-z](Id|ID)"
)
_TEXT_NAME = re.compile(r"(.*[ _.])?(text|message|review|sentence|body|content|tweet)", re.I)
_DATE_NAME = re.compile(r"(.*[ _])?(date|day|datum|created|updated)([ _].*)?", re.IGNORECASE)
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d\d?[ -]\w{3,9}\.?[ -]\d{2,4}"
    r"|\w{3,9}\.? \d\d?,? \d{4})([ T]\d\d?:.*)?"
)
_RECENT_DAY = re.compile(r"4[0-7]\d{3}")  # Spreadsheets count days from 1900: 2009 to 2031.
_WITH_UNIT = re.compile(r"[+-]?\d[\d.,]*(\s[^\d\s]{1,5})?")
_PICTURE_NAME = re.compile(r".*\.(jpe?g|png|gif|webp|bmp|tiff?|avif)", re.IGNORECASE)
NUMBER_LIST = re.compile(r"\[\s*-?\d[\d.e+-]*[,\s]\s*-?\d")
_EVERYDAY_VALUES = {"0", "1", "-1", "2", "3", "yes", "no", "true", "false", "y", "n"}


def stated_roles(table: Table, options: ReadOptions) -> dict[int, str]:
    """The roles that the options give, and those that an export of ours implies."""
    roles = {table.find(column): role for column, role in options.roles.items()}
    roles |= {table.find(column): "ignored" for column in options.ignore_columns}
    single = {
        "id": options.id_column,
        "label": options.label_column,
        "text": options.text_column,
        "image": options.image_column,
    }
    claimed: dict[int, str] = {}
    for role, column in single.items():
        if column is not None:
            at = table.find(column)
            if claimed.setdefault(at, role) != role and {claimed[at], role} != {"id", "image"}:
                raise InputError(
                    f"Column {quoted(table.header[at])} cannot be both the {claimed[at]} "
                    f"and the {role} column."
                )
    roles |= claimed
    for role in ("id", "label", "image"):
        if len(names := [table.header[at] for at in roles if roles[at] == role]) > 1:
            raise InputError(f"Only one column can be the {role} column, not {listing(names)}.")
    if table.is_export:
        for name in ("id", "label", "source", "confidence"):
            free = name in ("id", "label") and name not in roles.values()
            roles.setdefault(table.header.index(name), name if free else "ignored")
    return roles


def assign_roles(
    table: Table, options: ReadOptions, known: dict[int, str], *, measure: bool
) -> tuple[list[str], list[str]]:
    """Every column's role, and notes on the guesses. `known` roles yield only to stated ones.

    Without `measure` the features come from elsewhere, and columns are merely shown.
    """
    roles = known | stated_roles(table, options)
    notes = _find_ids(table, roles) + _find_answers(table, roles, options)
    guessed = {at: _guess(table, at) for at in range(len(table.header)) if at not in roles}
    if not measure or "text" in roles.values():
        roles |= dict.fromkeys(guessed, "shown")
        return [roles[at] for at in range(len(table.header))], notes

    if guessed.get(0) == "number" and counts_rows(table):
        guessed[0] = "row numbers"
    if (text := _main_text(table, roles | guessed)) is not None:
        guessed = dict.fromkeys(guessed, "beside the text") | {text: "text"}
    roles |= {at: kind if kind in MEASURED else "shown" for at, kind in guessed.items()}
    if left := [
        f"{quoted(table.header[at])} ({guessed[at]})" for at in guessed if roles[at] == "shown"
    ]:
        more = f" and {len(left) - 12:,} more" if len(left) > 12 else ""
        notes.append(f"Shown but not measured: {', '.join(left[:12])}{more} (--role).")
    for at in guessed:
        if roles[at] == "number" and all(map(_RECENT_DAY.fullmatch, table.sample(at, 50))):
            notes.append(
                f"Column {quoted(table.header[at])} is measured as a number, but may hold a "
                "spreadsheet's day numbers. If they are dates, make it shown (--role)."
            )
        if table.header[at] in table.unnamed and table.header_row and guessed[at] != "row numbers":
            filled = int((~among(table.columns[at], [""])).sum())
            if filled < len(table) / 2:
                notes.append(
                    f"The unnamed {table.header[at]} has cells in {counted(filled, 'row')}, "
                    "which may have spilled over from the column before."
                )
    return [roles[at] for at in range(len(table.header))], notes


def _find_ids(table: Table, roles: dict[int, str]) -> list[str]:
    if "id" in roles.values():
        # An export repeats the pool's own id column.
        ids = table.columns[next(at for at in roles if roles[at] == "id")]
        if table.is_export:
            copies = [at for at, cells in enumerate(table.columns) if cells.equals(ids)]
            for copy in copies if ids[0].as_py() != "0" else []:
                roles.setdefault(copy, "shown")
        return []
    at = table.named("id")
    if at is None or at in roles:
        return []
    ids = pc.utf8_trim_whitespace(table.columns[at].cast("string"))
    if pc.count_distinct(ids).as_py() == len(table) and not among(ids, [""]).any():
        roles[at] = "id"
        return []
    return [f"Column {quoted(table.header[at])} has repeats or blanks, so items go by row number."]


def _find_answers(table: Table, roles: dict[int, str], options: ReadOptions) -> list[str]:
    """Keeps a forgotten label column from steering the graph and from prompting annotators."""
    classes = set(map(class_key, options.classes))
    if not classes:
        return []
    notes = []
    settled = any(role in ("label", "ignored") for role in roles.values())
    for at, name in enumerate(table.header):
        if at in roles:
            continue
        named = bool(LABEL_NAME.fullmatch(name))
        values = set(map(class_key, set(table.sample(at)))) - MISSING_MARKS
        if values <= classes and (named or not classes <= _EVERYDAY_VALUES):
            values = set(map(class_key, table.columns[at].unique().cast("string").to_pylist()))
            if (values := values - MISSING_MARKS) and values <= classes:
                roles[at] = "ignored"
                notes.append(
                    f"Column {quoted(name)} holds class names, so it is neither measured nor "
                    "shown. To start from its labels, make it the label column (--label-column)."
                )
                continue
        last = at == len(table.header) - 1 and values == classes
        if not settled and (last or (named and 1 < len(values) <= len(classes))):
            notes.append(
                f"Column {quoted(name)} may hold labels ({listing(sorted(values))}), yet is shown "
                "to annotators. Ignore it (--ignore-column) or import it (--label-column)."
            )
    return notes


def _guess(table: Table, at: int) -> str:
    """Either "number", "category", or what else the column holds."""
    name = table.header[at]
    sample = [cell.strip() for cell in table.sample(at)]
    values = [cell for cell in sample if cell.lower() not in NO_NUMBER]
    if name in table.unnamed and table.header_row and sum(map(bool, sample)) < len(sample) / 2:
        return "mostly empty"
    if len(values) < min(10, len(table)):
        cells = table.columns[at]
        values = cells.filter(~among(cells, NO_NUMBER)).slice(0, 200).to_pylist()
    if not values:
        return "empty"
    if ID_NAME.fullmatch(name):
        return "ids"
    if _is_numeric(values):
        if _DATE_NAME.fullmatch(name) and all(re.fullmatch(r"[2-5]\d{4}|\d{8}", v) for v in values):
            return "dates"
        if not any(re.fullmatch(r"0\d\d+", cell) for cell in values):
            return "number"
    elif sum(bool(_DATE.fullmatch(cell)) for cell in values) > 0.8 * len(values):
        return "dates"
    if all(_PICTURE_NAME.fullmatch(cell) for cell in values):
        return "file names"
    if all(NUMBER_LIST.match(cell) for cell in values):
        return "lists of numbers"
    if len(set(values)) > 12 and not _is_numeric(values) and all(map(_WITH_UNIT.fullmatch, values)):
        return "numbers with a unit, which has to be removed"
    # Words, or the like in scripts without spaces.
    words = np.mean(
        [max(len(cell.split()), len(re.findall("[\u3040-\u9fff]", cell)) / 2) for cell in values]
    )
    distinct = table.columns[at].unique()
    if len(distinct) <= 1000:
        distinct = {class_key(cell) for cell in distinct.to_pylist()}
    filled = int((~among(table.columns[at], [""])).sum())
    if len(distinct) == 1:
        return "one value"
    if words < 4 and (len(distinct) <= filled / 2 or len(distinct) <= min(5, filled - 1)):
        return "category"
    return "free text" if words >= 2 or not any(map(str.isdigit, values[0])) else "codes"


def _is_numeric(values: list[str]) -> bool:
    """Whether these are numbers, a few slips apart. The slips are then refused by name."""
    words = [cell for cell in values if not looks_numeric(cell)]
    if len(words) <= 0.1 * len(values):
        return not words or min(Counter(words).values()) < 5 or len(set(values)) > 12
    count, numbers = len(values) - len(words), set(values) - set(words)
    # Whole numbers among many different words are codes, such as ticket numbers.
    measures = len(set(words)) <= 2 or not all(cell.strip().isdecimal() for cell in numbers)
    return count > len(words) and len(numbers) > count / 2 and measures


def counts_rows(table: Table) -> bool:
    """Whether the first column has no name and only numbers the rows."""
    if table.header[0] not in table.unnamed:
        return False
    values = table.parse(0).values
    if table.header_row:
        return bool((values == np.round(values)).all()) and len(np.unique(values)) == len(values)
    return len(values) >= 20 and len(table.header) > 3 and bool((np.diff(values) == 1).all())


def _main_text(table: Table, kinds: dict[int, str]) -> int | None:
    """The column that makes this a pool of texts, if one does."""
    numbers = sum(kind == "number" for kind in kinds.values())
    texts = [at for at in kinds if kinds[at] in ("free text", "category", "codes")]
    named = [at for at in texts if _TEXT_NAME.fullmatch(table.header[at])]
    if named and numbers <= 1:
        return named[0]
    length = {at: np.mean([len(cell) for cell in table.sample(at)]) for at in texts}
    longest = max(
        (at for at in texts if kinds[at] == "free text"), key=length.__getitem__, default=None
    )
    if longest is None or numbers:
        return None
    categories = sum(kind == "category" for kind in kinds.values())
    return longest if not categories or length[longest] >= 15 * min(categories, 4) else None
