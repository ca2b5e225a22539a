"""Class names as people type them, and what the guidelines say of each class."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import NamedTuple

import numpy as np

from labeler.errors import InputError
from labeler.label_space import NO_LABEL, ONE_CLASS, TAG_SEPARATOR, LabelSpace, Tags
from labeler.pools.labels.typed import TypedLabels
from labeler.wording import listing

MISSING_MARKS = frozenset(
    {"", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n"}
    | {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
"""What stands for "no value" in a cell, in lower case."""

DASHES = frozenset({"-", "--", "---", "–", "—", "−"})
"""Among labels they stand for "not yet", unless one is a class."""

NONE_OF_THESE = "none of these"
"""The answer for an item that fits no class. With tags it is no class, but the empty set."""

_NUMBER = re.compile(r"[+-]?\d{1,15}(\.\d*)?(e[+-]?\d{1,2})?")

# A line that describes a class has a bullet, perhaps, and then a name, a separator and a meaning.
_BULLET = re.compile(r"[\s>#*•-]*(?:\d+[.)]\s+)?")
_SEPARATOR = re.compile(r"(?:[*_`]*:[*_`]*|\s[-–—=])\s+(?=\S)")
_MARKUP = ' *_`"“”'
_SEPARATOR_WITHIN, _LONGEST_LINE = 160, 1000
_MOST_UNKNOWN = 30


@dataclass(frozen=True)
class UnknownLabel:
    label: str
    rows: int
    closest: str | None
    """The class that it may be a slip for."""


class UnknownLabelsError(InputError):
    labels: Sequence[UnknownLabel] = ()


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


def dash_is_class(cells: Iterable[str], classes: Sequence[str]) -> bool:
    """Where the classes are not known, it is one beside "+", or beside only one other label."""
    if classes:
        return not DASHES.isdisjoint(classes)
    others = set(map(class_key, cells)) - DASHES - MISSING_MARKS
    return "+" in others or len(others) == 1


def closest_class(name: str, classes: Sequence[str]) -> str | None:
    """The class that a slip may mean: not "level 1" for "level 2", nor "fit" for "unfit"."""
    digits = re.findall(r"\d+", name)
    classes = [own for own in classes if abs(len(own) - len(name.strip())) <= 1]
    alike = {in_words(own): own for own in classes if re.findall(r"\d+", own) == digits}
    return next((alike[own] for own in get_close_matches(in_words(name), alike, 1, 0.8)), None)


def unknown_labels(counts: Mapping[str, int], classes: Sequence[str]) -> list[UnknownLabel]:
    """Of labels and how often each is given, the commonest that are no class."""
    known = {*map(class_key, classes), NONE_OF_THESE, *MISSING_MARKS}
    unknown = Counter({name: counts[name] for name in counts if class_key(name) not in known})
    return [
        UnknownLabel(name, rows, closest_class(name, classes))
        for name, rows in unknown.most_common(_MOST_UNKNOWN)
    ]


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
    labels, counts = TypedLabels.of(typed), Counter[str]()
    for label, count in labels.counts().items():
        counts.update(dict.fromkeys(tags_of(label), count))
    classes = _classes_in(counts)
    return classes, match_labels(labels, classes, str, space=Tags(len(classes)))


def encode_labels(typed: Sequence[str | None]) -> tuple[list[str], np.ndarray]:
    """The classes in order, each in its commonest spelling, and every item's index or -1."""
    labels = TypedLabels.of(typed)
    classes = _classes_in(labels.counts())
    index = {class_key(name): position for position, name in enumerate(classes)}
    codes = (index.get(class_key(name), -1) for name in labels.names)
    return classes, labels.decoded(codes, -1, np.int64)


def _classes_in(counts: Mapping[str, int]) -> list[str]:
    spelling: dict[str, str] = {}
    for name, _ in Counter(counts).most_common():
        if (key := class_key(name)) not in MISSING_MARKS:
            spelling.setdefault(key, name.strip())
    numeric = all(_NUMBER.fullmatch(key) for key in spelling)
    order = sorted(spelling, key=lambda key: (float(key) if numeric else 0, key))
    return [spelling[key] for key in order]


def match_labels(
    typed: TypedLabels,
    classes: Sequence[str],
    id_at: Callable[[int], str],
    former: Mapping[str, int] | None = None,
    space: LabelSpace = ONE_CLASS,
) -> np.ndarray:
    """Each row's label, or NO_LABEL for a blank. Other names are refused, with the row's id.

    `former` gives the index for names that classes once had.
    """
    indices = {class_key(name): index for name, index in (former or {}).items()}
    indices |= {class_key(name): index for index, name in enumerate(classes)}

    known: dict[str, int] = {}
    strange, first_row = Counter[str](), 0
    for text, count in typed.counts().items():
        names = tags_of(text) if space.multilabel else [text]
        if class_key(text) in MISSING_MARKS and class_key(text) not in indices:
            continue
        if lacking := [name.strip() for name in names if class_key(name) not in indices]:
            if not strange:
                first_row = int(np.argmax(typed.codes == typed.names.index(text)))
            strange.update(dict.fromkeys(lacking, count))
        else:
            known[text] = space.label_of(indices[class_key(name)] for name in names)
    if strange:
        raise _refusal(id_at(first_row), strange, classes, space)
    return typed.decoded((known.get(name, NO_LABEL) for name in typed.names), NO_LABEL, space.dtype)


def _refusal(
    id_: str, strange: Counter[str], classes: Sequence[str], space: LabelSpace
) -> UnknownLabelsError:
    name, *others = strange
    what, all_ = ("tag", "tags") if space.multilabel else ("label", "classes")
    message = (
        f"Item {id_!r} has the {what} {name!r}, which is none of the {all_} {listing(classes)}."
    )
    if others:
        message += f" Nor {'are' if others[1:] else 'is'} {listing(others, 5)}."
    if tags_of(name)[1:] and all(match_class(tag, classes) is not None for tag in tags_of(name)):
        message += " Only a project with tags takes several for an item (--multilabel)."
    else:
        message += f" Say what {'each' if others else 'it'} stands for (--map-label)."
    error = UnknownLabelsError(message)
    error.labels = unknown_labels(strange, classes)
    return error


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
