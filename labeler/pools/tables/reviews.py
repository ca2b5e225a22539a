"""Finds the labels that their own file marks as rejected, cancelled or skipped.

A column such as `AssignmentStatus` can only be about the labels. A plain `status` may as well be
an order's or a loan's, so it needs a further sign. `loan_status` says that it is the loan's.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from labeler.pools.labels.class_names import DASHES, MISSING_MARKS, class_key, in_words
from labeler.pools.pool import HIDDEN_ROLES
from labeler.pools.tables.table import Table
from labeler.wording import counted, listing, quoted

_JUDGED_BAD = (
    r"reject\w*|discard\w*|declined?|denied|refused|disapproved|not (approved|accepted)"
    r"|abgelehnt|verworfen|rejet[ée]e?|refus[ée]e?|rechazad[oa]|rejeitad[oa]|rifiutat[oa]"
)
_JUDGED_GOOD = r"accept\w*|approved?|angenommen|genehmigt|aprobad[oa]|approuv[ée]e?"
_VOID = re.compile(
    rf"{_JUDGED_BAD}|cancel\w*|ignored?|skip(ped)?|withdrawn|retracted|revoked|invalid(ated)?"
    r"|deleted|removed|void(ed)?|returned|timed? ?out|expired|abandoned|incorrect|wrong|failed"
    r"|draft|superseded|screened out|(needs )?rework|tainted|storniert|annul[ée]e?"
)
_STANDING = re.compile(
    rf"(fixed and |auto ?)?({_JUDGED_GOOD})|submitted|ok|good|valid(ated)?|correct(ed)?|confirmed"
    r"|verified|done|completed?|finished|pending|(awaiting|in|needs) review|(un|not )?reviewed"
    r"|fixed|(un)?labell?ed|annotated|passed|final|paid|todo|default|edited"
)
_JUDGED = re.compile(f"{_JUDGED_BAD}|{_JUDGED_GOOD}|skip(ped)?|ignored?")
_STATUS = r"(status|state|result|decision|verdict|outcome|action|answer|review|approval|qa|qc)"
_OF_LABELS = r"label(l?ing)?|annotations?|annotator|assignment|review(er)?|responses|qa|qc"
_STATUS_NAME = re.compile(rf"(.* )?({_OF_LABELS})?{_STATUS}")
_SURE_NAME = re.compile(rf"(.* )?({_OF_LABELS}) ?\w.*|was ?cancelled|tainted")
_NO_SUBJECT = re.compile(
    rf"({_OF_LABELS})?{_STATUS}|task|hit|job|work(er)?|submission|response|judge?ment|rating"
    r"|cod(er|ing)|rater|tag(ging)?|class|row|record|entry|item|meta(data)?|data|fields|output"
    r"|validation|verification|acceptance|adjudication|audit|quality|check|control"
    r"|final|current|last|latest|overall|manual|expert|\d+"
)
"""The words of a status's name that leave open whether it is about the item or its label."""
_FLAG_NAME = re.compile(rf"((is|was|{_OF_LABELS}) ?)*(?P<word>\w+)")
_REASON_NAME = re.compile(r"reject(ion ?(time|reason))?")
_PERSON_NAME = re.compile(r"(.* )?(worker|annotator|reviewer|rater|coder|labell?er)( ?id| name)?")
_YES, _NO = {"true", "1", "yes", "y", "x", "t"}, {"false", "0", "no", "n", "f"}
_PRODIGYS = {"accept", "reject", "ignore"}
_MOST_VALUES, _MOST_WORDS = 30, 4


class _Review(NamedTuple):
    column: int
    voiding: list[str]
    """Its cells that take a label back."""
    counts: bool
    """Whether it is taken to be about the labels."""


def is_void(status: object) -> bool:
    return isinstance(status, str) and bool(_VOID.fullmatch(_words(status)))


def review_columns(table: Table, label: int) -> list[int]:
    return [review.column for review in _reviews(table, label) if review.counts]


def rejected_rows(table: Table, label: int) -> np.ndarray:
    """The rows whose label does not count. The table's notes say how many, and why."""
    rejected = table.struck_rows(label)
    if rejected.any():
        table.note(
            f"Left out {counted(int(rejected.sum()), 'struck-through label')} "
            f"in column {quoted(table.header[label])}."
        )
    for column, voiding, counts in _reviews(table, label):
        cells, codes = table.encoded(column)
        rows = np.isin(codes, [cells.index(cell) for cell in voiding])
        name, more = (
            quoted(table.header[column]),
            int((rows & ~rejected & table.filled(label)).sum()),
        )
        if more and counts:
            table.note(
                f"Left out {counted(more, 'label')} that column {name} marks as "
                f"{listing(voiding, 3)}."
            )
        elif more:
            table.note(
                f"Column {name} says {listing(voiding, 3)} beside {counted(more, 'label')}, and is "
                "taken to describe the items. If it is about the labels, rename it 'label_status'."
            )
        rejected |= rows & counts
    return rejected


