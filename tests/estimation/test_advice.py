"""Each condition of "stable", taken away in turn from a history that meets them all."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest

from labeler.estimation.advice import KEEP_GOING, STABLE, advise
from labeler.estimation.audit import audit_of
from labeler.estimation.snapshot import Snapshot, Window

BARS = [[0.7, 1.4], [0.8, 1.2]]


ANGLES = np.arange(2000) * np.pi / 10
# Each twenty rows lie on a circle of their own.
POINTS = np.column_stack([np.cos(ANGLES) + 5 * (np.arange(2000) // 20), np.sin(ANGLES)])


def confirmed(*circles):
    carriers = [list(range(20 * circle, 20 * circle + 20)) for circle in circles]
    return {"loops": [{"classes": [0, 1], "carrier": rows} for rows in carriers]}


def diagram(h1=BARS, **changes):
    found = {"h1": h1, "loops": len(h1), "max_scale": 1.5}
    return {"per_class": [found | changes]}


def window(right=20, wrong=0, **changes):
    audits = [[item, 0, int(item >= right)] for item in range(right + wrong)]
    return replace(Window(25, audits, changed=0.0), **changes)


def history(h1=BARS, **latest):
    shape = {"completed": diagram(h1), "confirmed": confirmed(*range(len(h1)))}
    settled = [
        Snapshot(count, count, 2, 1800, 0.01, 0.02, 0.001, window(), **shape)
        for count in range(100, 225, 25)
    ]
    return [*settled[:-1], replace(settled[-1], **latest)]


def test_a_settled_history_is_stable():
    advice = advise(history(), 0.95, POINTS)
    assert (advice.verdict, advice.no_shape) == (STABLE, False)
    assert "2 loops" in advice.headline
    assert all(reason.ok for reason in advice.reasons)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"confirmed": confirmed(0)}, "still changing"),
        ({"confirmed": confirmed(0, 7)}, "still changing"),
        ({"completed": diagram([[0.7, 1.4], [0.8, 1.3]])}, "still changing"),
        ({"window": window(wrong=20)}, "short of the target"),
        ({"window": window(wrong=3)}, "too few checks"),
        ({"window": window(surprises=[[900, 0, 1]])}, "1 of the last 75"),
        ({"window": window(changed=0.05)}, "changed 5.0%"),
        ({"expected_error": 0.04}, "4.0% to be wrong"),
        ({"unseen_share": 0.05}, "about 100 items"),
        ({"classes_seen": 1}, "no boundary yet"),
    ],
)
def test_any_one_doubt_means_keep_going_and_is_named(change, cause):
    advice = advise(history(**change), 0.95, POINTS)
    assert advice.verdict == KEEP_GOING
    assert any(cause in reason.text and not reason.ok for reason in advice.reasons)


def test_no_answers_mean_keep_going():
    assert advise([], 0.95, POINTS).verdict == KEEP_GOING


def test_without_a_shape_the_audit_leads_and_the_target_decides():
    poor = history([], window=window(wrong=12))
    advice = advise(poor, 0.95, POINTS)
    assert (advice.verdict, advice.no_shape) == (KEEP_GOING, True)
    assert "100 of 112" in advice.headline
    assert "no shape above noise" in advice.headline
    assert advise(poor, 0.8, POINTS).verdict == STABLE


def test_a_corrected_slip_is_neither_a_miss_nor_a_surprise():
    slipped = window(wrong=1, surprises=[[20, 0, 1]], revisions=[[20, 0]])
    advice = advise(history(window=slipped), 0.95, POINTS)
    assert (advice.verdict, advice.audit.accuracy) == (STABLE, 1)


def test_a_check_whose_answers_are_tied_is_left_out():
    assert audit_of(history(window=window(wrong=1, revisions=[[20, -1]]))).queries == 100


def test_the_interval_is_clopper_and_pearson_s():
    audit = audit_of(history(window=window(wrong=7)))
    assert (audit.low, audit.high) == pytest.approx(binomtest(100, 107).proportion_ci())


def test_checks_of_an_early_and_different_completion_do_not_count():
    early = replace(history()[0], count=50, window=window(0, 30, changed=0.3))
    assert audit_of([early, *history()]).accuracy == 1


def test_a_snapshot_survives_storage():
    snapshot = history()[-1]
    assert Snapshot.from_dict(snapshot.to_dict() | {"completion": "v1"}) == snapshot


def test_bars_that_are_not_confirmed_hold_nothing_up():
    advice = advise(history([], completed=diagram(BARS)), 0.95, POINTS)
    assert (advice.verdict, advice.no_shape) == (STABLE, True)
