"""Which item one person is asked about next: a gold question, or a sent, started or new item."""

import functools
import random
from collections import Counter
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from operator import or_
from typing import NamedTuple

from sqlalchemy.orm import Session

from labeler.loop import together
from labeler.loop.loop import NOBODY, Loop
from labeler.service.answer_log.cache import ProjectCache
from labeler.service.answer_log.ledger import Ledger
from labeler.service.results.verdict import is_about_stable
from labeler.store.models import Project
from labeler.strategies.strategy import Query

GOLD_PHASE = "gold"
VOTE_PHASE = "vote"
REQUESTED_PHASE = "requested"
TEST_PHASE = "test"

TEST_SHARE = 1 / 3
"""Of new items, until the test set is answered; more if the budget would not last otherwise."""

MAX_UNSETTLED = 200
"""How far one person may run ahead of those whose answers the same items still need."""

REPEAT_GAP = 20
"""Someone who works alone replies to so many other items before they get one again."""

_AROUND_SECONDS = 300
"""Someone who answered this recently counts as still at work."""
_RECHECK_COST = 2
"""A recheck that disagrees with the first answer takes one more, to break the tie."""


class QuestionState(NamedTuple):
    ledger: Ledger
    loop: Loop
    is_done: bool
    """It gets no new items while another question is not."""


class Chosen(NamedTuple):
    question: int
    """The number of the one that the item is asked for. The reply answers them all."""
    query: Query


def question_states(session: Session, project: Project, cache: ProjectCache) -> list[QuestionState]:
    each = project.each_question()
    return [
        QuestionState(
            cache.ledger(session, one),
            cache.loop(session, one),
            len(each) > 1 and is_about_stable(session, one, cache),
        )
        for one in each
    ]


def choose(
    project: Project,
    questions: Sequence[QuestionState],
    leases: Mapping[int, int],
    user: int,
    now: float,
) -> Chosen | None:
    """`leases` gives the holder of each item that is open, this person's own included."""
    if project.budget - project.spent - len(leases) <= 0:
        return None
    ledgers = [one.ledger for one in questions]
    skipped, spare = ledgers[0].skipped_by(user), spare_budget(project, ledgers, leases)

    def new_item(at: int) -> Query | None:
        return _new_or_test_item(project, questions[at], leases, user, skipped, spare, now)

    chosen = _owed_item(ledgers, leases, user, skipped, spare, now)
    if chosen is None and can_start_item(ledgers, spare):
        done = [one.is_done for one in questions]
        if found := together.next_query(done, project.spent + len(leases), new_item):
            chosen = Chosen(ledgers[found[0]].question, found[1])
    if chosen is not None and spare > 0:
        gold = _gold_question(project, ledgers, leases, user, skipped)
        if gold and all(_affords_extra(project, one, leases, spare, 1) for one in ledgers):
            return gold
    return chosen


def spare_budget(project: Project, ledgers: Iterable[Ledger], leases: Mapping[int, int]) -> int:
    """Budget is kept back for open queries, and for the answers that started items still need."""
    # One reply serves every question, so an item takes as many as any of them needs.
    owed = functools.reduce(or_, (_answers_owed(ledger, leases) for ledger in ledgers))
    return project.budget - project.spent - len(leases) - owed.total()


def can_start_item(ledgers: Sequence[Ledger], spare: int) -> bool:
    has_room = all(len(one.tally.unsettled) < MAX_UNSETTLED for one in ledgers)
    return has_room and spare >= ledgers[0].tally.required


def _owed_item(
    ledgers: Sequence[Ledger],
    leases: Mapping[int, int],
    user: int,
    skipped: set[int],
    spare: int,
    now: float,
) -> Chosen | None:
    for ledger in ledgers:
        if query := _requested_item(ledger, leases, user, skipped, spare, now):
            return Chosen(ledger.question, query)
    for ledger in ledgers:
        if query := _started_item(ledger, leases, user, skipped):
            return Chosen(ledger.question, query)
    return None


def _new_or_test_item(
    project: Project,
    question: QuestionState,
    leases: Mapping[int, int],
    user: int,
    skipped: set[int],
    spare: int,
    now: float,
) -> Query | None:
    ledger, loop, _ = question
    tests, query = _free_test_items(ledger, leases, skipped), None
    seed = f"{project.seed}/{project.spent + len(leases)}"
    if not (tests and _is_test_due(ledger, loop, len(tests), spare, seed)):
        may_repeat = _affords_extra(project, ledger, leases, spare, _RECHECK_COST)
        query = _new_item(ledger, loop, leases, user, skipped, may_repeat, now)
    if query is None and tests:
        return Query(tests[0], TEST_PHASE, "Drawn at random for the test set.", uniform_draw=True)
    return query


def _affords_extra(
    project: Project, ledger: Ledger, leases: Mapping[int, int], spare: int, cost: int
) -> bool:
    """Whether this much may go to an item that is settled, as a repeat or a gold question.

    A budget that is enough to label every item stays so: extras are paid from its surplus.
    """
    tally = ledger.tally
    # `spare_budget` has kept back for started items, and ties among several people go to a manager.
    started = {*leases, *tally.unsettled, *(tally.tied if tally.required > 1 else ())}
    settled = len(tally.labels) - len(tally.guessed)
    started_settled = (tally.labels.keys() & started).difference(tally.guessed)
    left = project.pool.present_count - settled - (len(started) - len(started_settled))
    surplus = spare - left * tally.required
    open_rechecks = sum(row in leases and row not in tally.gold for row in started_settled)
    return surplus < 0 or surplus >= cost + open_rechecks * (_RECHECK_COST - 1)


