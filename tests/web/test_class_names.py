"""A class's name wraps between its words, and never inside one."""

import pytest

from labeler.service.access import OPERATOR
from labeler.service.dispatch import drain
from labeler.service.projects import managing, questions
from labeler.web.class_names import wrapping
from tests.suggesting import make_texts
from tests.web.boards import DASHBOARD, simulate
from tests.web.conftest import SCREENS
from tests.web.desk import LABEL, ready

NAMES = [
    "misinformation",
    "Kündigungsbestätigung",
    "card_payment_recommendation",
    "COMMENT/WARNING",
]
BROKEN_WORDS = """(names) => {
    const words = new RegExp(names.join("|").replaceAll(/[_/ ]/g, "|"), "g");
    const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
    const [broken, range] = [[], document.createRange()];
    while (texts.nextNode()) {
        for (const { 0: word, index } of texts.currentNode.data.matchAll(words)) {
            range.setStart(texts.currentNode, index);
            range.setEnd(texts.currentNode, index + word.length);
            const lines = new Set([...range.getClientRects()].map(({ top }) => top));
            if (lines.size > 1) broken.push(word);
        }
    }
    return broken;
}"""


def broken_words(page):
    broken = {}
    for screen, size in SCREENS.items():
        page.set_viewport_size(size)
        if words := page.evaluate(BROKEN_WORDS, NAMES):
            broken[screen] = words
    return broken


@pytest.mark.parametrize(
    ("name", "html"),
    [
        ("card_arrival", "card_<wbr>arrival"),
        ("cardArrival/ATM", "card<wbr>Arrival/<wbr>ATM"),
        ("<b>_i", "&lt;b&gt;_<wbr>i"),
        ("x" * 30, "x" * 28 + "<wbr>xx"),
        ("two words", "two words"),
    ],
)
def test_where_a_name_may_wrap(name, html):
    assert wrapping(name) == html


@pytest.mark.slow
@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("count", [4, 9, 40])
def test_on_the_annotators_page(count, multilabel, site, tmp_path, manager, page_for):
    names = NAMES + [f"other {n}" for n in range(count - len(NAMES))]
    make_texts(site, tmp_path, names, multilabel=multilabel)
    ready(page := page_for(manager, LABEL))
    assert broken_words(page) == {}
    questions.add_question(site, OPERATOR, "disc", "second", names, multilabel=not multilabel)
    page.reload()
    assert broken_words(page) == {}


@pytest.mark.slow
@pytest.mark.parametrize("goal", ["labels", "count"])
def test_on_the_managers_pages(goal, site, manager, make_project, page_for):
    make_project(goal=goal)
    simulate(site, 30)
    for old, new in zip(("in", "out"), NAMES[1:], strict=False):
        managing.rename_class(site, OPERATOR, "disc", old, new)
    drain(site)
    page = page_for(manager, DASHBOARD)
    root = page.url
    for path in ("", "/items", "/items/inferred", "/shares", "/quality", "/boundary"):
        assert page.goto(root + path).ok
        assert broken_words(page) == {}, path
