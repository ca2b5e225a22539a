"""An estimate needs more memory than it may have, while eight clients label."""

import pytest

pytestmark = pytest.mark.slow


def test_an_estimate_that_exhausts_its_memory_falls_back_to_landmarks(trial, tmp_path):
    # With these labels to start from, the exact diagram is well past the cap and landmarks are not.
    trial.create_project(shape=(11_000, 20), imported=400)
    server = trial.serve("--no-worker")
    crowd = trial.load(server)
    with (log := tmp_path / "log").open("w") as errors:
        trial.worker("--max-megabytes", 300, stderr=errors)
    crowd.wait_for(lambda: "more than its 300 MB" in log.read_text(), "the cap to be reached")
    estimates = trial.check(server)
    assert estimates["completed"]["approximate"] and not estimates["answered"]["approximate"]
    assert not crowd.setbacks
