"""The goal of finding a class, in a notebook's loop and in simulations."""

import numpy as np
import pytest

from labeler import ActiveLabeler
from labeler.errors import InputError
from labeler.graph.build import build_geometry
from labeler.graph.spec import GraphSpec
from labeler.loop.problem import Problem
from labeler.studies.simulation.replay import Oracle, Replay
from labeler.targets.choice import FIND, Targets
from labeler.voting.standard import CONSENSUS

SIZE, WANTED = 300, 30
RANDOM = np.random.default_rng(0)
TRUTH = (RANDOM.permutation(SIZE) < WANTED).astype(int)
VECTORS = RANDOM.normal(size=(SIZE, 40))
VECTORS[:, 0] += 8 * TRUTH
VECTORS /= np.linalg.norm(VECTORS, axis=1, keepdims=True)
GEOMETRY = build_geometry(VECTORS, GraphSpec())[0]


def started(truth=TRUTH, level=0.9, strategy="s2-guided", **targets):
    chosen = Targets(**{"recall": {1: level}, "goal": FIND} | targets)
    count = int(truth.max()) + 1
    return Replay(Problem(GEOMETRY, count), strategy, Oracle(truth, count, 0), chosen)


def until_stable(replay):
    while not replay.loop.is_stable():
        assert replay.advance(len(replay.queries) + 1)
    return [query.item for query in replay.queries]


def test_it_finds_first_and_then_draws_and_reads_nothing_twice():
    asked = until_stable(replay := started())
    (freeze,) = replay.loop.freezes
    assert TRUTH[asked[:70]].sum() == WANTED
    assert len(set(asked)) == len(asked) < 0.75 * SIZE
    assert asked[freeze.count :] == freeze.order[: len(asked) - freeze.count].tolist()
    advice = replay.loop.advice(["no", "yes"])
    assert advice.guarantee["recall"]["yes"]["missing_at_most"] == 3
    assert advice.guarantee["target_accuracy"] is None and advice.classes == []


def test_a_lower_target_stops_sooner_and_is_forecast_to():
    replay = started()
    curve = replay.loop.advice(["no", "yes"]).forecast["recall_curves"]["yes"]
    costs = {point["target_recall"]: point for point in curve}
    for level in (0.7, 0.95):
        assert (
            costs[level]["low"] / 2
            < len(until_stable(started(level=level)))
            <= costs[level]["high"]
        )
    assert costs[0.7]["answers"] < costs[0.9]["answers"] < costs[0.95]["answers"]


def test_items_that_no_ranking_would_find_keep_it_going():
    truth = TRUTH.copy()
    truth[np.argsort(VECTORS[:, 0])[:12]] = 1
    asked = until_stable(started(truth))
    assert truth[asked].sum() >= 0.9 * truth.sum()


def test_a_skipped_check_keeps_the_proof_open_and_is_named():
    asked = until_stable(started())
    replay, skipped = started(), asked[-40]
    propose = replay.loop.propose
    replay.loop.propose = lambda: propose(excluded={skipped})
    replay.advance(len(asked) - 1)
    advice = replay.loop.advice(["no", "yes"])
    assert "1 random check was skipped or left open, and the proof waits" in advice.headline
    del replay.loop.propose
    assert until_stable(replay)[len(asked) - 1 :] == [skipped]


def test_by_consensus_a_find_takes_two_answers():
    asked = until_stable(started(level=0.7, standard=CONSENSUS))
    assert np.count_nonzero(np.bincount(asked, minlength=SIZE)[TRUTH == 1] == 2) >= 0.7 * WANTED


def test_two_classes_are_found_at_once():
    truth = np.where(VECTORS[:, 1] > 0.2, 2, TRUTH)
    asked = until_stable(started(truth, recall={1: 0.8, 2: 0.8}))
    assert len(asked) < SIZE
    assert all(np.sum(truth[asked] == one) >= 0.8 * np.sum(truth == one) for one in (1, 2))


def test_the_passive_strategy_keeps_its_order_and_still_stops():
    asked = until_stable(started(level=0.5, strategy="passive"))
    assert TRUTH[asked[:70]].sum() < WANTED / 2 <= TRUTH[asked].sum() and len(asked) < SIZE


def test_a_notebook_starts_from_known_items_and_labels_no_unread_one():
    loop = ActiveLabeler(VECTORS, ["no", "yes"], goal="find", target_recall={"yes": 0.9})
    loop.tell_many(dict.fromkeys(np.flatnonzero(TRUTH)[:2].tolist(), "yes"))
    for _ in range(10):
        item = loop.ask().item
        loop.tell(item, ["no", "yes"][TRUTH[item]])
    found = list(loop.answers.values()).count("yes")
    assert found >= 11
    assert loop.labels().tolist() == [loop.answers.get(row) for row in range(SIZE)]
    assert np.isnan(loop.confidence()).sum() == SIZE - 12
    counts = loop.prisma()
    assert (counts["included"], counts["screened"], counts["not_screened"]) == (
        found,
        12,
        SIZE - 12,
    )


def test_a_stray_first_find_does_not_hold_the_search():
    truth, stray = TRUTH.copy(), int(VECTORS[:, 0].argmin())
    truth[stray] = 1
    loop = ActiveLabeler(VECTORS, [0, 1], goal="find", target_recall={1: 0.9})
    loop.tell(stray, 1)
    for _ in range(90):
        item = loop.ask().item
        loop.tell(item, truth[item])
    assert sum(loop.answers.values()) > WANTED / 2


@pytest.mark.slow
def test_guesses_lead_the_search_before_the_first_find():
    guessed = [str(label) if row % 2 else "0" for row, label in enumerate(TRUTH)]
    loop = ActiveLabeler(
        VECTORS, ["0", "1"], suggestions=guessed, goal="find", target_recall={"1": 0.9}
    )
    assert guessed[loop.ask().item] == "1"
    while not loop.advice().is_stable:
        item = loop.ask().item
        loop.tell(item, str(TRUTH[item]))
    assert list(loop.labels()).count("1") >= 0.9 * WANTED


def test_it_needs_a_class_to_find():
    with pytest.raises(InputError, match="Name the class to find"):
        Targets(goal=FIND)
