import numpy as np
import pytest

from labeler.studies.reproduction import li


@pytest.mark.slow
def test_figure_4_s2_has_the_diagram_at_half_the_pool_and_passive_has_not(data, monkeypatch):
    monkeypatch.setattr(li, "CIRCLE_SHARES", (0.5,))
    trials = [li.circles_trial(data, seed)["arms"] for seed in range(5)]
    assert np.median([trial["S²"]["error"] for trial in trials]) <= 0.2
    assert np.median([trial["Passive"]["error"] for trial in trials]) >= 0.5


@pytest.mark.slow
def test_a_banknote_trial_is_consistent(data):
    trial = li.selection_trial(data, "banknote", seed=0)
    for arm in trial["arms"].values():
        assert arm["distance"][0] > 0
        assert arm["distance"][-1] < 1e-9
    for family in trial["families"].values():
        assert set(family["rules"]["agreement"]) <= set(family["bank"])
        assert family["rules"]["agreement"][0] < np.mean(family["bank"])
        assert len({arm["topology"][-1] for arm in family["arms"].values()}) == 1
