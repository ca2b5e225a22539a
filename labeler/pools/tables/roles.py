"""Decides what each column is for: as the user says, and otherwise by its name and its cells."""

import re
from collections import Counter

import numpy as np
import pyarrow.compute as pc

from labeler.errors import InputError
from labeler.pools.identifying import COUNTER_NAME, ID_NAME
from labeler.pools.kinds.catalog import file_suffix
from labeler.pools.labels.class_names import class_key, in_words
from labeler.pools.labels.typed import TypedLabels
from labeler.pools.options import ReadOptions
from labeler.pools.tables.cells import count_distinct, first_distinct, first_repeat, take
from labeler.pools.tables.label_columns import LABEL_NAME, label_columns
from labeler.pools.tables.layout import mean_words
from labeler.pools.tables.numbers import NO_NUMBER, among, looks_numeric
from labeler.pools.tables.reviews import review_columns
from labeler.pools.tables.table import Table
from labeler.wording import counted, listing, quoted

MEASURED = ("number", "category", "text")

_TEXT_NAME = re.compile(r"(.*[ _.])?(text|message|review|sentence|body|content|tweet)", re.I)
_HEADING_NAME = re.compile(r"(.*[ _.])?(title|subject|headline|abstract|summary|keywords)", re.I)
_PERSON_NAME = re.compile(
    r"((first|last|full|user|customer|client|patient)[ _]?)?name|authors?|(.*[ _])?address", re.I
)
_FEWEST_COUNTED = 20
_MOST_SPELLINGS = 1000
_PROSE_WORDS = 3  # Shorter cells that all differ are mostly names, which say nothing of the class.
_DATE_NAME = re.compile(r"(.*[ _])?(date|day|datum|created|updated)([ _].*)?", re.IGNORECASE)
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d\d?[ -]\w{3,9}\.?[ -]\d{2,4}"
    r"|\w{3,9}\.? \d\d?,? \d{4})([ T]\d\d?:\S*( \S+){0,2})?"
)
_DURATION = re.compile(r"-?\d+ days?,? \+?\d\d?:\d\d:\d\d(\.\d+)?")
_DAY_NUMBER = re.compile(r"[2-5]\d{4}(\.\d+)?|\d{8}")
_RECENT_DAY = re.compile(r"4[0-7]\d{3}")  # Spreadsheets count days from 1900: 2009 to 2031.
_WITH_UNIT = re.compile(r"[+-]?\d[\d.,]*(\s[^\d\s]{1,5})?")
NUMBER_LIST = re.compile(r"\[\s*-?\d[\d.e+-]*[,\s]\s*-?\d")


def stated_roles(table: Table, options: ReadOptions) -> dict[int, str]:
    """The roles that the options give, and those that an export or the format implies."""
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
    yielding = {"id": "shown", "label": "ignored", "text": "shown"}
    for name, role in options.usual_roles.items():
        if (place := table.named(name)) is not None:
            is_taken = role in ("id", "label", "image") and role in roles.values()
            roles.setdefault(place, yielding.get(role, "shown") if is_taken else role)
    taken = {role for role in roles.values() if role != "text" or options.text_column}
    for name, role in table.implied.items():
        own = yielding.get(role, role) if role in taken else role
        roles.setdefault(table.header.index(name), own)
    return roles


def assign_roles(
    table: Table,
    options: ReadOptions,
    known: dict[int, str],
    *,
    measure: bool,
    labels: TypedLabels | None = None,
) -> tuple[list[str], list[str]]:
    """Every column's role, and notes on the guesses. `known` roles yield only to stated ones.

    Without `measure` the features come from elsewhere, and columns are merely shown. `labels` are
    those that a second file gives.
    """
    roles = known | stated_roles(table, options)
    notes = _find_ids(table, roles) + _hide(table, roles, options, labels)
    guessed = {at: guess_content(table, at) for at in range(len(table.header)) if at not in roles}
    if not measure or options.text_column is not None:
        roles |= dict.fromkeys(guessed, "shown")
        return [roles[at] for at in range(len(table.header))], notes

    if guessed.get(0) == "number" and counts_rows(table):
        guessed[0] = "row numbers"
    guessed |= dict.fromkeys(_counters(table, guessed), "row numbers")
    guessed |= dict.fromkeys(_texts(table, roles, guessed), "text")
    if "text" in (roles | guessed).values():
        guessed |= {at: _beside_text(table, at) for at in guessed if guessed[at] == "number"}
    roles |= {at: kind if kind in MEASURED else "shown" for at, kind in guessed.items()}
    if left := [
        f"{quoted(table.header[at])} ({guessed[at]})" for at in guessed if roles[at] == "shown"
    ]:
        more = f" and {len(left) - 12:,} more" if len(left) > 12 else ""
        notes.append(f"Not measured: {', '.join(left[:12])}{more} (--role).")
    for at in guessed:
        if table.header[at] in table.unnamed and table.header_row and guessed[at] != "row numbers":
            filled = int(table.filled(at).sum())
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
    named = [
        at
        for at, name in enumerate(table.header)
        if at not in roles and ID_NAME.fullmatch(name) and not COUNTER_NAME.fullmatch(name)
    ]
    plain = [at for at in named if at == table.named("id")]
    # Files have their names, and a `label_id` holds labels however few the rows.
    others = [at for at in named if not LABEL_NAME.fullmatch(table.header[at])]
    for at in plain or (others if "image" not in roles.values() else []):
        if names_each_row(table, at):
            roles[at] = "id"
            return []
    return [
        f"Column {quoted(table.header[at])} has repeats or blanks, so items go by row number."
        for at in plain
    ]


