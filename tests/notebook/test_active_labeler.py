import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from labeler import ActiveLabeler, InputError
from labeler.cli.main import main
from labeler.loop import shape_steps
from tests.model_file.samples import TOPICS, disc, records, texts

POINTS, INSIDE = disc(200)
TEXTS, TOPIC = texts(150)


@pytest.fixture(autouse=True)
def _few_trees(monkeypatch):
    monkeypatch.setattr("labeler.models.blend.members.TREES", 8)


def answer(loop, truth, count):
    """The items asked about, until the advice is to stop."""
    asked = []
    while len(asked) < count and loop.advice().verdict != "stable" and (query := loop.ask()):
        loop.tell(query.item, truth[query.item])
        asked.append(query.item)
    return asked


def hurry(loop, truth, count):
    for _ in range(count):
        query = loop.ask()
        loop.tell(query.item, truth[query.item])
        yield query.item


@pytest.mark.slow
def test_every_form_of_a_pool_asks_what_a_simulation_does_and_stops_with_it(tmp_path):
    frame, path = pd.DataFrame({"text": TEXTS, "label": TOPIC}), tmp_path / "pool.csv"
    frame.to_csv(path, index=False)
    command = f"simulate {path} --label-column label --budget 150 --seed 3 --until-stable --json"
    (run,) = json.loads(CliRunner().invoke(main, command).stdout)["runs"]
    for pool, count in ((frame, 6), (path, 6), (TEXTS, 150)):
        loop = ActiveLabeler(pool, reversed(TOPICS), seed=3)
        assert answer(loop, TOPIC, count) == run["queries"][:count]
    assert len(run["queries"]) < 120 and loop.advice().guarantee["holds"]
    assert np.sum(loop.labels() != TOPIC) == run["at_stop"]["completed"]["wrong_labels"]


@pytest.mark.slow
def test_a_resumed_loop_goes_on_as_if_it_had_never_stopped(tmp_path):
    first = ActiveLabeler(TEXTS, TOPICS)
    first.tell_many(dict(enumerate(TOPIC[:45])))
    list(hurry(first, TOPIC, 9))
    first.tell(*next(iter(first.answers.items())))
    first.save(tmp_path / "work")
    second = ActiveLabeler(pd.Series(TEXTS), TOPICS).resume(tmp_path / "work")
    assert second.advice().guarantee == first.advice().guarantee
    assert second.advice().guarantee["freeze"]
    assert list(hurry(second, TOPIC, 12)) == list(hurry(first, TOPIC, 12))
    for other, cause in [
        (ActiveLabeler(TEXTS[::-1], TOPICS), "other items"),
        (ActiveLabeler(TEXTS, [*TOPICS, "news"]), "other classes"),
        (first, "answers of its own"),
    ]:
        with pytest.raises(InputError, match=cause):
            other.resume(tmp_path / "work")


def test_open_queries_are_not_asked_twice_and_a_small_pool_runs_out():
    loop = ActiveLabeler(POINTS[:5], [0, 1])
    items = [loop.ask().item for _ in range(5)]
    assert sorted(items) == [0, 1, 2, 3, 4] and loop.ask() is None
    loop.release(items[2])
    assert loop.ask().item == items[2]
    for item in items:
        loop.tell(item, INSIDE[item])
    assert loop.ask() is None and loop.advice().verdict == "stable"
    assert loop.labels().tolist() == INSIDE[:5].tolist()


def test_a_label_told_again_replaces_the_first_and_the_results_follow():
    loop = ActiveLabeler(POINTS, [True, False])
    loop.tell_many(dict(enumerate(INSIDE[:80] == 1)))
    assert loop.diagram().loops == 1
    assert loop.predict([[0, 0], [0.9, 0.9]]).tolist() == [True, False]
    assert np.mean(loop.labels() == INSIDE) > 0.9 and loop.confidence().mean() > 0.9
    loop.tell(7, not INSIDE[7])
    assert loop.answers[7] == loop.labels()[7] == (not INSIDE[7])


