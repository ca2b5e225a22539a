"""The service judges its guarantee by a named standard, and says where the model chose a label."""

from collections import Counter, defaultdict
from itertools import cycle, islice

import numpy as np
import pytest
from sqlalchemy import select

from labeler.errors import InputError
from labeler.service.access import OPERATOR
from labeler.service.dispatch import create_project
from labeler.service.items.browsing import Filter, list_items
from labeler.service.jobs.work import Request
from labeler.service.labeling import answers
from labeler.service.labeling.next_item import REPEAT_GAP
from labeler.service.labeling.project_state import Cause, Stage
from labeler.service.project_view import view
from labeler.service.projects import exports, managing
from labeler.service.projects.overview import overview
from labeler.service.projects.settings import ProjectSettings
from labeler.service.projects.summaries import state_of
from labeler.service.quality import curation
from labeler.store.models import Assignment
from tests.finishing import CLASSES, FIT_EVERY, Campaign, records, rules_out

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)

OTHER = dict(zip(CLASSES, CLASSES[::-1], strict=True))


class Slipping(Campaign):
    """Each item's answers are fixed beforehand, and a share of them are slips."""

    def __init__(self, site, folder, slips=0.0, **options):
        super().__init__(site, folder, **options)
        wrong = np.random.default_rng(1).random((len(self.truth), 20)) < slips
        self.fixed = [
            [OTHER[true] if slip else true for slip in own]
            for true, own in zip(self.truth, wrong, strict=True)
        ]
        self.asked_of, self.order = defaultdict(list), []

    def reply(self, person):
        if question := self.ask(person):
            row = question.item.row
            answers.answer(self.site, person, question.id, self.fixed[row][len(self.asked_of[row])])
            self.asked_of[row].append(person.name)
            self.order.append(row)
        return question

    def work(self, people, until=lambda: False, most=None):
        for person in islice(cycle(people), most):
            if until() or not self.reply(person):
                return
            if len(self.order) % FIT_EVERY == 0:
                self.fit()

    def agreement(self, standard):
        """Of the export with the majority of each item's first answers."""
        majorities = [Counter(own[:standard]).most_common(1)[0][0] for own in self.fixed]
        labels = [row["label"] for row in self.exported("labels")]
        return np.mean(np.array(labels) == majorities)

    def ask_again(self, row, person, label):
        curation.send_to_be_asked(self.site, OPERATOR, self.name, [str(row)])
        question = self.ask(person)
        assert question.item.row == row
        answers.answer(self.site, person, question.id, label)

    def stored(self, question):
        with self.site.database.read() as session:
            return session.get(Assignment, question.id)

    @property
    def state(self):
        return state_of(self.site, OPERATOR, self.project)


@pytest.fixture
def start(site, tmp_path):
    return lambda **options: Slipping(site, tmp_path, **options)


@pytest.fixture
def team(make_annotator):
    return lambda size: [make_annotator(f"person-{n}", "pool") for n in range(size)]


@pytest.mark.slow
def test_asking_again_never_takes_a_mistake_out_of_the_count(site, start, manager):
    campaign = start(items=200, standard="one-answer", target_accuracy=0.8)
    campaign.work([manager], lambda: campaign.is_frozen)
    while campaign.stored(question := campaign.ask(manager)).phase != "random":
        campaign.reply(manager)
    campaign.reply(manager)
    frozen = campaign.exported("guarantee")["check"]["draws"][-1]["frozen"]
    answers.change(site, manager, question.id, OTHER[frozen])
    before = campaign.exported("guarantee")
    for _ in range(3):
        campaign.ask_again(question.item.row, manager, frozen)
    after = campaign.exported("guarantee")
    assert after["check"]["draws"][-1]["answers"] == [OTHER[frozen]]
    assert after["check"] == before["check"] and after["guarantee"]["wrong_found"] >= 1

    curation.rule(site, OPERATOR, "pool", {str(question.item.row): frozen})
    assert campaign.advice.guarantee["wrong_found"] == after["guarantee"]["wrong_found"]
    assert campaign.exported("labels")[question.item.row]["label"] == frozen


def test_an_answer_that_saw_a_suggestion_settles_nothing(site, start, manager):
    campaign = start(items=60, show_suggestions=True, standard="one-answer")
    campaign.work([manager], lambda: campaign.ask(manager).suggested)
    question, unsettled = campaign.ask(manager), campaign.exported("guarantee")["unanswered"]
    suggested = CLASSES[question.suggested[0]]
    for give, label in [
        (answers.answer, OTHER[suggested]),
        (answers.change, suggested),
        (answers.change, OTHER[suggested]),
    ]:
        give(site, manager, question.id, label)
        assert campaign.exported("guarantee")["unanswered"] == unsettled
        assert campaign.exported("answers")[-1]["saw_suggestions"] == "yes"
    campaign.ask_again(question.item.row, manager, suggested)
    assert campaign.exported("guarantee")["unanswered"] == unsettled - 1


