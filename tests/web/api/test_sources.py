"""Judging sources of guesses through the API."""

from dataclasses import asdict

import pytest

from labeler import Client
from labeler.service.dispatch import drain
from tests.web.api.test_suggestions import give

PATH = "/projects/disc/sources"


def erring(truth, every):
    other = {"in": "out", "out": "in"}
    return {id_: truth[id_] if at % every else other[truth[id_]] for at, id_ in enumerate(truth)}


def test_test_items_score_a_source_and_are_never_shown(boss, make_project, site):
    truth = make_project(test_items=20, standard="one-answer")
    give(boss, erring(truth, 2), source="half")
    give(boss, truth, source="right")
    assert [one["accuracy"] for one in boss(f"GET {PATH}")["sources"]] == [None, None]
    boss.label(truth, 40)
    drain(site)
    found, tests = boss(f"GET {PATH}"), boss.column("/projects/disc/items", "id", status="test")
    half, right = (one["accuracy"] for one in found["sources"])
    assert half["low"] < 0.5 < half["high"] < right["low"] and found["sources"][0]["draws"] >= 15
    assert found["comparisons"][0]["better"] == "right"
    record = boss("GET /projects/disc/estimate")["advice"]["suggestions"][0]
    assert [record[key] for key in ("accuracy", "low", "high")] == [
        half[key] for key in ("estimate", "low", "high")
    ]
    mistakes = boss(f"POST {PATH}/mistakes", {"source": "half", "more": 200})["mistakes"]
    assert mistakes and len(tests) == 20 and not {one["id"] for one in mistakes} & {*tests}
    assert all(one["answer"] == truth[one["id"]] != one["guess"] for one in mistakes)


@pytest.mark.slow
def test_a_later_source_is_not_scored_on_the_examples_of_an_earlier_one(
    boss, make_project, address
):
    truth = make_project(budget=60, standard="one-answer")
    give(boss, first := erring(truth, 3), source="v1")
    boss.label(truth, 60)
    mistakes = boss(f"POST {PATH}/mistakes", {"source": "v1", "more": 4})["mistakes"]
    assert len(mistakes) == 4
    assert boss(f"POST {PATH}/mistakes", {"source": "v1", "more": 0})["mistakes"] == mistakes
    give(boss, first | {one["id"]: one["answer"] for one in mistakes}, source="v2")
    found = boss(f"GET {PATH}")
    before, after = found["sources"]
    assert (before["items"], before["shown"], before["accuracy"]["low"]) == (60, 0, 40 / 60)
    assert after["shown"] == 60 - after["items"] >= 4
    assert found["comparisons"][0]["differ"] == 0 and not found["comparisons"][0]["better"]
    with Client(address, boss.token) as client:
        project = client.project("disc")
        assert asdict(project.judge_sources()) == found
        assert [*map(asdict, project.mistakes("v1", more=0))] == mistakes
    assert "'v1', 'v2'" in boss.refused(f"POST {PATH}/mistakes", {"source": "v3"}, 404)
    assert "0 to 200" in boss.refused(f"POST {PATH}/mistakes", {"source": "v1", "more": 201})
