"""Checking one reply and appending it to the log, under the project's lock."""

from collections.abc import Collection, Mapping, Sequence

from labeler.errors import ConflictError, InputError, NotFoundError, QuestionNeededError
from labeler.loop.together import is_random_for_others
from labeler.service.access import MAX_ID, Person, require_editable
from labeler.service.answer_log import class_changes, log
from labeler.service.answer_log.entries import Answer, Choice, GoldAnswer, Skip
from labeler.service.classes import GivenLabel, label_of
from labeler.service.items.views import ItemView
from labeler.service.labeling.asking import PICKED_OUT, item_of, obstacle
from labeler.service.labeling.leases import Lease
from labeler.service.labeling.locked_project import LockedProject
from labeler.service.labeling.next_item import GOLD_PHASE
from labeler.service.labeling.replies import Given, Labels, Receipt
from labeler.service.labeling.suggestions import suggested_labels
from labeler.service.lineage import label_name
from labeler.service.text import MAX_NOTE, checked_text
from labeler.store.models import Project
from labeler.store.states import QueryState
from labeler.wording import listing

CLOSED_BECAUSE: dict[str, str] = {
    QueryState.ANSWERED: "This item already has an answer from you. Change or undo that instead.",
    QueryState.SKIPPED: "You skipped this item. Undo the skip to answer it.",
    QueryState.UNDONE: "Your reply to this item was undone.",
}


def own_query(locked: LockedProject, actor: Person, query_id: int) -> Lease:
    query = locked.leases.find(locked.session, query_id) if 0 < query_id <= MAX_ID else None
    if query is None or query.user_id != actor.id:
        raise no_query(query_id)
    return query


def no_query(query_id: int) -> NotFoundError:
    return NotFoundError(f"You were asked no question with the id {query_id}.")


def store_each(
    locked: LockedProject, actor: Person, replies: Sequence[Given]
) -> list[Receipt | InputError]:
    since = last_reply_at(locked, actor)
    outcomes: list[Receipt | InputError] = []
    for given in replies:
        try:
            query = own_query(locked, actor, given.query_id)
            outcomes.append(store_reply(locked, actor, query, given, since, len(replies)))
        except InputError as refusal:
            outcomes.append(refusal)
    return outcomes


def store_reply(
    locked: LockedProject, actor: Person, query: Lease, given: Given, since: float, among: int
) -> Receipt:
    """Store one answer or skip. Any refusal comes before the first write."""
    session, project, leases, now = locked.session, locked.project, locked.leases, locked.now
    note = checked_text(given.note.strip(), "A note", MAX_NOTE)
    places = {} if given.label is None else places_of(project, given.label)
    read = read_under(project, given.guidelines)
    state = QueryState.SKIPPED if given.label is None else QueryState.ANSWERED
    item = item_of(locked, actor, query)
    if query.state == state and places == standing_answers(locked, query):
        return receipt_for(locked, query, item, places)
    require_editable(project)
    if query.state in CLOSED_BECAUSE:
        raise ConflictError(CLOSED_BECAUSE[query.state], f"already_{query.state}")
    if given.label is not None and len(places) < len(project.questions):
        names = question_listing(project, {one.number for one in project.questions} - places.keys())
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
        admit_none(one := locked.about(number), actor, place)
        replies.append((one.project, _answer_entry(one, query, place, given.unsure)))
    for about, entry in replies or [(project, Skip(query.row, query_id=query.id))]:
        entry.note, entry.seconds, entry.guidelines = note, seconds, read
        log.append(session, about, now, actor, [entry])
    project.spent += bool(places)
    leases.close(session, [query], state)
    return receipt_for(locked, query, item, places)


def _answer_entry(locked: LockedProject, query: Lease, place: int, unsure: bool) -> Choice:
    """To the question that `locked` is about."""
    row, is_gold, is_uniform = query.row, query.phase == GOLD_PHASE, query.uniform_draw
    if locked.project.question.number != query.question:
        tally = locked.ledger.tally
        is_gold = row in tally.gold and row not in tally.gold_answers.get(query.user_id, ())
        is_uniform = is_random_for_others(query.phase, is_uniform) and row in tally.votes
    entry_type = GoldAnswer if is_gold else Answer
    entry = entry_type(row, place, query_id=query.id, unsure=unsure, uniform_draw=is_uniform)
    mark_suggestions(entry, locked, query)
    return entry


def mark_suggestions(entry: Choice, locked: LockedProject, query: Lease) -> None:
    """Suggestions are shown only for the question that the item was chosen for."""
    entry.incidental = locked.project.question.number != query.question
    if not entry.incidental:
        entry.suggested = entry.label in suggested_labels(locked.project, query.suggested)
        entry.saw_suggestions = _saw_suggestions(query)


def standing_answers(locked: LockedProject, query: Lease) -> dict[int, int | None]:
    """The query's answers, by the question's number."""
    answers = ((ledger.question, ledger.answers.get(query.id)) for ledger in locked.ledgers)
    return {number: answer.label for number, answer in answers if answer}


def _saw_suggestions(query: Lease) -> bool:
    """An item picked out of a page is asked alone, but was seen under that page's class."""
    return bool(query.suggested) or query.reason == PICKED_OUT


def places_of(project: Project, labels: Labels) -> dict[int, int]:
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


def question_listing(project: Project, numbers: Collection[int]) -> str:
    return listing([one.name for one in project.questions if one.number in numbers])


def _place_of(project: Project, label: GivenLabel) -> int:
    """The first "none of these" gets the place that `admit_none` will add."""
    if class_changes.is_first_none(project, [label]):
        return len(project.question.classes)
    return label_of(project, label)


def admit_none(locked: LockedProject, actor: Person, place: int) -> None:
    question = locked.project.question
    if place == len(question.classes) and not question.multilabel:
        with locked.editing():
            class_changes.add_none(locked.session, locked.project, locked.now, actor)


def read_under(project: Project, version: int | None) -> int:
    if version is not None and not 1 <= version <= project.guidelines_version:
        raise InputError(f"The guidelines have no version {version}.")
    return version or project.guidelines_version


def last_reply_at(locked: LockedProject, actor: Person) -> float:
    at = locked.replies.last_at.get(actor.account_id, 0.0)
    return at if at <= locked.now else 0.0


def receipt_for(
    locked: LockedProject, query: Lease, item: ItemView, places: Mapping[int, int]
) -> Receipt:
    project = locked.project
    answered = ((project.about(number), label) for number, label in places.items())
    labels = {one.question.name: label_name(one, label) for one, label in answered}
    return Receipt(query.id, item, labels, project.name, project.spent, project.budget)
