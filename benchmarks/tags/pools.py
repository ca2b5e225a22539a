"""Two public pools with tags, and two that are made from pools with classes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from labeler.cli.studies.simulate import truth_of
from labeler.graph.spec import GraphSpec
from labeler.label_space import Tags
from labeler.pools.labels.label_files import read_labeled_pool
from labeler.pools.options import ReadOptions
from labeler.progress import silent
from labeler.studies.simulation.runs import Truth
from labeler.topology.settings import TopologySettings

POOLS = ("banking_requests", "scene", "rare_topics", "letter_shapes")
MADE_SIZE = 3000
TOPICS = (
    *("pin", "atm", "exchange", "refund", "virtual", "identity", "declined", "pending", "cheque"),
    *("passcode", "stolen", "beneficiary", "disposable", "contactless"),
)
"""Words in the names of banking77's classes. Three requests in five have none."""
SHAPES = {
    "vowel": "AEIOU",
    "closed": "ABDOPQR",
    "straight": "AEFHIKLMNTVWXYZ",
    "mirrored": "AHIMOTUVWXY",
    "slanted": "AKMNVWXYZ",
    "stem": "BDEFHKLMNPR",
    "bar": "AEFHLTZ",
    "wide": "MW",
}


def known(data: Path, name: str) -> Truth:
    if name == "rare_topics":
        return _made(data / "pools/banking77.csv", TOPICS, lambda own, tag: tag in own.lower())
    if name == "letter_shapes":
        return _made(data / "pools/letter.csv", [*SHAPES], lambda own, tag: own in SHAPES[tag])
    reading = ReadOptions(label_column="tags", multilabel=True)
    read = read_labeled_pool(data / "tags" / f"{name}.csv", reading, None, silent)
    described = data / "tags" / f"{name}_guidelines.txt"
    guidelines = described.read_text() if name == "banking_requests" else ""
    return truth_of(*read, GraphSpec(), TopologySettings(), multilabel=True, guidelines=guidelines)


def _made(path: Path, tags: Sequence[str], has: Callable[[str, str], bool]) -> Truth:
    """A sample of the pool, in which an item's tags follow from its class."""
    whole, classes, labels = read_labeled_pool(
        path, ReadOptions(label_column="label"), None, silent
    )
    rows = np.random.default_rng(0).permutation(len(labels))[:MADE_SIZE]
    measures = {name: getattr(whole, name) for name in ("features", "words", "contents", "layers")}
    part = replace(whole, **{name: of[rows] for name, of in measures.items() if of is not None})
    members = np.array([[has(own, tag) for tag in tags] for own in classes])[labels[rows]]
    sets = Tags(len(tags)).from_members(members)
    return truth_of(part, list(tags), sets, GraphSpec(), TopologySettings(), multilabel=True)
