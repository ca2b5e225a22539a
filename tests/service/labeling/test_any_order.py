"""Whatever people do, in whatever order, nobody is stuck and the budget is exact."""

from collections import Counter, defaultdict
from contextlib import nullcontext, suppress
from copy import copy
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

from labeler.errors import ConflictError, InputError
from labeler.loop.steps import compute_here
from labeler.service.access import OPERATOR
from labeler.service.answer_log.cache import ProjectCache, ProjectCaches
from labeler.service.jobs import claims, kinds
from labeler.service.labeling import answers, asking
from labeler.service.labeling.asking import Idle
from labeler.service.labeling.project_state import Cause, Stage, Step
from labeler.service.labeling.replies import Given
from labeler.service.people import accounts
from labeler.service.project_view import view
from labeler.service.projects import managing, questions
from labeler.service.projects.summaries import state_of
from labeler.service.quality import curation, review
from labeler.service.results import refresh
from labeler.store.database import LockWaits
from labeler.store.models import Assignment

LEASE, MOST_STEPS = 100, 12
people = st.integers(0, 3)
labels = st.sampled_from(["out", "in"])
replies = st.sampled_from(["out", "out", "in", None])
recent = st.integers(1, 3)
IDLE = {
    Stage.OPEN: {Idle.WAITING},
    Stage.BLOCKED: {Idle.BLOCKED, Idle.FINISHED},
    Stage.FINISHED: {Idle.FINISHED},
    Stage.PAUSED: {Idle.PAUSED},
}


