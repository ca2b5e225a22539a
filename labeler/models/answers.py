"""The evidence reduced to one standing answer an item, with how well each is backed."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from labeler.evidence import NO_LABEL, Evidence, Labels
from labeler.label_space import ONE_CLASS, LabelSpace

Rows = NDArray[np.intp]
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Answers:
    """The decided items, in the order in which they were first answered."""

    items: Rows
    labels: Labels
    lead: Floats
    """By how many answers the label leads any other; infinite where it is firm."""
    repeats: Rows
    """How often each was answered again."""
    disputed: NDArray[np.bool_]
    """Whether any of those answers differed."""
    unverified: NDArray[np.bool_]
    """Whether its label is an unchecked import."""
    imported: Labels
    """That label, even if an answer has replaced it since; NO_LABEL where there was none."""
    outvoted: int
    """How many answers in all disagree with another for the same item."""
    ties: Rows
    """The items left out because their answers cancel."""

    def __len__(self) -> int:
        return len(self.items)

    def take(self, positions: Rows) -> "Answers":
        return replace(
            self,
            items=self.items[positions],
            labels=self.labels[positions],
            lead=self.lead[positions],
            repeats=self.repeats[positions],
            disputed=self.disputed[positions],
            unverified=self.unverified[positions],
            imported=self.imported[positions],
        )


def tally(evidence: Evidence, space: LabelSpace = ONE_CLASS) -> Answers:
    standing: dict[int, tuple[int, float]] = {}
    outvoted, repeats, disputed = 0, Counter[int](), set()
    unverified, imported = set[int](), dict[int, int]()
    for observation in evidence:
        if observation.item in unverified:  # an answer replaces an import, and does not dispute it
            unverified.remove(observation.item)
            del standing[observation.item]
        if observation.unverified:
            unverified.add(observation.item)
            imported[observation.item] = observation.label
        label, lead = standing.get(observation.item, (NO_LABEL, 0.0))
        if observation.item in standing and lead < np.inf and not observation.firm:
            repeats[observation.item] += 1
            if observation.label != label or observation.dissent:
                disputed.add(observation.item)
        if observation.label != label:
            outvoted += label != NO_LABEL and lead < np.inf
            lead = 1.0
        elif observation.dissent:
            outvoted += 1
            lead = max(lead - 1, 1.0)
        else:
            lead += 1
        standing[observation.item] = (observation.label, np.inf if observation.firm else lead)
    decided = {item: state for item, state in standing.items() if state[0] != NO_LABEL}
    dtype = np.promote_types(space.dtype, np.intp)
    return Answers(
        items=np.fromiter(decided, np.intp, len(decided)),
        labels=np.array([label for label, _ in decided.values()], dtype),
        lead=np.array([lead for _, lead in decided.values()], np.float64),
        repeats=np.array([repeats[item] for item in decided], np.intp),
        disputed=np.array([item in disputed for item in decided], bool),
        unverified=np.array([item in unverified for item in decided], bool),
        imported=np.array([imported.get(item, NO_LABEL) for item in decided], dtype),
        outvoted=outvoted,
        ties=np.array([item for item in standing if item not in decided], np.intp),
    )
