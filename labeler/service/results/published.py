"""Reading a project's newest estimates, advice and test score. Nothing slow is computed here."""

from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from labeler.evidence import NO_LABEL
from labeler.loop.problem import ALL_DRAWN_UP_TO
from labeler.loop.scoring import score_on
from labeler.loop.steps import Document
from labeler.models.fit import CONSTANT
from labeler.service.access import Person, lock_project, viewable_project
from labeler.service.classes import class_index, current_name
from labeler.service.events import REDRAWING, Action
from labeler.service.installation import Installation
from labeler.service.jobs import kinds
from labeler.service.lineage import has_many_boundaries, positive_place, space_of
from labeler.service.project_view import view
from labeler.service.results.refresh import TRUTH
from labeler.service.results.verdict import VERDICT, current_advice
from labeler.store.models import Checkpoint, Entry, Event, Job, Project, Result
from labeler.store.states import EntryKind, JobState

_DIAGRAMS = (kinds.ANSWERED, kinds.COMPLETED, TRUTH)


def current_estimates(
    site: Installation, actor: Person, name: str, positive_class: str | None = None
) -> Document:
    """Both estimates, the truth if known, the advice and the convergence curve.

    Each is None before its first result, and describes `positive_class` against the rest.
    """
    with site.database.read() as session:
        project_id = viewable_project(session, actor, name).id
    advice, changes = current_advice(site, project_id), changes_in(site, project_id)
    test = held_out_score(site, project_id)
    with site.database.read() as session:
        project = viewable_project(session, actor, name)
        stored = _stored(session, project)
        positive = positive_class_of(project, positive_class)
        document: Document = {"revision": project.revision, "positive_class": positive}
        for kind in _DIAGRAMS:
            estimate = stored.get(kind)
            document[kind] = estimate and _described(session, project, estimate, positive)
        verdict = stored[VERDICT].result if VERDICT in stored else {}
        failing = select(Job.kind, Job.error).where(
            Job.project_id == project.id, Job.state == JobState.STANDING, Job.error.is_not(None)
        )
        return document | {
            "advice": advice,
            "convergence": [
                {"count": point["count"], "labels": point["labels"]}
                | {"confirmed_loops": _count_of(project, point.get("confirmed"), positive)}
                | {"may_move": _movement_of(project, point.get("movements", []), positive)}
                | {kind: entry_of_class(project, point[kind], positive) for kind in _DIAGRAMS[:2]}
                for point in verdict.get("convergence", [])
            ],
            "missing_checkpoints": verdict.get("missing_checkpoints", 0),
            "changes": changes,
            "test": test,
            "failures": [{"job": kind, "reason": why} for kind, why in session.execute(failing)],
        }


def ask_for_diagram(site: Installation, actor: Person, name: str, label: str | None) -> None:
    """Have the worker draw this class too, where a project has too many to draw them all."""
    with site.database.read() as session:
        project = viewable_project(session, actor, name)
    if label is None or len(project.question.classes) <= ALL_DRAWN_UP_TO:
        return
    index = class_index(project, current_name(project, label))
    if index not in (positive_place(project), *project.question.drawn_classes):
        with site.database.write() as session:
            project = lock_project(session, project.id)
            wanted = [*project.question.drawn_classes, index]
            project.question.drawn_classes = wanted[1 - ALL_DRAWN_UP_TO :]
            project.revision += 1


def history(
    site: Installation, actor: Person, name: str, positive_class: str | None = None
) -> list[Document]:
    """Both diagrams at each checkpoint so far, oldest first."""
    with site.database.read() as session:
        project = viewable_project(session, actor, name)
        positive = positive_class_of(project, positive_class)
        taken = (
            select(Checkpoint.result)
            .where(Checkpoint.of(project.question))
            .order_by(Checkpoint.count)
        )
        return [
            {"count": result["count"], "labels": result["labels"]}
            | {"confirmation": _confirmation(project, result.get("confirmed"))}
            | {
                kind: entry_of_class(project, result[kind]["per_class"], positive)
                for kind in _DIAGRAMS[:2]
            }
            for result in session.scalars(taken)
        ]


def _stored(session: Session, project: Project) -> dict[str, Result]:
    wanted = Result.kind.in_([*_DIAGRAMS, VERDICT])
    stored = session.scalars(select(Result).where(Result.of(project.question), wanted))
    return {
        e.kind: e for e in stored if e.kind != TRUTH or e.inputs_version == project.inputs_version
    }


