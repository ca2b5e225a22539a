"""Class names as people type them, and what the guidelines say of each class."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from labeler.errors import InputError
from labeler.label_space import NO_LABEL, ONE_CLASS, TAG_SEPARATOR, LabelSpace, Tags
from labeler.wording import listing

MISSING_MARKS = frozenset(
    {"", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n"}
    | {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
"""What stands for "no value" in a cell, in lower case."""

NONE_OF_THESE = "none of these"
"""The answer for an item that fits no class. With tags it is no class, but the empty set."""

_NUMBER = re.compile(r"[+-]?\d{1,15}(\.\d*)?(e[+-]?\d{1,2})?")

# A line that describes a class has a bullet, perhaps, and then a name, a separator and a meaning.
_BULLET = re.compile(r"[\s>#*•-]*(?:\d+[.)]\s+)?")
_SEPARATOR = re.compile(r"(?:[*_`]*:[*_`]*|\s[-–—=])\s+(?=\S)")
_MARKUP = ' *_`"“”'
_SEPARATOR_WITHIN, _LONGEST_LINE = 160, 1000


def class_key(name: str) -> str:
    """What two spellings of one class share: `Spam `, `spam` and `SPAM.`; `1` and `1.0`."""
    key = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
    # Leading zeros mark a code, such as 01, which is not the number 1.
    if not key.isdecimal() and _NUMBER.fullmatch(key) and float(key).is_integer():
        return str(int(float(key)))
    return key.rstrip(".") or key


def without_none(names: Iterable[str]) -> list[str]:
    """A new project's classes. "None of these" is not one, since it can always be answered."""
    return [name for name in names if class_key(name) != NONE_OF_THESE]


def match_class(name: str, classes: Sequence[str]) -> int | None:
    if name in classes:
        return classes.index(name)
    key = class_key(name)
    return next((index for index, known in enumerate(classes) if class_key(known) == key), None)


def could_be_classes(names: Iterable[str], classes: Sequence[str]) -> bool:
    """Whether a file's labels are meant for these classes, and not for another question."""
    return not classes or not set(map(class_key, classes)).isdisjoint(map(class_key, names))


def typed_label(tags: Iterable[str]) -> str:
    """A set of tags as one text. The same tags in any order give the same one."""
    by_key = {class_key(tag): tag.strip() for tag in tags}
    return TAG_SEPARATOR.join(by_key[key] for key in sorted(by_key)) or NONE_OF_THESE


def tags_of(typed: str) -> list[str]:
    """The reverse of `typed_label`."""
    if class_key(typed) == NONE_OF_THESE:
        return []
    return [tag.strip() for tag in typed.split(TAG_SEPARATOR) if tag.strip()]


def encode_tags(typed: Sequence[str | None]) -> tuple[list[str], np.ndarray]:
    """As `encode_labels`, for sets of tags."""
    classes, _ = encode_labels([tag for label in typed if label for tag in tags_of(label)])
    space, rows = Tags(len(classes)), range(len(typed))
    found = match_labels(enumerate(typed), classes, [*map(str, rows)], space=space)
    return classes, space.array(found.get(row, NO_LABEL) for row in rows)


def encode_labels(typed: Sequence[str | None]) -> tuple[list[str], np.ndarray]:
    """The classes in order, each in its commonest spelling, and every item's index or -1."""
    keys = {name: class_key(name) for name, _ in Counter(typed).most_common() if name}
    spelling: dict[str, str] = {}
    for name, key in keys.items():
        if key not in MISSING_MARKS:
            spelling.setdefault(key, name.strip())
    numeric = all(_NUMBER.fullmatch(key) for key in spelling)
    order = sorted(spelling, key=lambda key: (float(key) if numeric else 0, key))
    index = {key: position for position, key in enumerate(order)}
    codes = {name: index.get(key, -1) for name, key in keys.items()}
    labels = np.fromiter((codes.get(name or "", -1) for name in typed), np.int64, len(typed))
    return [spelling[key] for key in order], labels


