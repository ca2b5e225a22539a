import pytest

from labeler.errors import ConflictError, InputError
from labeler.service.changing import regrouping
from labeler.service.dispatch import drain
from labeler.service.labeling import answers
from labeler.service.labeling.replies import Given
from labeler.service.people import accounts
from labeler.service.projects import copies, guidelines, managing, predictions
from labeler.service.quality import curation, measures
from labeler.service.results import published
from tests.finishing import Campaign, records

FOOTWEAR = ["sneaker", "boot"]


def answered(shop):
    return {id_: row["label"] for id_, row in shop.rows().items() if row["source"] == "answered"}


@pytest.mark.slow
def test_old_answers_rule_out_other_classes_and_name_no_part(open_shop):
    shop = open_shop()
    shop.answer(48)
    footwear = {id_ for id_, label in answered(shop).items() if label == "footwear"}
    curation.rule(*shop.who, {"i0": "footwear"})  # It looks like a shirt.
    regrouping.split_class(*shop.who, "footwear", FOOTWEAR)
    rows = shop.rows()
    for id_ in {*footwear, "i0"}:
        assert rows[id_]["label"] in FOOTWEAR
        assert (rows[id_]["source"], rows[id_]["confidence"]) == ("inferred", "0.5")
    curation.rule(*shop.who, {"i0": None})
    assert shop.rows()["i0"]["label"] == "shirt"

    asked = {question.item.id for question in shop.answer(10)}
    assert asked & footwear and footwear - asked
    assert all(row["label"] == shop.true(id_) for id_, row in shop.rows().items())
    assert set(predictions.current_model(*shop.who).classes_) == {"shirt", "coat", *FOOTWEAR}


@pytest.mark.slow
def test_undoing_keeps_the_answers_given_meanwhile(open_shop):
    shop = open_shop(standard="one-answer")
    shop.answer(12)
    regrouping.split_class(*shop.who, "footwear", FOOTWEAR)
    shop.answer(12)
    split = answered(shop)
    regrouping.undo_regrouping(*shop.who, None)
    assert shop.project.question.classes == ["shirt", "coat", "footwear"]
    assert {id_: shop.true(id_) for id_ in split}.items() <= answered(shop).items()
    regrouping.split_class(*shop.who, "footwear", FOOTWEAR)
    assert answered(shop) == split

    regrouping.merge_classes(*shop.who, ["shirt", "coat"], "clothes")
    later = {q.item.id for q in shop.answer(12) if shop.true(q.item.id) == "clothes"}
    assert answered(shop).keys() >= split.keys() and later
    regrouping.undo_regrouping(*shop.who, None)
    assert split.items() <= answered(shop).items() and not later & answered(shop).keys()
    assert {shop.rows()[id_]["label"] for id_ in later} <= {"shirt", "coat"}


@pytest.mark.slow
def test_results_and_votes_follow_a_change(site, open_shop):
    shop = open_shop(answers_per_item=3, target_recall={"footwear": 0.9})
    team = [accounts.add_user(site, shop.who[1], name, "manager") for name in "abc"]
    for _ in range(12):
        for person in team:
            shop.answer(1, person)
    curation.rule(*shop.who, {"i78": "footwear"})
    curation.send_to_be_asked(*shop.who, ["i76"])
    for person, label in zip(team, ["footwear", "shirt", "shirt"], strict=True):
        answers.answer(site, person, shop.ask(person).id, label)
    drain(site)
    regrouping.split_class(*shop.who, "footwear", FOOTWEAR)
    assert shop.project.question.target_recall == {"sneaker": 0.9, "boot": 0.9}
    assert answered(shop)["i76"] == "shirt"
    assert measures.quality(*shop.who)
    regrouping.merge_classes(*shop.who, ["shirt", "coat"], "clothes")
    assert published.current_estimates(*shop.who)["completed"] is None
    drain(site)
    estimates = published.current_estimates(*shop.who)
    assert estimates["completed"] and not estimates["failures"]


