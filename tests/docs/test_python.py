import inspect

import numpy as np
import pytest
from sklearn.svm import SVC

import labeler
from tests.docs.examples import PAGES, ROOT, blocks

REFERENCE = ROOT / "docs/reference/python.md"
PAGE = REFERENCE.read_text("utf-8")
OTHERS = [page for page in PAGES if page.stem not in ("python", "api") and blocks(page, "python")]


def test_the_examples_run():
    names = {}
    exec("\n".join(blocks(REFERENCE, "python")), names)
    assert names["selection"].answered == len(names["answers"]) > 0


@pytest.mark.parametrize("page", OTHERS, ids=lambda page: page.stem)
def test_the_other_pages_examples_run(page):
    X = np.random.default_rng(0).uniform(-1, 1, (60, 2))
    y = (np.hypot(*X.T) < 0.7).astype(int)
    names = {"labeler": labeler, "SVC": SVC, "X": X, "y": y, "other": labeler.persistence(X, y)}
    given = len(names)
    exec("\n".join(blocks(page, "python")), names)
    assert len(names) > given + 1


@pytest.mark.parametrize("name", sorted(set(labeler.__all__) - {"InputError", "Model"}))
def test_each_public_name_is_shown_with_its_signature(name):
    parameters = inspect.signature(getattr(labeler, name)).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "progress"]
    assert f"`{name}{inspect.Signature(bare)}`".replace("'", '"') in PAGE
