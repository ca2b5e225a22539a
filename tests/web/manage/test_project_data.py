import io
import json

import networkx as nx
import openpyxl
import pyarrow.parquet as pq
import pytest

from labeler.service.dispatch import drain
from labeler.service.projects import managing
from labeler.service.projects.overview import overview
from tests.web.manage.forms import rows_of, run_imports

DATA = "/projects/disc/data"


@pytest.fixture
def truth(make_project):
    return make_project()


@pytest.fixture
def change(site, show, truth):
    """Send one of the page's forms, let its job run, and return what the page says of it."""

    def send(button, fill):
        assert "Waiting for a worker" in show(DATA).press(button, fill).text
        run_imports(site)
        return show(DATA).texts("#jobs li.block")[0]

    return send


def test_every_export_on_the_page_opens_in_its_own_reader(site, truth, show, reply, manager):
    item, page = reply(manager, "in"), show(DATA)
    drain(site)
    files = {
        link["aria-label"]: page.client.get(link["href"]).data
        for link in page.soup.select(".export a")
    }
    readers = {
        "CSV": lambda data: [row["id"] for row in rows_of(data)],
        "JSON Lines": lambda data: [json.loads(line)["id"] for line in data.splitlines()],
        "Parquet": lambda data: pq.read_table(io.BytesIO(data))["id"].to_pylist(),
        "Excel": lambda data: next(
            [cell.value for cell in column[1:]]
            for column in openpyxl.load_workbook(io.BytesIO(data)).active.columns
            if column[0].value == "id"
        ),
    }
    for form, ids in readers.items():
        assert ids(files[f"Labels as {form}"]) == list(truth)
        assert ids(files[f"Answer log as {form}"]) == [item.id]
    assert "answered" in json.loads(files["Diagrams as JSON"])
    assert not json.loads(files["Guarantee as JSON"])["guarantee"]["holds"]
    graph = nx.read_graphml(io.BytesIO(files["Graph as GraphML"]))
    assert f"Edges {graph.number_of_edges()}" in page.text


def test_items_are_added_once_and_answers_stay(change, reply, manager, exported):
    item, more = reply(manager, "in"), {"pool": ("more.csv", "id,x,y\nnew,0.1,0.2\n")}
    assert "Added 1 item." in change("Add the items", more)
    assert "Added 0 items." in change("Add the items", more)
    assert (len(exported()), exported()[item.id]["source"]) == (61, "answered")


def test_labels_and_gold_are_imported_for_free(site, manager, change):
    typed = ("done.csv", "id;first;second\np1;in;out\np2;out;in\n")
    assert "Failed" in change("Import the labels", {"labels": typed})
    said = change("Import the labels", {"labels": typed, "label_column": "second"})
    assert "Imported 2 labels." in said
    change("Import the labels", {"labels": ("gold.csv", "id,label\np3,in\n"), "gold": "on"})
    counts = overview(site, manager, "disc")
    assert (counts.class_counts, counts.gold, counts.spent) == ({"out": 1, "in": 2}, 1, 0)


def test_a_truth_must_be_whole(site, manager, change, truth):
    before = managing.get_project(site, manager, "disc").truth
    lines = ["id,label", *map(",".join, truth.items())]
    assert "1 has no label" in change("Use this truth", {"truth": ("t.csv", "\n".join(lines[:-1]))})
    assert "Done" in change("Use this truth", {"truth": ("t.csv", "\n".join(lines))})
    assert managing.get_project(site, manager, "disc").truth != before


def test_features_and_graph_are_switched_and_answers_stay(
    change, show, truth, reply, manager, exported
):
    item = reply(manager, "in")
    assert "to switch to" in show(DATA).press("Switch").text
    vectors = "id,a,b,c\n" + "".join(f"{id_},{n},{n % 7},{n % 3}\n" for n, id_ in enumerate(truth))
    assert "Done" in change("Switch", {"embeddings": ("own.csv", vectors), "graph": "knn:4"})
    assert "Features of each 3 Each is joined to its 4 nearest" in show(DATA).text
    assert exported()[item.id]["source"] == "answered"
