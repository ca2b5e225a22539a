"""Finds the columns that would give the answer away, to annotators or to the graph."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from labeler.pools.labels.class_names import DASHES, class_key, dash_is_class, encode_labels
from labeler.pools.labels.typed import TypedLabels
from labeler.pools.options import ReadOptions
from labeler.pools.tables.cells import first_distinct
from labeler.pools.tables.numbers import looks_numeric
from labeler.pools.tables.table import Table
from labeler.pools.tables.tag_columns import TAGS_NAME, holds_known_tags

_SURE_NAME = re.compile(
    r"(.*[ _.-])?(labels?|truth|annotations?)([ _.-]?(text|name|id|code|str|num|\d+))?"
    r"|(target|class)[ _.-]?(text|name|id|code)|target|gold|y_true|y_pred",
    re.IGNORECASE,
)
LABEL_NAME = re.compile(
    rf"{_SURE_NAME.pattern}|(.*[ _.-])?(class|classes|target|answer|outcome)|y", re.IGNORECASE
)
FEW_VALUES = 30
"""Up to this many different values can be classes, even when the classes are not known."""

MOST_CLASSES = 1000

_FLAG_WORDS = {"is", "was", "has", "flag", "label", "class", "code", "id", "yn", "bool"}
_FLAGS = {"0", "1", "-1", "yes", "no", "true", "false", "y", "n", "t", "f"}
_STRAY_SHARE = 0.05  # Slips and remarks such as "unsure" leave a column of labels what it is.
_CLASS_SHARE = 0.8
_CHANCE_BITS = 10  # Two columns should match by chance at most once in a thousand times.
_FEWEST_ROWS = 8  # In fewer, any column has few values.


@dataclass
class _Values:
    """A column of few values."""

    keys: list[str]
    codes: np.ndarray
    """Each row's index among the keys, or -1."""

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes[self.codes >= 0])

    @property
    def main(self) -> set[str]:
        """The values, without the rarest ones, which may be slips."""
        counts = self.counts
        order = counts.argsort()
        stray = counts[order].cumsum() <= max(1, _STRAY_SHARE * counts.sum())
        return {self.keys[at] for at in order[~stray]} | {self.keys[at] for at in order[-2:]}

    def share_among(self, classes: set[str]) -> float:
        counts = self.counts
        return float(counts[[key in classes for key in self.keys]].sum() / counts.sum())


