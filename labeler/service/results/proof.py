"""The guarantee with all that it rests on, so that someone else can work it out again."""

from datetime import UTC, datetime

import numpy as np
from sqlalchemy.orm import Session

from labeler.evidence import NO_LABEL, LabelArrays, Labels
from labeler.guarantee.bound import BETS, STAKES
from labeler.guarantee.evaluation import Bound, Guarantee, exact_rule_of
from labeler.guarantee.freeze import Freeze, in_force
from labeler.loop.steps import Document
from labeler.loop.verdict import figures_of
from labeler.service.access import Person
from labeler.service.answer_log import log
from labeler.service.answer_log.entries import Frozen
from labeler.service.installation import Installation
from labeler.service.lineage import label_name
from labeler.service.project_view import results_view
from labeler.service.results.fitting import exported_fit
from labeler.store.items import ids_of
from labeler.store.models import Entry, Project
from labeler.targets.choice import ACCURACY


def proof(site: Installation, actor: Person, name: str) -> Document:
    with results_view(site, actor, name) as (session, project, ledger, cache):
        guarantee, known, *_ = judged = cache.judged(session, project)
        known, positions = known.within(guarantee.batch), ledger.freezes_of(project.batch.number)
        freezes = list(zip(positions, cache.freezes(session, project), strict=True))
        vouched = len(ledger.tally.imported - ledger.tally.guessed)
    exported = exported_fit(site, project, judged)
    void = len(freezes) - len(in_force([freeze for _, freeze in freezes], known.standard))
    with site.database.read() as session:
        return {
            "project": project.name,
            **({"question": project.question.name} if project.questions[1:] else {}),
            "items": project.batch.item_count or project.pool.present_count,
            "log_position": project.log_length,
            "unanswered": guarantee.unanswered,
            "vouched": vouched,
            "changed": _changed(guarantee.freeze, known, exported.labels) if exported else 0,
            "outweighed": _outweighed(known, exported.labels) if exported else 0,
            "guarantee": figures_of(guarantee, project.question.classes),
            "freezes": [
                _about(session, project, *each) | {"void": at < void}
                for at, each in enumerate(freezes)
            ],
            "check": guarantee.freeze and _check(session, project, guarantee, known),
        }


def _changed(freeze: Freeze | None, known: LabelArrays, labels: Labels) -> float:
    """How many unsettled labels of the export are newer than the frozen ones that were checked.

    A set of tags counts for the most F1 that the change can lose.
    """
    if freeze is None:
        return 0
    rows = freeze.order[
        (known.answers[freeze.order] == NO_LABEL) & (known.unverified[freeze.order] == NO_LABEL)
    ]
    return _total(known.space.most_lost(freeze.labels[rows], labels[rows]), known)


def _outweighed(known: LabelArrays, labels: Labels) -> float:
    """How many settled items the export gives another label than the standard does."""
    answers = known.judging(np.arange(len(labels)), labels)
    return _total(1 - known.space.f1(labels, answers)[answers >= 0], known)


def _total(losses: np.ndarray, known: LabelArrays) -> float:
    return float(losses.sum()) if known.space.multilabel else round(losses.sum())


def _about(session: Session, project: Project, position: int, freeze: Freeze) -> Document:
    (frozen,) = log.find(session, project.id, [Frozen], Entry.position == position)
    return {
        "log_position": position,
        "time": datetime.fromtimestamp(frozen.at, UTC).isoformat(timespec="seconds"),
        "standard_answers": frozen.standard,
        "risk": float(freeze.risks.sum()),
        "items_to_draw": len(freeze.order),
    }


def _exact_rule(freeze: Freeze, bound: Bound) -> Document | None:
    """Its steps, as far as the draws have found wanted items."""
    if bound.draws is None or (rule := exact_rule_of(freeze, bound.target, bound.risk)) is None:
        return None
    steps = [
        {"finds": finds, "draws": rule.draws(finds), "rules_out": rule.least_ruled_out(finds)}
        for finds in range(int(bound.draws.losses.sum()) + 1)
    ]
    return {"risk": rule.risk, "steps": steps}


def _check(
    session: Session, project: Project, guarantee: Guarantee, known: LabelArrays
) -> Document:
    freeze, classes = guarantee.freeze, project.question.classes
    assert freeze is not None
    answers = freeze.answers_in_order(known).tolist()
    rows = freeze.order[: len(answers)].tolist()
    ids = ids_of(session, project.id, rows)

    def counted(row: int) -> tuple[int, ...]:
        blind = known.votes[row].blind if row in known.votes else known.overruled.get(row, ())
        return blind[: known.standard]

    return {
        "bets": BETS.tolist(),
        "stakes": STAKES.tolist(),
        "total_weight": float(freeze.weights.sum(dtype=float)),
        "unanswered": int(np.count_nonzero(known.answers[freeze.order] == NO_LABEL)),
        "claims": [
            {
                "class": None if key == ACCURACY else classes[bound.target.label],
                "risk": bound.risk,
                "intruder_loss": 0.0 if key == ACCURACY else bound.target.parameter,
                "exact_rule": _exact_rule(freeze, bound),
                "loss_found": bound.found,
                "loss_at_most": bound.loss,
                "loss_allowed": bound.allowed,
            }
            for key, bound in guarantee.bounds.items()
            if bound.draws is not None
        ],
        "draws": [
            {
                "id": ids[row],
                "frozen": label_name(project, freeze.labels[row]),
                "answer": None if answer == NO_LABEL else label_name(project, answer),
                "answers": [label_name(project, label) for label in counted(row)],
                "weight": float(weight),
            }
            for row, answer, weight in zip(rows, answers, freeze.weights, strict=False)
        ],
    }
