"""Undo for someone at a screen, whose next key is meant for the item that they take back."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from labeler.documents import Label
from labeler.service.access import Person
from labeler.service.answer_log import log
from labeler.service.answer_log.entries import Answer, Change, GoldAnswer, Skip
from labeler.service.installation import Installation
from labeler.service.labeling.answers import require_within_reach, withdraw
from labeler.service.labeling.asking import Holding, hold_queries, obstacle, reach
from labeler.service.labeling.leases import Lease
from labeler.service.labeling.locked_project import LockedProject, run_locked
from labeler.service.labeling.storing import own_query
from labeler.service.lineage import Lineage
from labeler.store.models import Entry
from labeler.store.states import QueryState


@dataclass(frozen=True)
class Undone:
    holding: Holding
    count: int
    """How many replies were withdrawn. With none, the answer stands and can still be changed."""
    is_back: bool = False
    """Whether the person's questions start with what they took back."""
    obstacle: str | None = None
    """Why an item did not come back."""
    note: str = ""
    unsure: bool = False
    labels: dict[str, Label] = field(default_factory=dict)
    """What the reply had said, by the question's name."""


def take_back(
    site: Installation,
    actor: Person,
    name: str,
    query_id: int,
    hold: int,
    whole_page: bool,
    insists: bool,
) -> Undone:
    """Undo a reply and, with `whole_page`, those that were confirmed along with it.

    An item can be with only one person. So unless the actor `insists`, an answer stands while a
    teammate holds its item: changing it is then the only way to correct it.
    """

    def work(locked: LockedProject) -> Undone:
        query, user = own_query(locked, actor, query_id), actor.account_id
        queries = [query]
        if query.state != QueryState.UNDONE:
            require_within_reach(locked, query)
            queries = _confirmed_with(locked, actor, query) if whole_page else queries
            is_with_another = locked.leases.holders.get(query.row, user) != user
            is_lone_answer = query.state == QueryState.ANSWERED and len(queries) == 1
            if is_with_another and is_lone_answer and not insists:
                return Undone(hold_queries(locked, actor, hold), count=0)
            withdraw(locked, actor, queries)

        # The rest goes by the leases alone, so a request that is sent twice gets the same screen.
        own = locked.leases.of(user)
        is_page = whole_page and any(lease.in_grid for lease in own)
        holding = hold_queries(locked, actor, hold, as_grid=is_page, fills_page=False)
        shown = {one.item.row for one in holding.questions[: None if holding.is_grid else 1]}
        missing = [one for one in queries if one.row not in shown]
        why = next(filter(None, (obstacle(locked, one) for one in missing)), None)
        if len(missing) == len(queries):
            return Undone(holding, len(queries), obstacle=why)
        reply = _reply_entries(locked, [query.id])[query.id]
        unsure = not isinstance(reply, Skip) and reply.unsure
        return Undone(holding, len(queries), True, why, reply.note, unsure, _said(locked, query))

    return run_locked(site, reach(site, actor, name).id, work, proposes=True)


def _said(locked: LockedProject, query: Lease) -> dict[str, Label]:
    """The query's last answers, though they are undone."""
    kinds: list[type[Answer | GoldAnswer | Change]] = [Answer, GoldAnswer, Change]
    found = log.find(locked.session, locked.project.id, kinds, Entry.query_id == query.id)
    latest = {entry.question: entry.label for entry in found}
    return {
        one.question.name: Lineage.of(one).label_called(label)
        for one in locked.project.each_question()
        if (label := latest.get(one.question.number)) is not None
    }


def _confirmed_with(locked: LockedProject, actor: Person, query: Lease) -> list[Lease]:
    """The page that ends with this query, in its order. An answer that was changed is alone."""
    if not query.in_grid or log.find(
        locked.session, locked.project.id, [Change], Entry.query_id == query.id
    ):
        return [query]
    recent = [reply.query_id for reply in locked.replies.within_reach(actor.account_id)]
    entries, page = _reply_entries(locked, recent), [query]
    for earlier in recent[recent.index(query.id) + 1 :]:
        # A page is saved at one moment, and all its queries but the first are `in_grid`.
        if not page[0].in_grid or entries[earlier].at != entries[query.id].at:
            break
        page.insert(0, own_query(locked, actor, earlier))
    return page


def _reply_entries(
    locked: LockedProject, queries: Sequence[int]
) -> dict[int | None, Answer | GoldAnswer | Skip]:
    kinds: list[type[Answer | GoldAnswer | Skip]] = [Answer, GoldAnswer, Skip]
    found = log.find(locked.session, locked.project.id, kinds, Entry.query_id.in_(queries))
    return {entry.query_id: entry for entry in found}
