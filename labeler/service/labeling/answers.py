"""Answering, skipping, undoing and changing. Each is safe to send twice.

With `hold`, the same transaction also does what `asking.ask` does.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import bindparam, select

from labeler.documents import Label
from labeler.errors import ConflictError, InputError, NotFoundError, QuestionNeededError
from labeler.loop.together import is_random_for_others
from labeler.service.access import (
    IS_MEMBER,
    MAX_ID,
    Person,
    no_longer_member,
    require_editable,
    require_loaded,
)
from labeler.service.answer_log import class_changes, log
from labeler.service.answer_log.entries import Answer, Change, Choice, GoldAnswer, Skip, Undo
from labeler.service.answer_log.ledger import WITHIN_REACH, Ledger
from labeler.service.classes import GivenLabel, label_of
from labeler.service.installation import Installation
from labeler.service.items.views import ItemView, as_seen_by, item_at
from labeler.service.labeling.asking import (
    MOST_HELD,
    PICKED_OUT,
    Holding,
    ask_next,
    hold_queries,
    item_of,
    obstacle,
    reach,
)
from labeler.service.labeling.leases import Lease
from labeler.service.labeling.locked_project import LockedProject, run_locked
from labeler.service.labeling.next_item import GOLD_PHASE
from labeler.service.labeling.suggestions import suggested_labels
from labeler.service.lineage import Lineage, label_name
from labeler.service.project_view import views
from labeler.service.text import MAX_NOTE, checked_text
from labeler.store.models import Assignment, Project
from labeler.store.states import QueryState, Status
from labeler.wording import label_in_words, listing

_PROJECT_OF_QUERY = (
    select(Project.id, IS_MEMBER.label("is_member"))
    .join(Assignment, Assignment.project_id == Project.id)
    .where(Assignment.id == bindparam("query"), Assignment.user_id == bindparam("user"))
    .where(Project.status != Status.DELETING)
)

_CLOSED_BECAUSE: dict[str, str] = {
    QueryState.ANSWERED: "This item already has an answer from you. Change or undo that instead.",
    QueryState.SKIPPED: "You skipped this item. Undo the skip to answer it.",
    QueryState.UNDONE: "Your reply to this item was undone.",
}


Labels = GivenLabel | Mapping[str, GivenLabel] | Mapping[int, GivenLabel]
"""By the question's name or number. A project with one question also takes its label alone."""


@dataclass(frozen=True)
class Given:
    """A person's reply to one query."""

    query_id: int
    label: Labels | None
    """None for a skip."""
    note: str = ""
    unsure: bool = False
    guidelines: int | None = None
    """The version that the person had in front of them. By default, the newest."""


@dataclass(frozen=True)
class Reply:
    query_id: int
    item: ItemView
    labels: dict[str, Label]
    """By the question's name. A skip has none."""

    @property
    def label(self) -> Label | None:
        """The only one, if there is just one."""
        return next(iter(self.labels.values())) if len(self.labels) == 1 else None

    @property
    def in_words(self) -> str:
        return " · ".join(map(label_in_words, self.labels.values()))


@dataclass(frozen=True)
class Receipt(Reply):
    project: str
    spent: int
    budget: int
    holding: Holding | None = None
    """With `hold`, what comes next."""


@dataclass(frozen=True)
class Receipts:
    outcomes: list[Receipt | InputError]
    """For each reply. One that is refused leaves the others standing."""
    spent: int
    budget: int
    holding: Holding | None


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
        return _take(locked, actor, query, given, _last_reply_at(locked, actor), among=1)

    return _on_query(site, actor, given.query_id, take, hold, has_replied=True)