@pytest.mark.slow
def test_each_change_needs_a_new_freeze_with_the_next_share_of_the_risk(site, start, team):
    campaign = start(items=300, noise=0, target_accuracy=0.8)
    people, who = team(3), (site, OPERATOR, "pool")
    campaign.work(people, lambda: campaign.is_frozen)
    campaign.change(standard="one-answer")
    assert campaign.is_frozen, "that is the standard in force"
    for change in [
        lambda: curation.set_aside(*who, "person-2"),
        lambda: curation.set_aside(*who, "person-2", aside=False),
        lambda: [campaign.change(standard=name) for name in ("consensus", "one-answer")],
        lambda: campaign.change(test_items=5),
        lambda: campaign.change(standard="consensus"),
    ]:
        change()
        assert not campaign.is_frozen
        campaign.work(people[:2], lambda: campaign.is_frozen)
    freezes = campaign.exported("guarantee")["freezes"]
    shares = [0.045, *(0.005 / (n * (n + 1)) for n in range(1, 6))]
    assert [one["risk"] for one in freezes] == pytest.approx(shares)
    assert [one["void"] for one in freezes] == [True] * 5 + [False]
    assert [one["standard_answers"] for one in freezes] == [1] * 5 + [3]

    managing.add_class(*who, "maybe")
    assert campaign.exported("guarantee")["freezes"] == [], "it is a new question"


def test_several_answers_per_item_are_their_own_standard(start, team):
    campaign = start(items=20, answers_per_item=2, standard="consensus")
    campaign.work(team(2), most=4)
    assert campaign.advice.guarantee["standard_answers"] == 2
    with pytest.raises(InputError, match="one-answer needs one answer per item"):
        campaign.change(standard="one-answer")


def test_a_team_that_agrees_is_asked_again_a_little_and_stays_on_one_answer(site, start, team):
    campaign = start(target_accuracy=0.999, noise=0)
    campaign.work(team(2), most=60)
    repeated = [names for names in campaign.asked_of.values() if len(names) > 1]
    assert 4 <= len(repeated) <= 10 and all(len({*names}) == 2 for names in repeated)
    assert campaign.advice.guarantee["standard"] == "one answer"
    assert overview(site, OPERATOR, "pool").steps == 60 - len(repeated), "a repeat teaches nothing"


def test_a_set_aside_persons_repeats_no_longer_choose_the_standard(site, start, team):
    campaign = start(slips=0.3)
    campaign.work(
        team(1), lambda: campaign.advice and campaign.advice.guarantee["standard_answers"] > 1
    )
    assert campaign.advice.guarantee["standard"] == "consensus"
    curation.set_aside(site, OPERATOR, "pool", "person-0")
    assert campaign.exported("guarantee")["guarantee"]["standard"] == "one answer"


@pytest.mark.slow
def test_a_lone_annotator_reaches_a_guarantee_by_consensus(start, manager):
    campaign = start(slips=0.12, standard="consensus")
    campaign.work([manager], lambda: campaign.is_stable)
    proof = campaign.exported("guarantee")
    assert campaign.is_stable and proof["guarantee"]["standard"] == "consensus"
    assert campaign.agreement(3) >= 0.9 and proof["unanswered"] > 100
    for at, row in enumerate(campaign.order):
        assert row not in campaign.order[max(at - REPEAT_GAP, 0) : at]

    bound, check = proof["guarantee"]["wrong_at_most"], proof["check"]
    assert bound + proof["changed"] + proof["outweighed"] <= 40
    assert rules_out(check, bound + 1) and not rules_out(check, bound)
    for draw in check["draws"]:
        assert draw["answers"] == campaign.fixed[int(draw["id"])][: len(draw["answers"])]
        assert draw["answer"] is None or draw["answers"].count(draw["answer"]) >= 2


@pytest.mark.slow
@pytest.mark.parametrize(("slips", "standard"), [(0, 1), (0.15, 3)])
def test_a_budget_too_small_for_the_target_buys_a_true_guarantee(start, team, slips, standard):
    campaign = start(items=1000, noise=0.8, slips=slips, budget=400, target_accuracy=0.97)
    campaign.work(team(3))
    advice = campaign.advice
    assert campaign.project.spent == 400 and advice.guarantee["standard_answers"] == standard
    assert not advice.guarantee["holds"] and "the budget bought a guarantee" in advice.headline
    assert 0.5 < advice.guarantee["accuracy_at_least"] <= campaign.agreement(standard)
    proof = campaign.exported("guarantee")
    assert proof["changed"] == proof["outweighed"] == 0


@pytest.mark.parametrize("size", [1, 2, 3])
@pytest.mark.parametrize("strategy", ["s2-guided", "passive"])
def test_consensus_is_finished_once_every_item_is_settled(start, team, size, strategy):
    campaign = start(items=14, slips=0.25, standard="consensus", budget=60, strategy=strategy)
    people = team(size)
    while any([campaign.reply(person) for person in people]):  # noqa: C419
        pass
    assert (campaign.state.stage, campaign.state.cause) == (Stage.FINISHED, None)
    assert campaign.is_stable and campaign.agreement(3) == 1


