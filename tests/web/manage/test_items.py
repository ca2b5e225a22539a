import pytest

from labeler.pools.options import ReadOptions
from labeler.service.changing import regrouping
from labeler.service.dispatch import create_project, drain
from labeler.service.jobs.work import Request
from labeler.service.labeling import answers
from labeler.service.labeling.asking import ask
from labeler.service.labeling.replies import Given
from labeler.service.projects import managing
from labeler.service.projects.overview import overview
from labeler.service.projects.settings import ProjectSettings
from labeler.service.quality import curation

ITEMS, REVIEW = "/projects/disc/items", "/projects/disc/review"


@pytest.fixture
def truth(make_project):
    return make_project(strategy="passive")


@pytest.fixture
def ann(truth, make_annotator):
    return make_annotator("ann", "disc")


def test_the_browser_pages_searches_and_filters(show, ann, reply):
    item = reply(ann, "in")
    assert show(ITEMS).follow("Next").texts(".item-id") == [f"p{n}" for n in range(50, 60)]
    assert show(f"{ITEMS}?search=P59").texts(".item-id") == ["p59"]
    assert show(ITEMS).texts("#annotator option") == ["Anyone", "ann"]
    assert show(f"{ITEMS}?annotator=ann&label=in&status=").texts(".item-id") == [item.id]
    assert "No item matches" in show(f"{ITEMS}?annotator=ann&label=out").text
    assert show(f"{ITEMS}?offset=500").texts(".item-id")[0] == "p50"
    assert (show(f"{ITEMS}?status=odd").status, show(f"{ITEMS}/60").status) == (422, 404)


def test_selected_items_are_ruled_or_made_gold_for_free(site, manager, truth, show, exported):
    page = show(f"{ITEMS}?search=p1").press("Rule", {"row": ["1", "10"], "class": "out"})
    assert "Ruled 2 items" in page.text
    assert page.value("#search") == "p1"
    page.press("Make gold", {"row": "11", "class": "in"})
    assert [exported()[id_]["label"] for id_ in ("p1", "p10", "p11")] == ["out", "out", "in"]
    show(f"{ITEMS}?status=ruled").press("Withdraw ruling", {"row": "1"})
    counts = overview(site, manager, "disc")
    assert (counts.labeled, counts.gold, counts.spent) == (2, 1, 0)
    assert "Select at least one" in page.press("Rule", {"class": "in"}).text
    assert "Choose a class" in page.press("Rule", {"row": "1"}).text


def test_an_item_shows_its_whole_history(site, manager, show, ann, reply, exported):
    item = reply(ann, "in")
    page = show(f"{ITEMS}/{item.row}").press("out")
    assert exported()[item.id]["label"] == "out"
    page.press("Withdraw ruling").press("Make gold").press("Retire gold")
    curation.set_aside(site, manager, "disc", "ann")
    assert show(page.path).texts("ol.lines li > div") == [
        "ann answered in Set aside",
        "manager ruled out",
        "manager withdrew the ruling",
        "manager ruled in",
        "manager made it gold, as in",
        "manager stopped asking it as gold",
    ]


def test_the_gallery_confirms_and_corrects_but_never_overrules_a_new_answer(
    site, manager, show, truth, ann, reply, exported
):
    assert "No inferred labels" in show(f"{ITEMS}/inferred").text
    for _ in range(12):
        reply(ann, truth)
    drain(site)
    page, before = show(f"{ITEMS}/inferred"), exported()
    first, second, third, *rest = page.texts(".item-id")
    unsure = sorted(float(row["confidence"]) for row in before.values())[:24]
    assert [float(before[id_]["confidence"]) for id_ in page.texts(".item-id")] == unsure
    other = {id_: "in" if row["label"] == "out" else "out" for id_, row in before.items()}

    page = page.press("Save choices", {f"class-{first[1:]}": other[first]})
    assert (exported()[first]["label"], exported()[second]["source"]) == (other[first], "inferred")
    curation.rule(site, manager, "disc", {second: other[second]})
    button = "Save, and confirm the rest Confirm all on this page"
    assert "Left 1 item" in page.press(button, {f"class-{third[1:]}": other[third]}).text
    after = exported()
    assert [after[id_]["label"] for id_ in (second, third)] == [other[second], other[third]]
    assert all(after[id_]["label"] == before[id_]["label"] for id_ in rest)
    assert {after[id_]["source"] for id_ in rest} == {"answered"}
    assert overview(site, manager, "disc").spent == 12


