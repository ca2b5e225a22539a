"""What a user can say about how a file is to be read. Anything left out is worked out."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from labeler.errors import InputError

NO_SEPARATOR = "\x1f"
ROLES = {
    "id": "names the item",
    "number": "measured as a number",
    "category": "measured as a category",
    "text": "measured as text",
    "image": "names the item's file",
    "shown": "shown, not measured",
    "ignored": "neither shown nor measured",
    "label": "holds labels",
}


@dataclass(frozen=True)
class ReadOptions:
    """A column is given by name, or by position from 1."""

    id_column: str | None = None
    label_column: str | None = None
    ignore_columns: tuple[str, ...] = ()
    text_column: str | None = None
    image_column: str | None = None
    roles: Mapping[str, str] = field(default_factory=dict)
    usual_roles: Mapping[str, str] = field(default_factory=dict)
    """Those of an earlier file, by name. They hold for the columns that this one has too."""
    header: str | int = "auto"
    """Either "auto", "none", or the header's row number from 1."""
    standardize: bool | None = None
    """None means on for tables and off for arrays."""
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    """The decimal mark: a point or a comma."""
    sheet: str | None = None
    model: str | None = None
    """The name or folder of a pretrained model that computes the features."""
    embeddings: Path | None = None
    table: Path | None = None
    """A table that describes the files of a folder or zip."""
    kind: str | None = None
    """Which of a folder's files are the items. None means those of which it has most."""
    classes: tuple[str, ...] = ()
    """The project's classes, where known, so that a column of answers is never measured."""
    questions: tuple[str, ...] = ()
    """Where a project has named its questions: the one that is meant, and then the others."""
    former_classes: Mapping[str, int] = field(default_factory=dict)
    """The place in `classes` for each name that they once had."""
    label_map: Mapping[str, str] = field(default_factory=dict)
    """For a label as the file spells it, the class that it stands for. "" stands for no label."""
    multilabel: bool = False
    """Whether a label is a set of tags."""
    blank_is_none: bool = False
    """Whether an item with a blank for its tags has none. Otherwise it is not labeled."""

    def __post_init__(self) -> None:
        header = str(self.header).strip().lower()
        if header.isdecimal() and len(header) < 10 and int(header) > 0:
            object.__setattr__(self, "header", int(header))
        elif header in ("auto", "none"):
            object.__setattr__(self, "header", header)
        else:
            raise InputError(f"The header is auto, none or a row number from 1, not {header!r}.")
        if self.separator in ("tab", "\\t"):
            object.__setattr__(self, "separator", "\t")
        if self.separator == "none":
            object.__setattr__(self, "separator", NO_SEPARATOR)
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise InputError(
                f"The separator is one character, 'tab' or 'none', not {self.separator!r}."
            )
        if self.decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark is '.' or ',', not {self.decimal!r}.")
        for column, role in self.roles.items():
            if role not in ROLES:
                raise InputError(
                    f"{role!r} is no role for column {column!r}. Choose from: {', '.join(ROLES)}."
                )
        if self.model and self.embeddings:
            raise InputError("Give either a model or an embeddings file, not both.")

    def named_columns(self) -> list[str]:
        """Every column that the user referred to."""
        single = [self.id_column, self.label_column, self.text_column, self.image_column]
        return [str(name) for name in (*single, *self.ignore_columns, *self.roles) if name]

    @property
    def names_labels(self) -> bool:
        """Whether a column is said to hold labels."""
        return bool(self.label_column) or "label" in self.roles.values()

    def to_dict(self) -> dict[str, Any]:
        values = {entry.name: getattr(self, entry.name) for entry in fields(self)}
        paths = {name: str(values[name]) for name in ("embeddings", "table") if values[name]}
        lists = {name: list(values[name]) for name in ("ignore_columns", "classes")}
        return (
            values
            | paths
            | lists
            | {name: dict(values[name]) for name in ("roles", "usual_roles", "label_map")}
        )

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "ReadOptions":
        paths = {name: Path(values[name]) for name in ("embeddings", "table") if values.get(name)}
        lists = {name: tuple(values.get(name, ())) for name in ("ignore_columns", "classes")}
        merged: dict[str, Any] = {**values, **paths, **lists}
        return cls(**merged)