@pytest.mark.parametrize(
    "estimator", [SVC(), KNeighborsClassifier(3), DecisionTreeClassifier()], ids=repr
)
def test_any_classifier_can_be_the_model_and_is_left_unfitted(estimator):
    loop = ActiveLabeler(POINTS, [0, 1], estimator=estimator)
    list(hurry(loop, INSIDE, 8))
    loop.tell_many(dict(enumerate(INSIDE[:90])))
    assert np.mean(loop.labels() == INSIDE) > 0.85
    assert loop.predict([[0, 0], [0.9, 0.9]]).tolist() == [1, 0]
    assert not hasattr(estimator, "classes_")


def test_it_is_the_given_classifier_that_infers_and_its_faults_are_not_hidden():
    loop = ActiveLabeler(POINTS, [0, 1], estimator=DummyClassifier(strategy="constant", constant=1))
    loop.tell_many(dict(enumerate(INSIDE[:60])))
    assert (loop.labels()[60:] == 1).all()
    with pytest.raises(ValueError, match="'C' parameter"):
        ActiveLabeler(POINTS, [0, 1], estimator=SVC(C=-1)).tell_many({0: 0, 1: 1})


def test_a_pipeline_that_makes_its_own_features_gets_the_raw_items():
    loop = ActiveLabeler(TEXTS, TOPICS, estimator=make_pipeline(TfidfVectorizer(), MultinomialNB()))
    loop.tell_many(dict(enumerate(TOPIC[:40])))
    assert loop.predict(["rain or snow"]).tolist() == ["weather"]
    frame = pd.DataFrame(records(80)[0])
    by_shade = make_column_transformer((OneHotEncoder(), ["shade"]))
    loop = ActiveLabeler(
        frame, ["ab", "ba"], estimator=make_pipeline(by_shade, LogisticRegression())
    )
    truth = np.where(frame["shade"] == "red", "ab", "ba")
    loop.tell_many(dict(enumerate(truth[:30])))
    assert loop.predict(frame).tolist() == loop.labels().tolist() == truth.tolist()


def test_suggestions_come_in_many_forms_and_are_never_answers(tmp_path):
    pd.DataFrame({"id": [5, 2], "label": ["Food", "sport"]}).to_csv(
        tmp_path / "llm.csv", index=False
    )
    sources = {
        "list": [None, *TOPIC[1:]],
        "frame": pd.DataFrame({"label": TOPIC, "confidence": 0.8}),
        "chances": 1.0 * (TOPIC[:, None] == sorted(TOPICS)),
        "rows": {3: "food"},
        "file": tmp_path / "llm.csv",
    }
    loop = ActiveLabeler(TEXTS, TOPICS, suggestions=sources)
    covered = {one["name"]: one["items"] for one in loop.advice().suggestions}
    assert covered == {"list": 149, "frame": 150, "chances": 150, "rows": 1, "file": 2}
    assert (loop.labels() == TOPIC).all()
    assert not loop.answers and loop.advice().verdict == "keep going"


def test_a_mended_source_is_not_scored_on_the_mistakes_that_were_shown(tmp_path):
    first = np.where(np.arange(200) % 4, INSIDE, 1 - INSIDE)
    loop = ActiveLabeler(POINTS, [0, 1], suggestions={"v1": first})
    loop.tell_many(dict(enumerate(INSIDE)))
    rows = [one.row for one in loop.mistakes("v1", more=5)]
    assert len(rows) == 5 and all(row % 4 == 0 for row in rows)
    loop.save(tmp_path / "work")
    mended = np.where(np.isin(np.arange(200), rows), INSIDE, first)
    loop.import_suggestions(mended, "v2")
    before, after = loop.judge_sources().sources
    assert before["accuracy"]["estimate"] == pytest.approx(150 / 200)
    assert (after["shown"], after["accuracy"]["estimate"]) == (5, pytest.approx(150 / 195))
    assert loop.advice().suggestions[1]["accuracy"] == after["accuracy"]["estimate"]
    later = ActiveLabeler(POINTS, [0, 1], suggestions={"v1": first, "v2": mended})
    assert later.resume(tmp_path / "work").judge_sources() == loop.judge_sources()