def test_two_people_who_split_are_asked_a_third_time_while_other_items_are_left(start, team):
    campaign = start(items=200, slips=0.25, standard="consensus", target_accuracy=0.6)
    campaign.work(team(2), most=150)
    assert any(len(people) == 3 for people in campaign.asked_of.values())
    twice = [people for people in campaign.asked_of.values() if len(people) > 1]
    assert all(people[0] != people[1] for people in twice)


def test_more_answers_per_item_put_labeled_items_to_further_people(start, team, make_annotator):
    campaign = start(items=6, budget=40)
    first = team(1)
    campaign.work(first)
    assert campaign.is_stable
    campaign.change(answers_per_item=3)
    assert not campaign.is_stable and campaign.ask(first[0]) is None
    assert (campaign.state.stage, campaign.state.cause) == (Stage.BLOCKED, Cause.TOO_FEW_PEOPLE)
    campaign.work([make_annotator("second", "pool")])
    assert campaign.is_stable and campaign.project.spent == 12


def test_a_tie_that_the_standard_has_not_settled_goes_to_a_further_person(
    site, start, team, make_annotator
):
    campaign = start(items=4, budget=20, answers_per_item=3)
    people = team(3)
    campaign.fixed = [["yes", "no", "yes", "no"]] * 4
    campaign.work(people)
    curation.set_aside(site, OPERATOR, "pool", "person-2")
    assert "4 ties wait" in campaign.state.message and campaign.state.stage == Stage.BLOCKED
    campaign.work([make_annotator("further", "pool")])
    assert campaign.state.stage == Stage.FINISHED and campaign.is_stable
    assert {row["label"] for row in campaign.exported("labels")} == {"no"}


def test_an_item_closed_early_is_asked_until_the_standard_settles_it(site, start, team):
    campaign = start(items=30, answers_per_item=5, budget=150)
    people, closed_unsettled = team(5), set()
    while any([campaign.reply(person) for person in people[:2] * 2 + people]):  # noqa: C419
        with view(site, campaign.project.id) as (_, _, ledger, _):
            tally = ledger.tally
            closed_unsettled |= {row for row in tally.labels if len(tally.votes[row]) < 3}
    assert closed_unsettled and campaign.exported("guarantee")["unanswered"] == 0
    assert all(len({*names}) == len(names) >= 3 for names in campaign.asked_of.values())


@pytest.mark.slow
def test_the_export_never_passes_the_models_choice_off_as_a_persons(site, start, team, tmp_path):
    campaign = start(items=300, noise=0, slips=0.2, standard="consensus", target_accuracy=0.999)
    campaign.work(team(3), most=260)
    rows = campaign.exported("labels")
    for at, row in enumerate(rows):
        said = campaign.fixed[at][: len(campaign.asked_of[at])]
        lead = said.count(row["label"]) - said.count(OTHER[row["label"]])
        is_peoples = lead > 0 or said[:3].count(row["label"]) >= 2
        note = "" if is_peoples or not said else "outweighed" if lead else "tie"
        source = "answered" if is_peoples else "inferred"
        assert (row["source"], row["labeling_note"]) == (source, note)
        assert row["labeling_answers"] == "; ".join(said)
    assert {row["labeling_note"] for row in rows} == {"", "outweighed", "tie"}
    single = [float(row["confidence"]) for row in rows if row["labeling_answers"] in CLASSES]
    assert min(single) < 0.99, "one answer is not certain where people differ"

    for status in ("answered", "inferred", "outweighed"):
        listed = list_items(site, OPERATOR, "pool", Filter(status=status), limit=300).entries
        assert [(one.item.id, one.label, one.source, one.confidence) for one in listed] == [
            (row["id"], row["label"], row["source"], float(row["confidence"]))
            for row in rows
            if status in (row["source"], row["labeling_note"])
        ]

    (path := tmp_path / "export.csv").write_bytes(
        b"".join(exports.export(site, OPERATOR, "pool").chunks)
    )
    settings = ProjectSettings(CLASSES, 10)
    create_project(site, OPERATOR, "again", settings, Request("import"), {"pool": path})
    again = records(b"".join(exports.export(site, OPERATOR, "again").chunks).decode())
    assert [*again[0], "labeling_note", "labeling_answers"] == list(rows[0])
    assert [(row["id"], row["label"]) for row in again if row["source"] == "imported"] == [
        (row["id"], row["label"]) for row in rows if row["source"] == "answered"
    ]


def test_an_annotator_cannot_tell_a_repeat(site, start, team):
    campaign = start(show_suggestions=True, target_accuracy=0.999)
    people = team(2)
    campaign.work(people, lambda: campaign.project.spent == 120)
    with site.database.read() as session:
        repeats = session.scalars(select(Assignment).filter_by(phase="recheck")).all()
    assert repeats and not any(query.suggested for query in repeats)
    assert campaign.ask(people[0]).phase is None
