import inspect
import re
from pathlib import Path

import pytest

import labeler

PAGE = (Path(__file__).parents[1] / "docs" / "reference/python.md").read_text(encoding="utf-8")


def test_the_examples_run():
    examples = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    names = {}
    exec("\n".join(examples), names)
    assert names["selection"].answered == len(names["answers"]) > 0


@pytest.mark.parametrize("name", sorted(set(labeler.__all__) - {"InputError"}))
def test_each_public_name_is_shown_with_its_signature(name):
    parameters = inspect.signature(getattr(labeler, name)).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "progress"]
    assert f"`{name}{inspect.Signature(bare)}`".replace("'", '"') in PAGE
