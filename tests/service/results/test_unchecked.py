"""Nothing that nobody has checked passes for certain, in exports, on items or in a test score."""

import json

import numpy as np
import pytest
from scipy.stats import binomtest

from labeler.pools.labels.class_names import NONE_OF_THESE
from labeler.service.access import OPERATOR
from labeler.service.dispatch import drain
from labeler.service.exports.download import Download
from labeler.service.exports.labels import LABEL_STUDIO
from labeler.service.items import browsing
from labeler.service.labeling import answers
from labeler.service.projects import exports, predictions
from labeler.service.projects.methods import methods
from labeler.service.quality import curation
from labeler.service.results.published import current_estimates
from labeler.service.versions.reading import export_version
from labeler.service.versions.saving import save_version
from tests.finishing import CLASSES, Campaign
from tests.service.changing.conftest import KINDS, open_shop  # noqa: F401
from tests.suggesting import TextCampaign, next_with_suggestion

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def confidence_and_accuracy(shop):
    rows = [row for row in shop.rows().values() if row["source"] == "imported"]
    confidence = [float(row["confidence"]) for row in rows]
    assert max(confidence) < 1
    return np.mean(confidence), np.mean([row["label"] == shop.true(row["id"]) for row in rows])


@pytest.mark.slow
@pytest.mark.parametrize("random_share", [1.0, 0.3, 0.0])
def test_unchecked_imports_are_as_sure_as_they_are_right(open_shop, random_share):  # noqa: F811
    shop, random = open_shop(items=300, classes=KINDS), np.random.default_rng(0)
    labels = (
        random.choice(KINDS) if random.random() < random_share else KINDS[at % 4]
        for at in range(300)
    )
    lines = (f"i{at},{label}\n" for at, label in enumerate(labels))
    shop.run("import-labels", "labels", "id,label\n" + "".join(lines))
    confidence, accuracy = confidence_and_accuracy(shop)
    assert confidence == pytest.approx(accuracy, abs=0.15)
    shop.answer(40)
    confidence, accuracy = confidence_and_accuracy(shop)
    assert confidence == pytest.approx(accuracy, abs=0.15)

    exported = shop.rows()
    listed = browsing.list_items(*shop.who, browsing.Filter(), limit=200).entries
    assert [one.confidence for one in listed] == [
        float(exported[one.item.id]["confidence"]) for one in listed
    ]
    curation.vouch_for_imports(*shop.who)
    assert {row["confidence"] for row in shop.rows().values()} == {"1.0"}


def test_an_accepted_suggestion_is_not_certain(site, tmp_path, manager):
    campaign = TextCampaign(site, tmp_path, manager)
    question = next_with_suggestion(campaign, manager)
    answers.answer(site, manager, question.id, CLASSES[question.suggested[0]])
    row = campaign.exported("labels")[question.item.row]
    assert row["source"] == "answered" and 0.5 < float(row["confidence"]) < 1
    tasks = exports.export(site, manager, campaign.name, "labels", LABEL_STUDIO)
    task = json.loads(b"".join(tasks.chunks))[question.item.row]
    assert not task["annotations"] and task["predictions"][0]["score"] == float(row["confidence"])


def test_only_checked_labels_are_annotations_in_label_studio(open_shop):  # noqa: F811
    shop = open_shop(items=60, classes=KINDS, strategy="passive")
    shop.run("import-labels", "labels", f"id,label\ni5,{KINDS[1]}\ni7,{KINDS[3]}\n")
    curation.rule(*shop.who, {"i4": KINDS[0], "i6": KINDS[2]})
    shop.remove(["i0"])
    drain(shop.site, shop.project.id)
    save_version(*shop.who, "then", lambda *_: Download("r.html", "text/html", iter([])))

    def annotated(download):
        tasks = json.loads(b"".join(download.chunks))
        return [task["data"]["labeler_id"] for task in tasks if task["annotations"]]

    how = "labels", LABEL_STUDIO
    assert annotated(exports.export(*shop.who, *how)) == ["i4", "i6"]
    curation.vouch_for_imports(*shop.who)
    assert annotated(exports.export(*shop.who, *how)) == ["i4", "i5", "i6", "i7"]
    assert annotated(export_version(*shop.who, "then", *how)) == ["i4", "i6"]


@pytest.mark.parametrize("strays", [1, 4])
def test_stray_answers_of_none_of_these_blank_no_other_item(open_shop, strays):  # noqa: F811
    shop = open_shop(items=600, classes=KINDS, strategy="passive")
    shop.answer(12)
    for _ in range(strays):
        answers.answer(shop.site, shop.person, shop.ask().id, NONE_OF_THESE)
        shop.answer(5)
    assert [row["source"] for row in shop.rows().values() if not row["label"]] == [
        "answered"
    ] * strays
    assert not chance_of_none(shop).any()


def chance_of_none(shop):
    """By the exported model, for each item of the pool."""
    model = predictions.current_model(*shop.who)
    chances = model.predict_proba(list(shop.rows().values()))
    return chances[:, model.classes_.tolist().index(NONE_OF_THESE)]


def test_a_group_that_fits_no_class_is_still_inferred(open_shop):  # noqa: F811
    shop = open_shop(items=200, classes=KINDS[:3], strategy="passive")
    shop.answer(40)
    blank = [row for row in shop.rows().values() if not row["label"]]
    assert {row["labeling_note"] for row in blank} == {NONE_OF_THESE}
    assert sum(shop.true(row["id"]) == NONE_OF_THESE for row in blank) >= 45
    assert np.count_nonzero(chance_of_none(shop) > 0.5) >= 45


def test_skipping_the_hard_test_items_does_not_raise_the_score(site, tmp_path, manager):
    scores = {}
    for name in ("answering", "skipping"):
        campaign = Campaign(site, tmp_path, name, items=200, noise=0.7, test_items=40)
        rows = campaign.exported("labels")
        learnt = [row["id"] for row in rows if row["split"] == "train"]
        curation.rule(site, manager, name, {id_: campaign.truth[int(id_)] for id_ in learnt})
        skipped = 0
        while question := campaign.ask(manager):
            if name == "skipping" and campaign.is_hard[question.item.row]:
                answers.skip(site, manager, question.id)
                skipped += 1
            else:
                campaign.reply(manager)
        campaign.fit()
        scores[name] = current_estimates(site, OPERATOR, name)["test"]
    true, score = scores["answering"], scores["skipping"]
    assert (score["scored"], score["unanswered"]) == (40, skipped) and skipped > 3
    assert score["accuracy"]["estimate"] <= true["accuracy"]["estimate"]
    assert score["accuracy"]["high"] >= true["accuracy"]["high"]
    exact = binomtest(score["correct"], 40).proportion_ci(method="exact")
    assert score["accuracy"]["low"] == pytest.approx(exact.low)
    for ours, theirs in zip(score["classes"], true["classes"], strict=True):
        for share in ("precision", "recall"):
            assert ours[share]["low"] <= theirs[share]["low"]
            assert ours[share]["high"] >= theirs[share]["high"]
    assert predictions.current_model(site, OPERATOR, name).about["test"]["unanswered"] == skipped
    assert f"{skipped} that had no answer" in methods(site, OPERATOR, name).paragraph
