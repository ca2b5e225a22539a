"""Answering, skipping, undoing and changing. Each is safe to send twice.

With `hold`, the same transaction also does what `asking.ask` does.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from sqlalchemy import bindparam, select

from labeler.documents import Label
from labeler.errors import ConflictError, InputError
from labeler.service.access import (
    IS_MEMBER,
    MAX_ID,
    Person,
    no_longer_member,
    require_editable,
    require_loaded,
)
from labeler.service.answer_log import log
from labeler.service.answer_log.entries import Change, Undo
from labeler.service.answer_log.ledger import WITHIN_REACH, Ledger
from labeler.service.classes import GivenLabel
from labeler.service.installation import Installation
from labeler.service.items.views import as_seen_by, item_at
from labeler.service.labeling.asking import (
    MOST_HELD,
    PICKED_OUT,
    ask_next,
    hold_queries,
    item_of,
    reach,
)
from labeler.service.labeling.leases import Lease
from labeler.service.labeling.locked_project import LockedProject, run_locked
from labeler.service.labeling.replies import Given, Labels, Receipt, Receipts, Reply
from labeler.service.labeling.storing import (
    CLOSED_BECAUSE,
    admit_none,
    last_reply_at,
    mark_suggestions,
    no_query,
    own_query,
    places_of,
    question_listing,
    read_under,
    receipt_for,
    standing_answers,
    store_each,
    store_reply,
)
from labeler.service.lineage import Lineage
from labeler.service.project_view import views
from labeler.store.models import Assignment, Project
from labeler.store.states import QueryState, Status

_PROJECT_OF_QUERY = (
    select(Project.id, IS_MEMBER.label("is_member"))
    .join(Assignment, Assignment.project_id == Project.id)
    .where(Assignment.id == bindparam("query"), Assignment.user_id == bindparam("user"))
    .where(Project.status != Status.DELETING)
)


def answer(
    site: Installation, actor: Person, query_id: int, label: Labels, hold: int = 0
) -> Receipt:
    """Store an answer and spend one unit of budget. It is on disk when this returns.

    Neither a pause nor the end of its lease refuses it, while nobody else has taken the item:
    the person had it in front of them, and did the work.
    """
    return give(site, actor, Given(query_id, label), hold)


def skip(
    site: Installation, actor: Person, query_id: int, note: str = "", hold: int = 0
) -> Receipt:
    """Pass the item on to other people, at no cost."""
    return give(site, actor, Given(query_id, None, note), hold)


def give(site: Installation, actor: Person, given: Given, hold: int = 0) -> Receipt:
    """`answer` or `skip`."""

    def take(locked: LockedProject, query: Lease) -> Receipt:
        return store_reply(locked, actor, query, given, last_reply_at(locked, actor), among=1)

    return _on_query(site, actor, given.query_id, take, hold, has_replied=True)


def reply(
    site: Installation, actor: Person, name: str, replies: Sequence[Given], hold: int = 0
) -> Receipts:
    """Any number of answers and skips in one project, none included."""
    _require_few(len(replies), hold)

    def work(locked: LockedProject) -> Receipts:
        project, outcomes = require_loaded(locked.project), store_each(locked, actor, replies)
        holding = hold_queries(locked, actor, hold, has_replied=bool(replies)) if hold else None
        return Receipts(outcomes, project.spent, project.budget, holding)

    return run_locked(site, reach(site, actor, name).id, work, proposes=hold > 0)


def confirm_page(
    site: Installation,
    actor: Person,
    name: str,
    label: GivenLabel,
    shown: Sequence[int],
    odd: Collection[int],
    guidelines: int | None = None,
) -> list[Receipt | InputError]:
    """Give every query `shown` this class, but for the `odd` ones, which are asked next, alone."""
    _require_few(len(shown))
    confirmed = [Given(query, label, guidelines=guidelines) for query in shown if query not in odd]

    def work(locked: LockedProject) -> list[Receipt | InputError]:
        picked = [own_query(locked, actor, query) for query in shown if query in odd]
        outcomes = store_each(locked, actor, confirmed)
        alone = [
            query._replace(suggested=(), reason=PICKED_OUT)
            for query in picked
            if query.suggested and query.state not in CLOSED_BECAUSE
        ]
        if alone:
            ask_next(locked, actor.account_id, alone)
        return outcomes

    return run_locked(site, reach(site, actor, name).id, work, proposes=False)


def undo(site: Installation, actor: Person, query_id: int, hold: int = 0) -> Receipt:
    """Withdraw an answer, with its cost, or a skip.

    The item becomes the actor's next query, if it is free and still needs their answer.
    """

    def work(locked: LockedProject, query: Lease) -> Receipt:
        if query.state != QueryState.UNDONE:
            require_within_reach(locked, query)
            withdraw(locked, actor, [query])
        return receipt_for(locked, query, item_of(locked, actor, query), {})

    return _on_query(site, actor, query_id, work, hold)


def withdraw(locked: LockedProject, actor: Person, queries: Sequence[Lease]) -> None:
    """Undo replies that are within reach, and ask them again: as a page, if they are several."""
    session, project = locked.session, locked.project
    log.append(session, project, locked.now, actor, [Undo(q.row, query_id=q.id) for q in queries])
    project.spent -= sum(query.state == QueryState.ANSWERED for query in queries)
    locked.leases.close(session, queries, QueryState.UNDONE)
    ask_next(locked, actor.account_id, queries, as_page=len(queries) > 1)


def change(
    site: Installation,
    actor: Person,
    query_id: int,
    label: Labels,
    hold: int = 0,
    guidelines: int | None = None,
) -> Receipt:
    """Correct one of the actor's latest answers, at no cost. Questions left out keep theirs."""

    def correct(locked: LockedProject, query: Lease) -> Receipt:
        places, read = places_of(locked.project, label), read_under(locked.project, guidelines)
        if query.state != QueryState.ANSWERED:
            raise ConflictError("This item has no answer to change.")
        standing = standing_answers(locked, query)
        if later := places.keys() - standing.keys():
            names = question_listing(locked.project, later)
            raise ConflictError(f"That answer was given before {names} was asked.")
        if changed := {at: place for at, place in places.items() if place != standing[at]}:
            require_within_reach(locked, query)
        for number, place in changed.items():
            admit_none(one := locked.about(number), actor, place)
            entry = Change(query.row, place, query_id=query.id, guidelines=read)
            mark_suggestions(entry, one, query)
            log.append(locked.session, one.project, locked.now, actor, [entry])
        said = [(one.project, one.ledger) for one in locked.each_question()]
        item, project = item_of(locked, actor, query), locked.project
        counts = project.spent, project.budget
        return Receipt(query.id, item, _in_words(said, query.id), project.name, *counts)

    return _on_query(site, actor, query_id, correct, hold)


