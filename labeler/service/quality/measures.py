"""How good the answers are, person by person and as a whole."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from statistics import median
from typing import NamedTuple

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from labeler.label_space import LabelSpace
from labeler.service import arrays
from labeler.service.access import Person
from labeler.service.answer_log.entries import Choice
from labeler.service.answer_log.log import worker_names
from labeler.service.installation import Installation
from labeler.service.lineage import NO_PLACE, space_of
from labeler.service.project_view import manager_view
from labeler.service.quality.agreement import Agreement, Score, krippendorff_alpha, matching
from labeler.store.models import Member, Project, User
from labeler.store.states import EntryKind, Role
from labeler.voting.votes import RECORD_NEEDED

_CONFUSIONS_LISTED = 5


@dataclass(frozen=True)
class AnnotatorQuality:
    name: str
    simulated: bool
    imported: bool
    """A worker whose answers came in a file."""
    set_aside: bool
    answers: int
    """Gold and set-aside answers included: what the person has spent."""
    skips: int
    median_seconds: float | None
    agreement: Score
    """With most of the others who answered the same item."""
    gold: Score
    weight: float
    """Of the person's vote, where someone without a record has 1."""
    concern: str | None = None
    """Why the person stands out as clearly worse than the others, if they do."""


@dataclass(frozen=True)
class Confusion:
    classes: tuple[str, str]
    items: int


@dataclass(frozen=True)
class Quality:
    annotators: list[AnnotatorQuality]
    """The team before imported workers; in each, those who cause concern first."""
    alpha: float | None
    compared_items: int
    """How many items several people answered. Set-aside answers count nowhere from here on."""
    unanimous_items: int
    confusions: list[Confusion]
    """The pairs of classes that most often meet on one item; or a tag, and the lack of it."""
    gold_items: int
    single_accuracy: Score | None
    """Of single answers, if the project has a truth."""
    settled_accuracy: Score | None
    """Of the labels that votes settled, if the project has a truth."""


class _Voter(NamedTuple):
    id: int
    name: str
    simulated: bool


class _Answer(NamedTuple):
    user: int
    row: int
    label: int
    kind: str
    seconds: float | None


def quality(site: Installation, actor: Person, name: str) -> Quality:
    with manager_view(site, actor, name) as (_, project, ledger, _):
        tally, aside = ledger.tally, set(ledger.set_aside)
        labels, gold_items = tally.labels.copy(), len(tally.gold)
        not_by_vote = tally.imported.difference(tally.imported_votes).union(tally.rulings)
        skips = {user: len(own) for user, own in ledger.skips.items()}
        reliability, imported = tally.reliability, tally.imported_answers()
        standing = ledger.answers.copy()
    with site.database.read() as session:
        answers = [one for one in _answers(project, standing) if one.row not in tally.removed]
        people = _people(session, project, {*skips, *aside, *(answer.user for answer in answers)})
        if imported:
            names = worker_names(session, project.id)
            people += [_Voter(n, names[n], False) for n in sorted({n for _, n in imported})[::-1]]
        truth = arrays.load_truth(session, project)

    answers += [
        _Answer(worker, row, label, EntryKind.ANSWER, None)
        for (row, worker), label in imported.items()
    ]
    own: defaultdict[int, list[_Answer]] = defaultdict(list)
    latest: defaultdict[int, dict[int, int]] = defaultdict(dict)
    for answer in answers:
        own[answer.user].append(answer)
        if answer.kind == EntryKind.ANSWER and answer.label != NO_PLACE:
            latest[answer.row][answer.user] = answer.label
    shared = [said for said in latest.values() if len(said) > 1]
    space = space_of(project)
    agreement = Agreement(shared, aside, space)
    annotators = [
        AnnotatorQuality(
            name=user.name,
            simulated=user.simulated,
            imported=user.id < 0,
            set_aside=user.id in aside,
            answers=len(own[user.id]),
            skips=skips.get(user.id, 0),
            median_seconds=_median_time(own[user.id]),
            agreement=agreement.of(user.id),
            gold=_score(
                space,
                [
                    (answer.label, labels[answer.row])
                    for answer in own[user.id]
                    if answer.kind == EntryKind.GOLD_ANSWER
                    and answer.label != NO_PLACE
                    and answer.row in labels
                ],
            ),
            weight=0.0 if user.id in aside else reliability.weight(user.id),
        )
        for user in people
    ]
    annotators = [
        replace(one, concern=_concern(one, annotators, agreement.apart_from(user.id)))
        for user, one in zip(people, annotators, strict=True)
    ]
    units = [[label for user, label in said.items() if user not in aside] for said in shared]
    units = [unit for unit in units if len(unit) > 1]
    singles = [
        (a.row, a.label) for a in answers if a.user not in aside and a.kind == EntryKind.ANSWER
    ]
    settled = [(row, labels[row]) for row in latest if row in labels and row not in not_by_vote]
    return Quality(
        annotators=sorted(annotators, key=lambda a: (a.imported, not a.concern, -a.answers)),
        alpha=krippendorff_alpha(units, space),
        compared_items=len(units),
        unanimous_items=sum(len(set(unit)) == 1 for unit in units),
        confusions=_confusions(project, units),
        gold_items=gold_items,
        single_accuracy=_accuracy(space, singles, truth),
        settled_accuracy=_accuracy(space, settled, truth),
    )


