"""The advice as of now. Its guarantee follows from the log; only its outlook awaits a worker."""

import math
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from labeler.advice import Advice, Forecast, MoreAnswers, Reason
from labeler.goals.goal import Findings
from labeler.loop.outlook import Outlook
from labeler.loop.verdict import advise, as_sealed, is_stable, verdict_of
from labeler.service import audit_log, outbox
from labeler.service.access import AUTOMATIC, lock_project
from labeler.service.answer_log.cache import ProjectCache
from labeler.service.answer_log.freezes import project_goal
from labeler.service.answer_log.ledger import Ledger
from labeler.service.events import Action
from labeler.service.installation import Installation
from labeler.service.project_view import view, views
from labeler.service.results import batches
from labeler.store.models import Project, Result
from labeler.store.states import EventType, Status
from labeler.wording import counted

VERDICT = "verdict"
"""The stored result that holds the outlook and the convergence curve."""

BREAK_SECONDS = 300
"""A longer gap between two answers is time off, and no part of the team's pace."""
_TIMED_GAPS = 10


def current_advice(site: Installation, project_id: int) -> Advice | None:
    """None before the first label."""
    with view(site, project_id) as (session, project, ledger, cache):
        if not ledger.tally.evidence:
            return None
        findings, labels = findings_of(session, project, cache), len(ledger.tally.labels)
        stored, pace = Result.find(session, project.question, VERDICT), _seconds_per_answer(ledger)
        shape = list(findings.shape)
    result = stored.result if stored else {}
    goal, guarantee = project_goal(project), findings.guarantee
    outlook = Outlook(**result.get("outlook", {}) | {"shape": shape})
    if result.get("inputs") != outlook_inputs(project, guarantee.standard):
        outlook = Outlook(shape=outlook.shape, no_shape=outlook.no_shape)
    advice = advise(goal, findings, outlook, project.question.classes, labels)
    if project.batch.finished_at is not None:
        sealed = project.batch.about.get("questions", {}).get(str(project.question.number))
        shown = verdict_of(goal, guarantee, project.question.classes, {})
        return as_sealed(advice, sealed["verdict"] if sealed else shown)
    was_given = goal.seeks_guarantee and project.question.guaranteed_at is not None
    return replace(
        advice,
        forecast=_in_answers(advice, project, pace, guarantee.test_items_awaited),
        outlook_is_current=result.get("revision") == project.revision,
        withdrawn=was_given and not guarantee.holds,
    )


def findings_of(session: Session, project: Project, cache: ProjectCache) -> Findings:
    """Its shape is the stored one, and can be read only while the session lasts."""
    sample = cache.sample(session, project) if project_goal(project).makes_draws else None
    return Findings(cache.guarantee(session, project), _stored_shape(session, project), sample)


def is_about_stable(session: Session, project: Project, cache: ProjectCache) -> bool:
    """Recent enough to choose a query by."""
    loop = cache.loop(session, project)
    sample = cache.sample(session, project) if loop.goal.makes_draws else None
    shape = _stored_shape(session, project)
    return is_stable(loop.goal, Findings(loop.steering_guarantee(), shape, sample))


def outlook_inputs(project: Project, standard: int) -> list[object]:
    """If any of these has changed, the stored outlook is wrong and not just late."""
    return [
        project.inputs_version,
        project.question.classes,
        project.question.target_accuracy,
        project.question.target_recall,
        project.question.standard,
        standard,
        project.question.goal,
        project.question.target_margin,
        project.question.positive_class,
        *[project.batch.number] * (project.batch.name is not None),
    ]


def note_verdict(site: Installation, project_id: int) -> None:
    """`act_on` the findings as they are now."""
    with views(site, project_id) as ((session, project, _, cache), *_):
        if needs_action(session, project, cache):
            with site.database.write() as writing:
                act_on(writing, lock_project(writing, project_id), cache, site.now())


def needs_action(session: Session, project: Project, cache: ProjectCache) -> bool:
    """Whether `act_on` might change anything."""
    each = project.each_question()
    if any(_is_guaranteed(session, one, cache) != one.question.is_guaranteed for one in each):
        return True
    if project.paused_itself_at is not None or _is_batch_done(session, project, cache):
        return True
    if not project.pause_when_stable:
        return False
    return _all_are_stable(session, project, cache) != project.pause_has_fired


def _is_guaranteed(session: Session, project: Project, cache: ProjectCache) -> bool:
    is_sought = project_goal(project).seeks_guarantee and project.batch.finished_at is None
    return is_sought and cache.guarantee(session, project).holds


def _is_batch_done(session: Session, project: Project, cache: ProjectCache) -> bool:
    """Every question is guaranteed of it, and none of its items waits for more people."""
    batch, each = project.batch, project.each_question()
    if batch.name is None or batch.finished_at is not None or not batch.item_count:
        return False
    if not all(is_stable(project_goal(one), findings_of(session, one, cache)) for one in each):
        return False
    ledgers = cache.ledgers(session, project)
    return not any(row in batch.rows for one in ledgers for row in one.tally.unsettled)


