"""Asking: handing one person leases on items, and on items that they had before."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from sqlalchemy import bindparam, select

from labeler.errors import InputError
from labeler.service.access import (
    AUTOMATIC,
    IS_MEMBER,
    LABELING,
    MANAGING,
    Person,
    find_project,
    no_project,
)
from labeler.service.answer_log import designs, log
from labeler.service.answer_log.batches import is_being_checked
from labeler.service.answer_log.ledger import Replied
from labeler.service.installation import Installation
from labeler.service.items.views import ItemView, as_seen_in_role, item_at
from labeler.service.labeling.leases import Lease
from labeler.service.labeling.locked_project import LockedProject, run_locked
from labeler.service.labeling.next_item import (
    GOLD_PHASE,
    REQUESTED_PHASE,
    TEST_PHASE,
    choose,
    has_answered,
    question_states,
    spare_budget,
)
from labeler.service.labeling.project_state import Cause, ProjectState, Stage, project_state
from labeler.service.labeling.suggestions import leave_page, page_with, suggestions_for
from labeler.service.results.verdict import act_on, needs_action
from labeler.service.text import name_key
from labeler.store.models import FIRST_QUESTION, Assignment, Project
from labeler.store.states import QueryState, Status
from labeler.strategies.strategy import DRAW, RANDOM, RECHECK, Query

MOST_HELD = 100
"""How many queries one request may ask for, or reply to."""

_REACH = select(Project.id, Project.status, IS_MEMBER.label("is_member"))
_BY_NAME = _REACH.where(Project.key == bindparam("key"))

PICKED_OUT = "It was picked out of a page to confirm."


class Idle(StrEnum):
    """Why there is nothing to ask."""

    FINISHED = "finished"
    """The budget is spent, or there is nothing left to ask."""
    WAITING = "waiting"
    """What is left is with other people, or needs them."""
    BLOCKED = "blocked"
    """Nobody can be asked what is left until a manager acts."""
    PAUSED = "paused"
    PREPARING = "preparing"
    """The pool is not imported yet."""
    SET_ASIDE = "set-aside"
    """A manager has set this person's answers aside, so more would spend budget for nothing."""


@dataclass(frozen=True)
class HeldQuery:
    id: int
    phase: str | None
    """For a manager only: it would tell an annotator which questions may be gold, or checks."""
    item: ItemView
    expires_at: float
    suggested: Sequence[int] = ()
    """The likeliest classes, best first."""
    chosen_for: int = FIRST_QUESTION
    """The number of the question that those are classes of."""


@dataclass(frozen=True)
class Holding:
    """What a person has in front of them: questions, oldest first, or with none the reason."""

    project: Project
    questions: list[HeldQuery]
    idle: Idle | None
    answered: int = 0
    """How many answers this person has given in the project."""
    recent: list[Replied] = field(default_factory=list)
    """Those of their replies that they can still change or undo, newest first."""
    to_undo: int | None = None
    is_grid: bool = False
    """Whether the questions are a page to confirm as the first one's suggestion."""
    state: ProjectState | None = None
    """The project's, where there is no question."""

    @property
    def question(self) -> HeldQuery | None:
        return self.questions[0] if self.questions else None


def ask(
    site: Installation, actor: Person, name: str, hold: int = 1, as_grid: bool = False
) -> Holding:
    """The actor's open queries, with their leases renewed, and new ones up to `hold` in all.

    With `as_grid`, a page to confirm takes their place wherever the first one can start one.
    """
    if not 1 <= hold <= MOST_HELD:
        raise InputError(f"Ask for 1 to {MOST_HELD} items at once, not {hold:,}.")
    found = reach(site, actor, name)
    if found.status in (Status.IMPORTING, Status.FAILED):
        with site.database.read() as session:
            return Holding(find_project(session, actor, name), [], Idle.PREPARING)
    return run_locked(
        site,
        found.id,
        lambda locked: hold_queries(locked, actor, hold, as_grid=as_grid),
        proposes=True,
    )


def reach(site: Installation, actor: Person, name: str) -> Any:
    """The `id` and `status` of a project of the actor's."""
    found = site.database.fetch_one(_BY_NAME, {"key": name_key(name), "user": actor.account_id})
    if found is None or found.status == Status.DELETING:
        raise no_project(name)
    if not (found.is_member or actor.is_manager):
        with site.database.read() as session:
            find_project(session, actor, name, LABELING)  # to say why not
    return found


def hold_queries(
    locked: LockedProject,
    actor: Person,
    hold: int,
    has_replied: bool = False,
    as_grid: bool = False,
    fills_page: bool = True,
) -> Holding:
    """`ask`, under the lock. A pause lets a person finish the item that is in front of them."""
    session, project, leases, user = locked.session, locked.project, locked.leases, actor.account_id
    if not as_grid:
        leave_page(locked, user)
    ledger, own = locked.team_ledger, leases.of(user)
    has_batches = project.batch.name is not None
    is_watched = has_batches or (project.pause_when_stable and len(own) < hold)
    if project.status == Status.ACTIVE and is_watched:
        _act_on_verdict(locked)
    if has_batches and has_replied:
        leases.close(
            session, [one for one in own if _is_too_late(project, one)], QueryState.RELEASED
        )
        own = leases.of(user)
    is_active, is_aside = project.status == Status.ACTIVE, user in ledger.set_aside
    if has_replied and not is_active:
        leases.close(session, own, QueryState.RELEASED)
        own = []
    own = [leases.renew(session, lease, locked.now) for lease in own[:hold]]
    while is_active and not is_aside and len(own) < hold:
        questions = question_states(session, project, locked.cache)
        if (chosen := choose(project, questions, leases.holders, user, locked.now)) is None:
            break
        one, query = locked.about(chosen.question), chosen.query
        if query.draws:
            drawn = designs.entries_for(query, one.project, one.ledger)
            log.append(session, one.project, locked.now, AUTOMATIC, drawn)
        own.append(leases.grant(session, user, *chosen, locked.now, suggestions_for(one, query)))
    page = page_with(locked, own[0], fills_page) if as_grid and own else []
    state = None
    if not own:
        state = project_state(session, project, locked.cache, leases.holders, locked.now)
    return Holding(
        project,
        [_question(locked, actor, lease) for lease in page or own],
        _idle(state, is_aside) if state else None,
        ledger.answer_counts[user],
        locked.replies.within_reach(user),
        locked.replies.to_undo(user),
        bool(page),
        state,
    )