def reply(
    site: Installation, actor: Person, name: str, replies: Sequence[Given], hold: int = 0
) -> Receipts:
    """Any number of answers and skips in one project, none included."""
    _require_few(len(replies), hold)

    def work(locked: LockedProject) -> Receipts:
        project, outcomes = require_loaded(locked.project), _take_each(locked, actor, replies)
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
        outcomes = _take_each(locked, actor, confirmed)
        alone = [
            query._replace(suggested=(), reason=PICKED_OUT)
            for query in picked
            if query.suggested and query.state not in _CLOSED_BECAUSE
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
        return _receipt(locked, query, item_of(locked, actor, query), {})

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
        places, read = _places_of(locked.project, label), _read_under(locked.project, guidelines)
        if query.state != QueryState.ANSWERED:
            raise ConflictError("This item has no answer to change.")
        standing = _standing(locked, query)
        if later := places.keys() - standing.keys():
            names = _names(locked.project, later)
            raise ConflictError(f"That answer was given before {names} was asked.")
        if changed := {at: place for at, place in places.items() if place != standing[at]}:
            require_within_reach(locked, query)
        for number, place in changed.items():
            _admit(one := locked.about(number), actor, place)
            entry = Change(query.row, place, query_id=query.id, guidelines=read)
            _mark(entry, one, query)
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
        raise _no_query(query_id)
    if not (found.is_member or actor.is_manager):
        raise no_longer_member()

    def work(locked: LockedProject) -> Receipt:
        receipt = act(locked, own_query(locked, actor, query_id))
        if not hold:
            return receipt
        return replace(receipt, holding=hold_queries(locked, actor, hold, has_replied))

    return run_locked(site, found.id, work, proposes=hold > 0)


def own_query(locked: LockedProject, actor: Person, query_id: int) -> Lease:
    query = locked.leases.find(locked.session, query_id) if 0 < query_id <= MAX_ID else None
    if query is None or query.user_id != actor.id:
        raise _no_query(query_id)
    return query


def _no_query(query_id: int) -> NotFoundError:
    return NotFoundError(f"You were asked no question with the id {query_id}.")


def _require_few(replies: int, hold: int = 0) -> None:
    if replies > MOST_HELD or not 0 <= hold <= MOST_HELD:
        raise InputError(f"Reply to, and ask for, at most {MOST_HELD} items at once.")


def _take_each(
    locked: LockedProject, actor: Person, replies: Sequence[Given]
) -> list[Receipt | InputError]:
    since = _last_reply_at(locked, actor)
    outcomes: list[Receipt | InputError] = []
    for given in replies:
        try:
            query = own_query(locked, actor, given.query_id)
            outcomes.append(_take(locked, actor, query, given, since, len(replies)))
        except InputError as refusal:
            outcomes.append(refusal)
    return outcomes


def _take(
    locked: LockedProject, actor: Person, query: Lease, given: Given, since: float, among: int
) -> Receipt:
    """Store one answer or skip. Any refusal comes before the first write."""
    session, project, leases, now = locked.session, locked.project, locked.leases, locked.now
    note = checked_text(given.note.strip(), "A note", MAX_NOTE)
    places = {} if given.label is None else _places_of(project, given.label)
    read = _read_under(project, given.guidelines)
    state = QueryState.SKIPPED if given.label is None else QueryState.ANSWERED
    item = item_of(locked, actor, query)
    if query.state == state and places == _standing(locked, query):
        return _receipt(locked, query, item, places)
    require_editable(project)
    if query.state in _CLOSED_BECAUSE:
        raise ConflictError(_CLOSED_BECAUSE[query.state], f"already_{query.state}")
    if given.label is not None and len(places) < len(project.questions):
        names = _names(project, {one.number for one in project.questions} - places.keys())
        raise InputError(f"Nothing was saved, since {names} needs an answer too.", "missing_label")
    if query.state != QueryState.OPEN:
        if places and (why := obstacle(locked, query)):
            raise ConflictError(f"{why}, so nothing was saved.", "lease_ended")
        again = [lease for lease in leases.of(query.user_id) if lease.row == query.row]
        leases.close(session, again, QueryState.RELEASED)
    # Someone who holds several items looks at one only once they are done with the one before.
    began = max(query.asked_at, since)
    seconds = (now - began) / among if now >= began else None  # unless the clock stepped back
    replies: list[tuple[Project, Skip | Choice]] = []
    for number, place in places.items():
        _admit(one := locked.about(number), actor, place)
        replies.append((one.project, _answer_entry(one, query, place, given.unsure)))
    for about, entry in replies or [(project, Skip(query.row, query_id=query.id))]:
        entry.note, entry.seconds, entry.guidelines = note, seconds, read
        log.append(session, about, now, actor, [entry])
    project.spent += bool(places)
    leases.close(session, [query], state)
    return _receipt(locked, query, item, places)


def _answer_entry(locked: LockedProject, query: Lease, place: int, unsure: bool) -> Choice:
    """To the question that `locked` is about."""
    row, is_gold, is_uniform = query.row, query.phase == GOLD_PHASE, query.uniform_draw
    if locked.project.question.number != query.question:
        tally = locked.ledger.tally
        is_gold = row in tally.gold and row not in tally.gold_answers.get(query.user_id, ())
        is_uniform = is_random_for_others(query.phase, is_uniform) and row in tally.votes
    entry_type = GoldAnswer if is_gold else Answer
    entry = entry_type(row, place, query_id=query.id, unsure=unsure, uniform_draw=is_uniform)
    _mark(entry, locked, query)
    return entry


def _mark(entry: Choice, locked: LockedProject, query: Lease) -> None:
    """Suggestions are shown only for the question that the item was chosen for."""
    entry.incidental = locked.project.question.number != query.question
    if not entry.incidental:
        entry.suggested = entry.label in suggested_labels(locked.project, query.suggested)
        entry.saw_suggestions = _saw_suggestions(query)


def _standing(locked: LockedProject, query: Lease) -> dict[int, int | None]:
    """The query's answers, by the question's number."""
    answers = ((ledger.question, ledger.answers.get(query.id)) for ledger in locked.ledgers)
    return {number: answer.label for number, answer in answers if answer}


def _saw_suggestions(query: Lease) -> bool:
    """An item picked out of a page is asked alone, but was seen under that page's class."""
    return bool(query.suggested) or query.reason == PICKED_OUT


def _places_of(project: Project, labels: Labels) -> dict[int, int]:
    """By the question's number, in their order."""
    if not isinstance(labels, Mapping):
        if len(project.questions) > 1:
            raise QuestionNeededError(
                f"{project.name!r} asks several questions: {project.question_names}. "
                "Give `labels`, with each answer under its question's name."
            )
        return {project.question.number: _place_of(project, labels)}
    places: dict[int, int] = {}
    for name, label in labels.items():
        if (question := project.find_question(name)) is None:
            if isinstance(name, int):  # A page may still show a question that has been removed.
                continue
            raise InputError(
                f"There is no question named {name!r}. The project asks {project.question_names}.",
                "unknown_question",
            )
        if question.number in places:
            raise InputError(f"The question {question.name!r} has two answers.")
        places[question.number] = _place_of(project.about(question.number), label)
    return dict(sorted(places.items()))


def _names(project: Project, numbers: Collection[int]) -> str:
    return listing([one.name for one in project.questions if one.number in numbers])


def _place_of(project: Project, label: GivenLabel) -> int:
    """The first "none of these" gets the place that `_admit` will add."""
    if class_changes.is_first_none(project, [label]):
        return len(project.question.classes)
    return label_of(project, label)


def _admit(locked: LockedProject, actor: Person, place: int) -> None:
    question = locked.project.question
    if place == len(question.classes) and not question.multilabel:
        with locked.editing():
            class_changes.add_none(locked.session, locked.project, locked.now, actor)


def _read_under(project: Project, version: int | None) -> int:
    if version is not None and not 1 <= version <= project.guidelines_version:
        raise InputError(f"The guidelines have no version {version}.")
    return version or project.guidelines_version


def _last_reply_at(locked: LockedProject, actor: Person) -> float:
    at = locked.replies.last_at.get(actor.account_id, 0.0)
    return at if at <= locked.now else 0.0


def require_within_reach(locked: LockedProject, query: Lease) -> None:
    require_editable(locked.project)
    if query.state not in (QueryState.ANSWERED, QueryState.SKIPPED):
        raise ConflictError("This item has no answer to undo.")
    if all(one.query_id != query.id for one in locked.replies.within_reach(query.user_id)):
        raise ConflictError(
            f"Only your last {WITHIN_REACH} answers can be changed. A manager can rule on others.",
            "out_of_reach",
        )


def _receipt(
    locked: LockedProject, query: Lease, item: ItemView, places: Mapping[int, int]
) -> Receipt:
    project = locked.project
    answered = ((project.about(number), label) for number, label in places.items())
    labels = {one.question.name: label_name(one, label) for one, label in answered}
    return Receipt(query.id, item, labels, project.name, project.spent, project.budget)
