import csv
import io
import json

import networkx as nx
import numpy as np
import pytest

import labeler
from labeler.service.dispatch import drain

ESTIMATE = "GET /projects/disc/estimate"


def test_an_estimate_is_null_until_its_first_result_then_tells_its_lag(boss, truth, site):
    before = boss(ESTIMATE)
    assert [before[part] for part in ("answered", "completed", "advice")] == [None] * 3
    boss.label(truth, 25)
    drain(site)
    boss.label(truth, 2)
    after = boss(ESTIMATE)
    for estimate in (after["answered"], after["completed"]):
        assert estimate.keys() >= {"h1", "loops", "labels", "revision", "approximate"}
        assert (estimate["labels"], estimate["lag"]) == (25, 2)
        assert estimate["revision"] == after["revision"] - 2
    assert after["convergence"][-1]["answered"]["to_latest"] == 0
    assert boss.column("/projects", "verdict") == [after["advice"]["verdict"]]
    checkpoints = boss.column("/projects/disc/checkpoints", "count")
    assert checkpoints and checkpoints == sorted(checkpoints) and checkpoints[-1] <= 25


@pytest.mark.slow
def test_the_estimate_is_the_diagram_of_the_exported_answers(boss, make_project, site):
    boss.label(make_project(items=150, budget=90, strategy="s2"), 90)
    drain(site)
    rows = list(csv.DictReader(io.StringIO(export(boss, "labels").text.lstrip("\ufeff"))))
    points = np.array([[float(row["x"]), float(row["y"])] for row in rows])
    points = (points - points.mean(axis=0)) / points.std(axis=0)
    answered = [at for at, row in enumerate(rows) if row["source"] == "answered"]
    offline = labeler.persistence(points[answered], [rows[at]["label"] for at in answered]).h1
    live = boss(ESTIMATE)["answered"]["h1"]
    assert (len(answered), len(live)) == (90, len(offline)) and live
    assert labeler.bottleneck(live, offline) < 1e-4
    assert "disc" in export(boss, "report").text.partition("</title>")[0]
    assert json.loads(export(boss, "diagrams").text)["answered"]["h1"] == live


def test_more_than_two_classes_are_each_set_against_the_rest(boss, truth, site):
    boss("POST /projects/disc/classes", {"name": "edge"})
    boss.label(truth | dict.fromkeys(list(truth)[::3], "edge"), 15)
    drain(site)
    estimate = boss(ESTIMATE, positive_class="edge")["answered"]
    assert estimate["positive_class"] == "edge"
    assert estimate["per_class"].keys() == {"out", "in", "edge"}
    assert estimate["h1"] == estimate["per_class"]["edge"]["h1"]
    assert "'edge'" in boss.refused(ESTIMATE, positive_class="corner")


def export(boss, content, **query):
    reply = boss.send("GET", f"/projects/disc/exports/{content}", query_string=query)
    assert reply.status_code == 200
    assert reply.headers["Content-Disposition"].startswith("attachment")
    return reply


def test_the_answer_log_and_the_graph_are_exported(boss, truth):
    asked = [query["item"]["id"] for query in boss.label(truth, 3)]
    log = map(json.loads, export(boss, "answers", format="jsonl").text.splitlines())
    assert [(line["id"], line["label"]) for line in log] == [(id_, truth[id_]) for id_ in asked]
    assert len(nx.read_graphml(io.BytesIO(export(boss, "graph").data))) == len(truth)


@pytest.mark.parametrize(("format", "start"), [("xlsx", b"PK"), ("parquet", b"PAR1")])
def test_labels_are_exported_in_the_format_asked_for(boss, truth, format, start):
    assert export(boss, "labels", format=format).data.startswith(start)
