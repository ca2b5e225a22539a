import csv
import json

import numpy as np
import pytest
from click.testing import CliRunner

from labeler.cli.main import main

X = np.random.default_rng(0).uniform(-1, 1, (300, 2))
TRUTH = np.where(np.linalg.norm(X, axis=1) < 0.6, "in", "out")
IDS = [f"{row:03}" for row in range(300)]


def write(name, **columns):
    with open(name, "w", newline="") as file:  # noqa: PTH123
        csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])


def run(line):
    options = ["--id-column", "sku", "--label-column", "y", "--processes", "1"]
    return CliRunner().invoke(main, ["select-model", *options, *line.split()])


def document(line):
    result = run(f"{line} --json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("full.csv", sku=IDS, a=X[:, 0], b=X[:, 1], y=TRUTH)
    write("part.csv", sku=IDS, a=X[:, 0], b=X[:, 1], y=[*TRUTH[:80], *[""] * 220])
    line = np.where(X[:, 0] > 0, "IN", "OUT")
    write("models.csv", id=IDS[::-1], line=line[::-1], **{"disc:in": 0.9 * (TRUTH == "in")[::-1]})


@pytest.mark.slow
def test_it_ranks_a_file_of_predictions_and_exports_the_pick(tmp_path):
    result = run("part.csv --predictions models.csv --export best.csv --plot side.png")
    assert "Recommended, by agreement: disc" in result.stdout
    assert "80 are answered" in result.stdout
    assert "not test error" in result.stdout
    rows = list(csv.DictReader((tmp_path / "best.csv").read_text().splitlines()))
    assert [(row["id"], row["label"]) for row in rows] == list(zip(IDS, TRUTH, strict=True))
    assert {row["confidence"] for row in rows} == {"0.9", "1.0"}
    assert (
        "300 labels that no person gave"
        in CliRunner().invoke(main, "simulate part.csv --truth best.csv --budget 9").stderr
    )
    assert document("part.csv --predictions best.csv")["recommended"]["name"] == "label"
    assert (tmp_path / "side.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_an_exports_inferred_labels_are_not_answers():
    sources = ["answered"] * 80 + ["inferred"] * 220
    write(
        "export.csv",
        id=IDS,
        label=TRUTH,
        source=sources,
        a=X[:, 0],
        b=X[:, 1],
        confidence=[1] * 300,
    )
    result = CliRunner().invoke(main, "select-model export.csv --predictions models.csv --json")
    assert json.loads(result.stdout) == document("part.csv --predictions models.csv")


def test_labels_may_come_from_a_second_file():
    write("bare.csv", sku=IDS, a=X[:, 0], b=X[:, 1])
    write("answers.csv", sku=IDS[:80], y=TRUTH[:80])
    assert document("bare.csv --labels answers.csv --predictions models.csv")["answered"] == 80


def test_classifiers_of_one_name_in_two_files_both_count():
    write("more.csv", sku=IDS, line=TRUTH)
    names = document("part.csv --predictions models.csv --predictions more.csv")["rankings"]
    assert set(names["topology"]) == {"models: line", "models: disc", "more: line"}


def test_a_bank_is_not_judged_on_its_training_items_but_exports_them(tmp_path):
    result = document("full.csv --bank tree --train-size 100 --budget 40 --export best.jsonl")
    assert (result["items"], result["answered"], len(result["candidates"])) == (200, 40, 27)
    assert 0 < result["rules"]["agreement"]["true_error"] < 0.2
    assert len((tmp_path / "best.jsonl").read_text().splitlines()) == 300


def test_a_bank_may_be_trained_on_another_file():
    write("train.csv", y=TRUTH, b=X[:, 1], a=X[:, 0], sku=IDS)
    result = document("full.csv --bank knn --train train.csv")
    assert result["recommended"]["name"] == "knn k=1"
    assert result["candidates"][0]["answered_error"] == 0


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("part.csv --predictions short.csv", "1 missing id ('299') and 1 unknown id ('999')"),
        ("part.csv --predictions models.csv --budget 20", "220 are blank"),
        ("part.csv --train-size 80", "leaves none"),
        ("part.csv --export best.txt", "--export must end"),
        ("part.csv --export ./part.csv", "would overwrite"),
        ("part.csv --positive-class up", "'up'"),
    ],
)
def test_a_mistake_exits_2_with_its_cause(line, cause):
    write("short.csv", id=[*IDS[:-1], "999"], svm=TRUTH)
    result = run(line)
    assert result.exit_code == 2
    assert cause in result.stderr


@pytest.mark.slow
def test_texts_are_completed_as_a_project_completes_them():
    random = np.random.default_rng(0)
    kinds = random.choice(["refund", "delivery", "password"], 150)
    filler = [f"{a}{b}{c}" for a in "bdgklmprst" for b in "aeiou" for c in "nrst"]
    texts = [" ".join([*random.choice(filler, 6), kind + random.choice(filler)]) for kind in kinds]
    write("texts.csv", sku=IDS[:150], text=texts, y=[*kinds[:18], *[""] * 132])
    for line in (
        "project create texts texts.csv --classes delivery,password,refund --budget 9"
        " --id-column sku --label-column y",
        "export texts -o project.csv",
    ):
        assert CliRunner(env={"LABELER_HOME": "home"}).invoke(main, line).exit_code == 0
    assert document("texts.csv --predictions project.csv")["candidates"][0]["agreement"] == 1