class Team(RuleBasedStateMachine):
    """Keeps its own account of what the service acknowledged."""

    def __init__(self, site, clock, make_project, make_annotator, name, seen):
        super().__init__()
        self.site, self.clock, self.name, self.seen = site, clock, name, seen
        self.make_project, self.make_annotator = make_project, make_annotator
        self.manage = site, OPERATOR, name
        self.team, self.replies = [], []
        self.held, self.given, self.rulings = {}, {}, {}
        self.aside, self.inactive = set(), set()
        self.processes = [ProjectCaches(LockWaits()), ProjectCaches(LockWaits())]

    @initialize(
        strategy=st.sampled_from(["s2-guided", "s2", "passive"]),
        votes=st.integers(1, 3),
        standard=st.sampled_from(["auto", "consensus"]),
        size=st.integers(1, 4),
        items=st.sampled_from([4, 12]),
        budget=st.sampled_from([7, 14]),
        multilabel=st.booleans(),
    )
    def create(self, strategy, votes, standard, size, items, budget, multilabel):
        self.items, self.budget, self.multilabel = items, budget, multilabel
        chosen = {"strategy": strategy, "answers_per_item": votes, "lease_seconds": LEASE}
        self.make_project(
            self.name, items, budget, standard=standard, multilabel=multilabel, **chosen
        )
        self.project_id = managing.get_project(*self.manage).id
        for _ in range(size):
            self.add_person()

    def meant(self, label, who=0):
        """With tags, people agree that "out" is none, and each has their own for "in"."""
        if label is None or not self.multilabel:
            return label
        return [] if label == "out" else [["in"], ["out", "in"], ["out"]][who % 3]

    def add_person(self):
        self.team.append(self.make_annotator(f"{self.name}-{len(self.team)}", self.name))

    def said(self, label):
        return label

    def each_question(self):
        return ["label"]

    def about(self, question="label"):
        return self.site.about(question), OPERATOR, self.name

    def pick(self, who):
        return who % len(self.team)

    def turn(self, who):
        turn = asking.ask(self.site, self.team[who], self.name)
        if turn.question:
            self.held[who] = turn.question
        return turn

    @rule(who=people)
    def ask(self, who):
        if (who := self.pick(who)) not in self.inactive:
            self.turn(who)

    @rule(who=people, label=replies, ask_first=st.booleans())
    def reply(self, who, label, ask_first):
        """Without asking first, the query may be stale: expired, answered or taken back."""
        if (who := self.pick(who)) in self.inactive:
            return
        if ask_first or who not in self.held:
            self.turn(who)
        if question := self.held.get(who):
            label = self.meant(label, who)
            with suppress(ConflictError):
                answers.give(self.site, self.team[who], Given(question.id, self.said(label)))
                self.replies.append((who, question.id))
                if label is not None:
                    self.given.setdefault(question.id, (who, question.item.row, label))
                    assert self.given[question.id][2] == label

    @rule(said=st.lists(replies, min_size=4, max_size=16))
    def reply_in_turn(self, said):
        for who, label in enumerate(said):
            self.reply(who, label, ask_first=True)

    @precondition(lambda self: self.given)
    @rule(back=recent)
    def repeat(self, back):
        query, (who, _, label) = list(self.given.items())[-back:][0]
        with suppress(ConflictError) if self.said(label) != label else nullcontext():
            spent = answers.answer(self.site, self.team[who], query, self.said(label)).spent
            assert spent == len(self.given)

    @precondition(lambda self: self.replies)
    @rule(back=recent)
    def undo(self, back):
        who, query = self.replies[-back:][0]
        if who not in self.inactive:
            with suppress(ConflictError):
                answers.undo(self.site, self.team[who], query)
                self.seen["undone"] += self.given.pop(query, None) is not None

    @precondition(lambda self: self.given)
    @rule(back=recent, label=labels)
    def change(self, back, label):
        query, (who, row, _) = list(self.given.items())[-back:][0]
        label = self.meant(label, who)
        with suppress(ConflictError):
            answers.change(self.site, self.team[who], query, self.said(label))
            self.given[query] = (who, row, label)

    @rule(seconds=st.sampled_from([LEASE / 2, LEASE + 1]))
    def let_time_pass(self, seconds):
        self.clock.advance(seconds)

    @rule(row=st.integers(0, 3), label=st.none() | labels)
    def give_ruling(self, row, label):
        self.rulings[row] = self.meant(label)
        curation.rule(*self.about(), {f"p{row}": self.rulings[row]})

    @rule(row=st.integers(0, 3))
    def send_to_be_asked(self, row):
        with suppress(ConflictError):
            curation.send_to_be_asked(*self.about(), [f"p{row}"])

    @rule(who=people)
    def set_aside_or_restore(self, who):
        self.aside ^= {who := self.pick(who)}
        curation.set_aside(*self.manage, self.team[who].name, who in self.aside)

    @rule(who=people)
    def deactivate_or_reactivate(self, who):
        self.inactive ^= {who := self.pick(who)}
        active = who not in self.inactive
        accounts.update_user(self.site, OPERATOR, self.team[who].name, active=active)

    @rule(status=st.sampled_from(["active", "active", "paused"]))
    def set_status(self, status):
        managing.set_status(*self.manage, status)

    @rule(votes=st.integers(1, 3), more=st.integers(-2, 2))
    def change_settings(self, votes, more):
        with suppress(InputError):
            budget = self.budget + more
            managing.update_settings(*self.manage, answers_per_item=votes, budget=budget)
            self.budget = budget

    @rule(standard=st.sampled_from(["auto", "one-answer", "consensus"]))
    def change_standard(self, standard):
        with suppress(InputError):
            managing.update_settings(*self.about(), standard=standard)

    @rule()
    def fit(self):
        for job in claims.due_jobs(self.site):
            if (job.project_id, job.kind) == (self.project_id, kinds.FIT):
                refresh.run_standing(self.site, claims.claim_job(self.site, job), compute_here)

    @rule(restart=st.booleans())
    def move_to_the_other_process(self, restart):
        self.processes.reverse()
        if restart:
            self.processes[0] = ProjectCaches(LockWaits())
        self.site.caches = self.processes[0]

    def state(self):
        return state_of(self.site, OPERATOR, managing.get_project(*self.manage))

    def someone_is_asked(self, state):
        """By really asking. Those who get nothing are told what the manager is."""
        for who in set(range(len(self.team))) - self.inactive - self.aside:
            if (turn := self.turn(who)).question:
                return True
            assert turn.idle in IDLE[state.stage]
            assert turn.state.message == state.message
        return False

    @rule(choices=st.lists(st.integers(0, 2), min_size=MOST_STEPS, max_size=MOST_STEPS))
    def follow_the_advice(self, choices):
        """Whichever remedies are taken, each does away with what was shown, and they end."""
        for choice in choices:
            state = self.state()
            if state.stage == Stage.OPEN or not state.remedies:
                assert self.someone_is_asked(state) == (state.stage == Stage.OPEN)
                return
            remedy = state.remedies[choice % len(state.remedies)]
            self.seen[remedy.step] += 1
            self.take(remedy.step, remedy.value, state.question or "label")
            assert self.state() != state
        raise AssertionError(f"still {self.state()}")

    @rule(said=st.lists(replies, min_size=3, max_size=7), choice=st.integers(0, 2))
    def work_until_stuck(self, said, choice):
        for who, label in enumerate(said * 20):
            if who % len(said) == 0 and self.state().stage != Stage.OPEN:
                break
            self.reply(who, label, ask_first=True)
        self.follow_the_advice([choice] * MOST_STEPS)

    def take(self, step, value, question):
        match step:
            case Step.RESUME:
                self.set_status("active")
            case Step.RAISE_BUDGET:
                self.budget = managing.update_settings(*self.manage, budget=value).budget
            case Step.LOWER_ANSWERS:
                managing.update_settings(*self.manage, answers_per_item=value)
            case Step.PUT_BACK:
                curation.put_back(*self.manage)
            case Step.SETTLE:
                curation.settle_stranded(*self.manage)
            case Step.ADD_PEOPLE:
                self.add_person()
            case _:
                queue = "tied" if step == Step.RULE_ON_TIES else "skipped"
                for case in review.review_queue(*self.about(question), queue).entries:
                    if question == "label":
                        self.give_ruling(case.standing.item.row, "in")
                    else:
                        curation.rule(*self.about(question), {case.standing.item.id: ["b"]})

    @invariant()
    def someone_can_be_asked_or_the_manager_is_told_why_not(self):
        state = self.state()
        self.seen[state.stage] += 1
        if state.stage in (Stage.BLOCKED, Stage.FINISHED):
            self.seen[state.cause] += 1
            assert not self.someone_is_asked(state)
        assert state.remedies or state.stage in (Stage.OPEN, Stage.FINISHED)
        is_over = state.stage == Stage.FINISHED and state.cause != Cause.BUDGET
        for question in self.each_question() if is_over else ():
            with view(self.site.about(question), self.project_id) as (
                session,
                project,
                ledger,
                cache,
            ):
                assert len(ledger.tally.labels) + len(ledger.tally.tied) == self.items
                assert cache.guarantee(session, project).is_certain

    @invariant()
    def the_budget_the_leases_and_the_caches_hold(self):
        with view(self.site.about("label"), self.project_id) as (session, project, ledger, cache):
            stored = session.scalars(select(Assignment).filter_by(project_id=project.id)).all()
            leases = [q for q in stored if q.state == "open" and q.expires_at > self.clock()]
            assert {q.id for q in stored if q.state == "answered"} == set(self.given)
            assert project.spent == len(self.given) <= self.budget - len(leases)
            assert len({q.row for q in leases}) == len(leases)
            away = {self.team[who].id for who in self.aside | self.inactive}
            assert not away & {q.user_id for q in leases}
            self.check_labels(project.question.classes, ledger.tally)

            rebuilt = ProjectCache()
            assert ledger.tally.evidence == rebuilt.ledger(session, project).tally.evidence
            assert ledger.tally.item_votes == rebuilt.ledger(session, project).tally.item_votes
            cached, fresh = (one.loop(session, project) for one in (cache, rebuilt))
            assert cached.labels == ledger.tally.labels
            for taken in (set(), {q.row for q in leases}):
                assert bool(cached.propose(taken)) == bool(fresh.propose(taken))
                # A loop ranks the items once for each fit, by the answers that it then has.
                (ranked_now := copy(cached))._planned = None
                assert ranked_now.propose(taken) == fresh.propose(taken)

    def check_labels(self, classes, tally):
        said = defaultdict(list)
        for who, row, label in self.given.values():
            if who not in self.aside:
                said[row].append((who, label))
        for row in range(self.items):
            voters, given = {who for who, _ in said[row]}, [label for _, label in said[row]]
            if self.rulings.get(row) is not None:
                assert tally.space.named(tally.labels[row], classes) == self.rulings[row]
            elif row in tally.labels:
                assert self.follows_from(tally.space.named(tally.labels[row], classes), given)
            elif row in tally.tied:
                assert any(label != given[0] for label in given)
            elif voters:
                assert tally.unsettled[row] == tally.required - len(voters) > 0

    def follows_from(self, label, given):
        if not self.multilabel:
            return label in given
        self.seen["tags voted on"] += any(other != label for other in given)
        return set.intersection(*map(set, given)) <= set(label) <= set.union(*map(set, given))