def test_the_positive_class_follows_its_class(open_shop):
    shop = open_shop(items=8, positive_class="FOOTWEAR")

    def shown():
        chosen = shop.project.question.positive_class
        assert published.current_estimates(*shop.who)["positive_class"] == chosen
        return chosen

    assert shown() == "footwear"
    regrouping.split_class(*shop.who, "footwear", FOOTWEAR)
    assert shown() == "sneaker"
    regrouping.merge_classes(*shop.who, ["shirt", "sneaker"], "light")
    assert shown() == "light"
    regrouping.undo_regrouping(*shop.who, None)
    assert shown() == "sneaker"
    managing.rename_class(*shop.who, "sneaker", "trainer")
    assert shown() == copies.copy_of(*shop.who)[0].positive_class == "trainer"
    managing.update_settings(*shop.who, positive_class="coat")
    regrouping.undo_regrouping(*shop.who, None)
    assert shown() == "coat"
    with pytest.raises(InputError, match="Unknown label 'hat'"):
        managing.update_settings(*shop.who, positive_class="hat")


def test_a_page_from_before_a_merge_gives_no_other_class(site, open_shop):
    shop = open_shop()
    question = shop.ask()
    regrouping.merge_classes(*shop.who, ["shirt", "coat"], "clothes")
    with pytest.raises(ConflictError, match="classes have just changed"):
        answers.give(site, shop.person, Given(question.id, 1))
    assert answers.give(site, shop.person, Given(question.id, 2)).label == "footwear"


def test_changes_that_make_no_sense_are_refused(open_shop):
    shop = open_shop()
    for change, words in [
        (lambda: regrouping.split_class(*shop.who, "footwear", ["boot"]), "at least two"),
        (lambda: regrouping.split_class(*shop.who, "footwear", ["boot", "Coat"]), "same class"),
        (
            lambda: regrouping.merge_classes(*shop.who, shop.project.question.classes, "all"),
            "at least two",
        ),
        (lambda: regrouping.name_the_unfit(*shop.who, "bag"), "Nobody has answered"),
        (lambda: regrouping.undo_regrouping(*shop.who, None), "no such split"),
    ]:
        with pytest.raises(InputError, match=words):
            change()
    regrouping.split_class(*shop.who, "footwear", FOOTWEAR)
    regrouping.merge_classes(*shop.who, ["coat", "boot"], "winter")
    with pytest.raises(ConflictError, match="later change first"):
        regrouping.undo_regrouping(*shop.who, 1)


@pytest.mark.slow
def test_a_split_withdraws_the_guarantee(site, manager, tmp_path):
    campaign = Campaign(site, tmp_path)
    campaign.finish(manager)
    campaign.fit()
    regrouping.split_class(site, manager, "pool", "yes", ["yes", "maybe"])
    assert not campaign.is_stable and not campaign.is_frozen and campaign.advice.withdrawn


@pytest.mark.slow
def test_suggestions_for_the_parts_of_a_split_are_followed(open_shop):
    shop = open_shop()
    shop.answer(18)
    regrouping.split_class(*shop.who, "footwear", FOOTWEAR)
    truth = {id_: shop.true(id_) for id_ in shop.rows()}
    lines = "".join(f"{id_},{label}\n" for id_, label in truth.items())
    shop.run("import-suggestions", "suggestions", f"id,label\n{lines}")
    for more in (0, 6):
        shop.answer(more)
        assert {id_: row["label"] for id_, row in shop.rows().items()} == truth


def test_the_log_keeps_what_was_answered_and_old_exports_import(open_shop):
    shop = open_shop()
    shop.answer(12)
    old = shop.export()
    managing.rename_class(*shop.who, "footwear", "shoe")
    regrouping.merge_classes(*shop.who, ["shirt", "coat"], "clothes")
    assert shop.run("import-labels", "labels", old)["notes"][-1].startswith("12 items had the same")
    curation.rule(*shop.who, {"i2": "shoe"})
    regrouping.split_class(*shop.who, "shoe", FOOTWEAR)
    assert {(row["label_as_given"], row["label"]) for row in shop.log() if row["label"]} == {
        ("shirt", "clothes"),
        ("coat", "clothes"),
        ("clothes", "clothes"),  # The import is logged, though it changed nothing.
        ("footwear", "sneaker or boot"),
        ("shoe", "sneaker or boot"),
    }


