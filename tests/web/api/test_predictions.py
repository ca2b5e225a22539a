import numpy as np
import pytest

import labeler

NEW = [{"id": "n1", "x": 0.1, "y": "0"}, {"y": 0.9, "x": -0.9, "id": "n2"}, {"x": 50, "y": 0}]


def test_the_route_and_the_file_agree_and_follow_the_answers(boss, ann, truth, tmp_path):
    assert "two classes" in boss.refused("POST /projects/disc/predictions", {"items": NEW}, 409)
    ann.label(truth, 30)
    found = boss("POST /projects/disc/predictions", {"items": NEW})["predictions"]
    assert [(one["id"], one["label"]) for one in found[:2]] == [("n1", "in"), ("n2", "out")]
    assert [one["unfamiliar"] for one in found] == [False, False, True]

    (tmp_path / "model").write_bytes(held := boss.send("GET", "/projects/disc/exports/model").data)
    loaded = labeler.load_model(tmp_path / "model")
    confidence = loaded.predict_proba(np.array([[0.1, 0], [-0.9, 0.9], [50, 0]])).max(axis=1)
    assert confidence == pytest.approx([one["confidence"] for one in found], abs=1e-4)
    assert loaded.about["labels"] == 30
    assert not any(word in held for word in (b'"side"', b'"ann"', b"manager"))

    ann.label(truth, 1)
    assert boss.send("GET", "/projects/disc/exports/model").data != held


@pytest.mark.parametrize(
    "items", [[], [{"x": 1}], [[1, 2, 3]], ["a text"], [{"x": 1, "y": 2}, "a"], [[1e300, 0]], [{}]]
)
def test_items_that_do_not_fit_are_refused(boss, ann, truth, items):
    ann.label(truth, 8)
    assert boss.refused("POST /projects/disc/predictions", {"items": items})
