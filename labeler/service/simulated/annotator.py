"""A simulated annotator, who answers a live project from known labels as a person would."""

import random
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from labeler.documents import Label
from labeler.errors import ConflictError, InputError
from labeler.label_space import LabelSpace
from labeler.service import arrays, audit_log
from labeler.service.access import Person, find_project, loaded_project
from labeler.service.events import Action
from labeler.service.installation import Installation
from labeler.service.labeling import answers
from labeler.service.labeling.asking import Holding, Idle, ask
from labeler.service.lineage import NO_PLACE, Lineage, label_name
from labeler.service.people.accounts import new_user
from labeler.service.people.members import add_member
from labeler.service.project_view import view
from labeler.service.text import name_key
from labeler.store.models import Assignment, Member, Project, User
from labeler.store.states import QueryState, Role
from labeler.studies.simulation.replay import Oracle
from labeler.wording import listing

_IDLE_SECONDS = 0.5


@dataclass
class _Knowledge:
    """What it answers one question from."""

    truth: Mapping[int, int]
    """Labels by row, as of its joining."""
    codes: list[int]
    """Of the classes when it joined."""
    recorded: Oracle | None = None
    """Real people's answers, which take the place of the truth."""


@dataclass
class SimulatedAnnotator:
    site: Installation
    person: Person
    project: str
    knowledge: Mapping[int, _Knowledge]
    """By the question's number. It skips an item unless it knows every answer."""
    noise: float
    chance: random.Random
    beside_people: bool
    """Whether it may spend the budget of a project that people label."""

    @classmethod
    def join(
        cls,
        site: Installation,
        actor: Person,
        project: str,
        name: str = "simulated",
        truth: Mapping[int, int] | None = None,
        noise: float = 0.0,
        seed: int = 0,
        *,
        beside_people: bool = False,
        recorded: Sequence[Sequence[int]] | None = None,
        truths: Mapping[int, Mapping[int, int]] | None = None,
    ) -> "SimulatedAnnotator":
        """Without `truth`, it answers from the project's own.

        `recorded` has people's answers for each row. Annotators with one seed never draw the same.
        Both are for the question that is named. `truths` are for any, by the question's number.
        """
        if not 0 <= noise <= 1:
            raise InputError(f"The share of wrong answers must be from 0 to 1, not {noise}.")
        with site.database.read() as session:
            found = loaded_project(session, actor, project)
            if recorded is not None:
                truth = {row: own[0] for row, own in enumerate(recorded)}
            given = {**(truths or {})} | ({} if truth is None else {found.question.number: truth})
            knowledge = {
                one.question.number: _Knowledge(
                    given[one.question.number]
                    if one.question.number in given
                    else _truth_of(session, one),
                    Lineage.of(one).codes,
                )
                for one in found.each_question()
            }
        if not beside_people:
            _require_no_people(site, actor, project)
        person = _account(site, actor, name)
        add_member(site, actor, project, name)
        if recorded:
            own = knowledge[found.question.number]
            firsts = Lineage.of(found).space.array(own.truth.values())
            own.recorded = Oracle(firsts, len(own.codes), seed, recorded=recorded)
        chance = random.Random(f"{seed}/{name}")
        return cls(site, person, project, knowledge, noise, chance, beside_people)

    def knows(self, row: int) -> bool:
        return all(row in one.truth for one in self.knowledge.values())

    def step(self) -> Holding:
        """Ask, and reply if there is an item."""
        holding = ask(self.site, self.person, self.project)
        if query := holding.question:
            each = holding.project.each_question()
            said = {one.question.name: self._answer(one, query.item.row) for one in each}
            labels = {name: label for name, label in said.items() if label is not None}
            if len(labels) < len(said):
                answers.skip(self.site, self.person, query.id, "Not in the truth file.")
            else:
                answers.answer(self.site, self.person, query.id, labels)
        return holding

    def _answer(self, project: Project, row: int) -> Label | None:
        known, lineage = self.knowledge.get(project.question.number), Lineage.of(project)
        if known is None or (label := known.truth.get(row)) is None:
            return None
        if known.recorded:
            with view(self.site.about(project.question.number), project.id) as seen:
                earlier = len(seen.ledger.tally.votes.get(row, ()))
            label, _ = known.recorded.answer(row, earlier)
        if label != NO_PLACE:
            label = lineage.space.mapped(label, [*map(lineage.place, known.codes)])
        if label == NO_PLACE:
            return None
        if self.chance.random() < self.noise:
            label = self._slip(label, lineage.space, len(lineage.codes))
        return label_name(project, label)

    def _slip(self, label: int, space: LabelSpace, class_count: int) -> int:
        """Another class; or one tag too many, or too few."""
        if space.multilabel:
            return space.label_of({*space.classes_of(label)} ^ {self.chance.randrange(class_count)})
        return (label + self.chance.randrange(1, class_count)) % class_count

    def run(self, pace: float, stop: threading.Event, on_step: Callable[[Holding], None]) -> None:
        """Reply every `pace` seconds until `stop` is set, which `on_step` may do."""
        while not stop.is_set():
            if not self.beside_people:
                _require_no_people(self.site, self.person, self.project)
            idle: Idle | None = None
            with suppress(ConflictError):  # a lease taken back is no reason to stop
                holding = self.step()
                idle = holding.idle
                on_step(holding)
            stop.wait(max(pace, _IDLE_SECONDS) if idle else pace)


class _ByRow(Mapping[int, int]):
    """An array as a mapping. A dictionary of a large pool would take gigabytes."""

    def __init__(self, labels: np.ndarray) -> None:
        self._labels = labels

    def __getitem__(self, row: int) -> int:
        if not 0 <= row < len(self._labels):
            raise KeyError(row)
        return int(self._labels[row])

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self._labels)))

    def __len__(self) -> int:
        return len(self._labels)


def _truth_of(session: Session, project: Project) -> Mapping[int, int]:
    if (stored := arrays.load_truth(session, project)) is None:
        which = f" for {project.question.name!r}" if project.questions[1:] else ""
        raise InputError(f"{project.name!r} has no truth{which}: name a file or a column.")
    return _ByRow(stored)


def _require_no_people(site: Installation, actor: Person, name: str) -> None:
    with site.database.read() as session:
        project = find_project(session, actor, name)
        is_member = select(Member).filter_by(project_id=project.id, user_id=User.id).exists()
        is_open = (Assignment.state == QueryState.OPEN) & (Assignment.expires_at > site.now())
        at_work = (
            select(Assignment)
            .filter_by(project_id=project.id, user_id=User.id)
            .where(is_open | (Assignment.state == QueryState.ANSWERED))
            .exists()
        )
        people = select(User.name).where(~User.simulated, (is_member & User.active) | at_work)
        names = list(session.scalars(people.order_by(User.key)))
    if names:
        raise ConflictError(
            f"People label {project.name!r} ({listing(names, 3)}), and simulated answers would "
            "spend their budget. Simulate on a project of its own, or beside them on "
            "purpose (--beside-people)."
        )


def _account(site: Installation, actor: Person, name: str) -> Person:
    with site.database.write() as session:
        user = session.scalar(select(User).filter_by(key=name_key(name)))
        if user is None:
            user = new_user(session, site.now(), name, Role.ANNOTATOR, simulated=True)
            audit_log.record(session, site.now(), actor, Action.SIMULATED_USER_ADDED, user.name)
        elif not user.simulated:
            raise ConflictError(
                f"{user.name} is a person. Give the simulated annotator another name."
            )
        return Person.of(user)
