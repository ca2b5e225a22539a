import json

import pytest
from click.testing import CliRunner

from labeler.cli.main import main
from tests.weekly import Weekly


def run(command, status=0, given=None):
    result = CliRunner().invoke(main, command, input=given, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stdout if status == 0 else result.stderr


@pytest.fixture
def weekly(site, tmp_path, make_annotator, monkeypatch):
    monkeypatch.setenv("LABELER_HOME", str(site.home))
    return Weekly(site, tmp_path, make_annotator, {})


def test_batches_need_no_server(weekly):
    weekly.answer(most=12)
    file = weekly.file(weekly.items("m", 9))
    assert "9 items, as the batch w1" in run(f"project add-items weekly {file} --batch w1")
    lines = "\n".join(map(json.dumps, weekly.items("n", 6)))
    for added in (6, 0):
        assert (
            json.loads(run("project send-items weekly - --batch w2 --json", given=lines))["added"]
            == added
        )
    assert "as JSON" in run("project send-items weekly -", 2, "{")
    assert "until it is closed" in run("export weekly --batch w2", 2)
    run("project batch weekly w2 close")
    run("project batch weekly initial seal")
    listed = json.loads(run("project batches weekly --json"))
    assert [one["state"] for one in listed] == ["sealed", "checking", "waiting"]
    rows = map(json.loads, run("export weekly --batch w2 --format jsonl").splitlines())
    assert {row["id"]: row["label"] for row in rows} == {f"n{at}": "abc"[at % 3] for at in range(6)}
    assert run("export weekly --content changes").split()[0].endswith("delivered,label,change")


def test_a_simulation_goes_by_the_days_of_a_column(weekly):
    items = weekly.items("m", 120)
    rows = [
        item
        | {"at": f"2027-03-0{2 - at % 2} 09:{at % 60:02}:00", "label": weekly.truth[item["id"]]}
        for at, item in enumerate(items)
    ]
    command = f"simulate {weekly.file(rows)} --label-column label --budget 99 --target-accuracy 0.8"
    (days,) = json.loads(run(f"{command} --batch-column at --json"))["runs"]
    assert [
        (x["name"], x["items"], x["guaranteed"], x["wrong_labels"]) for x in days["batches"]
    ] == [
        ("2027-03-02", 60, True, 0),
        ("2027-03-01", 60, True, 0),
    ]
    assert "own batch alone" in run(f"{command} --batch-sizes 60,30 --ignore-column at")
    assert "goal labels" in run(f"{command} --batch-sizes 60 --goal count", 2)