def _all_are_stable(session: Session, project: Project, cache: ProjectCache) -> bool:
    if project.batch.name is not None:
        return project.batch.finished_at is not None
    each = project.each_question()
    return all(is_stable(project_goal(one), findings_of(session, one, cache)) for one in each)


def _note_guarantee(session: Session, project: Project, cache: ProjectCache, now: float) -> None:
    if (holds := _is_guaranteed(session, project, cache)) != project.question.is_guaranteed:
        project.question.is_guaranteed = holds
        if holds:
            project.question.guaranteed_at = now
        else:
            about = {"question": project.question.name}
            about |= {"batch": project.batch.name} if project.batch.name else {}
            outbox.emit(session, now, project, EventType.GUARANTEE_WITHDRAWN, **about)
        action = Action.GUARANTEE_GIVEN if holds else Action.GUARANTEE_WITHDRAWN
        detail = f"at {counted(project.spent, 'answer')}"
        if project.batch.name is not None:
            detail += f", of the batch {project.batch.name}"
        audit_log.record(session, now, AUTOMATIC, action, detail, project)


def act_on(session: Session, project: Project, cache: ProjectCache, now: float) -> None:
    """Record each guarantee won or lost. If told to, pause for as long as every question is stable.

    The caller holds the project's lock.
    """
    for one in project.each_question():
        _note_guarantee(session, one, cache, now)
    while _is_batch_done(session, project, cache):
        batches.finish(session, project, now)
        for one in project.each_question():
            _note_guarantee(session, one, cache, now)
    outbox.emit_once(session, now, project, done_state(session, project, cache))
    if not (project.pause_when_stable or project.paused_itself_at is not None):
        return
    if not _all_are_stable(session, project, cache):
        project.pause_has_fired = False
        if project.paused_itself_at is not None:
            project.status, project.paused_itself_at = Status.ACTIVE, None
            why = "it is no longer stable"
            audit_log.record(session, now, AUTOMATIC, Action.PROJECT_RESUMED, why, project)
    elif project.status == Status.ACTIVE and not project.pause_has_fired:
        project.status, project.paused_itself_at = Status.PAUSED, now
        project.pause_has_fired = True
        audit_log.record(session, now, AUTOMATIC, Action.PROJECT_PAUSED, "it is stable", project)


def done_state(session: Session, project: Project, cache: ProjectCache) -> outbox.State:
    """Never with batches: each has its own guarantee, or none, and says nothing of the whole."""
    is_done = project.batch.name is None and _all_are_stable(session, project, cache)
    occurrence = "stable" if is_done else None
    return outbox.State(EventType.PROJECT_DONE, occurrence, {"spent": project.spent})


def _stored_shape(session: Session, project: Project) -> Iterator[Reason]:
    shape = select(Result.result["outlook"]["shape"])
    own = shape.where(Result.of(project.question), Result.kind == VERDICT)
    # Where the verdict rests on the shape alone, that of other items or classes must not count.
    if (focus := project_goal(project).targets.focus) is not None:
        own = own.where(Result.inputs_version == project.inputs_version)
        own = own.where(Result.result["focus"].as_integer() == focus)
    yield from session.scalar(own) or []


def _seconds_per_answer(ledger: Ledger) -> float | None:
    gaps = np.diff(ledger.answer_times)
    gaps = gaps[(gaps >= 0) & (gaps <= BREAK_SECONDS)]
    return float(gaps.mean()) if len(gaps) >= _TIMED_GAPS else None


def _in_answers(
    advice: Advice, project: Project, pace: float | None, tests: int
) -> Forecast | None:
    """The loop counts the answers that settle items. The budget also pays for gold and `tests`."""
    forecast, question = deepcopy(advice.forecast), project.question
    if forecast is None or not (advice.is_stable or forecast["answers"] or tests):
        return None
    # The loop expects an item to stop at a majority, while a vote may ask all of its people.
    majority = project.answers_per_item // 2 + 1
    cost, tests = project.answers_per_item / majority / (1 - project.gold_rate), tests * majority
    points: list[tuple[MoreAnswers, bool]] = [(forecast, True)]
    points += [(at, at["target_accuracy"] <= question.target_accuracy) for at in forecast["curve"]]
    for name, curve in forecast["recall_curves"].items():
        points += [(at, at["target_recall"] <= question.target_recall[name]) for at in curve]
    for point, is_within_target in points:
        is_met = advice.is_stable and is_within_target
        for key in ("answers", "low", "high"):
            point[key] = 0 if is_met else math.ceil(cost * (point[key] + tests))
    forecast["seconds_per_answer"] = pace
    return forecast
