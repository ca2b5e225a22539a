"""The guarantee as the service keeps it: in the log, current, and true of the export."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from sqlalchemy import select

from labeler.errors import InputError
from labeler.loop import steps
from labeler.service.access import OPERATOR
from labeler.service.dispatch import run_now
from labeler.service.installation import Installation
from labeler.service.jobs.work import Request
from labeler.service.labeling import answers
from labeler.service.projects import exports, lifecycle, managing
from labeler.service.projects.overview import overview
from labeler.service.projects.summaries import project_summaries
from labeler.service.quality import curation
from labeler.service.results.forecast_words import forecast_in_words
from labeler.store.backup import back_up, restore
from labeler.store.models import Assignment, Chunk, Event
from tests.finishing import CLASSES, Campaign, rules_out

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
"""For long runs whose statements the other tests here try on both databases."""


@pytest.fixture
def start(site, tmp_path):
    return lambda **options: Campaign(site, tmp_path, **options)


def import_labels(campaign, labels):
    path = campaign.folder / "labels.csv"
    path.write_text("id,label\n" + "".join(f"{row},{x}\n" for row, x in enumerate(labels)))
    run_now(campaign.site, OPERATOR, campaign.name, Request("import-labels"), {"labels": path})


def test_imports_count_as_answers_only_while_a_manager_vouches(site, start):
    campaign = start(items=60)
    import_labels(campaign, campaign.truth[:58])
    assert not campaign.is_stable
    curation.vouch_for_imports(site, OPERATOR, "pool")
    assert campaign.is_stable
    assert project_summaries(site, OPERATOR)[0].advice.verdict == "stable"
    import_labels(campaign, ["no"] * 60)
    assert not campaign.is_stable, "a later import is not covered"
    curation.vouch_for_imports(site, OPERATOR, "pool")
    curation.vouch_for_imports(site, OPERATOR, "pool", vouched=False)
    assert campaign.advice.guarantee["wrong_at_most"] == 60


def test_a_recall_target_follows_its_class(site, start):
    campaign = start(items=20, target_recall={"YES": 0.8})
    managing.rename_class(site, OPERATOR, "pool", "yes", "spam")
    assert campaign.project.question.target_recall == {"spam": 0.8}
    for wrong, cause in [({"yes": 0.8}, "Unknown label"), ({"no": 1}, "target recall must be")]:
        with pytest.raises(InputError, match=cause):
            campaign.change(target_recall=wrong)


def test_a_forecast_is_said_in_round_numbers():
    forecast = {"answers": 1437, "low": 1012, "high": 1986, "seconds_per_answer": 7.5}
    assert forecast_in_words(forecast) == (
        "about 1,400 more answers (1,000 to 2,000), some 3 hours at your team's pace"
    )


@pytest.mark.slow
def test_changes_withdraw_it_and_labeling_renews_it(site, start, manager, tmp_path, clock):
    campaign = start()
    last = campaign.finish(manager)
    assert campaign.advice.guarantee["draws"] and campaign.accuracy() >= 0.9

    back_up(site.database, tmp_path / "backup")
    with closing(Installation(tmp_path / "other", None, clock)) as other:
        restore(tmp_path / "backup", other.database)
        for content in ("labels", "guarantee"):
            here, there = (exports.export(s, OPERATOR, "pool", content) for s in (site, other))
            assert b"".join(here.chunks) == b"".join(there.chunks)

    freezes = campaign.exported("guarantee")["freezes"]
    answers.undo(site, manager, last.id)
    assert campaign.exported("guarantee")["freezes"] == freezes
    campaign.finish(manager)
    curation.set_aside(site, OPERATOR, "pool", "manager")
    assert not campaign.is_stable
    curation.set_aside(site, OPERATOR, "pool", "manager", aside=False)
    assert not campaign.is_stable
    campaign.finish(manager)

    more = np.random.default_rng(1).normal(size=(100, 5)) + np.array([0, 6, 0, 0, 0])
    campaign.add_items(more, [CLASSES[int(x < 0)] for x in more[:, 0]])  # the reversed rule
    assert not campaign.is_stable and campaign.advice.withdrawn
    campaign.finish(manager)
    assert campaign.accuracy() >= 0.9 and not campaign.advice.withdrawn

    managing.add_class(site, OPERATOR, "pool", "maybe")
    assert not campaign.is_frozen and campaign.advice.withdrawn
    with site.database.read() as session:
        noted = session.scalars(select(Event.action).where(Event.action.like("%guarantee")))
        assert set(noted) == {"gave the guarantee", "withdrew the guarantee"}
    lifecycle.delete_project(site, OPERATOR, "pool", "pool")
    with site.database.read() as session:
        assert session.scalar(select(Chunk.name).limit(1)) is None


@pytest.mark.slow
@pytest.mark.parametrize("strategy", ["s2-guided", "s2", "passive"])
@on_sqlite
def test_a_new_class_withdraws_the_guarantee_even_when_every_item_is_answered(
    site, start, manager, strategy
):
    campaign = start(items=24, strategy=strategy)
    campaign.label_until(lambda: overview(site, OPERATOR, "pool").labeled == 24, manager)
    assert campaign.is_stable
    before = campaign.exported("labels")
    managing.add_class(site, OPERATOR, "pool", "maybe")
    assert not campaign.is_stable
    assert [row["label"] for row in campaign.exported("labels")] == [row["label"] for row in before]
    campaign.truth[::3] = ["maybe"] * 8
    campaign.finish(manager)
    assert campaign.accuracy() >= 0.9


def test_the_first_none_of_these_is_no_new_class(site, start, manager):
    campaign = start(items=24)
    campaign.finish(manager)
    answers.answer(site, manager, campaign.ask(manager).id, "none of these")
    assert campaign.is_stable


@pytest.mark.parametrize("paused_by", ["itself", "the manager"])
def test_only_its_own_pause_ends_when_new_items_withdraw_the_guarantee(
    site, start, manager, paused_by
):
    campaign = start(items=12, pause_when_stable=True)
    campaign.finish(manager)
    assert campaign.ask(manager) is None and campaign.project.status == "paused"
    if paused_by == "the manager":
        managing.set_status(site, manager, "pool", "paused")
    campaign.add_items(np.random.default_rng(1).normal(size=(6, 5)), ["no", "yes"] * 3)
    campaign.fit()
    assert campaign.project.status == ("active" if paused_by == "itself" else "paused")
    if paused_by == "itself":
        campaign.finish(manager)
        assert campaign.ask(manager) is None and campaign.project.paused_itself_at


@pytest.mark.slow
def test_it_pauses_at_the_answer_that_finishes_and_again_at_a_higher_target(site, start, manager):
    campaign = start(pause_when_stable=True)
    for target in (0.9, 0.96):
        campaign.change(target_accuracy=target)
        assert not campaign.is_stable
        campaign.finish(manager)
        assert campaign.ask(manager) is None
        assert campaign.project.paused_itself_at and campaign.project.pause_when_stable
        assert campaign.accuracy() >= target
        managing.set_status(site, manager, "pool", "active")
        campaign.fit()
        assert campaign.reply(manager) and not campaign.project.paused_itself_at


@pytest.mark.slow
@on_sqlite
def test_wrong_imports_are_found_out_by_people_who_vote(start, make_annotator):
    campaign = start(items=300, answers_per_item=2)
    people = [make_annotator(name, "pool") for name in ("ann", "bob")]
    flipped = (np.random.default_rng(0).random(300) < 0.2).tolist()
    guesses = [CLASSES[(x == "yes") != f] for x, f in zip(campaign.truth, flipped, strict=True)]
    import_labels(campaign, guesses)
    assert campaign.accuracy() < 0.85 and not campaign.is_stable
    campaign.finish(*people)
    assert campaign.accuracy() >= 0.9
    assert "imported" in {row["source"] for row in campaign.exported("labels")}


@pytest.mark.slow
def test_skipped_and_lapsed_draws_count_as_wrong_until_answered(site, start, make_annotator, clock):
    campaign = start()
    ann, bob, cyd = (make_annotator(name, "pool") for name in ("ann", "bob", "cyd"))
    campaign.label_until(lambda: campaign.is_frozen, ann)

    def next_draw(person):
        while True:
            question = campaign.ask(person)
            with site.database.read() as session:
                if session.get(Assignment, question.id).phase == "random":
                    return question
            campaign.reply(person)

    held, skipped = next_draw(bob), next_draw(ann)
    answers.skip(site, ann, skipped.id)
    next_draw(ann)
    campaign.reply(ann)
    draws = campaign.exported("guarantee")["check"]["draws"]
    unanswered = {int(draw["id"]) for draw in draws if draw["answer"] is None}
    assert unanswered == {held.item.row, skipped.item.row}
    clock.advance(601)
    campaign.label_until(lambda: not campaign.advice.guarantee["unanswered_draws"], cyd)


@pytest.mark.slow
@on_sqlite
def test_labels_all_of_one_class_are_exported_once_guaranteed(start, manager):
    campaign = start(cut=9)
    campaign.finish(manager)
    assert campaign.project.spent < 300 and campaign.accuracy() == 1


@pytest.mark.slow
@on_sqlite
def test_a_recall_target_is_met(start, manager):
    campaign = start(cut=1.5, target_recall={"yes": 0.9})
    campaign.finish(manager)
    rows = zip(campaign.exported("labels"), campaign.truth, strict=True)
    assert np.mean([row["label"] == "yes" for row, true in rows if true == "yes"]) >= 0.9
    assert campaign.advice.guarantee["recall"]["yes"]["holds"]


@pytest.mark.slow
@on_sqlite
def test_random_queries_renew_it_after_a_change_of_strategy_and_new_items(start, manager):
    campaign = start(items=1000, target_accuracy=0.85)
    campaign.label_until(lambda: campaign.is_frozen, manager)
    campaign.change(strategy="passive")
    campaign.finish(manager)
    more = np.random.default_rng(1).normal(size=(500, 5))
    campaign.add_items(more, [CLASSES[int(x > 0)] for x in more[:, 0]])
    campaign.finish(manager)
    # Answers alone would take 1,275.
    assert campaign.project.spent < 400 and campaign.accuracy() >= 0.85


def label_untidily(campaign, people, clock, random):
    """People hold items at once, answer out of turn, walk away, skip hard items and undo."""
    site, turn = campaign.site, 0
    while not campaign.is_stable:
        asked = [(person, q) for person in people if (q := campaign.ask(person))]
        assert asked, "nothing is left to ask"
        for (person, question), chance in zip(asked[::-1], random.random(3), strict=False):
            row = question.item.row
            if chance < 0.2 and campaign.is_hard[row] and person is not people[0]:
                answers.skip(site, person, question.id)
            elif chance > 0.95:
                answers.answer(site, person, question.id, CLASSES[campaign.truth[row] == "no"])
                answers.undo(site, person, question.id)
            elif chance > 0.3:
                answers.answer(site, person, question.id, campaign.truth[row])
        if (turn := turn + 1) % 10 == 0:
            clock.advance(601)
            campaign.fit()


def confidently_wrong(fit):
    """Sure of every label, and wrong about every fourth."""

    def misled(*arguments):
        found = fit(*arguments)
        labels = found.labels ^ (np.arange(len(found.labels)) % 4 == 0)
        return replace(
            found,
            likeliest=np.stack([labels, 1 - labels], axis=1).astype(np.int16),
            chances=np.tile(np.float32([0.999, 0.001]), (len(labels), 1)),
            overconfidence=1.0,
        )

    return misled


@pytest.mark.slow
@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_the_export_proves_the_bound(site, start, manager, make_annotator, clock, monkeypatch):
    accuracies = []
    for seed in range(20):
        if seed == 19:
            monkeypatch.setattr(steps, "fit", confidently_wrong(steps.fit))
        strategy = "passive" if seed % 5 == 1 else "s2-guided"
        options = {"seed": seed, "strategy": strategy, "noise": 0.25, "target_accuracy": 0.85}
        campaign = start(name=f"run-{seed}", items=300, copies=40 * (seed % 3 == 0), **options)
        if seed % 4 == 3:
            crowd = [make_annotator(f"{name}-{seed}", campaign.name) for name in ("ann", "bob")]
            label_untidily(campaign, [manager, *crowd], clock, np.random.default_rng(seed))
        else:
            campaign.finish(manager)
        proof = campaign.exported("guarantee")
        bound, check = proof["guarantee"]["wrong_at_most"], proof["check"]
        assert bound + proof["changed"] + proof["outweighed"] <= 45
        assert sum(freeze["risk"] for freeze in proof["freezes"]) <= 0.05
        assert bound == proof["unanswered"] or rules_out(check, bound + 1)
        assert not rules_out(check, bound) or bound == 0
        accuracies.append(campaign.accuracy())
    # tests/loop/test_validity.py measures how often it is false. Were each false 5% of the time,
    # more than three would be in one trial of sixty.
    assert sum(accuracy < 0.85 for accuracy in accuracies) <= 3
    assert accuracies[-1] >= 0.85
