"""Everything that the loop does for one class, with tags. Some are beyond the 63rd."""

import numpy as np
import pytest
from sklearn.metrics import f1_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

from labeler import ActiveLabeler, InputError

POINTS = np.random.default_rng(0).uniform(-1, 1, (600, 2))
X, Y = POINTS.T
TAGS = ["disc", "right", "top"]
MEMBERS = np.column_stack([np.hypot(X, Y) < 0.6, X > 0.2, Y > 0.6])
MANY = [*(f"a{number}" for number in range(63)), *TAGS]


def lists(members):
    return [[tag for tag, has in zip(TAGS, row, strict=True) if has] for row in members]


TRUTH = lists(MEMBERS)


def mean_f1(labels, rows=slice(None)):
    given = [[tag in own for tag in TAGS] + [bool(set(own) - set(TAGS))] for own in labels]
    true = np.pad(MEMBERS[rows], ((0, 0), (0, 1)))
    return f1_score(true, np.array(given), average="samples", zero_division=1)


def until_stable(loop, answer=TRUTH.__getitem__):
    asked = 0
    while not loop.advice().is_stable and (query := loop.ask()):
        loop.tell(query.item, answer(query.item))
        asked += 1
    return asked


def taught(classes=TAGS, answers=80, **options):
    loop = ActiveLabeler(POINTS, classes, multilabel=True, **options)
    loop.tell_many(dict(enumerate(TRUTH[:answers])))
    return loop


@pytest.mark.slow
def test_the_guarantee_is_true_and_outlasts_saving(tmp_path):
    options = {"target_accuracy": 0.9, "target_recall": {"top": 0.7}}
    loop = taught(MANY, **options)
    assert until_stable(loop) < 300 and mean_f1(loop.labels()) >= 0.9
    guarantee = loop.advice().guarantee
    assert guarantee["freeze"] and guarantee["wrong_allowed"] == pytest.approx(60)
    is_top, shares = np.array(["top" in own for own in loop.labels()]), loop.shares()
    assert is_top[Y > 0.6].mean() >= 0.7 and loop.advice().classes[-1]["labeled"] == is_top.sum()
    for tag, share in zip(TAGS, MEMBERS.mean(axis=0), strict=True):
        assert shares[tag].low <= share <= shares[tag].high
    loop.save(tmp_path / "work")
    again = ActiveLabeler(POINTS, MANY, multilabel=True, **options).resume(tmp_path / "work")
    assert again.answers == loop.answers and again.advice().guarantee == guarantee
    with pytest.raises(InputError, match="multilabel=True"):
        ActiveLabeler(POINTS, MANY).resume(tmp_path / "work")


@pytest.mark.slow
def test_people_who_differ_are_held_to_each_tags_majority():
    random = np.random.default_rng(0)

    def slipping(row):
        return lists([MEMBERS[row] ^ (random.random(3) < 0.08)])[0]

    # With many tags only the first has a diagram, so no loop has to settle.
    loop = ActiveLabeler(POINTS, [*MANY[:8], *TAGS], 0.85, multilabel=True)
    assert until_stable(loop, slipping) < 500
    advice = loop.advice()
    assert advice.guarantee["standard"] == "consensus" and mean_f1(loop.labels()) > 0.85
    assert advice.agreement["confusions"][0]["classes"] in [[tag, f"not {tag}"] for tag in TAGS]


@pytest.mark.slow
def test_one_tag_is_found():
    loop = ActiveLabeler(
        POINTS[:200], MANY, multilabel=True, goal="find", target_recall={"top": 0.9}
    )
    assert until_stable(loop) < 170 and None in loop.labels()
    found = sum("top" in (own or ()) for own in loop.labels())
    assert loop.prisma()["included"] == found >= 0.9 * MEMBERS[:200, 2].sum()


@pytest.mark.slow
def test_tags_are_counted():
    loop = ActiveLabeler(POINTS, TAGS, multilabel=True, goal="count", target_margin=0.08)
    assert until_stable(loop) < 300
    for share, members in zip(loop.shares().values(), MEMBERS.T, strict=True):
        assert members.mean() - 0.16 <= share.low <= members.mean() <= share.high
    of_right = loop.shares(by=X > 0.2)
    assert of_right[True]["right"].low > 0.7 > 0.3 > of_right[False]["right"].high


@pytest.mark.slow
def test_one_tags_shape_is_mapped():
    loop = ActiveLabeler(POINTS, MANY, multilabel=True, goal="shape", positive_class="disc")
    assert until_stable(loop) < 300 and loop.diagram().loops == 1
    assert np.mean(["disc" in own for own in loop.labels()] == MEMBERS[:, 0]) > 0.98


def test_tags_are_inferred_from_few_answers():
    loop = taught(MANY)
    assert mean_f1(loop.labels()) > 0.85 and [] in loop.labels()
    assert loop.confidence().mean() == pytest.approx(mean_f1(loop.labels()), abs=0.06)
    assert loop.diagram("disc").loops == 1 and loop.diagram("right").loops == 0
    assert loop.predict([[0.35, 0], [-0.9, -0.9]]) == [["disc", "right"], []]


@pytest.mark.parametrize("estimator", [KNeighborsClassifier(3), LinearSVC()], ids=repr)
def test_a_users_classifier_learns_each_tag(estimator):
    loop = taught([*TAGS, "unseen"], estimator=estimator)
    assert np.mean(["right" in own for own in loop.labels()] == MEMBERS[:, 1]) > 0.92
    assert loop.predict([[0.9, 0.95]]) == [["right", "top"]]


def test_guesses_are_trusted_as_far_as_they_are_right():
    random = np.random.default_rng(0)
    good, noise = MEMBERS ^ (random.random(MEMBERS.shape) < 0.02), random.random(MEMBERS.shape)
    assert mean_f1(taught(answers=0, suggestions=lists(good)).labels()) > 0.9
    alone, misled = taught(answers=40), taught(answers=40, suggestions=noise)
    helped = taught(answers=40, suggestions={"good": lists(good), "noise": noise})
    assert 1 - mean_f1(helped.labels()) < (1 - mean_f1(alone.labels())) / 2
    assert mean_f1(misled.labels()) > mean_f1(alone.labels()) - 0.06


@pytest.mark.parametrize("wrong", [None, 1, ["disc", "disc"], ["disk"], "disc,top", {"top": 0}])
def test_what_is_no_list_of_tags_is_refused(wrong):
    loop = ActiveLabeler(POINTS[:20], TAGS, multilabel=True)
    with pytest.raises(InputError):
        loop.tell(0, wrong)
    loop.tell_many({1: "top|disc", 2: (), 3: "top"})
    assert loop.answers == {1: ["disc", "top"], 2: [], 3: ["top"]}
