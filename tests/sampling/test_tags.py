import numpy as np
import pytest
from sklearn.metrics import f1_score, precision_score, recall_score

from labeler.evidence import NO_LABEL
from labeler.label_space import Tags
from labeler.models.guesses.source import Source
from labeler.models.tags.chances import TagChances
from labeler.sampling.design import Design, Round
from labeler.sampling.judging import judge
from labeler.sampling.sample import Sample
from labeler.sampling.shares import shares_of

SIZE, SPACE, NAMES, RANDOM = 1500, Tags(3), ["a", "b", "c"], np.random.default_rng(0)
CHANCES = RANDOM.beta([0.2, 0.2, 0.05], [0.1, 0.3, 0.8], (SIZE, 3))
MEMBERS = RANDOM.random(CHANCES.shape) < CHANCES
TRUTH, LISTED = SPACE.from_members(MEMBERS), TagChances.of(CHANCES, 2)
GUESSED = CHANCES > 0.5, CHANCES > 0.95
SOURCES = [
    Source(name, SPACE.from_members(own), np.full(SIZE, np.nan, np.float32), space=SPACE)
    for name, own in zip(("good", "shy"), GUESSED, strict=True)
]
F1 = [f1_score(MEMBERS, own, average="samples", zero_division=1) for own in GUESSED]
DESIGN = Design.predicting(
    LISTED.tags, LISTED.chances, np.ones(SIZE, bool), 3, SIZE, 50, 50, 0.05, rest=LISTED.rest
)


def sample(seed):
    rows, answers = DESIGN.order(seed, 0)[:200], SPACE.full(SIZE, NO_LABEL)
    answers[rows] = TRUTH[rows]
    return Sample(answers, 3, [Round(DESIGN, rows.tolist())], space=SPACE)


def test_each_tags_interval_holds_its_share_and_gains_from_the_model():
    found = [[*shares_of(sample(seed), NAMES, 1).shares.values()] for seed in range(40)]
    low, high = np.array([[(one.low, one.high) for one in each] for each in found]).T
    shares = MEMBERS.mean(axis=0)[:, None]
    assert np.mean((low <= shares) & (shares <= high)) >= 0.92
    assert np.mean((high - low)[1]) < 0.8 * 2 * 1.96 * MEMBERS[:, 1].std() / 200**0.5


def test_guesses_are_judged_by_their_mean_f1_and_tag_by_tag():
    judged = judge(Sample(TRUTH, 3, space=SPACE), SOURCES, NAMES)
    assert [one["accuracy"]["estimate"] for one in judged.sources] == pytest.approx(F1)
    for figure, score in (("precision", precision_score), ("recall", recall_score)):
        found = [one[figure]["estimate"] for one in judged.sources[0]["classes"]]
        assert found == pytest.approx(score(MEMBERS, GUESSED[0], average=None))
    assert judged.comparisons[0]["lead"]["estimate"] == pytest.approx(F1[0] - F1[1])
    commonest = judged.sources[1]["mistakes"][0]
    missed = (MEMBERS & ~GUESSED[1]).mean(axis=0)
    assert (commonest["guess"], commonest["answer"]) == ("not b", "b") and missed.argmax() == 1
    assert commonest["share"]["estimate"] == pytest.approx(missed[1])


def test_the_interval_of_a_sources_mean_f1_holds():
    found = [judge(sample(seed), SOURCES[:1], NAMES).sources[0]["accuracy"] for seed in range(20)]
    assert sum(one["low"] <= F1[0] <= one["high"] for one in found) >= 17
    assert max(one["high"] - one["low"] for one in found) < 0.15
