"""A loop that has the graph of a sample, and speaks of every row."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pytest

from labeler.by_row import held
from labeler.evidence import NO_LABEL, Batch, ItemVotes, Observation
from labeler.graph.build import build_geometry
from labeler.graph.geometry import Block
from labeler.graph.spec import GraphSpec
from labeler.label_space import ONE_CLASS, Tags
from labeler.loop import together
from labeler.loop.compute import Parallel, compute_each, compute_here
from labeler.loop.loop import Loop
from labeler.loop.problem import Problem
from labeler.models import choice, fitting, other_rows
from labeler.models.fit import Fit
from labeler.models.guesses.source import Source
from labeler.targets.choice import Targets
from labeler.voting.votes import Vote

SIZE, SAMPLE = 6000, 300
POINTS = np.random.default_rng(0).normal(size=(SIZE, 4)).astype(np.float32)
TRUTH = (POINTS[:, 0] > 0).astype(int)
POINTS[:, 0] += 2 * TRUTH
ROWS = np.sort(np.random.default_rng(1).permutation(SIZE)[:SAMPLE])
OUTSIDE = np.setdiff1d(np.arange(SIZE), ROWS)
NAMES = ["no", "yes"]


@dataclass
class Others:
    rows: np.ndarray
    is_prepared: bool = True

    def of_rows(self, rows):
        rows = np.intersect1d(rows, self.rows)
        return Block(rows, POINTS[rows]) if len(rows) else None

    def blocks(self):
        return (Block(rows, POINTS[rows]) for rows in np.array_split(self.rows, 3))


@cache
def geometry():
    return build_geometry(POINTS[ROWS], GraphSpec())[0].as_sample(ROWS, SIZE)


def loop_of(class_count=2, space=ONE_CLASS, strategy="s2-guided", guesses=(), **targets):
    problem = Problem(geometry(), class_count, space=space, guesses=guesses)
    targets = Targets(**{"accuracy": 0.9, "standard": 1, "space": space} | targets)
    loop = Loop(problem, strategy, targets=targets)
    loop.others = Others(OUTSIDE)
    return loop


def answer(loop, truth, most=400, until=lambda loop: loop.guarantee().holds, every=20):
    """Returns the rows asked about."""
    evidence, votes, asked = loop.evidence, [], []
    while len(asked) < most and not until(loop):
        query = loop.propose()
        loop.note_asked(query)
        row, label = query.item, int(truth[query.item])
        asked.append(row)
        evidence.append(Observation(row, label, query.uniform_draw))
        votes.append(ItemVotes(row, (Vote(1, label),), (label,)))
        loop.follow(evidence, votes)
        if not len(asked) % every:
            refit(loop)
    return asked


def refit(loop):
    """Without the history, and through the arrays that a worker would store."""
    if design := loop.due_design():
        loop.draws = loop.draws.with_design(design)
    if freeze := loop.due_freeze():
        loop.freezes = [*loop.freezes, freeze]
    loop.guide(Fit.from_arrays(loop.fit().to_arrays()))


def told(loop, rows, truth=TRUTH, **how):
    loop.follow([*loop.evidence, *(Observation(int(r), int(truth[r]), **how) for r in rows)])
    return loop


@pytest.mark.parametrize("strategy", ["s2-guided", "passive"])
def test_the_guarantee_is_of_every_row(strategy):
    loop = loop_of(strategy=strategy)
    asked = answer(loop, TRUTH)

    (freeze,) = loop.freezes
    assert loop.guarantee().holds
    assert sorted([*freeze.order, *asked[: freeze.count]]) == list(range(SIZE))
    assert np.mean(loop.exported_labels() == TRUTH) >= 0.97
    assert max(one.size for one in loop.fit().to_arrays().values()) < SIZE / 4


def test_mistakes_outside_the_sample_keep_it_from_holding():
    loop, truth = loop_of(), TRUTH.copy()
    truth[OUTSIDE[::4]] ^= 1
    answer(loop, truth, most=200, every=40)

    assert loop.freezes
    assert loop.guarantee().bounds[-1].at_least < np.mean(loop.freezes[-1].labels == truth) < 0.8


def test_the_forecast_and_the_classes_are_of_the_whole_pool():
    loop = told(loop_of(), ROWS[:60])
    outlook, on_all = loop.outlook(NAMES), loop.outlook(NAMES, loop.for_every_row(loop.fit()))

    labeled = [one["labeled"] for one in outlook.classes]
    assert sum(labeled) == SIZE
    assert labeled == pytest.approx(np.bincount(TRUTH), rel=0.15)
    assert outlook.forecast["answers"] == pytest.approx(on_all.forecast["answers"], rel=0.3)


@pytest.mark.parametrize("is_screened", [False, True])
def test_answers_outside_the_sample_teach_the_model(is_screened, monkeypatch):
    if is_screened:
        monkeypatch.setattr(other_rows, "SCREENED_FROM", 0)
    loop = told(loop_of(), OUTSIDE[:60])

    assert np.mean(loop.fit().labels[ROWS] == TRUTH[ROWS]) > 0.97
    assert np.mean(loop.exported_labels() == TRUTH) > 0.97


def test_nothing_is_frozen_while_rows_are_unmeasured():
    loop = loop_of()
    loop.others = Others(OUTSIDE[:100], is_prepared=False)
    told(loop, [*ROWS[:80], *OUTSIDE[90:110]])

    assert (loop.due_freeze(), loop.fit().count) == (None, 100)
    assert "still being prepared" in loop.advice(NAMES).headline
    ready = told(loop_of(), [*ROWS[:80], *OUTSIDE[90:110]])
    assert ready.due_freeze() is not None


def test_misses_on_the_latest_queries_do_not_put_off_the_freeze(monkeypatch):
    monkeypatch.setattr(fitting, "_latest_misses", lambda *_: (19, 0.2))
    monkeypatch.setattr(choice, "COMPARED_FROM", 1000)  # So it is the Gaussian process.
    loop = told(loop_of(), ROWS[:80])

    assert loop.fit().has_sharp_boundary and loop.due_freeze() is not None


def test_a_row_with_no_features_is_never_frozen_with_a_made_up_label():
    loop = told(loop_of(), ROWS[:80])
    loop.others = Others(OUTSIDE[1:])
    with pytest.raises(LookupError):
        loop.due_freeze()


def test_a_search_finds_a_class_that_the_sample_lacks():
    truth = np.zeros(SIZE, int)
    truth[wanted := OUTSIDE[np.argsort(-POINTS[OUTSIDE, 1])[:30]]] = 1
    loop = told(loop_of(goal="find", recall={1: 0.9}), [*wanted[:3], *ROWS[:30]], truth)
    refit(loop)

    asked = answer(loop, truth, most=100)
    assert truth[asked].sum() >= 20


def test_counting_draws_from_every_row():
    loop = loop_of(goal="count", margin=0.05)
    asked = answer(loop, TRUTH, until=Loop.is_stable)

    design = loop.draws.rounds[-1].design
    assert design.count and len(design.closed) <= len(asked)
    share = loop.sample().whole.share(1)
    assert loop.is_stable() and share.low <= TRUTH.mean() <= share.high


def test_tags_are_guaranteed_of_every_row():
    truth, loop = TRUTH + 2 * (POINTS[:, 1] > 0), loop_of(space=Tags(2), accuracy=0.8)
    answer(loop, truth, every=40)

    assert loop.guarantee().holds
    assert Tags(2).f1(loop.exported_labels(), truth).mean() > 0.85


def test_each_rows_own_guess_counts_outside_the_sample():
    truth = np.random.default_rng(2).integers(2, size=SIZE)  # The features say nothing of it.
    source = Source("model", truth.astype(np.int16), np.full(SIZE, np.nan, np.float32))
    loop = told(loop_of(guesses=(source,)), [*ROWS[:40], *OUTSIDE[:20]], truth)

    assert np.mean(loop.exported_labels()[OUTSIDE] == truth[OUTSIDE]) > 0.95


def test_imported_labels_test_items_and_removed_rows_outside_the_sample():
    loop, tests, removed = loop_of(), OUTSIDE[:10].tolist(), OUTSIDE[10:20].tolist()
    loop.hold_out([*tests, *removed])
    loop.draws = replace(loop.draws, removed=removed)
    told(loop, imported := OUTSIDE[20:120], unverified=True, free=True)
    refit(loop)
    answer(loop, TRUTH)

    freeze, expected = loop.freezes[0], loop.planner(loop.fit()).expected
    assert loop.guarantee().holds
    assert not freeze.is_drawn[tests + removed].any()
    assert freeze.is_drawn[imported].sum() >= len(imported) - freeze.count + 100
    assert np.mean(loop.fit().labels[tests] == TRUTH[tests]) >= 0.9
    assert expected.stands_for.sum() == pytest.approx(loop.guarantee().unanswered)


def test_a_batch_outside_the_sample_is_checked_alone():
    loop = told(loop_of(), ROWS[:80])
    loop.batch = Batch("late", range(SIZE - 500, SIZE))
    refit(loop)
    asked = answer(loop, TRUTH)

    assert loop.guarantee().holds and min(asked) >= SIZE - 500
    assert np.mean(loop.freezes[0].labels[-500:] == TRUTH[-500:]) > 0.95


def test_several_questions_freeze_every_row_together():
    loops = [told(loop_of(), ROWS[:80]), told(loop_of(), ROWS[:80], 1 - TRUTH)]
    first, second = (one.freeze for one in together.plans(loops, [one.fit() for one in loops]))

    assert first.order.tolist() == second.order.tolist() and len(first.order) == SIZE - 80
    assert np.mean(first.labels == TRUTH) > 0.97 < np.mean(second.labels == 1 - TRUTH)


def test_a_consensus_is_weighed_on_the_sample():
    loop, rows = loop_of(standard=3), [*ROWS[:40].tolist(), *OUTSIDE[:40].tolist()]
    said = {
        row: (int(TRUTH[row]), int(TRUTH[row]) ^ (row % 7 == 0), int(TRUTH[row])) for row in rows
    }
    votes = [ItemVotes(row, tuple(map(Vote, range(3), own)), own) for row, own in said.items()]
    loop.follow([Observation(row, int(TRUTH[row])) for row in rows], votes)
    loop.steer()

    assert loop.known.answers[loop.propose(may_repeat=False).item] == NO_LABEL
    assert len(held(loop.planner(loop.fit()).fit.labels)) == SAMPLE + 40
    assert np.mean(loop.published().labels == TRUTH) > 0.97


def test_calls_side_by_side_give_their_results_in_order():
    calls = ((number, 2) for number in range(7))
    assert [*compute_each(Parallel(compute_here, lambda: 3), pow, calls)] == [
        n**2 for n in range(7)
    ]