@pytest.mark.parametrize(
    ("path", "button", "fill"),
    [
        (f"{ITEMS}/3", "in", None),
        (f"{ITEMS}/3", "Make gold", None),
        (ITEMS, "Rule", {"row": "3", "class": "in"}),
    ],
)
def test_a_ruling_from_an_older_page_is_of_the_class_that_was_meant(
    site, manager, show, truth, exported, path, button, fill
):
    curation.rule(site, manager, "disc", {"p3": "in" if button == "Make gold" else "out"})
    page = show(path)
    managing.save_settings(site, manager, "disc", {}, [("in", "out"), ("out", "in")])
    page.press(button, fill)
    assert exported()["p3"]["label"] == "out"


def test_a_split_costs_an_open_gallery_only_that_class(site, manager, show, truth, exported):
    curation.rule(site, manager, "disc", dict(list(truth.items())[:12]))
    drain(site)
    page = show(f"{ITEMS}/inferred")
    first, second, *_ = page.texts(".item-id")
    regrouping.split_class(site, manager, "disc", "out", ["left", "right"])
    page = page.press("Save choices", {f"class-{first[1:]}": "in", f"class-{second[1:]}": "out"})
    assert "for 1 item. Left 1 item whose class was split" in page.text
    assert (exported()[first]["label"], exported()[first]["source"]) == ("in", "answered")


def test_a_tie_waits_in_review_until_it_is_ruled(site, manager, show, ann, reply, exported):
    managing.update_settings(site, manager, "disc", answers_per_item=2)
    item = reply(ann, "in")
    reply(manager, "out")
    page = show(REVIEW)
    assert page.texts("article li") == ["ann in", "manager out"]
    assert "No ties" in page.press("in").text
    assert exported()[item.id]["label"] == "in"


@pytest.mark.parametrize("button", ["Put back", "Put all back"])
def test_a_skipped_item_is_put_back_to_the_person_who_skipped_it(site, show, ann, reply, button):
    item = reply(ann, note="Too <b>dark</b>")
    page = show(REVIEW)
    assert page.texts("article li") == ["ann skipped Too <b>dark</b>"]
    assert "Skipped 0" in page.press(button).text
    assert ask(site, ann, "disc").question.item.id == item.id


def test_an_archived_project_is_read_but_offers_no_change(site, manager, show, ann, reply):
    item = reply(ann, "in")
    reply(ann)
    old_page = show(f"{ITEMS}/{item.row}")
    managing.set_status(site, manager, "disc", "archived")
    for path in (ITEMS, old_page.path, REVIEW, "/projects/disc/quality", "/projects/disc/data"):
        page = show(path)
        assert (page.status, page.texts("main [method=post] button")) == (200, [])
    assert old_page.press("out").status == 409


@pytest.mark.slow
def test_answers_that_their_neighbours_contradict_are_doubted(
    make_project, manager, site, show, reply
):
    truth = make_project(items=170, budget=150, strategy="passive")
    slips = {id_: "in" if truth[id_] == "out" else "out" for id_ in list(truth)[::15]}
    for _ in range(150):
        reply(manager, truth | slips)
    drain(site)
    page = show(f"{REVIEW}?queue=doubted")
    worst, *others = page.texts(".item-id")
    assert {worst, *others[:2]} <= slips.keys()
    assert page.press(truth[worst]).texts(".item-id")[:2] == others[:2]


def test_lists_show_the_first_cells_of_a_wide_item_and_its_page_all(
    site, manager, show, reply, tmp_path
):
    header = ",".join(["secret", *(f"c{column}" for column in range(130))])
    rows = (",".join(["hidden", *(f"{row}.{c:03}" for c in range(130))]) for row in range(12))
    (pool := tmp_path / "wide.csv").write_text("\n".join([header, *rows]))
    request = Request("import", ReadOptions(ignore_columns=("secret",)))
    create_project(site, manager, "disc", ProjectSettings(["a", "b"], 5), request, {"pool": pool})
    assert show(ITEMS).texts(".two-lines")[3] == " · ".join(f"3.{c:03}" for c in range(12))
    reply(manager)
    review = show(REVIEW)
    assert review.texts(".cells th") == [f"c{column}" for column in range(100)]
    assert "30 more columns" in review.text
    assert "3.129" in show(f"{ITEMS}/3").text


def test_the_list_shows_each_note_with_who_wrote_it(
    site, make_project, make_annotator, reply, show
):
    make_project()
    ana = make_annotator("ana", "disc")
    skipped = reply(ana, note="<b>Blurred</b>, so I cannot tell")
    doubted = ask(site, ana, "disc").question
    answers.give(site, ana, Given(doubted.id, "in", unsure=True))
    reply(ana, "in")
    rows = show("/projects/disc/items?status=noted").soup.select(".items tr:has(.note)")
    assert {row.th.text: " ".join(row.select_one(".note").text.split()) for row in rows} == {
        skipped.id: "ana <b>Blurred</b>, so I cannot tell",
        doubted.item.id: "ana Unsure",
    }
