"""Projects whose graph holds a tenth of their items, through the API and the pages."""

import csv
import io

import numpy as np
import pytest

from labeler.graph import sample
from labeler.loop import steps
from labeler.models import predictor
from labeler.service import arrays
from labeler.service.access import OPERATOR
from labeler.service.dispatch import drain
from labeler.service.projects import exports, predictions
from labeler.service.projects.managing import get_project
from labeler.service.quality import curation
from labeler.service.results import awaiting, stand_in
from labeler.service.results.verdict import current_advice
from labeler.service.simulated.annotator import SimulatedAnnotator

ITEMS = 1500
API = "/api/v1/projects/disc"


@pytest.fixture
def begin(site, make_project, monkeypatch):
    monkeypatch.setattr(sample, "MOST_ROWS", ITEMS // 10)

    def begin(**settings):
        own = {"standard": "one-answer", "target_accuracy": 0.85} | settings
        truth = make_project(items=ITEMS, budget=ITEMS, **own)
        return truth, SimulatedAnnotator.join(site, OPERATOR, "disc")

    return begin


def fit(site):
    project = get_project(site, OPERATOR, "disc")
    awaiting.await_results(site, project.id, project.revision, ["fit"], 600)
    return project


def answer(site, annotator, count):
    for _ in range(count // 20):
        for _ in range(20):
            annotator.step()
        fit(site)


def exported(api, content="labels"):
    reply = api.get(f"{API}/exports/{content}")
    assert reply.status_code == 200, reply.text
    return list(csv.DictReader(io.StringIO(reply.text)))


def accuracy(rows, truth):
    assert [row["id"] for row in rows] == list(truth)
    return sum(row["label"] == truth[row["id"]] for row in rows) / len(rows)


@pytest.mark.parametrize("goal", ["labels", "find", "count", "shape"])
def test_every_page_and_export_opens(site, app, manager, api_for, client_for, begin, goal):
    aims = {"find": {"target_recall": {"in": 0.8}}}.get(goal, {})
    _, annotator = begin(
        goal=goal, positive_class="in", test_items=5, show_suggestions=True, **aims
    )
    answer(site, annotator, 60)
    drain(site)
    api, pages = api_for(manager), client_for(manager)

    for rule in app.url_map.iter_rules():
        if "GET" in rule.methods and rule.arguments - set(rule.defaults or ()) == {"name"}:
            path = rule.build({"name": "disc"})[1]
            assert (api if path.startswith(API) else pages).get(path).status_code < 500, path
    assert api.post(f"{API}/versions", json={"name": "first"}).status_code == 201


def test_the_guarantee_and_the_export_cover_every_row(site, manager, api_for, begin):
    (truth, annotator), api = begin(), api_for(manager)
    answer(site, annotator, 20)
    early = exported(api)
    assert all(row["label"] and row["confidence"] for row in early)
    assert accuracy(early, truth) > 0.7

    while not current_advice(site, (project := fit(site)).id).guarantee["holds"]:
        assert project.spent < 300
        answer(site, annotator, 20)

    assert accuracy(exported(api), truth) >= 0.85
    proof = api.get(f"{API}/exports/guarantee").json
    assert proof["freezes"][0]["items_to_draw"] > ITEMS - project.spent
    with site.database.read() as session:
        stored = arrays.load(session, project.id, arrays.FIT, project.question.fit)
    assert max(map(len, (one for one in stored.values() if one.ndim))) < ITEMS / 4


def test_a_server_predicts_with_the_stored_classifier_and_never_fits(
    site, manager, api_for, begin, monkeypatch
):
    (_, annotator), api = begin(), api_for(manager)
    answer(site, annotator, 40)
    annotator.step()
    site.computes = False
    for name in ("fit", "predictor"):
        monkeypatch.setattr(steps, name, None)

    items = [{"x": 0, "y": 0}, {"x": 0.95, "y": -0.95}]
    found = api.post(f"{API}/predictions", json={"items": items}).json
    assert [one["label"] for one in found["predictions"]] == ["in", "out"]


def test_an_item_that_no_fit_has_labeled_shows_no_label(site, manager, api_for, begin):
    (_, annotator), api = begin(), api_for(manager)
    answer(site, annotator, 20)

    listed = api.get(f"{API}/items?limit=100").json["results"]
    assert 0 < sum(one["label"] is not None for one in listed) < 30
    assert ITEMS // 20 < api.get(f"{API}/inferred").json["total"] <= ITEMS // 10
    exported(api)
    assert api.get(f"{API}/inferred").json["total"] == ITEMS - 20


def test_a_later_process_starts_from_what_a_fit_prepared(site, begin, monkeypatch):
    answer(site, begin()[1], 20)
    site.caches.forget((project := fit(site)).id)
    monkeypatch.setattr(predictor, "_spacing", None)

    answer(site, SimulatedAnnotator.join(site, OPERATOR, "disc"), 20)
    assert predictions.current_model(site, OPERATOR, project.name).about["labels"] == 40


@pytest.mark.slow
def test_a_server_with_no_worker_exports_by_a_process_of_its_own(
    site, manager, api_for, begin, monkeypatch
):
    truth, annotator = begin()
    answer(site, annotator, 20)
    annotator.step()
    site.computes = False
    monkeypatch.setattr(steps, "fit", None)
    monkeypatch.setattr(stand_in, "WORKER_SECONDS", 0)
    monkeypatch.setattr(exports, "PATIENCE_SECONDS", 600)

    assert accuracy(exported(api_for(manager)), truth) > 0.7


def test_an_answer_that_is_taken_back_leaves_a_guaranteed_export(site, manager, api_for, begin):
    (truth, annotator), api = begin(strategy="passive", target_accuracy=0.7), api_for(manager)
    outside = np.setdiff1d(np.arange(ITEMS), sample.sample_rows(0, ITEMS))
    points = np.random.default_rng(0).uniform(-1, 1, (ITEMS, 2))
    centre = outside[np.hypot(*points[outside].T).argmin()]
    curation.rule(site, OPERATOR, "disc", {f"p{centre}": "out"})
    while not current_advice(site, (project := fit(site)).id).guarantee["holds"]:
        assert project.spent < 300
        answer(site, annotator, 20)
    assert exported(api)[centre]["label"] == "out"

    curation.rule(site, OPERATOR, "disc", {f"p{centre}": None})
    assert current_advice(site, project.id).guarantee["holds"]
    assert exported(api)[centre]["label"] == truth[f"p{centre}"] == "in"
