"""Everything that a person has told an `ActiveLabeler`, and the file that keeps it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np

from labeler.batches.delivery import Delivery
from labeler.errors import InputError
from labeler.guarantee.freeze import Freeze
from labeler.label_space import ONE_CLASS, LabelSpace, loaded_labels, stored_labels
from labeler.loop.batch_series import Record
from labeler.loop.snapshot import Snapshot
from labeler.named_arrays import prefixed, under
from labeler.output_files import write_file
from labeler.pools.formats.bundles import bundle_bytes, read_bundle
from labeler.sampling.design import Design, Round
from labeler.voting.standard import ONE_ANSWER
from labeler.wording import listing

KIND, VERSION = "saved work", 3
ANYONE = -1


class Told(NamedTuple):
    item: int
    label: int
    uniform_draw: bool = False
    free: bool = False
    """Given among many at once, so it does not advance the schedule of fits."""
    corrects: bool = False
    person: int = ANYONE
    """A place in `Work.people`."""


@dataclass(frozen=True)
class Work:
    pool: str
    """A fingerprint of the items, in their order."""
    classes: list[str]
    told: list[Told] = field(default_factory=list)
    freezes: list[Freeze] = field(default_factory=list)
    snapshots: list[Snapshot] = field(default_factory=list)
    guided_at: int = 0
    """How much of the evidence the fit that steers the queries reflects."""
    people: list[str] = field(default_factory=list)
    rounds: Sequence[Round] = ()
    shown: list[int] = field(default_factory=list)
    """The rows that were shown as a source's mistakes, or picked from."""
    shown_before: dict[str, int] = field(default_factory=dict)
    """By each source's digest, how many of those there were when it came."""
    space: LabelSpace = ONE_CLASS
    batches: Sequence[Record] = ()
    """Where there are any, the freezes are of the one that is being checked."""

    def save(self, path: Path) -> None:
        document = {"pool": self.pool, "classes": self.classes, "guided_at": self.guided_at}
        document |= {"snapshots": [one.to_dict() for one in self.snapshots]}
        document |= {"people": self.people, "standards": [one.standard for one in self.freezes]}
        document |= {"shown": self.shown, "shown_before": self.shown_before}
        document |= {"multilabel": self.space.multilabel}
        told = np.array([one._replace(label=0) for one in self.told], np.int32)
        arrays = {"told": told.reshape(-1, len(Told._fields))}
        arrays |= stored_labels("labels", self.space.array(one.label for one in self.told))
        for place, freeze in enumerate(self.freezes):
            arrays |= prefixed(f"freeze{place}", freeze.to_arrays())
        for place, (design, rows) in enumerate(self.rounds):
            drawn = {"drawn": np.array(rows, np.int32)}
            arrays |= prefixed(f"round{place}", design.to_arrays() | drawn)
        document |= {"batches": [one.to_dict() for one in self.batches]}
        for place, record in enumerate(self.batches):
            arrays |= prefixed(
                f"batch{place}", record.delivery.to_arrays() if record.delivery else {}
            )
        write_file(path, [bundle_bytes(KIND, VERSION, document, arrays)])

    @classmethod
    def load(cls, path: Path, pool: str, classes: list[str], space: LabelSpace) -> "Work":
        document, arrays = read_bundle(path, KIND, VERSION)
        if document["pool"] != pool:
            raise InputError(f"{path.name} was saved for other items, or another order.")
        if document["classes"] != classes:
            raise InputError(f"{path.name} has other classes: {listing(document['classes'])}.")
        if (multilabel := document.get("multilabel", False)) != space.multilabel:
            raise InputError(f"{path.name} was saved with multilabel={multilabel}.")
        # Version 1 knew no people, and no standard but one answer.
        told = [Told(*row[:2], *map(bool, row[2:5]), *row[5:]) for row in arrays["told"].tolist()]
        if "labels" in arrays:  # Until version 3 they were a column of `told`, too narrow for tags.
            labels = loaded_labels("labels", arrays).tolist()
            told = [one._replace(label=label) for one, label in zip(told, labels, strict=True)]
        standards, freezes = iter(document.get("standards", repeat(ONE_ANSWER))), list[Freeze]()
        while stored := under(f"freeze{len(freezes)}", arrays):
            freezes.append(Freeze.from_arrays(stored, next(standards)))
        rounds = list[Round]()
        while stored := under(f"round{len(rounds)}", arrays):
            rounds.append(Round(Design.from_arrays(stored), stored["drawn"].tolist()))
        snapshots = [Snapshot.from_dict(one) for one in document["snapshots"]]
        state = snapshots, document["guided_at"], document.get("people", [])
        shown = document.get("shown", []), document.get("shown_before", {})
        batches = []
        for place, record in enumerate(document.get("batches", ())):
            stored = under(f"batch{place}", arrays)
            batches.append(
                Record.from_dict(record, Delivery.from_arrays(stored) if stored else None)
            )
        return cls(pool, classes, told, freezes, *state, rounds, *shown, space, batches)
