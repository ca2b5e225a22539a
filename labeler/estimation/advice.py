"""Whether to keep labeling, and why, judged without any ground truth."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from labeler.estimation.audit import Audit, audit_of, settled_labels
from labeler.estimation.loops.places import match
from labeler.estimation.snapshot import COMPARED, Snapshot
from labeler.sampling.completion.coverage import most_tolerated
from labeler.topology.distance import bottleneck
from labeler.wording import counted

KEEP_GOING = "keep going"
STABLE = "stable"
STEADY = 1 / 60
"""Of `max_scale`: how far the diagram may move and still count as unchanged."""
MARGIN = 0.03
"""The model's own estimate is rougher than the audit, so it must clear the target by this much."""


@dataclass(frozen=True)
class Reason:
    text: str
    ok: bool


@dataclass(frozen=True)
class Advice:
    verdict: str
    no_shape: bool
    headline: str
    reasons: list[Reason]
    audit: Audit | None = None
    unseen_share: float | None = None
    at: int = 0

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def advise(snapshots: Sequence[Snapshot], target_accuracy: float, features: np.ndarray) -> Advice:
    """`snapshots` are those of every checkpoint so far, oldest first."""
    if not snapshots:
        reason = Reason("There are too few answers to judge by.", False)
        return Advice(KEEP_GOING, False, _headline(KEEP_GOING, reason.text), [reason])
    latest, audit = snapshots[-1], audit_of(snapshots)
    loops = len(latest.confirmed["loops"])
    no_shape = latest.classes_seen > 1 and not loops
    reasons = label_reasons(snapshots, target_accuracy, len(features), has_loops=loops > 0)
    if loops and latest.inferred:
        reasons.insert(0, _shape_reason(snapshots[-COMPARED:], features))
    failed = [reason.text for reason in reasons if not reason.ok]
    if failed:
        verdict, why = KEEP_GOING, failed[0]
    elif not latest.inferred or no_shape or audit is None:
        verdict, why = STABLE, reasons[0].text
    else:
        verdict = STABLE
        why = (
            f"The diagram has settled at {counted(loops, 'loop')}, and at least "
            f"{_at_least(audit.low)} of the inferred labels are right."
        )
    headline = _headline(verdict, why, no_shape)
    return Advice(verdict, no_shape, headline, reasons, audit, latest.unseen_share, latest.labels)


def label_reasons(
    snapshots: Sequence[Snapshot], target: float, pool_size: int, has_loops: bool = False
) -> list[Reason]:
    """The reasons that need no diagram. The advice is "stable" only if they all hold."""
    latest, recent = snapshots[-1], snapshots[1 - COMPARED :]
    if not latest.inferred:
        return [Reason("Every item is answered.", True)]
    # A speck of one class says nothing about a pool with no shape.
    tolerated = max(latest.tolerated_share, 0 if has_loops else most_tolerated(pool_size))
    unseen = Reason(
        f"The largest region with no answer holds {latest.unseen_share:.1%} of the pool, about "
        f"{counted(round(latest.unseen_share * pool_size), 'item')}; a smaller one could be "
        "unseen.",
        latest.unseen_share <= tolerated,
    )
    if latest.classes_seen < 2:
        return [
            Reason("Fewer than two classes are answered, so there is no boundary yet.", False),
            unseen,
        ]
    allowed = max(1 - target - MARGIN, 0.4 * (1 - target))
    changed = sum(snapshot.window.changed for snapshot in recent)
    audited = _audit_reason(audit_of(snapshots), target)
    if latest.copies_differ and not audited.ok:
        differ = counted(latest.copies_differ, "answer differs", "answers differ")
        text = f"The features cannot tell some items apart: {differ} from that of a copy."
        audited = Reason(f"{text} {audited.text}", False)
    return [
        audited,
        # Where there are loops, one surprise may be the first sight of another.
        _surprise_reason(recent, 0 if has_loops else allowed),
        Reason(
            f"The latest answers changed {min(changed, 1):.1%} of the pool's labels, and the model "
            f"expects {latest.expected_error:.1%} to be wrong still.",
            max(changed, latest.expected_error) <= allowed,
        ),
        unseen,
    ]


def _audit_reason(audit: Audit | None, target: float) -> Reason:
    if audit is None:
        return Reason("No recent random query has checked the inferred labels.", False)
    if audit.low >= target:
        standing = "which meets"
    elif audit.high < target:
        standing = "which is short of"
    else:
        standing = "too few checks to be sure of"
    checks = counted(audit.queries, "random check")
    return Reason(
        f"The inferred labels were right on {audit.correct} of {checks}"
        f" (accuracy {_at_least(audit.low)} to {math.ceil(100 * audit.high)}%), {standing} the "
        f"target of {100 * target:g}%.",
        audit.low >= target,
    )


def _surprise_reason(recent: Sequence[Snapshot], allowed: float) -> Reason:
    settled = settled_labels(recent)
    asked = sum(snapshot.window.asked for snapshot in recent)
    surprises = sum(
        inferred != settled.get(item, answer)
        for snapshot in recent
        for item, inferred, answer in snapshot.window.surprises
    )
    return Reason(
        f"{surprises or 'None'} of the last {counted(asked, 'answer')} contradicted a label that "
        "was inferred with confidence.",
        surprises <= allowed * asked,
    )


def _shape_reason(recent: Sequence[Snapshot], features: np.ndarray) -> Reason:
    shown = counted(len(recent[-1].confirmed["loops"]), "confirmed loop")
    if len(recent) < COMPARED or not all(
        _alike(then, recent[-1], features) for then in recent[:-1]
    ):
        return Reason(f"The boundary has {shown}, but is still changing.", False)
    span = counted(recent[-1].count - recent[0].count, "answer")
    return Reason(f"The boundary has had the same {shown} for the last {span}.", True)


def _alike(then: Snapshot, now: Snapshot, features: np.ndarray) -> bool:
    """Whether they have the same loops in the same places, and those classes' diagrams agree."""
    carriers = [[loop["carrier"] for loop in one.confirmed["loops"]] for one in (then, now)]
    if len(carriers[0]) != len(carriers[1]) or None in match(features, *carriers):
        return False
    looped = {label for loop in now.confirmed["loops"] for label in loop["classes"]}
    pairs = zip(then.completed["per_class"], now.completed["per_class"], strict=True)
    return all(
        bottleneck(before["h1"], after["h1"]) <= STEADY * after["max_scale"]
        for label, (before, after) in enumerate(pairs)
        if before and after and label in looped
    )


def _headline(verdict: str, why: str, no_shape: bool = False) -> str:
    action = "Stable, you can stop" if verdict == STABLE else "Keep going"
    sentence = f"{action}: {why[0].lower()}{why[1:]}"
    if no_shape and "no shape" not in sentence:
        return f"{sentence[:-1]}; the diagram shows no shape above noise."
    return sentence


def _at_least(share: float) -> str:
    return f"{math.floor(100 * share)}%"
