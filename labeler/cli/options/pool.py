"""The options of every command that reads a pool."""

import re
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from labeler.cli.terminal import print_notes, progress_bar
from labeler.errors import InputError
from labeler.pools.options import ROLES, ReadOptions
from labeler.targets.choice import usual_positive
from labeler.wording import listing

if TYPE_CHECKING:
    import numpy as np

    from labeler.pools.pool import Pool

Command = Callable[..., Any]

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

suggestions_option = click.option(
    "--suggestions",
    type=FILE,
    multiple=True,
    help="A model's guesses: `label`, perhaps `confidence`, and ids. Repeat it for each source.",
)


def _parse_roles(ctx: click.Context, param: click.Parameter, given: Sequence[str]) -> dict:
    pairs = [entry.rpartition("=") for entry in given]
    if not all(column for column, _, _ in pairs):
        raise InputError("--role takes COLUMN=ROLE, such as --role postcode=category.")
    return {column: role.strip().lower() for column, _, role in pairs}


def _parse_label_map(ctx: click.Context, param: click.Parameter, given: Sequence[str]) -> dict:
    pairs = []
    for entry in given:  # The sign in a label such as "<=50K" parts nothing, unless it is alone.
        pair = re.fullmatch(r"(.*?[^<>])=(.*)", entry) or re.fullmatch(r"(.+)=(.*)", entry)
        if pair is None:
            raise InputError("--map-label takes LABEL=CLASS, such as --map-label biling=billing.")
        pairs.append((pair[1], pair[2]))
    return dict(pairs)


_OPTIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "label_column": (
        "--label-column",
        {"metavar": "C", "help": "The column of labels, by name or by position from 1."},
    ),
    "label_map": (
        "--map-label",
        {
            "metavar": "LABEL=CLASS",
            "multiple": True,
            "callback": _parse_label_map,
            "help": "Read this label as that class, or with nothing after = as none. Repeatable.",
        },
    ),
    "blank_is_none": (
        "--blank-is-none",
        {"is_flag": True, "help": "With tags: a blank means no tags, and not an unlabeled item."},
    ),
    "id_column": ("--id-column", {"metavar": "C", "help": "The column that names each item."}),
    "ignore_columns": (
        "--ignore-column",
        {"metavar": "C", "multiple": True, "help": "Neither measure nor show it. Repeatable."},
    ),
    "text_column": ("--text-column", {"metavar": "C", "help": "Measure items by this text."}),
    "image_column": (
        "--image-column",
        {"metavar": "C", "help": "The column that names each item's file."},
    ),
    "roles": (
        "--role",
        {
            "metavar": "C=ROLE",
            "multiple": True,
            "callback": _parse_roles,
            "help": f"Correct a column's role: {', '.join(ROLES)}. Repeatable.",
        },
    ),
    "standardize": (
        "--standardize/--no-standardize",
        {"default": None, "help": "Scale each number.  [default: on for tables, off for arrays]"},
    ),
    "header": (
        "--header",
        {"metavar": "ROW|none", "default": "auto", "help": "The row of column names, from 1."},
    ),
    "separator": ("--separator", {"metavar": "CHAR|tab|none", "help": "What separates cells."}),
    "decimal": ("--decimal", {"metavar": ".|,", "help": "The decimal mark."}),
    "encoding": ("--encoding", {"metavar": "NAME", "help": "The encoding, such as cp1251."}),
    "sheet": ("--sheet", {"metavar": "NAME", "help": "The workbook's sheet."}),
    "table": ("--table", {"type": FILE, "help": "A table that describes a folder's files."}),
    "kind": (
        "--kind",
        {"metavar": "KIND", "help": "Which of a folder's files are the items, such as `document`."},
    ),
    "embeddings": ("--embeddings", {"type": FILE, "help": "Your own features, matched by id."}),
    "model": (
        "--model",
        {
            "metavar": "NAME|FOLDER",
            "help": "Compute features with this model, or with none, such as `words` or `pixels`.",
        },
    ),
}

READING_SECTIONS = {
    "Columns, if they are guessed wrongly": "--id-column --text-column --image-column "
    "--ignore-column --role",
    "Reading the file": "--header --separator --decimal --encoding --sheet --table --kind",
    "Features": "--model --embeddings --standardize",
}

positive_class_option = click.option(
    "--positive-class",
    metavar="NAME",
    help="With more than two classes, the one to set against the rest.  [default: the first]",
)


def reading_options(*names: str) -> Callable[[Command], Command]:
    """Adds these reading options to a command, which receives them as `reading`."""

    def add(command: Command) -> Command:
        @wraps(command)
        def with_reading(*args: Any, **kwargs: Any) -> Any:
            reading = ReadOptions(**{name: kwargs.pop(name) for name in names})
            return command(*args, reading=reading, **kwargs)

        for name in reversed(names):
            flag, settings = _OPTIONS[name]
            click.option(flag, name, **settings)(with_reading)
        return with_reading

    return add


_LAYOUT = (
    "label_column",
    "label_map",
    "blank_is_none",
    "id_column",
    "header",
    "separator",
    "encoding",
    "sheet",
)
pool_options = reading_options(*(name for name in _OPTIONS if name != "blank_is_none"))
new_project_options = reading_options(*_OPTIONS)
label_file_options = reading_options(*_LAYOUT)
more_items_options = reading_options(
    *_LAYOUT, "ignore_columns", "image_column", "decimal", "table", "embeddings"
)
new_items_options = reading_options(*_LAYOUT[3:], "image_column", "decimal", "table", "embeddings")


def positive_index(name: str | None, classes: Sequence[str]) -> int:
    """The class that --positive-class names; unnamed, the second of two or the first of more."""
    from labeler.pools.labels.class_names import match_class

    if name is None:
        return usual_positive(len(classes))
    index = match_class(name, classes)
    if index is None:
        raise InputError(f"--positive-class {name!r} is none of the classes {listing(classes)}.")
    return index


def read_labeled(
    path: Path, reading: ReadOptions, truth: Path | None = None, *, partial: bool = False
) -> tuple["Pool", list[str], "np.ndarray"]:
    """A pool whose every item has a label, in its label column or in the file `truth`."""
    from labeler.pools.labels.label_files import read_labeled_pool

    with progress_bar() as progress:
        pool, classes, labels = read_labeled_pool(Path(path), reading, truth, progress, partial)
    print_notes(pool.notes)
    return pool, classes, labels