def _question(locked: LockedProject, actor: Person, lease: Lease) -> HeldQuery:
    # Managers label too, so the phase does not name a gold question or a doubted answer.
    phase = "random" if lease.phase in (RANDOM, DRAW, GOLD_PHASE, TEST_PHASE) else "bisection"
    shows_phase = locked.role_of(actor) in MANAGING
    item = locked.leases.views[lease.id] = item_of(locked, actor, lease)
    about = lease.expires_at, lease.suggested, lease.question
    return HeldQuery(lease.id, phase if shows_phase else None, item, *about)


def item_of(locked: LockedProject, actor: Person, query: Lease) -> ItemView:
    if seen := locked.leases.views.get(query.id):
        return seen
    session, project = locked.session, locked.project
    item = item_at(session, project, query.row)
    return as_seen_in_role(session, locked.role_of(actor), project, [item])[0]


def _is_too_late(project: Project, query: Lease) -> bool:
    """Whether its batch is finished. A manager may still send an item, or make it gold."""
    is_own = query.phase not in (GOLD_PHASE, REQUESTED_PHASE)
    return is_own and not is_being_checked(project, query.row)


def _act_on_verdict(locked: LockedProject) -> None:
    """Pause, or finish a batch. The worker would too, after further answers were paid for."""
    session, project = locked.session, locked.project
    if needs_action(session, project, locked.cache):
        with locked.editing():
            act_on(session, project, locked.cache, locked.now)


def _idle(state: ProjectState, is_aside: bool) -> Idle:
    """What the project's state means to someone who has no question."""
    if state.stage in (Stage.PAUSED, Stage.ARCHIVED):
        return Idle.PAUSED
    if is_aside:
        return Idle.SET_ASIDE
    if state.stage == Stage.OPEN:
        return Idle.WAITING
    # With only ties left, an annotator is done: a ruling on one leads to no question.
    is_over = state.stage == Stage.FINISHED or state.cause == Cause.TIES
    return Idle.FINISHED if is_over else Idle.BLOCKED


def ask_next(
    locked: LockedProject, user: int, queries: Sequence[Lease], as_page: bool = False
) -> None:
    """Make these the person's next queries, as far as no `obstacle` is in the way.

    They give up what else they held, but for the items that they picked out, which follow.
    """
    session, leases = locked.session, locked.leases
    own, rows = leases.of(user), {query.row for query in queries}
    picked_out = [one for one in own if one.reason == PICKED_OUT and one.row not in rows]
    leases.close(session, own, QueryState.RELEASED)
    for query in (*queries, *picked_out):
        if obstacle(locked, query) is None:
            in_grid = as_page and query.row in rows and bool(leases.of(user))
            again = Query(query.row, query.phase, query.reason, query.uniform_draw)
            leases.grant(session, user, query.question, again, locked.now, query.suggested, in_grid)


def obstacle(locked: LockedProject, query: Lease) -> str | None:
    """Why a query that no longer holds its item cannot be answered or asked again, if so.

    Its person's own newer lease on the same item is not in the way.
    """
    if not locked.project.find_question(query.question):
        return "A manager has removed the question that this item was chosen for"
    locked = locked.about(query.question)
    project, ledger = locked.project, locked.ledger
    holders = dict(locked.leases.holders)
    if query.user_id in ledger.set_aside:
        return "A manager has set your answers aside"
    if holders.pop(query.row, query.user_id) != query.user_id:
        return "This item has gone to someone else"
    if query.row in ledger.tally.removed:
        return "A manager has removed this item"
    # An answer that is undone may be given again, as a correction.
    if query.state in (QueryState.RELEASED, QueryState.EXPIRED) and _is_too_late(project, query):
        return "This item's batch has been finished meanwhile"
    if not _is_wanted(locked, query):
        return "This item has been labeled meanwhile"
    has_unit = project.spent + len(holders) < project.budget
    is_paid_for = query.row in ledger.tally.unsettled
    cost = max(ledger.tally.cost(query.row), 1)
    if not has_unit or not (is_paid_for or spare_budget(project, locked.ledgers, holders) >= cost):
        return "The project's budget has been used up meanwhile"
    return None


def _is_wanted(locked: LockedProject, query: Lease) -> bool:
    ledger, row = locked.ledger, query.row
    tally = ledger.tally
    if query.phase == GOLD_PHASE:
        return row in tally.gold and row not in tally.gold_answers.get(query.user_id, ())
    if row in tally.unsettled:
        return not has_answered(ledger, query.user_id, row)
    if row in tally.requested:
        return True
    if not tally.is_settled(row) and row not in tally.tied:
        return True
    if tally.required > 1 and has_answered(ledger, query.user_id, row):
        return False
    if query.phase != RECHECK and locked.cache.is_settled(locked.session, locked.project, row):
        return False
    later = select(Assignment.id).where(Assignment.id > query.id)
    answered = later.filter_by(project_id=locked.project.id, row=row, state=QueryState.ANSWERED)
    return bool(tally.cost(row)) and locked.session.scalar(answered.limit(1)) is None
