"""The annotator's page as plain forms."""

import html
import io
import re

import numpy as np
import pytest

from labeler.pools.options import ReadOptions
from labeler.service.access import OPERATOR
from labeler.service.dispatch import create_project
from labeler.service.items import item_history
from labeler.service.items.item_map import Axis, plane_of
from labeler.service.jobs import uploads
from labeler.service.jobs.work import Request
from labeler.service.labeling import answers, asking
from labeler.service.projects import managing
from labeler.service.projects.lifecycle import submit_project
from labeler.service.projects.settings import ProjectSettings
from labeler.service.quality import curation
from labeler.web.annotate.point_map import ticks
from tests.web.desk import LABEL


@pytest.fixture
def ana(make_project, make_annotator):
    make_project(budget=12)
    return make_annotator("ana", "disc")


@pytest.fixture
def desk(client_for, ana):
    return client_for(ana)


def shown(client):
    """The query's id and the item's."""
    page = client.get(LABEL).text
    return re.search(r'data-query="(\d+)"', page)[1], re.search(r'"item-id">(.*?)<', page)[1]


def send(client, do, query, **fields):
    return client.post(LABEL, data={"do": do, "query": query, **fields}, follow_redirects=True)


def spent(site):
    return managing.get_project(site, OPERATOR, "disc").spent


def idle(client):
    return re.search(r'data-idle="(.*?)"', client.get(LABEL).text)[1]


def test_a_reload_shows_the_same_item(desk):
    assert shown(desk) == shown(desk)


def test_the_same_answer_twice_costs_one_unit(site, desk):
    query, _ = shown(desk)
    assert all("Saved: in" in send(desk, "answer", query, label="in").text for _ in range(2))
    assert spent(site) == 1


def test_a_different_second_answer_is_refused(site, ana, desk):
    query, _ = shown(desk)
    send(desk, "answer", query, label="in")
    assert send(desk, "answer", query, label="out").status_code == 409
    assert [reply.label for reply in answers.recent_replies(site, ana, "disc")] == ["in"]


def test_an_unknown_label_is_refused_naming_the_classes(site, desk):
    before = shown(desk)
    refusal = send(desk, "answer", before[0], label="maybe")
    assert refusal.status_code == 422
    assert "The classes are 'out', 'in'" in html.unescape(refusal.text)
    assert (spent(site), shown(desk)) == (0, before)


def test_an_item_that_went_to_another_is_named_and_a_new_one_is_shown(site, clock, desk, manager):
    query, _ = shown(desk)
    clock.advance(601)
    asking.ask(site, manager, "disc")
    refusal = send(desk, "answer", query, label="in")
    assert refusal.status_code == 409
    assert "someone else" in refusal.text
    assert "data-query" in refusal.text
    assert spent(site) == 0


@pytest.mark.parametrize(
    ("do", "query", "status"), [("", "1", 422), ("answer", "x", 404), ("undo", "9" * 30, 404)]
)
def test_a_malformed_form_is_refused(desk, do, query, status):
    assert send(desk, do, query, label="in").status_code == status


def test_nobody_can_reply_to_or_look_at_anothers_query(site, desk, make_annotator, client_for):
    query, item = shown(desk)
    send(desk, "answer", query, label="in")
    ben = client_for(make_annotator("ben", "disc"))
    for do in ("answer", "change", "skip", "undo"):
        assert send(ben, do, query, label="out").status_code == 404
    assert f">{item}<" not in ben.get(f"{LABEL}?edit={query}").text
    assert spent(site) == 1


def test_the_page_does_not_depend_on_the_truth_or_on_a_question_being_gold(
    site, make_project, make_annotator, client_for
):
    truth = make_project(gold_rate=0.5)
    curation.make_gold(site, OPERATOR, "disc", dict(list(truth.items())[:6]))
    desk, stages, items = client_for(make_annotator("ana", "disc")), set(), set()
    for _ in range(8):
        query, item = shown(desk)
        stage = re.search(r'id="stage".*?<div class="other-replies', desk.get(LABEL).text, re.S)[0]
        stages.add(re.sub(r'name="csrf_token" value=".*?"|-?\d[\d.]*', "", stage))
        items.add((truth[item], int(item[1:]) < 6))
        send(desk, "answer", query, label=truth[item])
    assert {label for label, _ in items} == {"in", "out"}
    assert {gold for _, gold in items} == {True, False}
    assert len(stages) == 1