def test_nor_is_it_scored_on_their_copies():
    truth = np.tile(INSIDE[:50], 2)
    loop = ActiveLabeler(np.tile(POINTS[:50], (2, 1)), [0, 1], suggestions={"v1": 1 - truth})
    loop.tell_many(dict(enumerate(truth)))
    assert len({one.row % 50 for one in loop.mistakes("v1", more=3)}) == 3
    loop.import_suggestions(truth, "v2")
    assert [one["shown"] for one in loop.judge_sources().sources] == [0, 6]


def test_it_shows_itself_and_class_names_stay_text():
    names = np.array(["<b>out", "in"])
    loop = ActiveLabeler(POINTS, names)
    loop.tell_many(dict(enumerate(names[INSIDE[:40]])))
    page = loop._repr_html_()
    assert "40 of 200 items answered" in page and "more answers are needed" in page
    assert "&lt;b&gt;out" in page and "<b>out" not in page
    assert loop.item(0) == {"x1": str(POINTS[0, 0]), "x2": str(POINTS[0, 1])}


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: ActiveLabeler(POINTS, ["a", "A"]), "a name of its own"),
        (lambda: ActiveLabeler(POINTS, "ab"), "as a list"),
        (lambda: ActiveLabeler(POINTS, [0, 1], 95), "below 1"),
        (lambda: ActiveLabeler(POINTS * np.nan, [0, 1]), "must be finite"),
        (lambda: ActiveLabeler(POINTS, [0, 1], estimator=SVC), "such as SVC"),
        (lambda: ActiveLabeler(POINTS, [0, 1], suggestions=[0, 1]), "2 rows for 200 items"),
        (lambda: ActiveLabeler(POINTS, [0, 1]).tell(200, 0), "from 0 to 199"),
        (lambda: ActiveLabeler(POINTS, [0, 1]).tell(0, 2), "none of the classes"),
        (lambda: ActiveLabeler(POINTS, [0, 1]).labels(), "before the first answer"),
    ],
)
def test_mistakes_are_named(mistake, cause):
    with pytest.raises(InputError, match=cause):
        mistake()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("names", "unwanted"),
    [("labeler", "numpy"), ("labeler.ActiveLabeler, labeler.load_model", "flask sqlalchemy")],
)
def test_nothing_needless_is_imported(names, unwanted):
    script = f"import sys, labeler; {names}; assert not sys.modules.keys() & {unwanted.split()}"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_file_with_an_empty_row_is_never_joined_by_position(tmp_path):
    frame = pd.DataFrame(POINTS[:40], columns=["x", "y"])
    frame.iloc[[3, 39]] = np.nan
    frame.to_csv(gap := tmp_path / "gap.csv", index=False)
    frame[4:].to_csv(ending := tmp_path / "ending.csv", index=False)
    loop = ActiveLabeler(pd.read_csv(gap), [0, 1])
    loop.tell_many({row: int(INSIDE[row]) for row in range(4, 39)})
    assert len(loop.labels()) == len(loop.predict(pd.read_csv(gap))) == 40
    for use in (lambda path: ActiveLabeler(path, [0, 1]), loop.predict, loop.model().assess):
        with pytest.raises(InputError, match="6 follows a row that is empty"):
            use(gap)
    assert loop.predict(ending).tolist() == loop.predict(frame)[4:39].tolist()


def test_a_stray_none_of_these_is_inferred_for_no_other_item():
    loop = ActiveLabeler(POINTS, ["in", "out", "None of these"])
    far = int(np.argmax(np.hypot(*POINTS.T)))
    told = {row: "in" if INSIDE[row] else "out" for row in range(12)}
    loop.tell_many(told | {far: "none of these"})
    assert np.flatnonzero(loop.labels() == "None of these").tolist() == [far]
    assert "None of these" not in loop.predict(POINTS + 0.001)


def test_loops_are_looked_for_only_once_the_verdict_could_turn_on_them(monkeypatch):
    searches, confirm = [], shape_steps.confirm
    monkeypatch.setattr(
        shape_steps, "confirm", lambda *given: searches.append(1) or confirm(*given)
    )
    loop = ActiveLabeler(POINTS, [True, False], target_accuracy=0.8, standard="one-answer")
    while not loop.advice().guarantee["holds"]:
        assert not searches
        list(hurry(loop, INSIDE == 1, 1))
    assert searches and len(loop.answers) < len(POINTS)
