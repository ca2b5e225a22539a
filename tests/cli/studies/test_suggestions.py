"""`labeler simulate --suggestions`."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from labeler.cli.main import main


@pytest.mark.slow
def test_a_simulation_takes_each_file_as_a_source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    pool = pd.DataFrame(random.normal(size=(120, 4)), columns=list("abcd"))
    pool.assign(label=(labels := random.choice(["x", "y"], 120))).to_csv("pool.csv", index=False)
    pd.DataFrame({"label": labels}).to_csv("good.csv", index=False)
    pd.DataFrame({"id": [3, 1], "label": "x"}).to_csv("few.csv", index=False)
    command = "simulate pool.csv --label-column label --budget 6 --checkpoints 6 --json"
    done = CliRunner().invoke(main, f"{command} --suggestions good.csv --suggestions few.csv")
    (run,) = json.loads(done.stdout)["runs"]
    assert [(one["name"], one["items"]) for one in run["advice"]["suggestions"]] == [
        ("good", 120),
        ("few", 2),
    ]
    assert run["checkpoints"][0]["completed"]["wrong_labels"] < 20  # of coin flips
