"""What a person replies to a query, and the receipt for it."""

from collections.abc import Mapping
from dataclasses import dataclass

from labeler.documents import Label
from labeler.errors import InputError
from labeler.service.classes import GivenLabel
from labeler.service.items.views import ItemView
from labeler.service.labeling.asking import (
    Holding,
)
from labeler.wording import label_in_words

Labels = GivenLabel | Mapping[str, GivenLabel] | Mapping[int, GivenLabel]
"""By the question's name or number. A project with one question also takes its label alone."""


@dataclass(frozen=True)
class Given:
    """A person's reply to one query."""

    query_id: int
    label: Labels | None
    """None for a skip."""
    note: str = ""
    unsure: bool = False
    guidelines: int | None = None
    """The version that the person had in front of them. By default, the newest."""


@dataclass(frozen=True)
class Reply:
    query_id: int
    item: ItemView
    labels: dict[str, Label]
    """By the question's name. A skip has none."""

    @property
    def label(self) -> Label | None:
        """The only one, if there is just one."""
        return next(iter(self.labels.values())) if len(self.labels) == 1 else None

    @property
    def in_words(self) -> str:
        return " · ".join(map(label_in_words, self.labels.values()))


@dataclass(frozen=True)
class Receipt(Reply):
    project: str
    spent: int
    budget: int
    holding: Holding | None = None
    """With `hold`, what comes next."""


@dataclass(frozen=True)
class Receipts:
    outcomes: list[Receipt | InputError]
    """For each reply. One that is refused leaves the others standing."""
    spent: int
    budget: int
    holding: Holding | None
