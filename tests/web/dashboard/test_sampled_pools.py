"""What pages, the API and commands show of a pool that is sampled, or still being prepared."""

import csv
import io
import re

import networkx as nx
import numpy as np
import pytest

from labeler.graph import sample
from labeler.service.access import OPERATOR
from labeler.service.dispatch import drain
from labeler.service.importing import preparing
from labeler.service.items import item_map
from labeler.service.jobs import claims, kinds
from labeler.service.projects import exports
from labeler.service.projects.managing import get_project
from labeler.service.results import pool_map
from labeler.service.studies import ordering
from tests.pools.kinds.samples import SAMPLES
from tests.service.importing.large import submit
from tests.web.boards import DECIDE, import_labels, table, words


@pytest.fixture
def boss(client_for, manager):
    return client_for(manager)


@pytest.fixture
def truth(site, make_project, monkeypatch, tmp_path):
    """The graph holds 50 of the 120 items, and the first 100 have their labels."""
    monkeypatch.setattr(sample, "MOST_ROWS", 50)
    truth = make_project(items=120)
    import_labels(site, tmp_path, dict(list(truth.items())[:100]))
    drain(site)
    return truth


def test_progress_is_shown_until_the_pool_is_prepared(site, boss, api_for, manager, monkeypatch):
    monkeypatch.setattr(preparing, "FIRST_SECONDS", 0)
    monkeypatch.setattr(preparing, "FEWEST_ROWS", 10)
    submit(site, *SAMPLES["text"](range(40)))
    api, address = api_for(manager), "/api/v1/projects/large"
    assert api.get(f"{address}/progress").json["preparation"]["step"] == "Waiting for a worker"
    [job] = (job for job in claims.due_jobs(site) if job.kind == kinds.PREPARE)
    claims.report_progress(site, claim := claims.claim_job(site, job), "Encoding the texts", 0.25)
    shown = words(boss.get("/projects/large").text)
    assert re.search("10 of 40 items are prepared.*Encoding the texts… 25%", shown)
    assert api.get(address).json["unprepared"] == 30
    claims.release(site, claim)
    drain(site)
    assert "are prepared" not in boss.get("/projects/large").text
    assert api.get(f"{address}/progress").json["preparation"] is None


def test_maps_and_the_graph_show_the_sample_and_say_so(site, boss, truth):
    rows, points = sample.sample_rows(0, 120), np.random.default_rng(0).uniform(-1, 1, (120, 2))
    standardized = (points - points.mean(axis=0)) / points.std(axis=0)
    answered = pool_map.answer_layer(site, OPERATOR, "disc")["answered"]
    assert sorted(answered["rows"]) == rows[rows < 100].tolist()
    np.testing.assert_allclose(answered["x"], standardized[answered["rows"], 0], atol=1e-3)
    assert pool_map.region_layer(site, OPERATOR, "disc")["backdrop"]["rows"] == rows.tolist()
    plane = item_map.plane_of(site, project := get_project(site, OPERATOR, "disc"))
    places = [item_map.place_of(site, project, plane, row) for row in range(120)]
    np.testing.assert_allclose(places, points, atol=1e-4)
    for page in ("", "/boundary", "/data"):
        assert "random sample" in boss.get(f"/projects/disc{page}").text
    graphml = b"".join(exports.export(site, OPERATOR, "disc", "graph", "graphml").chunks)
    assert set(nx.read_graphml(io.BytesIO(graphml))) == {f"p{row}" for row in rows}
    assert b"A random sample of 50 of the 120 items." in graphml


def test_studies_go_by_the_sample_and_their_pick_covers_every_item(site, boss, truth):
    file = io.BytesIO(table(lazy=dict.fromkeys(truth, "out"), right=truth).encode()), "models.csv"
    boss.post(f"{DECIDE}/classifier", data={"predictions": file})
    kernel = ordering.choose_kernel(site, OPERATOR, "disc", "answered")
    drain(site)
    page = boss.get(DECIDE).text
    assert "Recommended: right" in words(page) and "random sample of 50 items" in page
    assert claims.get_job(site, OPERATOR, "disc", kernel.id).result["sample"] == 50
    download = boss.get(re.search(rf"{DECIDE}/predictions/\d+", page)[0])
    picked = csv.DictReader(io.StringIO(download.data.decode("utf-8-sig")))
    assert {row["id"]: row["label"] for row in picked} == truth
