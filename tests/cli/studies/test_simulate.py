import json

import numpy as np
import pytest
from click.testing import CliRunner

from labeler.cli.main import main
from labeler.studies.shapes import two_circles


def simulate(*words):
    return CliRunner().invoke(main, ["simulate", *map(str, words)], catch_exceptions=False)


def document(*words):
    return json.loads(simulate(*words, "--json").stdout)


@pytest.fixture
def pool(tmp_path):
    path = tmp_path / "pool.csv"
    table = np.column_stack(two_circles(300))
    np.savetxt(path, table, "%g", delimiter=",", header="x,y,side", comments="")
    return path, "--label-column", "side", "--budget", 12, "--processes", 1


def test_json_has_a_run_for_each_strategy_and_seed(pool):
    strategies = "--strategy", "s2", "--strategy", "passive"
    result = document(*pool, *strategies, "--seeds", 2, "--checkpoints", "12,5")
    assert result["items"] == 300
    assert result["truth"]["loops"] >= 1
    runs = result["runs"]
    assert [(run["strategy"], run["seed"]) for run in runs] == [
        (strategy, seed) for strategy in ("s2", "passive") for seed in (0, 1)
    ]
    for run in runs:
        assert len(set(run["queries"])) == 12
        assert run["stop_advised_at"] is None
        assert [point["labels"] for point in run["checkpoints"]] == [5, 12]
        last = run["checkpoints"][-1]
        assert last["answered"].keys() >= {"bottleneck", "error", "loops"}
        assert last["completed"].keys() >= {"bottleneck", "error", "loops", "wrong_labels"}


def test_tags_are_scored_by_their_mean_f1(tmp_path):
    points = np.random.default_rng(0).uniform(-1, 1, (150, 2)).round(3)
    tags = ["|".join(["right"] * int(x > 0) + ["top"] * int(y > 0)) for x, y in points]
    rows = (f"{x},{y},{own}\n" for (x, y), own in zip(points, tags, strict=True))
    (path := tmp_path / "tags.csv").write_text("x,y,tags\n" + "".join(rows))
    words = path, "--label-column", "tags", "--multilabel", "--budget", 20, "--checkpoints", 20
    result = document(*words)
    (last,) = result["runs"][0]["checkpoints"]
    assert result["classes"] == list(last["completed"]["per_class"]) == ["right", "top"]
    assert last["completed"]["mean_f1"] >= max(0.8, 1 - last["completed"]["wrong_labels"] / 150)
    assert last["shares"]["top"]["truth"] == pytest.approx(np.mean(points[:, 1] > 0))
    assert "Mean F1" in simulate(*words, "--noise", 0.2, "--strategy", "s2").stdout
    assert "describes no class" in simulate(*words, "--guidelines", "guidelines.txt").stderr


def test_the_truth_may_come_from_a_second_file(pool, tmp_path):
    rows = [line.rpartition(",") for line in pool[0].read_text().splitlines()]
    bare, truth = tmp_path / "bare.csv", tmp_path / "truth.csv"
    bare.write_text("\n".join(row[0] for row in rows))
    truth.write_text("id,side\n" + "\n".join(f"{i},{row[2]}" for i, row in enumerate(rows[1:])))
    assert document(bare, "--truth", truth, *pool[1:]) == document(*pool)


def test_it_prints_a_table_and_draws_a_plot(pool, tmp_path):
    result = simulate(*pool, "--standard", "consensus", "--plot", tmp_path / "errors.svg")
    assert "went by consensus in 1 of 1 runs" in result.stdout
    assert "s2-guided" in result.stdout
    assert 'advised "stable" in 0 of 1' in result.stdout
    assert "Completed estimate" in (tmp_path / "errors.svg").read_text()


@pytest.mark.slow
def test_a_run_ends_once_its_targets_are_guaranteed_and_says_when_they_were_met(pool):
    targets = "--target-accuracy", 0.85, "--target-recall", "1=0.7", "--until-stable"
    (run,) = document(*pool, "--budget", 200, "--checkpoints", 4, *targets)["runs"]
    assert run["checkpoints"][0]["completed"]["wrong_labels"] > 0.15 * 300
    assert 4 < run["targets_met_at"] < run["stop_advised_at"] == len(run["queries"]) < 200
    assert run["at_stop"]["recall"]["1"] >= 0.7
    assert run["advice"]["guarantee"]["recall"]["1"]["holds"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("--budget", 0), "budget"),
        (("--checkpoints", "5,x"), "'5,x'"),
        (("--checkpoints", "13"), "Checkpoint 13"),
        (("--noise", 5), "noise"),
        (("--noise", "nan"), "noise"),
        (("--target-accuracy", 95), "target accuracy"),
        (("--seed", 1, "--seeds", 2), "not both"),
        (("--label-column", "colour"), "colour"),
    ],
)
def test_a_mistake_is_named(pool, words, cause):
    result = simulate(*pool, *words)
    assert result.exit_code == 2
    assert cause in result.stderr


@pytest.mark.slow
def test_a_seed_gives_the_same_run_alone_and_in_a_child_process(pool):
    together = document(*pool, "--budget", 60, "--seeds", 2, "--processes", 2)
    assert together["runs"][1:] == document(*pool, "--budget", 60, "--seed", 1)["runs"]
