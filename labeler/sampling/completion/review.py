"""Each answer held against its neighbourhood: a slip, the first sight of a region, or in line."""

from dataclasses import dataclass

import numpy as np

from labeler.sampling.completion.answers import Answers, Floats, Rows
from labeler.sampling.completion.gaussian_process.model import Model
from labeler.sampling.completion.label_noise import doubts
from labeler.sampling.graph.geometry import Geometry

SUSPECT = 0.15
"""The chance of being a slip from which an answer is worth asking again."""
WORTH_CONFIRMING = 0.02
"""The same, once people are known to slip and little else is left to ask."""
CONTRADICTED = 0.02
PROBED_NEIGHBORS = 3
LISTED = 200


@dataclass(frozen=True)
class Review:
    answers: Answers
    labels: Rows
    """The answers, with those that are more likely slips than not overruled."""
    agreement: Floats
    """The probability that the other answers give to each."""
    doubt: Floats
    """Each answer's probability of being a slip."""

    @classmethod
    def unquestioned(cls, answers: Answers) -> "Review":
        return cls(answers, answers.labels, np.ones(len(answers)), np.zeros(len(answers)))

    @classmethod
    def by(cls, model: Model, answers: Answers) -> "Review":
        chances = model.probabilities(answers.items)
        own = np.arange(len(answers)), np.searchsorted(model.classes, answers.labels)
        agreement = chances[own]
        agreement[np.isin(answers.items, model.answers.items)] = model.agreement()
        doubt = doubts(answers, agreement, model.slip_rate)
        chances[own] = -1
        labels = np.where(doubt > 0.5, model.classes[chances.argmax(axis=1)], answers.labels)
        return cls(answers, labels, agreement, doubt)

    @property
    def confidence(self) -> Floats:
        return np.maximum(self.doubt, 1 - self.doubt)

    def suspects(self, thorough: bool) -> Rows:
        """The items to ask about again, the most doubtful first."""
        least = WORTH_CONFIRMING if thorough and self.answers.outvoted > 1 else SUSPECT
        order = np.argsort(-self.doubt, kind="stable")[:LISTED]
        return self.answers.items[order[self.doubt[order] >= least]]

    def probes(self, geometry: Geometry) -> Rows:
        """The items that show whether a contradicted but trusted answer is part of a region."""
        odd = self.answers.items[(self.agreement < CONTRADICTED) & (self.doubt < SUSPECT)]
        around = [np.empty(0, np.intp)]
        for item in geometry.twin[odd[-LISTED:]].tolist():
            edges = slice(geometry.indptr[item], geometry.indptr[item + 1])
            lengths = np.where(geometry.lengths[edges] > 0, geometry.lengths[edges], np.inf)
            around.append(geometry.indices[edges][np.argsort(lengths)[:PROBED_NEIGHBORS]])
        return np.setdiff1d(np.concatenate(around), self.answers.items)
