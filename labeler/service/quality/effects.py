"""What setting one person's answers aside would do to the labels."""

from dataclasses import dataclass

from labeler.service.access import Person, editable_project
from labeler.service.answer_log import log
from labeler.service.answer_log.ledger import Ledger, ReplayFilter
from labeler.service.answer_log.log import find_voter
from labeler.service.installation import Installation
from labeler.service.labeling.project_state import team_of
from labeler.service.lineage import Lineage
from labeler.voting.votes import people_in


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
    people_left: int
    """On the team. With fewer than the answers per item, some items could not be finished."""


def effect_of_setting_aside(site: Installation, actor: Person, name: str, user_name: str) -> Effect:
    """It is tried on a ledger of its own, so nothing changes and nobody waits."""
    with site.database.read() as session:
        project = editable_project(session, actor, name, lock=False)
        voter, person = find_voter(session, project, user_name)
        entries = log.entries_after(session, project.id, 0)
    ledger = Ledger(ReplayFilter(entries), project.question.number)
    ledger.filter.follow(Lineage.of(project))
    ledger.extend(entries)
    tally = ledger.tally
    before, ties = tally.labels.copy(), len(tally.tied)
    shared = [row for row, votes in tally.votes.items() if people_in(votes) > 1]
    answers = sum(worker == voter for _, worker in tally.imported_answers())
    tally.leave_out(voter, aside=True)
    after = tally.labels
    with site.database.read() as session:
        team = team_of(session, project.id, ledger)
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
        people_left=len(team),
    )
