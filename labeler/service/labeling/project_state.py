"""What can happen next in a project and, if nothing can, why and what a manager can do.

Every page and route shows this. It finds a cause by trying the choice of the next item with that
cause taken away, so what it says follows from what asking does.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import bindparam, exists, select
from sqlalchemy.orm import Session

from labeler.service.answer_log.cache import ProjectCache
from labeler.service.answer_log.ledger import Ledger
from labeler.service.labeling.next_item import (
    can_start_item,
    choose,
    has_answered,
    question_states,
    spare_budget,
)
from labeler.store.models import Member, Pool, Project, User
from labeler.store.states import Role, Status
from labeler.wording import counted, quoted

_NEWCOMER = 0  # No account has this id.

_IS_MEMBER = exists().where(
    Member.project_id == bindparam("project"), Member.user_id == User.id, Member.role != Role.VIEWER
)
_ALLOWED = (
    select(User.id, _IS_MEMBER)
    .where(User.active, _IS_MEMBER | (User.role == Role.MANAGER))
    .order_by(User.id)
)


class Stage(StrEnum):
    OPEN = "open"
    """Someone on the team can be asked, or is being."""
    BLOCKED = "blocked"
    """Work is left, and nobody can be asked until a manager acts."""
    FINISHED = "finished"
    PAUSED = "paused"
    ARCHIVED = "archived"
    PREPARING = "preparing"
    FAILED = "failed"


class Cause(StrEnum):
    BUDGET = "budget"
    SKIPS = "skips"
    TOO_FEW_PEOPLE = "too-few-people"
    TIES = "ties"


class Step(StrEnum):
    RESUME = "resume"
    RAISE_BUDGET = "raise-budget"
    PUT_BACK = "put-back"
    RULE_ON_SKIPS = "rule-on-skips"
    RULE_ON_TIES = "rule-on-ties"
    SETTLE = "settle"
    LOWER_ANSWERS = "lower-answers"
    ADD_PEOPLE = "add-people"


@dataclass(frozen=True)
class Remedy:
    step: Step
    value: int | None = None
    """The least budget, or the answers per item, that it takes."""


@dataclass(frozen=True)
class ProjectState:
    stage: Stage
    message: str
    cause: Cause | None = None
    """While the project is open, what already holds up some of its items."""
    remedies: tuple[Remedy, ...] = ()
    """The likeliest to be wanted first."""
    can_label: bool = False
    """Whether the person who looks can be asked."""
    question: str | None = None
    """Of several, the one whose review has the items that a manager is to rule on."""


_BY_STATUS: dict[str, ProjectState] = {
    Status.IMPORTING: ProjectState(Stage.PREPARING, "The items are still being imported."),
    Status.FAILED: ProjectState(Stage.FAILED, "The project's items could not be imported."),
    Status.PAUSED: ProjectState(Stage.PAUSED, "Labeling is paused.", None, (Remedy(Step.RESUME),)),
    Status.ARCHIVED: ProjectState(Stage.ARCHIVED, "This project takes no more answers."),
}


def state_by_status(project: Project) -> ProjectState | None:
    """None for an active project, whose state takes `project_state`."""
    return _BY_STATUS.get(project.status)


def project_state(
    session: Session,
    project: Project,
    cache: ProjectCache,
    holders: Mapping[int, int],
    now: float,
    user: int | None = None,
) -> ProjectState:
    """`holders` gives the person who holds each open item, and `user` is the one who looks."""
    if state := state_by_status(project):
        return state
    trial = _Trial(session, project, cache, cache.ledgers(session, project), holders, now)
    team = team_of(session, project.id, trial.ledgers[0])
    if holders or trial.finds_item(team):
        state = _stranded(trial.ledgers, team) or ProjectState(Stage.OPEN, "Labeling can go on.")
        state = replace(state, stage=Stage.OPEN)
    else:
        state = _why_nobody_is_asked(trial, team)
    if user is None or user in trial.ledgers[0].set_aside:
        return state
    return replace(state, can_label=user in holders.values() or trial.finds_item([user]))


@dataclass(frozen=True)
class _Trial:
    """The project as it is, or as it would be."""

    session: Session
    stored: Project
    cache: ProjectCache
    ledgers: Sequence[Ledger]
    """Of each question."""
    holders: Mapping[int, int]
    now: float
    more_budget: int = 0

    def finds_item(self, people: Collection[int]) -> bool:
        stored, ledgers, holders = self.stored, self.ledgers, self.holders
        budget = stored.budget + self.more_budget
        pool = Pool(item_count=stored.pool.item_count, removed_count=stored.pool.removed_count)
        project = Project(budget=budget, spent=stored.spent, gold_rate=0, pool=pool)
        if not people or budget <= stored.spent + len(holders):
            return False
        # A strategy goes on while any item is untouched, so mostly the graph need not be loaded.
        tallies = (ledger.tally for ledger in ledgers)
        touched = max(len(one.labels) + len(one.votes) + len(one.tied) for one in tallies)
        touched += len(holders) + sum(map(len, ledgers[0].skips.values()))
        distinct = stored.pool.present_count - stored.pool.report["graph"]["duplicates"]
        is_sure = distinct > touched and stored.batch.name is None
        if is_sure and can_start_item(ledgers, spare_budget(project, ledgers, holders)):
            return True
        states = zip(question_states(self.session, stored, self.cache), ledgers, strict=True)
        questions = [state._replace(ledger=ledger) for state, ledger in states]
        return any(choose(project, questions, holders, one, self.now) for one in people)

    def is_settled(self, ledger: Ledger, row: int) -> bool:
        return self.cache.is_settled(self.session, self.stored.about(ledger.question), row)

    def name_of(self, ledger: Ledger) -> str | None:
        """Of its question, where there are several."""
        return self.stored.about(ledger.question).question.name if self.ledgers[1:] else None

    def with_budget(self) -> "_Trial":
        spare = spare_budget(self.stored, self.ledgers, self.holders)
        return replace(self, more_budget=max(self.ledgers[0].tally.required - spare, 0))

    def without_skips(self) -> "_Trial":
        ledgers = [copy(ledger) for ledger in self.ledgers]
        for ledger in ledgers:
            ledger.skips = {}
        return replace(self, ledgers=ledgers)


def _why_nobody_is_asked(trial: _Trial, team: list[int]) -> ProjectState:
    project, ledgers = trial.stored, trial.ledgers
    if project.budget > project.spent and (stranded := _stranded(ledgers, team)):
        return stranded
    skips_put_back = trial.without_skips()
    if skips_put_back.finds_item(team):
        return _all_skipped(trial, team)
    # By the standard, any of the answers that tie is right, so such a tie holds nothing up.
    tied = [one for one in ledgers if one.tally.tied]
    holding_up = [x for x in tied if not all(trial.is_settled(x, row) for row in x.tally.tied)]
    if trial.finds_item([_NEWCOMER]):
        message = "What is left needs someone new." if team else "Nobody is left on the project."
        remedies = [Remedy(Step.ADD_PEOPLE)]
        if 0 < len(team) < ledgers[0].tally.required:
            remedies.append(Remedy(Step.LOWER_ANSWERS, len(team)))
        state = ProjectState(Stage.BLOCKED, message, Cause.TOO_FEW_PEOPLE, tuple(remedies))
    elif (richer := skips_put_back.with_budget()).finds_item([*team, _NEWCOMER]):
        state = _out_of_budget(project, ledgers, project.budget + richer.more_budget)
    elif project.batch.finished_at is not None:
        return ProjectState(Stage.FINISHED, "There is nothing to ask until the next batch comes.")
    elif tied:
        state = ProjectState(Stage.BLOCKED if holding_up else Stage.FINISHED, "", Cause.TIES)
    else:
        return ProjectState(Stage.FINISHED, "There is nothing left to ask.")
    return _with_ties(trial, state, (holding_up or tied)[0]) if tied else state


def _all_skipped(trial: _Trial, team: list[int]) -> ProjectState:
    rows = {row for one in team for row in trial.ledgers[0].skipped_by(one)}
    count = sum(
        any(not trial.is_settled(x, row) or row in x.tally.requested for x in trial.ledgers)
        for row in rows
    )
    what = counted(count, "item") if count else "all that is left"
    message = f"Everyone who could answer has skipped {what}."
    state = ProjectState(Stage.BLOCKED, message, Cause.SKIPS, (Remedy(Step.PUT_BACK),))
    if lacking := next((one for one in trial.ledgers if rows and rows <= one.skipped()), None):
        remedies = (*state.remedies, Remedy(Step.RULE_ON_SKIPS))
        return replace(state, remedies=remedies, question=trial.name_of(lacking))
    return state


def _with_ties(trial: _Trial, state: ProjectState, ledger: Ledger) -> ProjectState:
    name = trial.name_of(ledger)
    of = f" on {quoted(name)}" if name else ""
    ties = (
        f"{counted(len(ledger.tally.tied), 'tie waits', 'ties wait')} for a manager's ruling{of}."
    )
    message, remedies = (
        f"{state.message} {ties}".strip(),
        (*state.remedies, Remedy(Step.RULE_ON_TIES)),
    )
    return replace(state, message=message, remedies=remedies, question=name)


def stranded_items(ledger: Ledger, team: list[int]) -> dict[int, Cause]:
    """The started items that need more answers than the team can still give."""
    skips, stranded = {one: ledger.skipped_by(one) for one in team}, {}
    for row, missing in ledger.tally.unsettled.items():
        others = [one for one in team if not has_answered(ledger, one, row)]
        if len(others) < missing:
            stranded[row] = Cause.TOO_FEW_PEOPLE
        elif sum(row not in skips[one] for one in others) < missing:
            stranded[row] = Cause.SKIPS
    return stranded


def _stranded(ledgers: Sequence[Ledger], team: list[int]) -> ProjectState | None:
    stranded = {row: why for one in ledgers for row, why in stranded_items(one, team).items()}
    tally, causes = ledgers[0].tally, Counter(stranded.values())
    short, skipped = causes[Cause.TOO_FEW_PEOPLE], causes[Cause.SKIPS]
    if short:
        people = counted(len(team), "person", "people")
        message = (
            f"{counted(short, 'item needs', 'items need')} answers from {tally.required} people, "
            f"and the team has {people}."
        )
        remedies = [Remedy(Step.ADD_PEOPLE), Remedy(Step.SETTLE)]
        if 0 < len(team) < tally.required:
            remedies.insert(0, Remedy(Step.LOWER_ANSWERS, len(team)))
        return ProjectState(Stage.BLOCKED, message, Cause.TOO_FEW_PEOPLE, tuple(remedies))
    if skipped:
        message = (
            f"{counted(skipped, 'item lacks', 'items lack')} an answer that only someone "
            "who skipped could give."
        )
        steps = (Step.SETTLE, Step.PUT_BACK)
        return ProjectState(Stage.BLOCKED, message, Cause.SKIPS, tuple(map(Remedy, steps)))
    return None


def _out_of_budget(project: Project, ledgers: Sequence[Ledger], least: int) -> ProjectState:
    required, left = ledgers[0].tally.required, project.budget - project.spent
    message, remedies = "The budget is spent.", [Remedy(Step.RAISE_BUDGET, least)]
    if left:
        message = f"The budget has {counted(left, 'answer')} left, and an item can take {required}."
    if unsettled := {row for one in ledgers for row in one.tally.unsettled}:
        message += f" {counted(len(unsettled), 'item lacks', 'items lack')} some answers."
        remedies.append(Remedy(Step.SETTLE))
    return ProjectState(Stage.FINISHED, message, Cause.BUDGET, tuple(remedies))


class Allowed(NamedTuple):
    user: int
    is_member: bool


def allowed_to_answer(session: Session, project_id: int) -> list[Allowed]:
    return [*map(Allowed._make, session.connection().execute(_ALLOWED, {"project": project_id}))]


def team_of(session: Session, project_id: int, ledger: Ledger) -> list[int]:
    """The members, and the managers who take part. Until there is one, any manager may."""
    allowed = allowed_to_answer(session, project_id)
    able = [one for one in allowed if one.user not in ledger.set_aside]
    took_part = {*ledger.last_answered_at, *ledger.skips}
    team = [one.user for one in able if one.is_member or one.user in took_part]
    return team if team or took_part else [one.user for one in able]
