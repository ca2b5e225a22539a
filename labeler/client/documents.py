"""What the server's replies hold. Fields that a later server adds are passed over."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self


@dataclass(frozen=True)
class _Document:
    @classmethod
    def of(cls, document: Mapping[str, Any]) -> Self:
        return cls(**{one.name: document[one.name] for one in fields(cls)})


@dataclass(frozen=True)
class ProjectStatus(_Document):
    name: str
    status: str
    classes: list[str]
    guidelines: str
    budget: int
    spent: int
    items: int


@dataclass(frozen=True)
class Item(_Document):
    id: str
    cells: dict[str, str]
    picture: str | None
    """Its address on the server."""


@dataclass(frozen=True)
class LabeledItem(Item):
    row: int
    label: str | None
    source: str | None
    confidence: float | None


@dataclass(frozen=True)
class OpenQuery:
    id: int
    phase: str
    item: Item = field(compare=False)

    @classmethod
    def of(cls, document: Mapping[str, Any]) -> Self:
        return cls(document["id"], document["phase"], Item.of(document["item"]))


@dataclass(frozen=True)
class Prediction(_Document):
    id: str
    label: str
    confidence: float
    unfamiliar: bool
