"""How far a project has come, in counts, and cheap fingerprints that tell when that changes."""

import hashlib
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sqlalchemy import select

from labeler.service.access import Person, role_in, viewable_project
from labeler.service.answer_log.freezes import targets_of
from labeler.service.installation import Installation
from labeler.service.jobs import kinds
from labeler.service.jobs.preparation import Preparation, preparation_of
from labeler.service.labeling import leases
from labeler.service.labeling.project_state import allowed_to_answer
from labeler.service.lineage import space_of
from labeler.service.project_view import results_view
from labeler.store.models import Assignment, Checkpoint, Job, Result
from labeler.store.states import JobState, Status


@dataclass(frozen=True)
class Overview:
    budget: int
    spent: int
    items: int
    labeled: int
    """Items with a settled label, imported ones included."""
    steps: int
    """How often an item was labeled or labeled anew: where the history's axis stands."""
    imported: int
    unchecked: int
    """Imported labels that nobody has answered or vouched for."""
    suggested: int
    """Labels that rest on an answer that took a suggestion."""
    outdated: int
    """Labels that were answered or ruled before the newest class was on offer."""
    vouched: bool
    """Whether a manager has vouched for any."""
    class_counts: dict[str, int]
    """Of the labeled items, which are no random sample. So these say nothing of the shares."""
    test_counts: dict[str, int]
    """The test items among them."""
    learnt_from: int
    """The labeled items outside the test set."""
    open_queries: int
    unsettled: int
    """Items that need more answers."""
    tied: int
    skipped: int
    gold: int
    positive_class: str | None
    """As the setting."""
    phase: str | None
    """Of the latest query: random, bisection, recheck, hunt, vote or gold."""
    reason: str | None
    preparation: Preparation | None
    """Until every item has its features. Exports and the guarantee wait for that."""
    sample: int | None
    """How many items the graph, the map and the diagrams hold, if not all."""

    @property
    def class_to_show(self) -> str | None:
        """The manager's choice. Or among more than two, the first that has a boundary to show."""
        if self.positive_class is not None:
            return self.positive_class
        seen = (label for label, count in self.class_counts.items() if count)
        return next(seen, None) if len(self.class_counts) > 2 else None


def overview(site: Installation, actor: Person, name: str) -> Overview:
    with results_view(site, actor, name) as (session, project, ledger, _):
        tally = ledger.tally
        classes = list(enumerate(project.question.classes))
        tests = (tally.labels[row] for row in tally.held_out if row in tally.labels)
        test_labels = [tally.space.classes_of(label) for label in tests]
        in_test = Counter(one for label in test_labels for one in label)
        asked = select(Assignment).filter_by(project_id=project.id).order_by(Assignment.id.desc())
        latest = session.scalar(asked.limit(1))
        return Overview(
            budget=project.budget,
            spent=project.spent,
            items=project.pool.present_count,
            labeled=len(tally.labels),
            steps=len(tally.evidence),
            imported=len(tally.imported),
            unchecked=len(tally.guessed & tally.imported),
            suggested=len(tally.suggested),
            outdated=len(tally.outdated),
            vouched=tally.vouched_until > 0,
            class_counts={label: tally.class_counts[index] for index, label in classes},
            test_counts={label: in_test[index] for index, label in classes},
            learnt_from=len(tally.labels) - len(test_labels),
            open_queries=len(leases.held(session, project, site.now())),
            unsettled=len(tally.unsettled),
            tied=len(tally.tied),
            skipped=len(ledger.skipped()),
            gold=len(tally.gold),
            positive_class=project.question.positive_class,
            phase=latest.phase if latest else None,
            reason=latest.reason if latest else None,
            preparation=preparation_of(session, project, site.now()),
            sample=project.pool.sample_count,
        )


def find_places(site: Installation, actor: Person, name: str) -> list[int]:
    """Where those of a class with a recall target came among the labeled items, from 1."""
    with results_view(site, actor, name) as (_, project, ledger, _):
        sought, labels = targets_of(project).recall, ledger.tally.labels
        rows = dict.fromkeys([*(one.item for one in ledger.tally.evidence), *labels])
        in_order = [labels[row] for row in rows if row in labels]
    space = space_of(project)
    return (np.flatnonzero(space.has_any(space.array(in_order), sought)) + 1).tolist()


class Versions(NamedTuple):
    """A short fingerprint of each part. `counts` changes whenever any other does."""

    page: str = ""
    """What the page's forms are built from."""
    counts: str = ""
    estimates: str = ""
    history: str = ""
    answers: str = ""
    regions: str = ""

    @classmethod
    def parse(cls, token: str) -> "Versions":
        return cls(*token.split(".")[: len(cls._fields)])

    @property
    def token(self) -> str:
        return ".".join(self)


def current_versions(site: Installation, actor: Person, name: str) -> Versions:
    """Call it before reading the parts, so that a change in between is read again, not lost."""
    with site.database.read() as session:
        project = viewable_project(session, actor, name)
        stored = select(Result.kind, Result.revision, Result.computed_at)
        stored = stored.where(Result.of(project.question))
        computed = {row[0]: row for row in session.execute(stored)}
        taken = (
            select(Checkpoint.digest)
            .where(Checkpoint.of(project.question))
            .order_by(Checkpoint.count)
        )
        snapshots = session.scalars(taken).all()
        standing = select(Job.error).filter_by(project_id=project.id, state=JobState.STANDING)
        errors = session.scalars(standing.order_by(Job.id)).all()
        held = sorted(lease.id for lease in leases.held(session, project, site.now()))
        team, role = allowed_to_answer(session, project.id), role_in(session, actor, project)
        preparing = preparation_of(session, project, site.now())
    is_archived = project.status == Status.ARCHIVED
    page = (project.id, project.question.classes, project.question.goal, is_archived, role)
    inputs = (page, project.inputs_version, project.pool.pool_version)
    estimates = (inputs, sorted(computed.values()))
    return Versions(
        page=_fingerprint(page),
        counts=_fingerprint(
            project.row_version, held, team, errors, estimates, snapshots, preparing
        ),
        estimates=_fingerprint(estimates),
        history=_fingerprint(inputs, snapshots),
        answers=_fingerprint(estimates, project.revision),
        regions=_fingerprint(inputs, computed.get(kinds.FIT)),
    )


def _fingerprint(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:10]