@pytest.mark.slow
def test_items_that_fit_no_class_get_none_until_one_is_made(site, open_shop):
    shop = open_shop(classes=("shirt", "coat", "sneaker"), standard="one-answer")
    shop.answer(24)
    answers.skip(site, shop.person, (skipped := shop.ask()).id)
    rows = shop.rows()
    assert rows.pop(skipped.item.id)["labeling_note"] == "skipped"
    for id_, row in rows.items():
        is_unfit = shop.true(id_) == "none of these"
        wanted = ("", "none of these") if is_unfit else (shop.true(id_), "")
        assert (row["label"], row["labeling_note"]) == wanted
    before = shop.export()
    assert shop.run("import-labels", "labels", before)["notes"][-1].startswith("24 items had")

    regrouping.name_the_unfit(*shop.who, "boot")
    assert all(row["label"] == shop.true(id_) for id_, row in shop.rows().items())
    regrouping.undo_regrouping(*shop.who, None)
    assert shop.export() == before
    regrouping.name_the_unfit(*shop.who, "boot", only_some=True)
    assert shop.project.question.classes[3:] == ["boot", "none of these"]
    assert not {"", "boot"} & {*answered(shop).values()}


def test_an_answer_from_before_a_split_is_changed_and_undone(site, open_shop):
    shop = open_shop()
    question = shop.ask()
    answers.answer(site, shop.person, question.id, "footwear")
    regrouping.split_class(*shop.who, "footwear", FOOTWEAR)
    [reply] = answers.recent_replies(site, shop.person, shop.name)
    assert reply.label == "sneaker or boot"
    for label in FOOTWEAR:
        answers.change(site, shop.person, question.id, label)
        assert answered(shop) == {question.item.id: label}
    answers.undo(site, shop.person, question.id)
    assert not answered(shop)


def test_none_of_these_comes_in_with_files_and_goes_with_them(open_shop):
    shop = open_shop(items=12)
    shop.answer(6)
    before, (first, second, *_) = shop.export(), sorted(shop.rows().keys() - answered(shop).keys())
    labels = f"id,label\n{first},None of these\n"
    shop.run("import-labels", "labels", labels, dry_run=True)
    assert len(shop.project.question.classes) == 3
    shop.run("import-answers", "answers", f"item,worker,answer\n{second},w,none of these\n")
    shop.run("import-labels", "labels", labels)
    for row in map(shop.rows().get, (first, second)):
        assert [row[key] for key in ("label", "source", "labeling_note")] == [
            *("", "imported", "none of these")
        ]
    shop.undo_import()
    shop.undo_import()
    assert [row["label"] for row in shop.rows().values()] == [r["label"] for r in records(before)]
    assert "labeling_note" not in shop.export()


@pytest.mark.slow
def test_the_first_none_of_these_leaves_the_draws_standing(site, manager, tmp_path):
    campaign = Campaign(site, tmp_path)
    campaign.label_until(lambda: campaign.is_frozen, manager)
    question = campaign.ask(manager)
    campaign.truth[question.item.row] = "none of these"
    answers.answer(site, manager, question.id, "none of these")
    assert campaign.is_frozen
    campaign.finish(manager)
    assert campaign.accuracy() >= 0.9


def test_an_answer_records_its_guidelines_and_changes_are_shown_once(site, open_shop):
    shop = open_shop(guidelines="Be quick.\nA sandal is a coat.")
    shop.answer()
    held = shop.ask()
    managing.update_settings(*shop.who, guidelines="Be quick.\nA sandal is a shoe.")
    answers.give(site, shop.person, Given(held.id, "coat", guidelines=1))
    shown = guidelines.changes_for(site, shop.person, shop.project)
    assert [(one.text, one.change) for one in shown] == [
        *[("A sandal is a ", ""), ("coat.", "removed"), ("shoe.", "added"), ("\n", "")]
    ]
    shop.answer()
    assert not guidelines.changes_for(site, shop.person, shop.project)
    assert [row["guidelines"] for row in shop.log() if row["event"] == "answer"] == [*"112"]
    assert [one.text[-5:] for one in guidelines.guideline_versions(*shop.who)] == ["shoe.", "coat."]
