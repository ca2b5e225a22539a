"""Whatever people do, in whatever order, the budget, the leases and the caches hold."""

from collections import Counter, defaultdict
from contextlib import suppress
from itertools import count

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from sqlalchemy import select

from labeler.errors import ConflictError
from labeler.estimation.steps import compute_here
from labeler.service.access import OPERATOR
from labeler.service.estimates import refresh
from labeler.service.jobs import claims, kinds
from labeler.service.labeling import answers, asking
from labeler.service.labels.cache import ProjectCache, ProjectCaches
from labeler.service.people import members
from labeler.service.project_view import view
from labeler.service.projects.managing import get_project
from labeler.service.quality import curation
from labeler.store.models import Assignment
from labeler.store.patience import Patience

ITEMS, BUDGET, LEASE = 24, 9, 100
people = st.integers(0, 2)
labels = st.sampled_from(["out", "in"])
items = st.integers(0, ITEMS - 1)
recent = st.integers(1, 3)


class Team(RuleBasedStateMachine):
    """Keeps its own account of what the service acknowledged."""

    def __init__(self, site, clock, make_project, team, name, seen):
        super().__init__()
        self.site, self.clock, self.make_project = site, clock, make_project
        self.team, self.name, self.seen = team, name, seen
        self.held = {}
        self.replies = []
        self.given = {}
        self.rulings = {}
        self.aside = set()
        self.processes = [ProjectCaches(Patience()), ProjectCaches(Patience())]

    @initialize(
        strategy=st.sampled_from(["s2-guided", "s2", "passive"]), votes=st.sampled_from([1, 2])
    )
    def create(self, strategy, votes):
        self.votes = votes
        self.make_project(
            self.name, ITEMS, BUDGET, strategy=strategy, answers_per_item=votes, lease_seconds=LEASE
        )
        self.project_id = get_project(self.site, OPERATOR, self.name).id
        for person in self.team:
            members.add_member(self.site, OPERATOR, self.name, person.name)

    @rule(who=people)
    def ask(self, who):
        question = asking.ask(self.site, self.team[who], self.name).question
        if question:
            self.held[who] = question

    @rule(who=people, label=labels, ask_first=st.booleans())
    def answer(self, who, label, ask_first):
        """Without asking first, the query may be stale: expired, answered or taken back."""
        if ask_first or who not in self.held:
            self.ask(who)
        if question := self.held.get(who):
            with suppress(ConflictError):
                answers.answer(self.site, self.team[who], question.id, label)
                if question.id not in self.given:
                    self.replies.append((who, question.id))
                    self.given[question.id] = (who, question.item.row, label)
                    self.seen["answers"] += 1
                assert self.given[question.id][2] == label

    @rule(turns=st.lists(st.tuples(people, labels), min_size=2, max_size=6))
    def answer_several(self, turns):
        for who, label in turns:
            self.answer(who, label, ask_first=True)

    @precondition(lambda self: self.given)
    @rule(back=recent)
    def repeat(self, back):
        query, (who, _, label) = list(self.given.items())[-back:][0]
        assert answers.answer(self.site, self.team[who], query, label).spent == len(self.given)

    @rule(who=people)
    def skip(self, who):
        self.ask(who)
        if question := self.held.get(who):
            with suppress(ConflictError):
                answers.skip(self.site, self.team[who], question.id)
                self.replies.append((who, question.id))

    @precondition(lambda self: self.replies)
    @rule(back=recent)
    def undo(self, back):
        who, query = self.replies[-back:][0]
        with suppress(ConflictError):
            answers.undo(self.site, self.team[who], query)
            self.seen["undone"] += self.given.pop(query, None) is not None

    @precondition(lambda self: self.given)
    @rule(back=recent, label=labels)
    def change(self, back, label):
        query, (who, row, _) = list(self.given.items())[-back:][0]
        with suppress(ConflictError):
            answers.change(self.site, self.team[who], query, label)
            self.given[query] = (who, row, label)

    @rule(seconds=st.sampled_from([LEASE / 2, LEASE + 1]))
    def let_time_pass(self, seconds):
        self.clock.advance(seconds)

    @rule(row=items, label=st.none() | labels)
    def give_ruling(self, row, label):
        curation.rule(self.site, OPERATOR, self.name, {f"p{row}": label})
        self.rulings[row] = label

    @rule(who=people)
    def set_aside_or_restore(self, who):
        self.aside ^= {who}
        curation.set_aside(self.site, OPERATOR, self.name, self.team[who].name, who in self.aside)

    @rule()
    def fit(self):
        for job in claims.due_jobs(self.site):
            if (job.project_id, job.kind) == (self.project_id, kinds.FIT):
                refresh.run_standing(self.site, claims.claim_job(self.site, job), compute_here)

    @rule(restart=st.booleans())
    def move_to_the_other_process(self, restart):
        self.processes.reverse()
        if restart:
            self.processes[0] = ProjectCaches(Patience())
        self.site.caches = self.processes[0]

    @invariant()
    def all_is_in_order(self):
        with view(self.site, self.project_id) as (session, project, ledger, cache):
            stored = session.scalars(select(Assignment).filter_by(project_id=project.id)).all()
            leases = [q for q in stored if q.state == "open" and q.expires_at > self.clock()]
            assert {q.id for q in stored if q.state == "answered"} == set(self.given)
            assert project.spent == len(self.given) <= BUDGET - len(leases)
            assert len({q.row for q in leases}) == len({q.user_id for q in leases}) == len(leases)
            self.seen["budget reached"] += project.spent + len(leases) == BUDGET
            self.check_labels({row: project.classes[k] for row, k in ledger.tally.labels.items()})

            rebuilt = ProjectCache()
            evidence = rebuilt.ledger(session, project).tally.evidence
            assert ledger.tally.evidence == evidence
            for taken in (set(), {q.row for q in leases}):
                cached = cache.strategy(session, project).propose(taken, set(), evidence)
                assert cached == rebuilt.strategy(session, project).propose(taken, set(), evidence)

    def check_labels(self, labels):
        said = defaultdict(dict)
        for query, (who, row, label) in self.given.items():
            if who not in self.aside:
                said[row][query] = (who, label)
        for row in range(ITEMS):
            voters, given = ({vote[part] for vote in said[row].values()} for part in (0, 1))
            if self.rulings.get(row):
                assert labels[row] == self.rulings[row]
            elif len(voters) < self.votes:
                assert row not in labels
            elif len(given) == 1:
                assert {labels[row]} == given


@pytest.mark.slow
def test_budget_leases_and_caches_hold(site, clock, make_project, make_annotator):
    team = [make_annotator(f"annotator{n}") for n in range(3)]
    names, seen = (f"project{n}" for n in count()), Counter()
    run_state_machine_as_test(
        lambda: Team(site, clock, make_project, team, next(names), seen),
        settings=settings(max_examples=15, stateful_step_count=50),
    )
    assert min(seen["answers"], seen["undone"], seen["budget reached"]) > 0
