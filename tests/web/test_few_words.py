"""A project's pages do not speak of what it does not use."""

import re
from urllib.parse import urldefrag, urlsplit

import pytest

from labeler.service.access import OPERATOR
from labeler.service.dispatch import drain
from labeler.service.projects import managing
from tests.suggesting import make_texts
from tests.tagged import make_tagged
from tests.web.boards import DASHBOARD, simulate
from tests.web.manage.forms import Screen

GOALS = {
    "labels": {},
    "find": {"target_recall": {"in": 0.9}},
    "count": {},
    "shape": {},
}
NOT_CRAWLED = re.compile(r"export|report|audit|/decide|/items/\d\d")


def in_view(screen):
    """Its words, with those that only a screen reader says, and without what is folded away."""
    main = screen.soup.main
    for folded in main.select("details:not([open], .more-tabs, #more-charts) > :not(summary)"):
        folded.extract()
    for unseen in main.select("script, [hidden]"):
        unseen.extract()
    named = ("aria-label", "placeholder", "title", "data-confirm")
    said = [one[key] for one in main.find_all(True) for key in named if one.has_attr(key)]
    return " ".join([*main.get_text(" ").split(), *said])


def uses_of(pattern, client):
    """Over every page that a link in view leads to."""
    waiting, found = [DASHBOARD], []
    for path in waiting:
        screen = Screen.at(client, path)
        assert screen.status == 200, path
        found += [
            f"{path}: {one}" for one in re.findall(rf".{{0,40}}{pattern}.{{0,20}}", in_view(screen))
        ]
        for link in (urldefrag(one["href"]).url for one in screen.soup.select("main a[href]")):
            is_new = urlsplit(link).path not in [urlsplit(one).path for one in waiting]
            if is_new and link.startswith(DASHBOARD) and not NOT_CRAWLED.search(link):
                waiting.append(link)
    assert len(waiting) > 10
    return found


@pytest.mark.parametrize("goal", GOALS)
def test_a_plain_project_meets_no_batch_and_no_question(
    goal, site, manager, make_project, client_for
):
    make_project(goal=goal, **GOALS[goal])
    simulate(site, 12)
    drain(site)
    assert not (found := uses_of("(?i:batch|question)", client_for(manager))), "\n".join(found)


@pytest.mark.parametrize("goal", ["labels", "count"])
def test_a_project_with_tags_meets_no_class(goal, site, manager, tmp_path, client_for):
    make_tagged(site, tmp_path, "disc", goal=goal, test_items=5)
    simulate(site, 25)
    drain(site)
    assert not (found := uses_of(r"\b(?i:class|classes)\b", client_for(manager))), "\n".join(found)


def test_settings_come_into_view_once_they_are_used(site, manager, tmp_path, client_for):
    def fields():
        in_view(screen := Screen.at(client, f"{DASHBOARD}/settings"))
        own = screen.soup.select("#settings [name]:not([type=hidden], [name^=class_])")
        return {field["name"] for field in own}

    make_texts(site, tmp_path, ["yes", "no"])
    client = client_for(manager)
    few = {"guidelines", "budget", "show_suggestions", "new_class", "goal", "target_accuracy"}
    few |= {"pause_when_stable"}
    assert fields() == few
    used = {"keywords": "short", "gold_rate": 0.1, "target_recall": {"yes": 0.9}}
    managing.update_settings(site, OPERATOR, "disc", **used)
    assert fields() > few | {"keywords", "gold_rate", "recall_share_0"}


def test_the_form_for_more_items_opens_only_when_a_link_asks(manager, make_project, client_for):
    make_project()
    client = client_for(manager)
    assert not Screen.at(client, f"{DASHBOARD}/data").soup.select("details[open]")
    assert Screen.at(client, f"{DASHBOARD}/data?add=1").soup.select("#add-items[open]")
