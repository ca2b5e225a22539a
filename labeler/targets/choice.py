"""A project's goal and its targets. It imports none of the numerical stack."""

from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from labeler.errors import InputError
from labeler.wording import listing, quoted

if TYPE_CHECKING:
    from labeler.label_space import LabelSpace
    from labeler.targets.target import Target

LABELS = "labels"
FIND = "find"
COUNT = "count"
SHAPE = "shape"
GOAL_NAMES = {
    LABELS: "A label for every item",
    FIND: "To find the items of one class",
    COUNT: "Each class's share of the items",
    SHAPE: "The shape of one class's region",
}
"""Each goal, with what a page calls it."""

DEFAULT_TARGET_ACCURACY = 0.95
DEFAULT_TARGET_MARGIN = 0.02
ACCURACY = -1
"""The key of the accuracy target. A recall target's key is its class's index."""


def _one_class() -> "LabelSpace":
    from labeler.label_space import ONE_CLASS

    return ONE_CLASS


@dataclass(frozen=True)
class Targets:
    accuracy: float = DEFAULT_TARGET_ACCURACY
    """The share of all the exported labels that must be right. For tags, their least mean F1."""
    recall: Mapping[int, float] = field(default_factory=dict)
    """By class index, the share of the class's items that must be exported as such."""
    standard: int | None = None
    """How many of an item's answers say what is right. With None, the team's agreement decides."""
    goal: str = LABELS
    positive: int = 0
    """The index of the class that diagrams set against the rest."""
    margin: float = DEFAULT_TARGET_MARGIN
    """How near to its estimate the goal of counting must show each class's share to be."""
    space: "LabelSpace" = field(default_factory=_one_class)

    def __post_init__(self) -> None:
        if self.goal not in GOAL_NAMES:
            raise InputError(
                f"There is no goal {self.goal!r}. Choose from: {', '.join(GOAL_NAMES)}."
            )
        require_recall(self.goal, self.recall)
        if not 0 < self.margin < 0.5:
            raise InputError(
                f"The target margin must be above 0 and below 0.5, such as 0.02; not {self.margin}."
            )
        for key, share in {ACCURACY: self.accuracy, **self.recall}.items():
            if not 0 < share < 1:
                kind = "accuracy" if key == ACCURACY else "recall"
                raise InputError(f"The target {kind} must be above 0 and below 1, not {share}.")

    @property
    def focus(self) -> int | None:
        """The one class whose boundary the fit and the queries keep to, if the goal is a shape."""
        return self.positive if self.goal == SHAPE else None

    @property
    def sought(self) -> tuple[int, ...]:
        """The classes that the fit ranks items by, if the goal is to find them."""
        return tuple(self.recall) if self.goal == FIND else ()

    @cached_property
    def each(self) -> "list[Target]":
        """The accuracy comes first. To find a class needs none."""
        from labeler.targets.accuracy import Accuracy, MeanF1
        from labeler.targets.found import Found
        from labeler.targets.recall import Recall

        space, shares = self.space, self.recall.items()
        if self.sought:
            return [Found(found_key(label), share, space=space) for label, share in shares]
        overall = (MeanF1 if space.multilabel else Accuracy)(ACCURACY, self.accuracy, space=space)
        return [overall, *(Recall(label, share, space=space) for label, share in shares)]


def found_key(label: int) -> int:
    """The key of a target on what people found of this class. It is its own inverse."""
    return ACCURACY - 1 - label


def require_recall(goal: str, recall: Sized) -> None:
    if goal == FIND and not recall:
        raise InputError(
            "Name the class to find, and the share of it that must be found (--target-recall)."
        )


def usual_positive(class_count: int) -> int:
    """Where nobody has named one: the second of two classes, or the first of more."""
    return 1 if class_count == 2 else 0


def recall_by_index(recall: Mapping[str, float], classes: Sequence[str]) -> dict[int, float]:
    """Recall targets given by class name."""
    for name in recall:
        if name not in classes:
            raise InputError(
                f"A recall target names {quoted(name)}, but the classes are {listing(classes)}."
            )
    return {classes.index(name): share for name, share in recall.items()}


def margin_for(goal: str, margin: float | None) -> float:
    """One that is given with another goal would have no effect."""
    if margin is not None and goal != COUNT:
        raise InputError(f"A target margin needs the goal {COUNT} (--goal).")
    return DEFAULT_TARGET_MARGIN if margin is None else margin
