"""A project's classes. Labels are stored as positions in the list, so a rename touches none."""

from collections.abc import Sequence

from labeler.errors import InputError
from labeler.pools.labels.class_names import class_key, match_class
from labeler.service.text import checked_name
from labeler.store.models import Project
from labeler.wording import listing

MAX_CLASSES = 1000
_LISTED_CLASSES = 12


def checked_classes(names: Sequence[str]) -> list[str]:
    if len(names) > MAX_CLASSES:
        raise InputError(f"A project may have at most {MAX_CLASSES} classes.")
    classes = [checked_name(name, "A class name") for name in names]
    seen: dict[object, str] = {}
    for name in classes:
        if (key := class_key(name)) in seen:
            raise InputError(f"The classes {seen[key]!r} and {name!r} are the same class.")
        seen[key] = name
    if len(classes) < 2:
        raise InputError(f"A project needs at least two classes; it was given {len(classes)}.")
    return classes


def class_indices(classes: Sequence[str], labels: set[str]) -> dict[str, int]:
    matched = {label: match_class(label, classes) for label in labels}
    if unknown := sorted(label for label, index in matched.items() if index is None):
        known = listing(classes, _LISTED_CLASSES)
        raise InputError(
            f"Unknown label {listing(unknown, 5)}. The classes are {known}.", "unknown_label"
        )
    return {label: index for label, index in matched.items() if index is not None}


def class_index(project: Project, label: str | int) -> int:
    """Of a class given by its name, or by that position itself."""
    if isinstance(label, int):
        if not 0 <= label < len(project.classes):
            raise InputError("The project has no such class.")
        return label
    return class_indices(project.classes, {label})[label]
