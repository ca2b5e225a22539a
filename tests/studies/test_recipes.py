"""Advice that names a scikit-learn model is enough to build it, on pages and in commands."""

import csv
import html
import re

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import all_estimators

from labeler.cli.main import main

PROMISE = re.compile(r"([\d.]+)% right on held-out items\.\s+(\w+\(.*\))")


def built(code):
    return eval(code, {"make_pipeline": make_pipeline, **dict(all_estimators())})


def check_promises(text, X, y):
    """Each of the two models in `text` scores on the raw columns what the text says."""
    promises = PROMISE.findall(html.unescape(re.sub(r"<[^>]*>", " ", text)))
    assert len(promises) == 2
    for percent, code in promises:
        folds = StratifiedKFold(10, shuffle=True, random_state=0)
        score = cross_val_score(built(code), X, y, cv=folds).mean()
        assert 100 * score == pytest.approx(float(percent), abs=1), code


def write_disc(path, seed=0, items=150):
    """Off centre, and with columns of unlike sizes, so that `coef0` and the scaling matter."""
    points = np.random.default_rng(seed).uniform(-1, 1, (items, 2))
    y = np.where(np.hypot(points[:, 0] - 0.3, points[:, 1]) < 0.7, "in", "out")
    X = points * [1000, 0.1] + [5000, 3]
    path.write_text(
        "x,y,side\n" + "".join(f"{a},{b},{c}\n" for (a, b), c in zip(X, y, strict=True))
    )
    return X, y


def run(*words):
    return CliRunner().invoke(main, [*map(str, words)], catch_exceptions=False).stdout


@pytest.mark.slow
def test_select_kernel_prints_models_that_score_as_promised(tmp_path):
    X, y = write_disc(tmp_path / "disc.csv")
    check_promises(run("select-kernel", tmp_path / "disc.csv", "--label-column", "side"), X, y)


def test_no_kernel_is_recommended_for_giving_the_larger_class(tmp_path):
    rows = (f"{at},{'rare' if at % 10 == 5 else 'usual'}\n" for at in range(100))
    (tmp_path / "noise.csv").write_text("x,label\n" + "".join(rows))
    printed = run("select-kernel", tmp_path / "noise.csv", "--label-column", "label")
    assert "No kernel did better than always giving the larger class, which is 90.0%" in printed
    assert "Recommended" not in printed


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "bank", ["knn", "svm", "tree", pytest.param("network", marks=pytest.mark.slow)]
)
def test_select_model_prints_the_model_whose_labels_it_exports(tmp_path, bank):
    pool, export = tmp_path / "disc.csv", tmp_path / "best.csv"
    X, y = write_disc(pool, items=80)
    words = "select-model", pool, "--label-column", "side", "--train", pool, "--bank", bank
    printed = run(*words, "--processes", 1, "--export", export)
    name = re.search(r"Recommended, by agreement: (.*)", printed)[1]
    code = re.search(rf"  {name}:  (.*)", printed)[1]
    exported = [row["label"] for row in csv.DictReader(export.read_text().splitlines())]
    assert built(code).fit(X, y).predict(X).tolist() == exported