def recent_replies(site: Installation, actor: Person, name: str) -> list[Reply]:
    """The answers and skips that the actor can still change or undo, newest first."""
    with views(site, reach(site, actor, name).id) as each:
        session, project, ledger, _ = each[0]
        recent = ledger.replies.within_reach(actor.account_id)
        stored = (item_at(session, project, replied.row) for replied in recent)
        said = [(one.project, one.ledger) for one in each]
        return [
            Reply(replied.query_id, item, _in_words(said, replied.query_id))
            for replied, item in zip(
                recent, as_seen_by(session, actor, project, stored), strict=True
            )
        ]


def _in_words(each: Sequence[tuple[Project, Ledger]], query_id: int) -> dict[str, Label]:
    """A query's answers as they stand. A class that was split names each part."""

    def spelled(project: Project, ledger: Ledger, label: int) -> Label:
        classes, places = project.question.classes, ledger.filter.places
        return Lineage.of(project).spelled(
            label, lambda one: " or ".join(classes[place] for place in places(one))
        )

    return {
        project.question.name: spelled(project, ledger, answer.label)
        for project, ledger in each
        if (answer := ledger.answers.get(query_id)) and answer.label is not None
    }


def _on_query(
    site: Installation,
    actor: Person,
    query_id: int,
    act: Callable[[LockedProject, Lease], Receipt],
    hold: int,
    has_replied: bool = False,
) -> Receipt:
    given = {"query": query_id, "user": actor.account_id}
    found = site.database.fetch_one(_PROJECT_OF_QUERY, given) if 0 < query_id <= MAX_ID else None
    if found is None:
        raise no_query(query_id)
    if not (found.is_member or actor.is_manager):
        raise no_longer_member()

    def work(locked: LockedProject) -> Receipt:
        receipt = act(locked, own_query(locked, actor, query_id))
        if not hold:
            return receipt
        return replace(receipt, holding=hold_queries(locked, actor, hold, has_replied))

    return run_locked(site, found.id, work, proposes=hold > 0)


def _require_few(replies: int, hold: int = 0) -> None:
    if replies > MOST_HELD or not 0 <= hold <= MOST_HELD:
        raise InputError(f"Reply to, and ask for, at most {MOST_HELD} items at once.")


def require_within_reach(locked: LockedProject, query: Lease) -> None:
    require_editable(locked.project)
    if query.state not in (QueryState.ANSWERED, QueryState.SKIPPED):
        raise ConflictError("This item has no answer to undo.")
    if all(one.query_id != query.id for one in locked.replies.within_reach(query.user_id)):
        raise ConflictError(
            f"Only your last {WITHIN_REACH} answers can be changed. A manager can rule on others.",
            "out_of_reach",
        )
