"""What a manager does: see what would be sent, say yes to it, and stop. `sending` does the work."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass

import numpy as np
from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from labeler.documents import AskPreview, PromptRecord
from labeler.errors import ConflictError, InputError
from labeler.service import audit_log
from labeler.service.access import Person, editable_project, loaded_project
from labeler.service.events import Action
from labeler.service.installation import Installation
from labeler.service.items.views import item_at
from labeler.service.jobs import claims, kinds, requests
from labeler.service.jobs.work import Request
from labeler.service.language_model import prompts, sending
from labeler.service.language_model.chat import Endpoint
from labeler.service.language_model.choosing import Choice, choose
from labeler.service.results.awaiting import await_results
from labeler.service.results.guesses import note_shown
from labeler.store.models import Job, ModelReply, Project, Prompt
from labeler.store.states import JobState, ReplyState
from labeler.wording import counted

_SAMPLED = 200
_USUAL_OUTPUT_TOKENS = 10


@dataclass(frozen=True)
class Order:
    source: str | None = None
    prompt: str | None = None
    cap: int | None = None
    """The most items that this version is asked about, earlier jobs included."""
    unsure: bool = False
    retry: bool = False
    """Whether items that got no reply are asked about again."""


@dataclass(frozen=True)
class _Draft:
    endpoint: Endpoint
    project: Project
    prompt: Prompt
    choice: Choice
    digest: str
    """Of all that a yes is to, but for the number of items."""


def preview(
    site: Installation, actor: Person, name: str, order: Order, wait: float = 0
) -> AskPreview:
    """It sends nothing and stores nothing. `wait` is for the fit that tells what is unsure."""
    draft = _draft(site, actor, name, order, wait)
    endpoint, project, prompt, choice = draft.endpoint, draft.project, draft.prompt, draft.choice
    with site.database.read() as session:
        example = prompts.messages(session, project, prompt, choice.trial[:1])[0]
        spread = choice.rows[:: max(len(choice.rows) // _SAMPLED, 1)].tolist()
        sample = prompts.messages(session, project, prompt, spread, pictures=False)
        read, written, is_measured = _tokens_each(session, prompt, sample)
        notes = []
        if cut := sum(message.is_cut for message in sample):
            notes.append(
                f"About {math.ceil(100 * cut / len(sample))}% of the items are too long, and are "
                f"cut to {prompts.ITEM_CHARACTERS:,} characters."
            )
        if not prompt.created_at and order.source and order.source.strip() != prompt.source:
            notes.append(f"This is a new version, so it becomes the source {prompt.source!r}.")
        record = prompts.record_of(session, prompt)
        return AskPreview(
            source=prompt.source,
            prompt=prompt.text,
            cap=order.cap,
            unsure=order.unsure,
            retry=order.retry,
            model=endpoint.model,
            address=endpoint.destination.address,
            columns=prompt.columns,
            example=item_at(session, project, example.row).id,
            example_row=example.row,
            request=endpoint.body(
                example.chat(prompt), prompt.classes, prompt.rejected or (), prompt.multilabel
            ),
            items=len(choice.rows),
            input_tokens=round(read * len(choice.rows)),
            output_tokens=round(written * len(choice.rows)),
            tokens_are_measured=is_measured,
            trial_items=len(choice.untried),
            trial=prompts.trial_replies(session, project, prompt, choice.trial),
            record=record,
            is_in_use=sending.is_published(project, prompt, record.guesses),
            notes=notes + ([] if order.retry else sending.notes_on(session, prompt, record)),
            approval=f"{draft.digest}-{len(choice.rows)}",
        )


def submit(
    site: Installation, actor: Person, name: str, order: Order, approval: str, trial: bool = False
) -> Job:
    """Leave it to a worker. `approval` is that of the preview to which the manager says yes."""
    with approving(site, actor, name, order, approval, trial) as (session, project, request):
        return requests.add_job(session, project, actor, request, {})


@contextmanager
def approving(
    site: Installation, actor: Person, name: str, order: Order, approval: str, trial: bool
) -> Iterator[tuple[Session, Project, Request]]:
    """The transaction that records a yes. The caller adds its job."""
    draft = _draft(site, actor, name, order)
    choice, (digest, _, seen) = draft.choice, approval.partition("-")
    changed = ConflictError(
        "That is not what was previewed, so nothing was sent. Look at the preview again.",
        "preview_outdated",
    )
    if digest != draft.digest or not (seen.isdecimal() and len(seen) < 10):
        raise changed
    items = len(choice.untried) if trial else min(len(choice.rows), int(seen))
    with site.database.write() as session:
        project, now = editable_project(session, actor, name), site.now()
        prompt = prompts.prompt_for(session, project, draft.endpoint, order.source, order.prompt)
        if (prompt.source, prompt.version) != (draft.prompt.source, draft.prompt.version):
            raise changed
        _make_way(session, project, prompt, now)
        if not trial:
            sending.check_room(project, prompt)
        note_shown(project, choice.trial)
        if not prompt.created_at:
            prompt.created_at, prompt.shown = now, len(project.question.shown_rows)
            session.add(prompt)
        if order.retry:
            failed = prompts.replies_to(prompt) & (ModelReply.state != ReplyState.REPLIED)
            own = failed & ModelReply.row.in_(choice.trial) if trial else failed
            session.execute(delete(ModelReply).where(own))
        address = draft.endpoint.destination.address
        detail = f"{prompt.source}: up to {counted(items, 'item')} to {address}"
        audit_log.record(session, now, actor, Action.MODEL_ASKED, detail, project)
        approved = sending.Approved(
            prompt=prompt.number,
            source=prompt.source,
            endpoint=sending.fingerprint(draft.endpoint),
            pool_size=draft.project.pool.item_count,
            items=items,
            cap=prompts.record_of(session, prompt).asked + items,
            unsure=order.unsure,
            trial=trial,
        )
        yield session, project, Request(kinds.ASK_MODEL, options=asdict(approved))


def stop(site: Installation, actor: Person, name: str) -> None:
    """End the job under way. The guesses that it has got so far count."""
    with site.database.write() as session:
        project = loaded_project(session, actor, name, lock=True)
        if (job := _unfinished(session, project)) is None:
            raise ConflictError(f"No language model is being asked in {project.name!r}.")
        approved = sending.Approved(**job.arguments["options"])
        prompt = session.get_one(Prompt, (project.id, approved.prompt))
        claims.finish(job, sending.result_of(session, prompt, ["It was stopped."]))
        audit_log.record(session, site.now(), actor, Action.MODEL_STOPPED, prompt.source, project)
    if not approved.trial:
        sending.publish(site, prompt)


def list_prompts(site: Installation, actor: Person, name: str) -> list[PromptRecord]:
    """Every version, oldest first."""
    with site.database.read() as session:
        saved = prompts.saved_prompts(session, loaded_project(session, actor, name))
        return [prompts.record_of(session, prompt) for prompt in saved]


def latest_job(site: Installation, actor: Person, name: str) -> Job | None:
    with site.database.read() as session:
        project = loaded_project(session, actor, name)
        own = select(Job).filter_by(project_id=project.id, kind=kinds.ASK_MODEL)
        return session.scalar(own.order_by(Job.id.desc()).limit(1))


def is_under_way(job: Job, now: float) -> bool:
    """A command that was killed leaves its job unfinished, with a claim that lapses."""
    return job.state == JobState.PENDING or (job.state == JobState.INLINE and job.held_until > now)


def _draft(site: Installation, actor: Person, name: str, order: Order, wait: float = 0) -> _Draft:
    with site.database.read() as session:
        project = editable_project(session, actor, name, lock=False)
        endpoint = Endpoint.from_environment()
        prompt = prompts.prompt_for(session, project, endpoint, order.source, order.prompt)
    if order.cap is not None and order.cap < 1:
        raise InputError(f"The cap must be 1 or more, not {order.cap}.")
    if order.unsure and wait:
        await_results(site, project.id, project.revision, [kinds.FIT], wait)
    size = project.pool.item_count
    choice = choose(site, prompt, size, order.cap, order.unsure, order.retry)
    about = prompt.source, prompt.version, sending.fingerprint(endpoint), size, choice.trial
    asked = repr((about, order.cap, order.unsure, order.retry))
    digest = hashlib.sha256(asked.encode()).hexdigest()[:16]
    return _Draft(endpoint, project, prompt, choice, digest)


def _tokens_each(
    session: Session, prompt: Prompt, sample: Sequence[prompts.Message]
) -> tuple[float, float, bool]:
    """In and out, and whether the server's own counts went into them."""
    estimated = float(np.mean([one.estimated_tokens(prompt) for one in sample])) if sample else 0
    columns = ModelReply.estimated_tokens, ModelReply.input_tokens, ModelReply.output_tokens
    counted_by_server = prompts.replies_to(prompt) & (ModelReply.input_tokens > 0)
    means = session.execute(select(*map(func.avg, columns)).where(counted_by_server)).one()
    if means[0] is None:
        return estimated, _USUAL_OUTPUT_TOKENS, False
    expected, read, written = (float(mean or 0) for mean in means)
    return estimated * read / expected, written, True


def _unfinished(session: Session, project: Project) -> Job | None:
    states = Job.state.in_([JobState.PENDING, JobState.INLINE])
    own = select(Job).filter_by(project_id=project.id, kind=kinds.ASK_MODEL).where(states)
    return session.scalar(own.with_for_update(key_share=True))


def _make_way(session: Session, project: Project, prompt: Prompt, now: float) -> None:
    """A project asks one prompt at a time.

    A command that was killed holds its claim a while longer, so the same prompt takes over from
    a command at once. If that one is alive after all, it ends without asking about another item.
    """
    if (job := _unfinished(session, project)) is None:
        return
    is_same = job.state == JobState.INLINE and job.arguments["options"]["prompt"] == prompt.number
    if is_under_way(job, now) and not is_same:
        raise ConflictError(
            "A language model is being asked already. Wait for that, or stop it (--stop).",
            "job_under_way",
        )
    job.state, job.claim, job.error = JobState.FAILED, None, "The command was interrupted."