def rejection_notes(table: Table, label: int) -> list[str]:
    """Those of `rejected_rows` alone."""
    rejected_rows(apart := replace(table, notes=[]), label)
    return apart.notes


def _reviews(table: Table, label: int) -> list[_Review]:
    if table.source_column is not None and label == table.named("label"):
        return []  # An export's labels are ours, whatever the pool's columns said of older ones.
    names, options, pools = list(map(_words, table.header)), table.options, table.pool_columns
    has_person = any(map(_PERSON_NAME.fullmatch, names))
    found = []
    for at, name in enumerate(names):
        if at == label or not (reading := _read(table, at, name)):
            continue
        voiding, words = reading
        is_known = all(_VOID.fullmatch(word) or _STANDING.fullmatch(word) for word in words)
        is_prodigys = name == "answer" and bool(words) and words <= _PRODIGYS
        is_sure = is_prodigys or bool(_SURE_NAME.fullmatch(name))
        # The classes may be such words too, as a second opinion's column then is.
        holds_classes = not words.isdisjoint(map(_words, [*options.classes, *table.sample(label)]))
        if holds_classes and not (is_prodigys or (is_sure and name.endswith("status"))):
            continue
        if _is_shown(table.header[at], options.roles) or not (voiding or is_known):
            continue
        if is_sure:
            found.append(_Review(at, voiding, True))
        elif not _is_shown(table.header[at], {**pools, **options.usual_roles}):
            is_added = bool(pools) and class_key(table.header[at]) not in map(class_key, pools)
            follows = at == label + 1 and any(map(_JUDGED.fullmatch, words))
            has_sign = (has_person or is_added or follows) and not _has_subject(name, names[label])
            found.append(_Review(at, voiding, is_known and has_sign))
    return found


def _has_subject(name: str, label_name: str) -> bool:
    """Whether it names what it is the status of, other than the labels or the work on them."""
    before = name.removeprefix(f"{label_name} ").split()[:-1]
    return bool(_STATUS_NAME.fullmatch(name)) and not all(map(_NO_SUBJECT.fullmatch, before))


def _is_shown(name: str, roles: Mapping[str, str]) -> bool:
    """A column that annotators are meant to see describes the items."""
    return any(
        class_key(own) == class_key(name) and roles[own] not in HIDDEN_ROLES for own in roles
    )


def _read(table: Table, at: int, name: str) -> tuple[list[str], set[str]] | None:
    """The cells that take a label back, and all that the column says, if it is a status."""
    flag = _FLAG_NAME.fullmatch(name)
    word = flag["word"] if flag else ""
    is_bad, is_good = _VOID.fullmatch(word), re.fullmatch(f"{_JUDGED_GOOD}|valid", word)
    is_reason = _REASON_NAME.fullmatch(name)
    if not (is_bad or is_good or is_reason or _STATUS_NAME.fullmatch(name)):
        return None
    keys = {cell: class_key(cell) for cell in table.encoded(at)[0]}
    keys = {cell: key for cell, key in keys.items() if key not in MISSING_MARKS | DASHES}
    if is_reason:
        return [cell for cell in keys if keys[cell] not in _NO], {"rejected"}
    if is_bad or is_good:
        voiding = [cell for cell in keys if keys[cell] in (_YES if is_bad else _NO)]
        return (voiding, {word}) if set(keys.values()) <= _YES | _NO else None
    if len(keys) > _MOST_VALUES:
        return None
    # A cell may list a status for each of several answers, or add a reason to it.
    said = {cell: list(filter(None, map(_words, re.split(r"[,:(]| - ", cell)))) for cell in keys}
    if any(len(own[0].split()) > _MOST_WORDS for own in said.values() if own):
        return None
    voiding = [cell for cell in said if any(map(_VOID.fullmatch, said[cell]))]
    return voiding, {own[0] for own in said.values() if own}


def _words(text: str) -> str:
    """`ASSIGNMENT:status` and `TIMED-OUT` as plain words."""
    return " ".join(re.findall(r"[^\W_]+", in_words(text)))
