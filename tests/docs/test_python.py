import inspect

import pytest

import labeler
from tests.docs.examples import ROOT, blocks

REFERENCE = ROOT / "docs/reference/python.md"
PAGE = REFERENCE.read_text("utf-8")


@pytest.mark.slow
def test_the_examples_run():
    names = {}
    exec("\n".join(blocks(REFERENCE, "python")), names)
    assert names["selection"].answered == len(names["answers"]) > 0


@pytest.mark.slow
def test_the_readme_s_example_earns_its_guarantee_with_few_answers():
    names = {}
    exec("\n".join(blocks(ROOT / "README.md", "python")), names)
    loop, truth = names["loop"], names["truth"]
    assert (loop.labels() == truth).mean() >= 0.95 and len(loop.answers) < len(truth) / 4


@pytest.mark.parametrize("name", sorted(set(labeler.__all__) - {"InputError", "Model"}))
def test_each_public_name_is_shown_with_its_signature(name):
    parameters = inspect.signature(getattr(labeler, name)).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "progress"]
    assert f"`{name}{inspect.Signature(bare)}`".replace("'", '"') in PAGE