def match_labels(
    typed: Iterable[tuple[int, str | None]],
    classes: Sequence[str],
    ids: Sequence[str],
    former: Mapping[str, int] | None = None,
    space: LabelSpace = ONE_CLASS,
) -> dict[int, int]:
    """Labels by row, from (row, label) pairs. Blanks are left out, other names refused.

    `former` gives the index for names that classes once had.
    """
    indices = {class_key(name): index for name, index in (former or {}).items()}
    indices |= {class_key(name): index for index, name in enumerate(classes)}

    def read(typed: str, row: int) -> int | None:
        if class_key(typed) in MISSING_MARKS and class_key(typed) not in indices:
            return None
        names = tags_of(typed) if space.multilabel else [typed]
        for name in (name for name in names if class_key(name) not in indices):
            what, all_ = ("tag", "tags") if space.multilabel else ("label", "classes")
            is_set = len(parts := tags_of(name)) > 1 and {*map(class_key, parts)} <= indices.keys()
            raise InputError(
                f"Item {ids[row]!r} has the {what} {name!r}, "
                f"which is none of the {all_} {listing(classes)}."
                + " Only a project with tags takes several for an item (--multilabel)."
                * is_set
            )
        return space.label_of(indices[class_key(name)] for name in names)

    known: dict[str, int | None] = {}
    labels = {}
    for row, name in typed:
        if name is None:
            continue
        if name not in known:
            known[name] = read(name, row)
        if (label := known[name]) is not None:
            labels[row] = label
    return labels


def described(classes: Sequence[str], guidelines: str = "") -> tuple[str, ...]:
    """Each class in words: its name, and its meaning if the guidelines give one."""
    names = [in_words(name) or name for name in classes]
    pairs = zip(names, meanings(classes, guidelines), strict=True)
    return tuple(f"{name}: {meaning}" if meaning else name for name, meaning in pairs)


def meanings(classes: Sequence[str], guidelines: str) -> list[str]:
    """A line of the guidelines such as "- refund: wants money back" describes its class."""
    said, places = [""] * len(classes), _places(classes)
    for line in guidelines.splitlines():
        if found := _definition(line, places):
            said[found.place] = found.meaning
    return said


def with_names(guidelines: str, old: Sequence[str], new: Sequence[str]) -> str:
    """The guidelines after a rename: each class's description goes by its new name.

    `new` lists the classes in the order of `old`. A new name that is described already keeps that.
    """
    places, lines = _places(old), guidelines.splitlines(keepends=True)
    already = meanings(new, "".join(line for line in lines if not _definition(line, places)))
    for at, line in enumerate(lines):
        found = _definition(line, places)
        if found and new[found.place] != old[found.place] and not already[found.place]:
            text = _BULLET.sub("", line, count=1)
            lines[at] = line.removesuffix(text) + text.replace(found.name, new[found.place], 1)
    return "".join(lines)


class _Definition(NamedTuple):
    place: int
    name: str
    """As the line spells it, without its markup."""
    meaning: str


def _places(classes: Sequence[str]) -> dict[str, int]:
    return {in_words(name) or name: place for place, name in enumerate(classes)}


def _definition(line: str, places: Mapping[str, int]) -> _Definition | None:
    """A name may hold a separator itself, as "refund - late" does, so the longest is taken."""
    line = _BULLET.sub("", line[:_LONGEST_LINE], count=1)
    for separator in reversed([*_SEPARATOR.finditer(line, 0, _SEPARATOR_WITHIN)]):
        name = line[: separator.start()]
        if (place := places.get(in_words(name))) is not None:
            return _Definition(place, name.strip(_MARKUP), line[separator.end() :].strip())
    return None


def in_words(name: str) -> str:
    """`card_arrival`, `CardArrival` and `**Card arrival**` are all "card arrival"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[_*`\"“”]", " ", name)
    return " ".join(spaced.casefold().split())