def test_only_the_last_ten_answers_are_in_reach(desk):
    asked = []
    for _ in range(11):
        asked.append(shown(desk)[0])
        send(desk, "answer", asked[-1], label="in")
    assert re.findall(r"\?edit=(\d+)", desk.get(LABEL).text) == asked[:0:-1]
    assert send(desk, "change", asked[0], label="out").status_code == 409
    assert "Changed to: out" in send(desk, "change", asked[1], label="out").text


def test_a_skipped_item_goes_to_others_with_its_note_and_can_be_put_back(
    site, make_project, make_annotator, client_for
):
    make_project(items=4, budget=4)
    ana, ben = (client_for(make_annotator(name, "disc")) for name in ("ana", "ben"))
    query, skipped = shown(ana)
    send(ana, "skip", query, note="too close to call")
    for _ in range(3):
        send(ana, "answer", shown(ana)[0], label="in")
    assert idle(ana) == "waiting"
    query, offered = shown(ben)
    assert offered == skipped
    history = item_history.item_history(site, OPERATOR, "disc", skipped)
    assert "too close to call" in repr(history)
    send(ben, "skip", query)
    curation.put_back(site, OPERATOR, "disc")
    assert shown(ana)[1] == skipped


def test_each_reason_to_stop_has_its_own_screen(site, ana, desk):
    for status in ("paused", "archived"):
        managing.set_status(site, OPERATOR, "disc", status)
        assert idle(desk) == status
    managing.set_status(site, OPERATOR, "disc", "active")
    curation.set_aside(site, OPERATOR, "disc", "ana")
    assert idle(desk) == "set-aside"
    curation.set_aside(site, OPERATOR, "disc", "ana", aside=False)
    while question := asking.ask(site, ana, "disc").question:
        answers.answer(site, ana, question.id, "in")
    assert idle(desk) == "finished"


def test_a_project_that_is_still_importing_says_so(site, manager, client_for):
    upload = uploads.save_upload(site, manager, "pool.csv", io.BytesIO(b"x,y\n1,2\n3,4\n"))
    settings = ProjectSettings(["a", "b"], 2)
    submit_project(site, manager, "disc", settings, Request("import"), {"pool": upload.id})
    assert idle(client_for(manager)) == "preparing"


def test_cells_are_shown_as_typed_and_ignored_columns_are_not(site, manager, client_for, tmp_path):
    path = tmp_path / "pool.csv"
    rows = (f'00{n},{n}.50,NA,"a, ""b""",café,hidden\n' for n in range(1, 6))
    path.write_text("id,size,remark,quoted,place,private\n" + "".join(rows))
    shown_only = dict.fromkeys(["remark", "quoted", "place"], "shown")
    reading = ReadOptions(id_column="id", ignore_columns=("private",), roles=shown_only)
    settings = ProjectSettings(["a", "b"], 5)
    create_project(site, OPERATOR, "disc", settings, Request("import", reading), {"pool": path})
    desk = client_for(manager)
    item, page = shown(desk)[1], html.unescape(desk.get(LABEL).text)
    assert re.fullmatch(r"00\d", item)
    assert re.findall(r'<td class="typed">(.*?)<', page) == [
        f"{item[2]}.50",
        "NA",
        'a, "b"',
        "café",
    ]
    assert "private" not in page
    assert "point-map" not in page


def test_the_map_is_in_the_columns_own_units(site, ana, desk):
    plane = plane_of(site, managing.get_project(site, ana, "disc"))
    points = np.random.default_rng(0).uniform(-1, 1, (60, 2))
    np.testing.assert_allclose(plane.drawn.points * plane.scale + plane.center, points, atol=1e-4)
    x, y = points[int(shown(desk)[1][1:])]
    page = desk.get(LABEL).text
    cx, cy = map(float, re.search(r'<circle cx="(.*?)" cy="(.*?)" r="7"', page).groups())
    across = {text: float(at) for at, text in re.findall(r'x="(\S+)" y="316".*?>(.*?)<', page)}
    down = {text: float(at) - 4 for at, text in re.findall(r'x="46" y="(\S+)".*?>(.*?)<', page)}
    assert cx == pytest.approx(across["0"] + 2 * x * (across["0.5"] - across["0"]), abs=0.5)
    assert cy == pytest.approx(down["0"] + 2 * y * (down["0.5"] - down["0"]), abs=0.5)
    assert down["0.5"] < down["0"]


@pytest.mark.parametrize(
    ("low", "high", "texts"),
    [(-0.05, 0.35, "0 0.1 0.2 0.3"), (1990, 2021, "1990 1995 2000 2005 2010 2015 2020")],
)
def test_ticks_are_round_numbers(low, high, texts):
    assert [text for _, text in ticks(Axis("x", low, high))] == texts.split()