def most_classes(table: Table) -> int:
    """In a column that is called labels. More values than `FEW_VALUES` must also repeat."""
    return max(FEW_VALUES, min(MOST_CLASSES, len(table) // 2))


def label_columns(
    table: Table,
    roles: Mapping[int, str],
    classes: Sequence[str],
    beside: TypedLabels | None = None,
) -> dict[int, str]:
    """The columns without a role that look like labels, each with the reason.

    `beside` are the items' labels where a second file gives them.
    """
    given = [_encoded(beside)] if beside and beside.total else []
    for at in (at for at in roles if roles[at] == "label"):
        given += filter(None, [_few_values(table, at, len(table))])
    names = set(map(class_key, classes)) or {key for own in given for key in own.keys}

    def most(at: int) -> int:
        is_named = _SURE_NAME.fullmatch(table.header[at])
        return max(most_classes(table) if is_named else FEW_VALUES, 2 * len(names))

    few = {
        at: values
        for at in range(len(table.header))
        if roles.get(at, "ignored") == "ignored" and (values := _few_values(table, at, most(at)))
    }
    found = {at: why for at in few if (why := _plainly_labels(table.header[at], few[at], names))}
    found |= dict.fromkeys(_tag_columns(table, roles), "holds tags")
    # A column that the user hid, such as the truth, may be the one that holds the labels.
    found |= {at: "" for at in few if at in roles and few[at].main == names}
    # Labels from a second file leave it open whether the pool has a column of them too.
    if "label" not in roles.values() and not found and not (given and (given[0].codes >= 0).all()):
        found = _likely_labels(table, roles, few, names)
    for labels in given + [few[at] for at in found if at in few]:
        for at in few.keys() - found.keys():
            if _are_equivalent(few[at], labels, len(few)):
                found[at] = "repeats the labels in other words"
    return {at: found[at] for at in sorted(found) if at not in roles}


def _tag_columns(table: Table, roles: Mapping[int, str]) -> list[int]:
    """Sets of tags have too many values to be found as classes are."""
    if (options := table.tag_options) is None:
        return []

    def holds_tags(at: int) -> bool:
        if TAGS_NAME.fullmatch(table.header[at]):
            return True
        is_telling = not all(_is_generic(class_key(name)) for name in options.classes)
        return is_telling and holds_known_tags(table, at, options)

    return [at for at in range(len(table.header)) if at not in roles and holds_tags(at)]


def is_label_name(name: str, options: ReadOptions) -> bool:
    return bool(LABEL_NAME.fullmatch(name) or (options.multilabel and TAGS_NAME.fullmatch(name)))


def offered_labels(table: Table, among: Iterable[int], classes: Sequence[str]) -> str | None:
    """The first of these columns whose every filled cell is a class, if any is filled."""
    keys = set(map(class_key, classes))
    for at in among:
        if table.tag_options and holds_known_tags(table, at, table.tag_options):
            return table.header[at]
        name, values = table.header[at], _few_values(table, at, FEW_VALUES + len(keys))
        if values is None or table.source_column == at:
            continue
        held = set(values.keys) - set(map(class_key, table.no_labels.get(name, ())))
        telling = LABEL_NAME.fullmatch(name) or not all(map(_is_generic, held))
        if held and held <= keys and telling:
            return name
    return None


def _encoded(typed: Sequence[str | None]) -> _Values:
    names, codes = encode_labels(typed)
    return _Values([class_key(name) for name in names], codes)


def _few_values(table: Table, at: int, most: int) -> _Values | None:
    spellings = 4 * most
    if len(set(table.sample(at))) > spellings:
        return None
    if len(first_distinct(table.columns[at], spellings)) > spellings:
        return None
    cells, codes = table.encoded(at)
    if not dash_is_class(cells, table.options.classes):
        cells = ["" if cell.strip() in DASHES else cell for cell in cells]
    values = _encoded(cells)
    values.codes = values.codes.astype(np.int32)[codes]
    return values if 0 < len(values.keys) <= most else None


def _is_generic(key: str) -> bool:
    """Whether a class name, such as `yes` or `1`, could be a value of any column."""
    return key in _FLAGS or len(key) == 1 or looks_numeric(key)


def _plainly_labels(name: str, values: _Values, classes: set[str]) -> str | None:
    telling = {key for key in classes if not _is_generic(key)}
    meant = telling.intersection(values.keys) or LABEL_NAME.fullmatch(name)
    if meant and values.share_among(classes) >= _CLASS_SHARE:
        return "holds class names"
    if _SURE_NAME.fullmatch(name):
        return "is named like labels"
    words = [word for word in _words(name) if word not in _FLAG_WORDS]
    spellings = {" ".join(_words(key)) + end for key in telling for end in ("", "d", "ed", "s")}
    if len(values.main) <= 2 and " ".join(words) in spellings:
        return "is named after a class"
    return None


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def _likely_labels(
    table: Table, roles: Mapping[int, str], few: Mapping[int, _Values], classes: set[str]
) -> dict[int, str]:
    """Weaker signs, which count only where no other column holds the labels."""
    free = [at for at in range(len(table.header)) if at not in roles]
    fitting = [at for at in free if at in few and 1 < len(few[at].main) <= len(classes)]
    alone = len(free) == 1 and not {"text", "image", "number"}.intersection(roles.values())
    if len(table) < _FEWEST_ROWS or alone:
        return {}
    if named := [at for at in fitting if LABEL_NAME.fullmatch(table.header[at])]:
        return dict.fromkeys(named, "is named like labels")
    codes = _FLAGS | set(map(str, range(len(classes) + 1)))
    coded = [at for at in fitting if few[at].main <= codes | classes]
    for at in coded:
        same, outer = few[at].main == classes, at in (free[0], free[-1])
        if (same and at == free[-1]) or (len(coded) == 1 and (same or outer)):
            return {at: "may hold the labels as codes"}
    return {}


def _are_equivalent(one: _Values, other: _Values, tries: int) -> bool:
    """Whether their values pair off one to one, but for a few rows. A good feature's do not."""
    both = (one.codes >= 0) & (other.codes >= 0)
    pairs = one.codes[both].astype(np.int64) * len(other.keys) + other.codes[both]
    if not len(pairs) or np.count_nonzero(np.bincount(one.codes[both])) > len(pairs) / 2:
        return False
    tally = Counter(dict(zip(*np.unique(pairs, return_counts=True), strict=True)))
    left, right, counts = set(), set(), []
    for pair, count in tally.most_common():
        own, their = divmod(int(pair), len(other.keys))
        if own not in left and their not in right:
            left.add(own)
            right.add(their)
            counts.append(int(count))
    strays, telling = len(pairs) - sum(counts), sum(counts[1:])
    bits = -sum(count * math.log2(count / sum(counts)) for count in counts)
    chance = _CHANCE_BITS + math.log2(tries) + strays * math.log2(len(pairs))
    return strays <= max(1, _STRAY_SHARE * telling) and bits >= chance