def positive_class_of(project: Project, name: str | None) -> str:
    if name is None:
        return project.question.classes[positive_place(project)]
    return project.question.classes[class_index(project, current_name(project, name))]


def entry_of_class(project: Project, per_class: list[Any], positive: str) -> Any:
    """Two classes share one entry. A class added since the result was made has none."""
    index = project.question.classes.index(positive)
    if len(per_class) == 1:
        return per_class[0] if index < 2 else None
    return per_class[index] if index < len(per_class) else None


def _count_of(project: Project, pairs: list[list[int]] | None, label: str) -> int | None:
    """How many loops have this class on one side."""
    index = project.question.classes.index(label)
    return None if pairs is None else sum(index in pair for pair in pairs)


def _movement_of(project: Project, movements: list[Document], label: str) -> Document | None:
    """Two classes share one diagram."""
    place, is_shared = project.question.classes.index(label), not has_many_boundaries(project)
    own = (one for one in movements if is_shared or one["label"] == place)
    return next(({key: one[key] for key in ("distance", "share")} for one in own), None)


def _confirmation(project: Project, stored: Document | None) -> Document | None:
    if not stored:
        return None
    named = [
        loop | {"classes": [project.question.classes[label] for label in loop["classes"]]}
        for loop in stored["loops"]
    ]
    return stored | {"loops": named}


def _described(
    session: Session, project: Project, estimate: Result, positive: str
) -> Document | None:
    result = estimate.result
    answers_since = select(func.count()).where(
        Entry.project_id == project.id,
        Entry.position > estimate.log_length,
        Entry.kind == EntryKind.ANSWER,
        Entry.question == estimate.question,
    )
    common = {
        "labels": result["labels"],
        "revision": estimate.revision,
        "lag": 0 if estimate.kind == TRUTH else session.scalar(answers_since),
        "computed_at": estimate.computed_at,
    } | {key: result[key] for key in ("cut_edges", "model") if key in result}
    per_class = {
        name: {key: value for key, value in diagram.items() if key != "h0"} | common
        for name in project.question.classes
        if (diagram := entry_of_class(project, result["per_class"], name))
    }
    if positive not in per_class:
        return None
    overall: Document = {}
    if confirmed := result.get("confirmed"):
        for diagram in per_class.values():
            diagram["confirmed_loops"] = len(diagram["confirmed_bars"])
        overall["confirmed_loops"] = len(confirmed["loops"])
        overall["confirmation"] = _confirmation(project, confirmed)
    if has_many_boundaries(project):
        overall |= {"positive_class": positive, "per_class": per_class}
    return per_class[positive] | overall


def held_out_score(site: Installation, project_id: int) -> Document | None:
    """Of the newest fit. None without a test set."""
    with view(site, project_id) as (session, project, ledger, _):
        if not (places := ledger.tally.held_out):
            return None
        fit, answers = Result.find(session, project.question, kinds.FIT), ledger.test_labels()
        counts = {"items": len(places), "answered": sum(map(ledger.tally.is_settled, places))}
        counts["drawn_from"] = ledger.tally.held_out_from
        # A fit from before the last draw may have learnt from the new test items.
        if (
            not fit
            or fit.inputs_version != project.inputs_version
            or fit.result["model"] == CONSTANT
        ):
            return counts | score_on([], [], project.question.classes, space_of(project))
        each = {row: fit.result["held_out"][places[row]] for row in answers}
    # While a pool is prepared, the items with a label are a uniform sample of the test set.
    predicted = {row: label for row, label in each.items() if label != NO_LABEL}
    given = [answers[row] for row in predicted]
    return counts | score_on(
        list(predicted.values()), given, project.question.classes, space_of(project)
    )


def changes_in(site: Installation, project_id: int) -> list[Document]:
    """Oldest first. One before the first label redrew nothing, so it is left out."""
    wanted = select(Event).where(Event.project_id == project_id, Event.action.in_(REDRAWING))
    with view(site, project_id) as seen:
        wanted = wanted.where(
            Event.question.is_(None) | (Event.question == seen.project.question.number)
        )
        return [
            {
                "count": count,
                "log_position": event.log_position,
                "what": REDRAWING[Action(event.action)],
                "detail": event.detail,
            }
            for event in seen.session.scalars(wanted.order_by(Event.id))
            if (count := seen.ledger.tally.count_at(event.log_position or 0))
        ]
