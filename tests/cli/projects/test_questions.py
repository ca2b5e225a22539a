"""The commands, with a project that asks several questions."""

import json

import pytest

from tests.cli.projects.test_model import run
from tests.finishing import records
from tests.questioned import write_questioned


@pytest.mark.slow
def test_questions_are_added_simulated_and_exported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LABELER_HOME", str(tmp_path / "home"))
    _, truth = write_questioned(tmp_path, 12)
    run("project create p pool.csv --classes loan,savings,travel --budget 12 --standard one-answer")
    run("project rename-question p label topic")
    run("project add-question p tags --classes card,fee,late --multilabel --standard one-answer")
    run("project add-question p urgency --classes calm,urgent --standard one-answer")
    run("project simulate p --truth truth.csv")
    rows = records(run("export p").stdout)
    assert {row["id"]: (row["topic"], row["urgency"]) for row in rows} == {
        id_: (own["topic"], own["urgency"]) for id_, own in truth.items()
    }
    assert [one["verdict"] for one in json.loads(run("project questions p --json").stdout)] == [
        "stable"
    ] * 3
    assert "urgency" in run("project status p").stdout
    assert (
        json.loads(run("export p --content guarantee --question tags").stdout)["question"] == "tags"
    )
    run("project change p --budget 20")
    run("project remove-items p t0")
    run("export-model p m.labeler --question urgency")
    run("project remove-question p tags")
    assert "tags" not in records(run("export p").stdout)[0]


def test_several_label_columns_are_replayed_together(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = "".join(f"{n / 7},{n % 5}.5,{'ab'[n < 8]},{'cd'[n % 5 < 2]}\n" for n in range(16))
    (tmp_path / "pool.csv").write_text(f"x,y,one,two\n{rows}")
    found = run("simulate pool.csv --questions one,two --budget 16 --standard one-answer --json")
    runs = json.loads(found.stdout)["runs"]
    assert [(one["question"], one["accuracy"]) for one in runs] == [("one", 1), ("two", 1)]
    assert all(one["stable_from"] for one in runs)