def names_each_row(table: Table, at: int) -> bool:
    ids = pc.utf8_trim_whitespace(table.columns[at].cast("string"))
    return not (first_repeat(ids.slice(0, 1000)) or first_repeat(ids) or among(ids, [""]).any())


def _hide(
    table: Table, roles: dict[int, str], options: ReadOptions, labels: TypedLabels | None
) -> list[str]:
    """Gives the role `ignored` to columns that could give the answer away, with notes."""
    reasons = {table.header.index(name): "is hidden in the workbook" for name in table.hidden}
    if table.is_export:
        after = range(table.header.index("confidence") + 1, len(table.header))
        reasons |= dict.fromkeys(after, "stands with the export's hidden columns")
    elif table.source_column is not None:
        ours = {table.source_column, table.named("confidence")}
        reasons |= {at: "was added by an export" for at in ours if at is not None}
    reasons = {at: reason for at, reason in reasons.items() if at not in roles}
    roles |= dict.fromkeys(reasons, "ignored")
    answers = label_columns(table, roles, options.classes, labels)
    roles |= dict.fromkeys(answers, "ignored")
    for label in [at for at in roles if roles[at] == "label" or at in answers]:
        for at in set(review_columns(table, label)) - roles.keys():
            roles[at], reasons[at] = "ignored", "says which labels were accepted"
    start = "" if "label" in roles.values() else ", or import its labels (--label-column)"
    return [
        f"Column {quoted(table.header[at])} {reason}, so it is neither measured nor shown. "
        f"You can give it another role (--role){start if at in answers else ''}."
        for at, reason in sorted((reasons | answers).items())
    ]


def guess_content(table: Table, at: int) -> str:
    """Either "number", "category", or what else the column holds."""
    name = table.header[at]
    sample = [cell.strip() for cell in table.sample(at)]
    values = [cell for cell in sample if cell.lower() not in NO_NUMBER]
    if name in table.unnamed and table.header_row and sum(map(bool, sample)) < len(sample) / 2:
        return "mostly empty"
    if len(values) < min(10, len(table)):
        cells = table.columns[at]
        values = take(cells, np.flatnonzero(~among(cells, NO_NUMBER))[:200]).to_pylist()
    if not values:
        return "empty"
    if ID_NAME.fullmatch(name) or COUNTER_NAME.fullmatch(name):
        return "ids"
    if _is_numeric(values):
        if _DATE_NAME.fullmatch(in_words(name)) and all(map(_DAY_NUMBER.fullmatch, values)):
            return "dates"
        if len(values) > 2 and all(map(_RECENT_DAY.fullmatch, values)):
            return "dates as a spreadsheet's day numbers"
        if not any(re.fullmatch(r"0\d\d+", cell) for cell in values):
            return "number"
    elif sum(bool(_DATE.fullmatch(cell)) for cell in values) > 0.8 * len(values):
        return "dates"
    elif all(map(_DURATION.fullmatch, values)):
        return "durations"
    if all(file_suffix().search(cell) for cell in values):
        return "file names"
    if all(NUMBER_LIST.match(cell) for cell in values):
        return "lists of numbers"
    if len(set(values)) > 12 and not _is_numeric(values) and all(map(_WITH_UNIT.fullmatch, values)):
        return "numbers with a unit, which has to be removed"
    words = mean_words(values)
    few = first_distinct(table.columns[at], _MOST_SPELLINGS)
    distinct = len(set(map(class_key, few)))
    if distinct == 1:
        return "one value"
    if words < 4:
        filled = int(table.filled(at).sum())
        distinct = count_distinct(table.columns[at]) if few[_MOST_SPELLINGS:] else distinct
        if distinct <= filled / 2 or distinct <= min(5, filled - 1):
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
        return bool((values == np.round(values)).all()) and bool(np.diff(np.sort(values)).all())
    return (
        len(values) >= _FEWEST_COUNTED
        and len(table.header) > 3
        and bool((np.diff(values) == 1).all())
    )


def _counters(table: Table, guessed: dict[int, str]) -> list[int]:
    """The columns, whatever their names, that go 1, 2, 3 beside enough else to measure."""
    counters = [at for at in guessed if guessed[at] == "number" and table.counts_up(at)]
    others = sum(kind in MEASURED for kind in guessed.values()) - len(counters)
    return counters if others >= 2 and len(table) >= _FEWEST_COUNTED else []


def _beside_text(table: Table, at: int) -> str:
    """Beside texts, a column of row numbers or of unclear numbers is shown and not measured."""
    parsed = table.parse(at)
    if len(parsed.strays) or parsed.doubtful is not None or np.isinf(parsed.values).any():
        return "not all plain numbers"
    values = np.sort(parsed.values)
    if len(values) > 3 and (np.diff(values) == 1).all():
        return "row numbers"
    return "one value" if values[0] == values[-1] else "number"


def _texts(table: Table, roles: dict[int, str], guessed: dict[int, str]) -> list[int]:
    """The columns of prose, and the one that makes this a pool of texts however short they are."""
    main = None if "text" in roles.values() else _main_text(table, roles | guessed)

    def is_prose(at: int) -> bool:
        name = table.header[at]
        if _TEXT_NAME.fullmatch(name) or _HEADING_NAME.fullmatch(name):
            return True
        return not _PERSON_NAME.fullmatch(name) and mean_words(table.sample(at)) >= _PROSE_WORDS

    return [at for at in guessed if at == main or (guessed[at] == "free text" and is_prose(at))]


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
