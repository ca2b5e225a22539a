"""Moving on from a batch whose guarantee holds, and telling of what is new in one."""

from collections.abc import Iterable

from sqlalchemy.orm import Session

from labeler.batch import WORSE, Alert
from labeler.models.fit import Fit
from labeler.service import audit_log, outbox
from labeler.service.access import AUTOMATIC, Person
from labeler.service.events import Action
from labeler.service.jobs import kinds, requests
from labeler.service.jobs.work import Request
from labeler.service.results.refresh_run import Run
from labeler.store.items import ids_of
from labeler.store.models import Batch, Project, Question
from labeler.store.states import EventType


def finish(session: Session, project: Project, now: float, by_hand: Person | None = None) -> None:
    """End the asking in the current batch, and leave its sealing to a job. It holds the lock."""
    batch = project.batch
    batch.finished_at = now
    batch.about = batch.about | {"sealed_by": by_hand and by_hand.name}
    forget_guarantees(project.questions)
    project.revision += 1  # The next one needs a freeze.
    requests.add_job(session, project.each_question()[0], AUTOMATIC, Request(kinds.SEAL), {})


def forget_guarantees(questions: Iterable[Question]) -> None:
    """As they leave a batch. The next one that they are asked of has lost none: it had none."""
    for question in questions:
        question.is_guaranteed, question.guaranteed_at = False, None


def raise_alert(session: Session, project: Project, batch: Batch, alert: Alert, now: float) -> None:
    """The caller holds the project's lock."""
    batch.about = batch.about | {"alerts": [*batch.about.get("alerts", ()), alert]}
    ids = ids_of(session, project.id, alert["rows"])
    detail = f"{batch.name}: {alert['text']}"
    audit_log.record(session, now, AUTOMATIC, Action.SOMETHING_NEW, detail, project)
    outbox.emit(
        *(session, now, project, EventType.SOMETHING_NEW),
        batch=batch.name,
        kind=alert["kind"],
        question=alert["question"],
        items=alert["items"],
        examples=[ids[row] for row in alert["rows"]],
    )


def look_for_mistakes(run: Run, fit: Fit) -> None:
    """Raise the alert, once, if the model does clearly worse on the batch than before."""
    project, batch = run.project, run.project.batch
    if batch.name is None or batch.sealed_at is not None:
        return
    question = project.question.name if len(project.questions) > 1 else None
    told = ((one["kind"], one["question"]) for one in batch.about.get("alerts", ()))
    key = f"usual {project.question.number}"
    usual = batch.about[key] if key in batch.about else run.loop.usual_loss(fit)
    if usual is None or (WORSE, question) in told:
        return
    alert = run.loop.worse_than_usual(usual, fit)
    if alert or key not in batch.about:
        with run.site.database.write() as session:
            current, _ = run.claim.lock(session)
            batch = session.get_one(Batch, (project.id, batch.number))
            batch.about = batch.about | {key: usual}
            if alert:
                alert["question"] = question
                raise_alert(session, current, batch, alert, run.site.now())