@pytest.mark.slow
def test_nobody_is_stuck_and_the_budget_is_exact(site, clock, make_project, make_annotator):
    names, seen = (f"project{n}" for n in count()), Counter()
    run_state_machine_as_test(
        lambda: Team(site, clock, make_project, make_annotator, next(names), seen),
        settings=settings(max_examples=50, stateful_step_count=30),
    )
    assert all(seen[met] for met in ("undone", Stage.BLOCKED, Cause.BUDGET, Cause.SKIPS)), seen


@pytest.mark.parametrize("size", [2, 3])
def test_a_team_that_differs_on_tags_finishes(site, clock, make_project, make_annotator, size):
    team = Team(site, clock, make_project, make_annotator, "tags", seen := Counter())
    team.create("s2-guided", size, "auto", size, items=4, budget=14, multilabel=True)
    for _ in range(4):
        team.work_until_stuck(["in"] * size, choice=0)
        team.someone_can_be_asked_or_the_manager_is_told_why_not()
        team.the_budget_the_leases_and_the_caches_hold()
    assert team.state().stage == Stage.FINISHED
    assert seen["tags voted on" if size == 3 else Step.RULE_ON_TIES], seen


class TeamWithQuestions(Team):
    """A second question takes tags. It may come late, and may be removed and restored."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.is_added = self.is_asked = False

    def said(self, label):
        tags = {"tags": ["a"] if label in ("out", []) else ["a", "b"]} if self.is_asked else {}
        return None if label is None else {"label": label} | tags

    def each_question(self):
        return ["label", "tags"][: 1 + self.is_asked]

    @rule()
    def add_or_remove_the_tags(self):
        if self.is_asked:
            questions.remove_question(*self.manage, "tags")
        elif self.is_added:
            questions.restore_question(*self.manage, "tags")
        else:
            questions.add_question(*self.manage, "tags", ["a", "b"], multilabel=True)
        self.is_added, self.is_asked = True, not self.is_asked

    def add_person(self):
        super().add_person()
        if not self.is_added and len(self.team) == 2:  # A lone annotator starts with one question.
            self.add_or_remove_the_tags()

    @invariant()
    def count_the_runs_with_both(self):
        self.seen["both"] += self.is_asked and bool(self.given)


@pytest.mark.slow
def test_nobody_is_stuck_with_several_questions(site, clock, make_project, make_annotator):
    names, seen = (f"project{n}" for n in count()), Counter()
    run_state_machine_as_test(
        lambda: TeamWithQuestions(site, clock, make_project, make_annotator, next(names), seen),
        settings=settings(max_examples=25, stateful_step_count=30),
    )
    assert all(seen[met] for met in ("both", "undone", Stage.BLOCKED)), seen