def _median_time(answers: list[_Answer]) -> float | None:
    known = [answer.seconds for answer in answers if answer.seconds is not None]
    return median(known) if known else None


def _answers(project: Project, standing: Mapping[int, Choice]) -> list[_Answer]:
    """Oldest first. One for a class that was split is compared with no other."""
    space, count = space_of(project), len(project.question.classes)

    def unless_split(label: int) -> int:
        return label if max(space.classes_of(label), default=0) < count else NO_PLACE

    return [
        _Answer(one.user_id, one.row, unless_split(one.label), one.kind, one.seconds)
        for _, one in sorted(standing.items())
        if one.label is not None
    ]


def _people(session: Session, project: Project, heard_from: set[int]) -> list[_Voter]:
    members = select(Member.user_id).where(
        Member.project_id == project.id, Member.role != Role.VIEWER
    )
    wanted = select(User.id, User.name, User.simulated).where(
        User.id.in_(heard_from) | User.id.in_(members)
    )
    return list(map(_Voter._make, session.execute(wanted.order_by(User.key))))


def _score(space: LabelSpace, pairs: Iterable[tuple[int, int]]) -> Score:
    matches: Counter[bool] = Counter()
    for label, right in pairs:
        matches.update(matching(space, label, right))
    return Score.of(matches)


def _concern(
    one: AnnotatorQuality, everyone: list[AnnotatorQuality], others_agreement: Score
) -> str | None:
    others = [other for other in everyone if other is not one and not other.set_aside]
    others_gold = sum((other.gold for other in others), Score())
    scores = [score for person in (one, *others) for score in (person.agreement, person.gold)]
    tests = sum(score.checked >= RECORD_NEEDED for score in scores)
    findings = [
        f"{doing} {own.share:.0%} of {own.checked:,} {what}; the rest reach {rest.share:.0%}."
        for own, rest, doing, what in (
            (one.agreement, others_agreement, "Agrees with the others on", "shared items"),
            (one.gold, others_gold, "Is right on", "gold questions"),
        )
        if own.clearly_below(rest, tests)
    ]
    return " ".join(findings) or None


def _confusions(project: Project, units: list[list[int]]) -> list[Confusion]:
    space, classes = space_of(project), project.question.classes
    pairs = Counter(pair for unit in units for pair in space.confusions(unit, classes))
    return [Confusion(pair, items) for pair, items in pairs.most_common(_CONFUSIONS_LISTED)]


def _accuracy(
    space: LabelSpace, given: list[tuple[int, int]], truth: np.ndarray | None
) -> Score | None:
    if truth is None:
        return None
    return _score(space, ((label, truth[row]) for row, label in given if row < len(truth)))
