import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import labeler

TRUTH = np.arange(180) % 3
X = 9 * np.eye(4)[TRUTH] + np.random.default_rng(0).normal(size=(180, 4))


def started(pool=X[:60], **chosen):
    return labeler.ActiveLabeler(pool, range(3), 0.8, standard="one-answer", **chosen)


def finish(loop, most=999):
    asked = []
    while len(asked) < most and not loop.advice().is_stable and (query := loop.ask()):
        loop.tell(query.item, TRUTH[query.item])
        asked.append(query.item)
    return asked


def test_batches_are_checked_in_turn_sealed_and_taken_up_again(tmp_path):
    loop = started()
    finish(loop)
    first = loop.labels()
    assert loop.add_items(X[60:120], batch="w1") == range(60, 120)
    loop.add_items(X[120:], batch="w2")
    assert [one.state for one in loop.batches()] == ["sealed", "checking", "waiting"]
    assert np.array_equal(loop.labels("initial"), first)
    asked = finish(loop, most=3)
    loop.save(tmp_path / "work")

    again = started()
    again.add_items(X[60:120], batch="w1")
    again.add_items(X[120:], batch="w2")
    rest = finish(again.resume(tmp_path / "work"))
    assert rest == finish(loop)
    weeks = [row // 60 for row in asked + rest]
    assert weeks == sorted(weeks)
    assert [one.answers for one in again.batches()[1:]] == [weeks.count(1), weeks.count(2)]
    assert all(one.is_guaranteed for one in again.batches())
    assert "In the batch 'w2'" in again.advice().headline
    assert again.ask() is None

    again.tell(asked[0], wrong := (TRUTH[asked[0]] + 1) % 3)
    assert again.changes() == {asked[0]: (TRUTH[asked[0]], wrong)}
    assert np.array_equal(again.labels("w1"), TRUTH[60:120])
    assert again.labels()[asked[0]] == wrong
    with pytest.raises(labeler.InputError, match="already"):
        again.add_items(X[:5], batch="W1")


def test_items_with_no_batch_just_join_the_pool_and_reach_ones_own_estimator():
    frame = pd.DataFrame(X, columns=list("wxyz"))
    own = make_pipeline(make_column_transformer(("passthrough", ["w", "x"])), LogisticRegression())
    loop = started(frame[:60], estimator=own)
    loop.tell_many(dict(enumerate(TRUTH[:30])))
    loop.add_items(frame[60:])
    assert loop.batches() == []
    assert np.array_equal(loop.labels(), TRUTH)
    assert loop.item(179) == {name: str(value) for name, value in frame.iloc[179].items()}


def test_another_goal_takes_no_batch():
    with pytest.raises(labeler.InputError, match="need the goal labels"):
        started(goal="count").add_items(X[60:], batch="w1")
