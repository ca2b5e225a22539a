import io
import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from labeler import InputError, bottleneck, persistence, select_model
from labeler.studies.selection.plot import side_by_side

X = np.random.default_rng(0).uniform(-1, 1, (500, 2))


def disc(radius, centre=(0, 0)):
    return np.where(np.linalg.norm(X - centre, axis=1) < radius, "in", "out")


TRUTH = disc(0.6)
ANSWERS = dict(enumerate(TRUTH[:100].tolist()))
CANDIDATES = {
    "line": np.where(X[:, 0] > 0.5, "in", "out"),
    "shifted": disc(0.6, (0.15, 0)),
    "constant": np.full(500, "out"),
    "right": TRUTH,
}


def test_the_true_boundary_wins_every_ranking():
    selection = select_model(X, ANSWERS, CANDIDATES)
    for rule in ("agreement", "validation", "topology"):
        assert selection.ranking(rule)[:2] == ["right", "shifted"]
    assert selection.best == "right"
    assert np.array_equal(selection.predict(), TRUTH)


@pytest.mark.parametrize(("estimate", "y"), [("answered", ANSWERS), ("completed", TRUTH)])
def test_the_measures_are_those_of_their_definitions(estimate, y):
    result = select_model(X, y, CANDIDATES, estimate=estimate).to_dict()
    entry = next(entry for entry in result["candidates"] if entry["name"] == "shifted")
    known, guess = slice(len(y)), CANDIDATES["shifted"]
    expected = bottleneck(persistence(X, guess).h1, persistence(X[known], TRUTH[known]).h1)
    assert entry["distance"] == pytest.approx(expected)
    assert entry["answered_error"] == np.mean(guess[known] != TRUTH[known])
    assert entry["agreement"] == pytest.approx(np.mean(guess == TRUTH), abs=0.03)
    assert "not test error" in result["notes"][0]


def test_the_ensemble_averages_the_topological_and_the_validation_pick():
    loop = np.where(disc(0.6, (0.25, 0)) == "out", 0.9, 0.1)
    memorised = np.full(500, 0.7)
    memorised[:100] = TRUTH[:100] == "out"
    selection = select_model(X, ANSWERS, {"memorised": memorised, "loop": loop})
    assert selection.picks("ensemble") == ["loop", "memorised"]
    assert np.array_equal(selection.predict("ensemble") == "out", (loop + memorised) / 2 > 0.5)


def test_where_two_sure_picks_differ_the_ensemble_follows_validation():
    memorised = np.concatenate([TRUTH[:100], CANDIDATES["line"][100:]])
    selection = select_model(X, ANSWERS, [disc(0.6, (0.25, 0)), memorised])
    assert selection.picks("ensemble") == ["0", "1"]
    assert np.array_equal(selection.predict("ensemble"), memorised)


def test_fitted_estimators_are_judged_by_their_own_predictions():
    models = {
        "linear": LogisticRegression(),
        "knn": KNeighborsClassifier(),
        "svm": SVC(),
        "wary": FixedThresholdClassifier(KNeighborsClassifier(15), threshold=0.95),
    }
    fitted = {name: model.fit(X[300:], TRUTH[300:]) for name, model in models.items()}
    predicted = {name: model.predict(X) for name, model in fitted.items()}
    ours, expected = (
        select_model(X, ANSWERS, c, classes=["out", "in"]) for c in (fitted, predicted)
    )
    assert ours.to_dict() == expected.to_dict()
    assert ours.ranking()[-1] == "linear"


def test_blanks_may_be_none_nan_or_empty():
    numbers = (TRUTH == "in").astype(float)
    forms = [
        dict(enumerate(numbers[:100])),
        [*numbers[:100], *[None] * 400],
        np.where(np.arange(500) < 100, numbers, np.nan),
    ]
    assert [select_model(X, y, [numbers]).to_dict()["answered"] for y in forms] == [100] * 3
    words = [*TRUTH[:100].tolist(), *[float("nan"), ""] * 200]
    assert select_model(X, words, [TRUTH]).to_dict()["classes"] == ["in", "out"]


def test_with_three_classes_the_worst_class_counts_unless_one_is_named():
    truth = np.where(X[:, 0] > 0.75, "edge", TRUTH)
    candidates = {"no disc": np.where(X[:, 0] > 0.75, "edge", "out")}
    (entry,) = select_model(X, truth, candidates).to_dict()["candidates"]
    (named,) = select_model(X, truth, candidates, positive_class="edge").to_dict()["candidates"]
    assert list(entry["per_class"]) == ["edge", "in", "out"]
    assert entry["distance"] == max(own["distance"] for own in entry["per_class"].values()) > 0.1
    assert named["distance"] == 0


def test_a_pick_that_the_answers_contradict_comes_with_a_warning():
    candidates = {"remembers": np.concatenate([TRUTH[:100], CANDIDATES["line"][100:]])}
    for flipped, warned in ((2, False), (20, True)):
        candidates["good"] = np.where((TRUTH == "in") ^ (np.arange(500) < flipped), "in", "out")
        selection = select_model(X, ANSWERS, candidates)
        assert selection.best == "good"
        assert any(f"gets {flipped} answered" in note for note in selection.notes) == warned


def test_a_boundary_without_loops_comes_with_a_warning():
    result = select_model(X, CANDIDATES["line"], CANDIDATES).to_dict()
    assert any("no shape above noise" in note for note in result["notes"])


def test_the_result_is_the_same_on_an_executor_and_travels_as_json_or_pickle():
    with ThreadPoolExecutor(2) as executor:
        selection = select_model(X, ANSWERS, CANDIDATES, executor=executor)
    document = pickle.loads(pickle.dumps(selection)).to_dict()
    assert json.loads(json.dumps(document, allow_nan=False)) == document
    assert document == select_model(X, ANSWERS, CANDIDATES).to_dict()


def test_the_plot_shows_names_as_typed():
    figure = side_by_side(select_model(X, TRUTH, {r"$\nope{$": TRUTH}).to_dict())
    figure.savefig(io.BytesIO(), format="svg")
    assert [r"$\nope{$" in axes.get_title() for axes in figure.axes] == [False, True, True, True]


@pytest.mark.parametrize(
    ("y", "candidates", "cause"),
    [
        ({0: "in"}, CANDIDATES, "two or more"),
        ({500: "in"}, CANDIDATES, "row 500"),
        (TRUTH[:9], CANDIDATES, "500 rows"),
        ([0, 1] + [-1] * 498, [np.arange(500) % 2], "None or NaN"),
        (ANSWERS, {}, "no classifiers"),
        (ANSWERS, {"short": TRUTH[:9]}, "'short' must be"),
        (ANSWERS, {"odd": ["up"] * 500}, "'up'"),
        (ANSWERS, {"logits": X}, "'logits' has neither"),
        (ANSWERS, {"blank": np.full(500, np.nan)}, "'blank' has neither"),
        (ANSWERS, {"unfitted": SVC()}, "not fitted"),
        (ANSWERS, {"ragged": [[1], [1, 0]]}, "different lengths"),
        (ANSWERS, RandomForestClassifier(2).fit(X, TRUTH), "a dict or a list"),
    ],
)
def test_bad_input_is_refused_by_its_cause(y, candidates, cause):
    with pytest.raises(InputError, match=cause):
        select_model(X, y, candidates)
