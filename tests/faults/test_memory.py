"""A computation needs more memory than it may have."""

import numpy as np
import pytest

from labeler.loop import shape_steps
from labeler.service.jobs import claims, kinds
from labeler.topology.settings import TopologySettings
from labeler.worker.lane import Lane
from labeler.worker.settings import Caps

pytestmark = pytest.mark.slow


def test_a_diagram_that_exhausts_its_memory_falls_back_to_landmarks(site, caplog):
    # The exact diagram of this pool takes about 400 MB, and landmarks a tenth of that.
    points = np.random.default_rng(0).uniform(-1, 1, (11_000, 20)).astype(np.float32)
    pool = (np.arange(len(points)), points, np.hypot(*points.T[:2]) < 0.8)
    lane, claim = Lane(site, Caps(megabytes=300), None), claims.Claim(1, 1, kinds.COMPLETED, "")
    try:
        (found,) = lane._compute(claim, shape_steps.diagrams, *pool, [True], TopologySettings())
    finally:
        lane.stop()
    assert found["approximate"] and "more than its 300 MB" in caplog.text


def test_a_fit_that_exhausts_its_memory_is_reported_while_eight_clients_label(trial):
    def failures():
        return trial.get(server, "/estimate").json()["failures"]

    trial.create_project(shape=(3000, 2), imported=20)
    server, worker = trial.serve("--no-worker"), trial.worker("--max-megabytes", 250)
    crowd = trial.load(server)
    assert "more than its 250 MB" in crowd.wait_for(failures, "the cap to be reached")[0]["reason"]
    crowd.finish()
    worker.terminate()
    trial.worker()
    trial.check(server)
    assert not crowd.setbacks
