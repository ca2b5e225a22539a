"""The questions that a project asks about each item: adding, renaming and removing them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from labeler.advice import Advice
from labeler.batch import check_supported
from labeler.documents import QuestionStanding
from labeler.errors import ConflictError, InputError, NotFoundError
from labeler.pools.export import BATCH, SPLIT, question_columns
from labeler.service import audit_log
from labeler.service.access import Person, editable_project, loaded_project, viewable_project
from labeler.service.events import Action
from labeler.service.installation import Installation
from labeler.service.jobs import claims, kinds, requests
from labeler.service.labeling import leases
from labeler.service.project_view import views
from labeler.service.projects.guidelines import rename_heading
from labeler.service.projects.settings import QUESTION_SETTINGS, ProjectSettings
from labeler.service.results.batches import forget_guarantees
from labeler.service.results.verdict import current_advice, note_verdict
from labeler.service.text import checked_address_name, name_key
from labeler.store.models import Job, Project, Question
from labeler.store.states import JobState
from labeler.wording import quoted

MOST_QUESTIONS = 10


@dataclass(frozen=True)
class Standing:
    project: Project
    """With the question named."""
    labeled: int
    advice: Advice | None

    @property
    def is_stable(self) -> bool:
        return self.advice is not None and self.advice.is_stable

    @property
    def document(self) -> QuestionStanding:
        question, advice = self.project.question, self.advice
        asked = question.name, question.classes, question.multilabel
        said = (advice.verdict, advice.headline) if advice else (None, None)
        return QuestionStanding(*asked, self.labeled, *said)


def standings(site: Installation, actor: Person, name: str) -> list[Standing]:
    """How far each question has come."""
    site = site.about(None)
    with site.database.read() as session:
        project_id = viewable_project(session, actor, name).id
    with views(site, project_id) as each:
        counts = [(seen.project, len(seen.ledger.tally.labels)) for seen in each]
    return [
        Standing(one, labeled, current_advice(site.about(one.question.number), project_id))
        for one, labeled in counts
    ]


def removed_questions(site: Installation, actor: Person, name: str) -> list[Question]:
    with site.about(None).database.read() as session:
        return [q for q in _every(session, loaded_project(session, actor, name)) if q.is_removed]


def add_question(
    site: Installation,
    actor: Person,
    name: str,
    question: str,
    classes: Sequence[str],
    **settings: Any,
) -> Project:
    """`settings` are of `QUESTION_SETTINGS`. Items that were answered before lack its answer."""
    if shared := settings.keys() - {*QUESTION_SETTINGS}:
        raise InputError(f"The setting {shared.pop()} is the whole project's, not a question's.")
    with site.about(None).database.write() as session:
        project = editable_project(session, actor, name)
        _require_room(project)
        columns = ProjectSettings(
            classes, project.budget, answers_per_item=project.answers_per_item, **settings
        ).columns()
        _require_supported(project, columns["goal"])
        added = Question(
            number=_every(session, project)[-1].number + 1,
            name=_free_name(session, project, question),
            **{key: columns[key] for key in QUESTION_SETTINGS},
        )
        project.questions.append(added)
        _note(site, session, actor, project, Action.QUESTION_ADDED, added.name)
    note_verdict(site.about(None), project.id)
    return project.about(added.number)


def rename_question(site: Installation, actor: Person, name: str, old: str, new: str) -> Project:
    """Its answers follow, and so does its heading in the guidelines."""
    with site.about(None).database.write() as session:
        project = editable_project(session, actor, name)
        question = project.about(old).question
        before, question.name = question.name, _free_name(session, project, new, question)
        if before != question.name:
            rename_heading(session, project, site.now(), actor, before, question.name)
            detail = f"from {before} to {question.name}"
            _note(site, session, actor, project, Action.QUESTION_RENAMED, detail)
    return project.about(question.number)


def remove_question(site: Installation, actor: Person, name: str, question: str) -> None:
    """It is no longer asked or exported. Its answers stay in the log, so it can be restored."""
    with site.about(None).database.write() as session:
        project = editable_project(session, actor, name)
        going = project.about(question).question
        if len(project.questions) == 1:
            raise ConflictError("A project needs a question. Add another before you remove this.")
        asking = select(Job.id).filter_by(project_id=project.id, kind=kinds.ASK_MODEL)
        is_asking = session.scalar(asking.filter_by(state=JobState.PENDING).limit(1))
        if is_asking or requests.busy(session, project, site.now()):
            raise ConflictError(
                f"{project.name!r} has a job under way. Try when it has ended.", "job_under_way"
            )
        leases.release(session, project, site.now())
        going.is_removed, going.fit = True, None
        forget_guarantees([going])
        _note(site, session, actor, project, Action.QUESTION_REMOVED, going.name)
    note_verdict(site.about(None), project.id)


def restore_question(site: Installation, actor: Person, name: str, question: str) -> None:
    """With its answers. Items that were answered meanwhile lack its answer."""
    with site.about(None).database.write() as session:
        project = editable_project(session, actor, name)
        found = [q for q in _every(session, project) if q.is_removed and q.is_called(question)]
        if not found:
            raise NotFoundError(f"{project.name!r} has no removed question named {question!r}.")
        _require_room(project)
        _require_supported(project, found[0].goal)
        found[0].is_removed = False
        session.flush()
        session.refresh(project, ["questions"])
        project.raise_inputs_version()
        _note(site, session, actor, project, Action.QUESTION_RESTORED, found[0].name)
    note_verdict(site.about(None), project.id)


def _every(session: Session, project: Project) -> Sequence[Question]:
    own = select(Question).filter_by(project_id=project.id).order_by(Question.number)
    return session.scalars(own).all()


def _require_room(project: Project) -> None:
    if len(project.questions) >= MOST_QUESTIONS:
        raise ConflictError(f"A project may ask at most {MOST_QUESTIONS} questions.")


def _require_supported(project: Project, goal: str) -> None:
    if any(batch.name is not None for batch in project.batches):
        check_supported(goal, project.strategy)


def _free_name(session: Session, project: Project, name: str, own: Question | None = None) -> str:
    """It heads columns of the export, so those must be free too."""
    name = checked_address_name(name, "A question's name")
    columns = set(map(name_key, question_columns(name).values()))
    if name_key(name) in ("id", SPLIT, BATCH):
        raise InputError(f"The export has a column {quoted(name)} of its own. Use another name.")
    for other in (one for one in _every(session, project) if one is not own):
        if other.is_called(name):
            hint = " It was removed: restore it, or use another name." * other.is_removed
            raise ConflictError(
                f"There is already a question named {other.name!r}.{hint}", "name_taken"
            )
        if columns.intersection(map(name_key, question_columns(other.name).values())):
            raise InputError(
                f"{name!r} and {other.name!r} would share a column of the export. Use another name."
            )
    return name


def _note(
    site: Installation, session: Session, actor: Person, project: Project, action: Action, what: str
) -> None:
    """Work that is under way is about the questions as they were, so it starts again."""
    project.revision += 1
    project.pause_has_fired &= action != Action.QUESTION_ADDED
    claims.restart_standing(session, project)
    audit_log.record(session, site.now(), actor, action, what, project)
