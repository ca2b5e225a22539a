import json

import numpy as np
import pytest

from tests.cli.projects.test_model import run


@pytest.mark.slow
def test_a_simulated_annotator_stops_at_a_settled_shape_with_no_worker(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LABELER_HOME", str(tmp_path / "home"))
    points = np.random.default_rng(0).uniform(-1, 1, (600, 2))
    rows = (f"{x:.4f},{y:.4f},{'in' if np.hypot(x, y) < 0.6 else 'out'}\n" for x, y in points)
    (tmp_path / "pool.csv").write_text("x,y,label\n" + "".join(rows))
    shape = "--goal shape --positive-class in --pause-when-stable"
    run(f"project create p pool.csv --classes out,in --budget 400 {shape}")
    assert "The project is paused" in run("project simulate p --label-column label").stdout
    assert json.loads(run("project status p --json").stdout)["spent"] < 400
