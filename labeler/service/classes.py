"""A project's classes. `lineage` leads from stored labels to them."""

from collections.abc import Collection, Sequence

from labeler.errors import ConflictError, InputError
from labeler.label_space import TAG_SEPARATOR
from labeler.pools.labels.class_names import (
    NONE_OF_THESE,
    class_key,
    match_class,
    tags_of,
)
from labeler.service.lineage import Lineage, space_of
from labeler.service.text import checked_name
from labeler.store.models import Project
from labeler.wording import listing

MAX_CLASSES = 1000
_LISTED_CLASSES = 12

GivenLabel = str | int | Sequence[str | int]
"""A class's name or code, or "none of these"; or a list of tags, each by its name or code."""


def checked_classes(names: Sequence[str], multilabel: bool = False) -> list[str]:
    if len(names) - (NONE_OF_THESE in names) > MAX_CLASSES:
        raise InputError(f"A project may have at most {MAX_CLASSES} classes.")
    classes = [checked_name(name, "A class name") for name in names]
    seen: dict[object, str] = {}
    for name in classes:
        if (key := class_key(name)) in seen:
            raise InputError(f"The classes {seen[key]!r} and {name!r} are the same class.")
        seen[key] = name
        if multilabel and key == NONE_OF_THESE:
            raise InputError(f"An item with no tags is {NONE_OF_THESE!r}, so no tag has that name.")
        if multilabel and TAG_SEPARATOR in name:
            raise InputError(f"{TAG_SEPARATOR!r} joins tags in files, so {name!r} cannot be a tag.")
    if len(classes) < 2 and multilabel:
        raise InputError(f"A project needs at least two tags; it was given {len(classes)}.")
    if len(classes) < 2:
        raise InputError(
            f"A project needs at least two classes besides {NONE_OF_THESE!r}, which annotators "
            f"can always answer; it was given {len(classes)}."
        )
    return classes


def class_indices(classes: Sequence[str], labels: set[str]) -> dict[str, int]:
    matched = {label: match_class(label, classes) for label in labels}
    if unknown := sorted(label for label, index in matched.items() if index is None):
        known = listing(classes, _LISTED_CLASSES)
        raise InputError(
            f"Unknown label {listing(unknown, 5)}. The classes are {known}.", "unknown_label"
        )
    return {label: index for label, index in matched.items() if index is not None}


def by_class_name(
    classes: Sequence[str], pairs: Collection[tuple[str, float]], what: str
) -> dict[str, float]:
    """The values by each class's own name, however that was typed."""
    index, named = class_indices(classes, {typed for typed, _ in pairs}), {}
    for typed, value in pairs:
        if (name := classes[index[typed]]) in named:
            raise InputError(f"The class {name!r} has two {what}.")
        named[name] = value
    return named


def class_index(project: Project, label: str | int) -> int:
    """Of a class given by its name, or by its code."""
    if isinstance(label, int):
        lineage = Lineage.of(project)
        if not 0 <= label < len(lineage.names):
            raise InputError("The project has no such class.")
        if label not in lineage.codes:
            raise ConflictError(
                "The classes have just changed, so nothing was saved. Choose again."
            )
        return lineage.codes.index(label)
    return class_indices(project.question.classes, {label})[label]


def label_of(project: Project, given: GivenLabel) -> int:
    """Tags come as a list, or joined as in a file."""
    if not project.question.multilabel:
        if isinstance(given, str | int):
            return class_index(project, given)
        raise InputError("Give one class, and not a list: this question does not take tags.")
    if isinstance(given, str) and not given.strip():
        raise InputError("Give the tags as a list. An empty list stands for no tags.")
    tags = (
        tags_of(given) if isinstance(given, str) else [given] if isinstance(given, int) else given
    )
    return space_of(project).label_of(class_index(project, tag) for tag in tags)


def current_name(project: Project, name: str) -> str:
    """Today's name for the class in a link. A class that was split leads to its first part."""
    classes, lineage = project.question.classes, Lineage.of(project)
    if name not in lineage.former or match_class(name, classes) is not None:
        return name
    return classes[lineage.places(lineage.former[name])[0]]


def guidelines_for(project: Project) -> str:
    """Without the parts that are about its other questions."""
    return "".join(part for part, is_own in guideline_parts(project, project.guidelines) if is_own)


def guideline_parts(project: Project, text: str) -> list[tuple[str, bool]]:
    """Each with whether it bears on the question. A line with a question's name starts its part."""
    parts = [("", True)]
    for line in text.splitlines(keepends=True) if project.questions[1:] else [text]:
        if project.questions[1:] and (headed := project.find_question(heading_in(line))):
            parts.append(("", headed is project.question))
        parts[-1] = parts[-1][0] + line, parts[-1][1]
    return parts


def heading_in(line: str) -> str:
    """ "Topic" for "## Topic", "**Topic**" and "Topic:"."""
    return line.strip().strip("#*_: ")
