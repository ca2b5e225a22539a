"""The paper's four banks of classifiers, by name."""

from typing import NamedTuple


class Family(NamedTuple):
    title: str
    setting: str
    largest: int
    """The bank has one classifier for each value of the setting from 1 to this."""


FAMILIES = {
    "knn": Family("k-NN", "k", 29),
    "svm": Family("SVM", "degree", 14),
    "network": Family("Network", "layers", 6),
    "tree": Family("Tree", "depth", 27),
}
