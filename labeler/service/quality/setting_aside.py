"""Leaving one person's answers out of every label, and what that would do."""

from dataclasses import dataclass

from sqlalchemy.orm import Session

from labeler.sampling.voting.votes import people_in
from labeler.service import audit_log
from labeler.service.access import Person, editable_project, find_user
from labeler.service.events import Action
from labeler.service.installation import Installation
from labeler.service.labeling import leases
from labeler.service.labels import log
from labeler.service.labels.ledger import Ledger
from labeler.service.labels.workers import worker_names
from labeler.store.models import Project
from labeler.store.states import EntryKind


@dataclass(frozen=True)
class Effect:
    person: str
    answers: int
    labeled_before: int
    labeled_after: int
    changed: int
    """Labels that become another class."""
    lost: int
    """Labeled items that then are tied, or have no answer."""
    on_one_answer: int
    """Labels that several people gave, and that then rest on one."""
    tied_before: int
    tied_after: int


def set_aside(
    site: Installation, actor: Person, name: str, user_name: str, aside: bool = True
) -> None:
    """Leave one person's answers out of every label, or restore them. The budget stays spent."""
    with site.database.write() as session:
        project, now = editable_project(session, actor, name), site.now()
        voter, person = _find_voter(session, project, user_name)
        kind = EntryKind.SET_ASIDE if aside else EntryKind.RESTORE
        entry = {"subject": voter, "note": person if voter < 0 else ""}
        log.append(session, project, now, actor, kind, [entry])
        if aside:
            leases.release(session, project, now, voter)
        action = Action.ANSWERS_SET_ASIDE if aside else Action.ANSWERS_RESTORED
        audit_log.record(session, now, actor, action, f"of {person}", project)


def effect_of_setting_aside(site: Installation, actor: Person, name: str, user_name: str) -> Effect:
    """It is tried on a ledger of its own, so nothing changes and nobody waits."""
    with site.database.read() as session:
        project = editable_project(session, actor, name, lock=False)
        voter, person = _find_voter(session, project, user_name)
        lines = list(log.lines_after(session, project.id, 0))
    ledger = Ledger()
    ledger.extend(lines)
    tally = ledger.tally
    before, ties = tally.labels.copy(), len(tally.tied)
    shared = [row for row, votes in tally.votes.items() if people_in(votes) > 1]
    answers = sum(worker == voter for _, worker in tally.imported_answers())
    tally.leave_out(voter, aside=True)
    after = tally.labels
    return Effect(
        person=person,
        answers=answers + ledger.answer_counts[voter],
        labeled_before=len(before),
        labeled_after=len(after),
        changed=sum(after.get(row, label) != label for row, label in before.items()),
        lost=len(before.keys() - after.keys()),
        on_one_answer=sum(
            people_in(tally.votes[row]) == 1
            for row in shared
            if row in after and row not in tally.imported and tally.cost(row)
        ),
        tied_before=ties,
        tied_after=len(tally.tied),
    )


def _find_voter(session: Session, project: Project, name: str) -> tuple[int, str]:
    for number, worker in worker_names(session, project.id).items():
        if worker == name:
            return number, worker
    user = find_user(session, name)
    return user.id, user.name
