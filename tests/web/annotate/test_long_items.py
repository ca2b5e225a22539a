"""Long texts and conversations, as the pages, the exports and a language model get them."""

import json

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from labeler.errors import NotFoundError
from labeler.service.access import OPERATOR
from labeler.service.dispatch import create_project, drain
from labeler.service.exports.download import json_download
from labeler.service.jobs.work import Request
from labeler.service.language_model.prompts import messages
from labeler.service.projects.exports import export
from labeler.service.projects.questions import add_question, remove_question
from labeler.service.projects.settings import ProjectSettings
from labeler.service.versions.reading import export_version
from labeler.service.versions.saving import save_version
from labeler.store.models import Project, Prompt
from tests.pools.features.test_long_texts import FILLER, OWN
from tests.pools.files import delimited
from tests.web.conftest import SCREENS
from tests.web.desk import LABEL, press, ready

MARKUP = "<img src=x onerror=alert(1)>"


def chat(at):
    said = [("system", FILLER), *[("user", "Hello"), ("assistant", "How can I help?")] * 6]
    said += [("user", f'{OWN[at]}\nIt\'s "café {at}"'), ("assistant", f"{MARKUP} {OWN[-at]}")]
    return [{"role": role, "content": text, "weight": 0} for role, text in said]


POOLS = {
    "texts": [f"{FILLER} <b>{own}" for own in OWN[:12]],
    "chats": [json.dumps(chat(at)) for at in range(12)],
}


@pytest.fixture
def ana_with(site, tmp_path, make_annotator):
    def make(pool):
        (path := tmp_path / "pool.csv").write_text(
            delimited([["id", "said"], *enumerate(POOLS[pool])])
        )
        settings = ProjectSettings(["a", "b"], 10)
        create_project(site, OPERATOR, "disc", settings, Request("import"), {"pool": path})
        return make_annotator("ana", "disc")

    return make


def page_of(client, path):
    return BeautifulSoup(client.get(f"/projects/disc{path}").text, "html.parser")


def test_a_list_shows_a_text_s_own_part_and_its_page_all_of_it(ana_with, client_for, manager):
    ana_with("texts")
    client = client_for(manager)
    lines = [line.text for line in page_of(client, "/items").select(".two-lines")]
    assert sorted(lines) == sorted(f"… <b>{own}" for own in OWN[:12])
    text = page_of(client, "/items/3").select_one(".item-text")
    assert text.text == POOLS["texts"][3] and not text.select("b")
    assert text.select_one(".shared").text.strip() == FILLER


def test_a_conversation_is_shown_as_turns_and_can_be_searched(ana_with, client_for, manager):
    ana_with("chats")
    client = client_for(manager)
    turns = page_of(client, "/items/3").select_one(".turns")
    assert [one.text for one in turns.select(".item-text")] == [m["content"] for m in chat(3)]
    assert not turns.select("img") and turns.select_one(".by-system details:not([open])")
    assert page_of(client, "/items").select_one(".two-lines").text.startswith(OWN[0])
    [found] = page_of(client, '/items?search="café 3"').select(".two-lines")
    assert found.text.startswith(OWN[3])


def test_a_conversation_is_exported_whole_and_sent_as_a_transcript(ana_with, site):
    ana_with("chats")
    drain(site)
    save_version(site, OPERATOR, "disc", "first", lambda *_: json_download("report", {}))
    lines = b"".join(export(site, OPERATOR, "disc", "labels", "jsonl").chunks).splitlines()
    assert [json.loads(line)["said"] for line in lines] == list(map(chat, range(12)))
    kept = b"".join(export_version(site, OPERATOR, "disc", "first", "labels", "csv").chunks)
    assert json.dumps(chat(3), ensure_ascii=False).replace('"', '""') in kept.decode()
    with site.database.read() as session:
        [sent] = messages(session, session.query(Project).one(), Prompt(columns=["said"]), [3])
    assert sent.text.startswith(f"System: {FILLER}\n\nUser: Hello\n\n") and not sent.is_cut
    add_question(site, OPERATOR, "disc", "tone", ["warm", "cold"])
    lines = b"".join(export(site, OPERATOR, "disc", "labels", "jsonl").chunks).splitlines()
    assert [json.loads(line)["said"] for line in lines] == list(map(chat, range(12)))
    remove_question(site, OPERATOR, "disc", "label")
    with pytest.raises(NotFoundError, match="does not hold 'tone'"):
        export_version(site.about("tone"), OPERATOR, "disc", "first")
    assert sent.text.endswith(f"\n\nAssistant: {MARKUP} {OWN[-3]}")


@pytest.mark.slow
@pytest.mark.parametrize("pool", POOLS)
def test_the_page_opens_at_what_is_to_be_judged(pool, ana_with, page_for, check_accessible):
    page = page_for(ana_with(pool), LABEL)
    for size in SCREENS.values():
        page.set_viewport_size(size)
        press(page, "a")
        ready(page)
        expect(page.locator("#words [data-start]")).to_be_in_viewport()
    check_accessible(page)
