"""How the classes that were ever answered relate to today's.

A stored label is a code, which is never given out twice. All that is worked out from stored labels
goes by a class's place in `Question.classes`. Until the classes first change, the two are the same.
A set of tags is a bit mask, of codes where it is stored and otherwise of places.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from labeler.documents import Label
from labeler.label_space import LabelSpace, label_space
from labeler.loop.problem import has_one_boundary
from labeler.store.models import FIRST_QUESTION_NAME, Project
from labeler.targets.choice import usual_positive

NO_PLACE = -1


@dataclass(frozen=True)
class Class:
    """As it stood just before a change, or just after."""

    code: int
    name: str
    place: int
    recall: float | None = None
    """Its target."""
    is_positive: bool = False
    """Whether the setting `positive_class` names it."""


@dataclass(frozen=True)
class ClassChange:
    old: list[Class]
    new: list[Class]

    @classmethod
    def parse(cls, note: str) -> "ClassChange":
        sides = json.loads(note)
        return cls(*([Class(**one) for one in sides[side]] for side in ("old", "new")))

    @property
    def note(self) -> str:
        return json.dumps(asdict(self), ensure_ascii=False)

    @property
    def words(self) -> str:
        old, new = (", ".join(one.name for one in side) for side in (self.old, self.new))
        return f"from {old} to {new}" if old else f"added {new}"


@dataclass
class Lineage:
    codes: list[int]
    """Of today's classes, in their order."""
    names: list[str]
    """By code: what each class is called, or last was."""
    parts: dict[str, list[int]] = field(default_factory=dict)
    """By the code of a class that is no more: what it became."""
    ended_at: dict[str, int] = field(default_factory=dict)
    """By the same: the number of the split or merge in which it did."""
    regroupings: int = 0
    unfit: list[int] = field(default_factory=list)
    """The codes that stand, or stood, for "none of these"."""
    former: dict[str, int] = field(default_factory=dict)
    """The code behind each name that is no longer in use."""
    multilabel: bool = False

    @classmethod
    def of(cls, project: Project) -> "Lineage":
        """It shares its lists with the project's row."""
        stored: dict[str, Any] = project.question.lineage
        classes, multilabel = project.question.classes, project.question.multilabel
        if stored:
            return cls(**stored)
        return cls([*range(len(classes))], classes, multilabel=multilabel)

    @property
    def space(self) -> LabelSpace:
        return label_space(len(self.codes), self.multilabel)

    @property
    def none_place(self) -> int | None:
        """Of "none of these", once someone has answered it."""
        return next((self.codes.index(code) for code in self.unfit if code in self.codes), None)

    @property
    def none_label(self) -> int | None:
        """The label of an item that fits no class. With tags it is the empty set."""
        return 0 if self.multilabel else self.none_place

    def places(self, code: int) -> list[int]:
        """Today's classes that a code allows: one, unless its class was split."""
        reached, waiting = set(), [code]
        while waiting:
            if (one := waiting.pop()) not in reached:
                reached.add(one)
                waiting += self.parts.get(str(one), ())
        return sorted(self.codes.index(one) for one in reached if str(one) not in self.parts)

    def place(self, code: int) -> int:
        places = self.places(code)
        return places[0] if len(places) == 1 else NO_PLACE

    def called(self, code: int) -> str:
        """Today's words for a code."""
        return " or ".join(self.names[self.codes[place]] for place in self.places(code))

    def spelled(self, label: int, name_of: Callable[[int], str]) -> Label:
        """A label with each of its classes in words."""
        names = [name_of(one) for one in self.space.classes_of(label)]
        return names if self.multilabel else names[0]

    def label_called(self, stored: int) -> Label:
        """Today's words for a stored label. Tags that were merged since are named once."""
        words = self.spelled(stored, self.called)
        return words if isinstance(words, str) else list(dict.fromkeys(words))

    def split_of(self, code: int) -> int:
        """The class whose split left this label with several places."""
        while len(parts := self.parts[str(code)]) == 1:
            code = parts[0]
        return code

    def former_places(self) -> dict[str, int]:
        """The names of the past that still mean one class."""
        places = {name: self.place(code) for name, code in self.former.items()}
        return {name: place for name, place in places.items() if place != NO_PLACE}

    def to_places(self, stored: np.ndarray) -> np.ndarray:
        """NO_PLACE stays as it is, both ways."""
        return self._through([self.place(code) for code in range(len(self.names))], stored)

    def to_codes(self, places: np.ndarray) -> np.ndarray:
        return self._through(self.codes, places)

    def _through(self, table: Sequence[int], labels: np.ndarray) -> np.ndarray:
        if self.multilabel:
            return self.space.all_mapped(labels, table)
        return np.array([*table, NO_PLACE], np.int16)[labels]


def space_of(project: Project) -> LabelSpace:
    return label_space(len(project.question.classes), project.question.multilabel)


def label_name(project: Project, label: int) -> Label:
    name: Label = space_of(project).named(label, project.question.classes)
    return name


def has_many_boundaries(project: Project) -> bool:
    """Whether each class has a diagram of its own, against the rest."""
    return not has_one_boundary(len(project.question.classes), space_of(project))


def named_classes(project: Project) -> list[str]:
    """Today's, without "none of these"."""
    none = Lineage.of(project).none_place
    return [name for place, name in enumerate(project.question.classes) if place != none]


def positive_place(project: Project) -> int:
    """Of the class that diagrams set against the rest, unless another is asked for."""
    if (chosen := project.question.positive_class) is not None:
        return project.question.classes.index(chosen)
    return usual_positive(len(named_classes(project)))


def question_names(project: Project) -> tuple[str, ...]:
    """As `ReadOptions.questions` holds them."""
    own = project.question.name
    names = (own, *(one.name for one in project.questions if one.name != own))
    return () if names == (FIRST_QUESTION_NAME,) else names