def _answers_owed(ledger: Ledger, leases: Mapping[int, int]) -> Counter[int]:
    """By row, beside any that is being given."""
    tally = ledger.tally
    if tally.required == 1 and not tally.unsettled:
        return Counter()
    # Nothing is kept back for someone who skipped the item: their answer may never come.
    passed = Counter(
        row
        for user in (ledger.skips if tally.unsettled else ())
        for row in ledger.skipped_by(user) & tally.unsettled.keys()
        if not has_answered(ledger, user, row)
    )
    owed = Counter(
        {row: missing - (row in leases) - passed[row] for row, missing in tally.unsettled.items()}
    )
    for row in leases:
        if row not in tally.unsettled and (not tally.is_settled(row) or row in tally.requested):
            owed[row] = (tally.cost(row) if row in tally.votes else tally.required) - 1
    return +owed


def has_answered(ledger: Ledger, user: int, row: int) -> bool:
    tally = ledger.tally
    given = [*tally.votes.get(row, ()), tally.accepted.get(row)]
    return any(vote and vote.user == user for vote in given)


def _others_around(ledger: Ledger, leases: Mapping[int, int], user: int, now: float) -> set[int]:
    recent = (other for other, at in ledger.last_answered_at.items() if now - at < _AROUND_SECONDS)
    return {*leases.values(), *recent} - {user}


def _is_new_to_any(ledger: Ledger, people: Iterable[int], row: int) -> bool:
    return any(
        not has_answered(ledger, one, row) and row not in ledger.skipped_by(one) for one in people
    )


def _requested_item(
    ledger: Ledger, leases: Mapping[int, int], user: int, skipped: set[int], spare: int, now: float
) -> Query | None:
    tally = ledger.tally
    for row in tally.requested:
        if row in leases or row in skipped:
            continue
        # A second opinion is another person's, unless one answer settles it and nobody is around.
        if has_answered(ledger, user, row) and (
            tally.required > 1
            or _is_new_to_any(ledger, _others_around(ledger, leases, user, now), row)
        ):
            continue
        if row in tally.unsettled or spare >= tally.cost(row):
            return Query(row, REQUESTED_PHASE, "A manager sent the item to be asked.")
    return None


def _started_item(
    ledger: Ledger, leases: Mapping[int, int], user: int, skipped: set[int]
) -> Query | None:
    for row in ledger.tally.unsettled:
        if row not in leases and row not in skipped and not has_answered(ledger, user, row):
            return Query(row, VOTE_PHASE, "The item needs another person's answer.")
    return None


def _free_test_items(ledger: Ledger, leases: Mapping[int, int], skipped: set[int]) -> list[int]:
    taken = (leases, skipped, ledger.tally.unsettled)
    return [row for row in ledger.open_test_items() if not any(row in rows for rows in taken)]


def _is_test_due(ledger: Ledger, loop: Loop, tests: int, spare: int, seed: str) -> bool:
    """It goes by how many test items are left, never by what their answers were."""
    if loop.steering_guarantee().holds:
        return True
    share = tests * ledger.tally.required / spare
    if share > 1 or not ledger.tally.evidence:  # They must leave something to learn from.
        share = min(share, 0.5)
    return random.Random(f"test/{seed}").random() < max(share, TEST_SHARE)


def _new_item(
    ledger: Ledger,
    loop: Loop,
    leases: Mapping[int, int],
    user: int,
    skipped: set[int],
    may_repeat: bool,
    now: float,
) -> Query | None:
    tally, taken = ledger.tally, {*leases, *ledger.tally.unsettled}
    own: Container[int] = _Rows(lambda row: has_answered(ledger, user, row))
    tries = [own]
    if tally.required > 1:
        # A tie goes to a manager, unless the standard still lacks an answer to it.
        known = loop.known
        taken.update(row for row in tally.tied if row not in known.votes or known.answers[row] >= 0)
    else:
        # An item is asked again of someone else, or failing that of the same person after a gap.
        recent = {row for row in ledger.replies.latest_rows(user, REPEAT_GAP) if row in own}
        others = functools.cache(lambda: _others_around(ledger, leases, user, now))
        waits = _Rows(
            lambda row: row in recent or (row in own and _is_new_to_any(ledger, others(), row))
        )
        tries = [waits, recent, NOBODY]
    for answered in tries:
        # A tie has no label, so the strategy would propose these one after another.
        excluded = skipped.union(row for row in tally.tied if row in answered)
        if query := loop.propose(taken, excluded, answered, may_repeat):
            return query
    return None


@dataclass(frozen=True)
class _Rows:
    """The rows that pass a test, as a set that is never built."""

    test: Callable[[int], bool]

    def __contains__(self, row: object) -> bool:
        return isinstance(row, Integral) and self.test(int(row))


def _gold_question(
    project: Project,
    ledgers: Sequence[Ledger],
    leases: Mapping[int, int],
    user: int,
    skipped: set[int],
) -> Chosen | None:
    """One falls at an unforeseeable place in each run of `1 / gold_rate` questions."""
    if not project.gold_rate:
        return None
    seen = {row for one in ledgers for row in one.tally.gold_answers.get(user, ())}
    held = [row for row, holder in leases.items() if holder == user]
    asked = len(seen) + sum(any(row in one.tally.gold for one in ledgers) for row in held)
    chance = random.Random(f"{project.seed}/{user}/{asked}")
    replies = ledgers[0].answer_counts[user] + len(held) + 1
    if asked + chance.random() >= project.gold_rate * replies:
        return None
    unseen = [
        (ledger.question, row)
        for ledger in ledgers
        for row in ledger.tally.gold
        if row not in seen and row not in leases and row not in skipped
        if not has_answered(ledger, user, row)
    ]
    if not unseen:
        return None
    question, row = chance.choice(unseen)
    return Chosen(question, Query(row, GOLD_PHASE, "A gold question, whose label is known."))
