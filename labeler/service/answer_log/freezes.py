"""What a guarantee goes by: a project's targets, its budget, and the freezes in its log.

A freeze's arrays are no cache: nothing could make the same ones again.
"""

import math
from collections.abc import Collection

from sqlalchemy.orm import Session

from labeler.goals.choice import goal_of
from labeler.goals.goal import Goal
from labeler.guarantee.freeze import VOID, Freeze
from labeler.service import arrays
from labeler.service.access import Person
from labeler.service.answer_log import log
from labeler.service.answer_log.entries import FreezesForgotten, FreezesVoided, Frozen
from labeler.service.answer_log.ledger import Ledger
from labeler.service.lineage import positive_place, space_of
from labeler.store.models import FIRST_QUESTION, Entry, Project
from labeler.targets.choice import Targets, recall_by_index
from labeler.voting.standard import STANDARDS

_SEEDS = 2**31
"""A project's seed is below this."""


def chosen_standard(project: Project) -> int | None:
    """None where the team's agreement decides."""
    several = project.answers_per_item
    return several if several > 1 else STANDARDS[project.question.standard]


def seed_of(project: Project) -> int:
    """Each question has its own, so that its random orders are independent of the others'."""
    return project.seed + _SEEDS * (project.question.number - FIRST_QUESTION)


def targets_of(project: Project) -> Targets:
    return Targets(
        project.question.target_accuracy,
        recall_by_index(project.question.target_recall, project.question.classes),
        chosen_standard(project),
        project.question.goal,
        positive=positive_place(project),
        margin=project.question.target_margin,
        space=space_of(project),
    )


def project_goal(project: Project) -> Goal:
    return goal_of(targets_of(project))


def budget_of(project: Project, ledger: Ledger) -> tuple[int, int]:
    """As `Loop.budget`: the answers spent, and those left once gold and test items are paid for.

    None are left only when no further answer can come, so open queries count as left.
    """
    tally, left = ledger.tally, project.budget - project.spent
    if not left or (left < tally.required and not tally.unsettled):
        return project.spent, 0
    share = 1 - project.gold_rate if tally.gold else 1
    tests = tally.required * len(ledger.awaited_test_items())
    return project.spent, max(math.floor(share * left) - tests, 1)


def load(session: Session, project: Project, position: int, is_void: bool) -> Freeze:
    """The one that the log names at this position."""
    (frozen,) = log.find(session, project.id, [Frozen], Entry.position == position)
    stored = arrays.load(session, project.id, arrays.FREEZE, frozen.arrays_version)
    return Freeze.from_arrays(stored, VOID if is_void else frozen.standard)


def void_all(session: Session, project: Project, now: float, actor: Person) -> None:
    """Once their draws no longer show what annotators would answer, to any question."""
    if log.find(session, project.id, [Frozen], Entry.row.is_(None)):
        log.append(session, project, now, actor, [FreezesVoided()], for_every_question=True)


def void_if_rows_moved(
    session: Session, project: Project, now: float, actor: Person, rows: Collection[int]
) -> None:
    """These were removed or restored. A batch's draws do not depend on another batch's rows."""
    frozen = {one.batch for one in log.find(session, project.id, [Frozen], Entry.row.is_(None))}
    unsealed = (one for one in project.batches if one.number in frozen and one.sealed_at is None)
    in_use = project.batch, *unsealed
    if project.batch.name is None or any(row in one.rows for one in in_use for row in rows):
        void_all(session, project, now, actor)


def void_if_standard_changed(session: Session, project: Project, now: float, actor: Person) -> None:
    """After a change of the setting. To name the standard that is in force changes nothing."""
    if (frozen := _logged(session, project)) and frozen[-1].standard != chosen_standard(project):
        log.append(session, project, now, actor, [FreezesVoided()])


def forget_all(session: Session, project: Project, now: float, actor: Person) -> None:
    """After a change of the classes."""
    if _logged(session, project):
        log.append(session, project, now, actor, [FreezesForgotten()])


def _logged(session: Session, project: Project) -> list[Frozen]:
    return log.find(session, project.id, [Frozen], Entry.row.is_(None), log.of_question(project))
