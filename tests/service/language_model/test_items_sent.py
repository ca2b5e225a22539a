"""What a language model is shown of each kind of item."""

import base64
import json

import numpy as np
import pytest

from labeler.errors import ConflictError
from labeler.pools.options import ReadOptions
from labeler.service.access import OPERATOR
from labeler.service.dispatch import create_project, run_now
from labeler.service.items.views import media_part
from labeler.service.jobs.work import Request
from labeler.service.language_model import prompts
from labeler.service.projects import managing
from labeler.service.projects.settings import ProjectSettings
from tests.language_model import (
    HIDDEN,
    inbox_texts,
    item_of,
    make_inbox,
)
from tests.service.language_model.jobs import ask, at_request, guesses, on_sqlite, preview


@on_sqlite
def test_a_table_sends_what_annotators_see_and_stops_when_a_column_is_hidden(
    site, tmp_path, model_server, monkeypatch
):
    lines = (f"{n / 7:.3f},{'ab'[n % 2]},spam/{n}.txt,{HIDDEN},spam\n" for n in range(20))
    (pool := tmp_path / "table.csv").write_text("size,shop,file,note,label\n" + "".join(lines))
    roles = {"size": "number", "shop": "shown", "file": "shown", "note": "ignored"}
    request = Request("import", ReadOptions(roles=roles, label_column="label"))
    settings = ProjectSettings(["ham", "spam"], 9)
    create_project(site, OPERATOR, "inbox", settings, request, {"pool": pool})
    monkeypatch.setenv("LABELER_LLM_PARALLEL", "1")
    row = preview(site).example_row
    hiding = Request("change-roles", ReadOptions(roles={"shop": "ignored"}))
    model_server.respond = at_request(2, lambda: run_now(site, OPERATOR, "inbox", hiding, {}))
    with pytest.raises(ConflictError, match="'shop' may no longer be sent"):
        ask(site)
    assert item_of(model_server.bodies[0]) == f"size: {row / 7:.3f}\nshop: {'ab'[row % 2]}"
    assert len(model_server.bodies) == 2
    assert (preview(site).source, preview(site).columns) == ("small v2", ["size"])


@on_sqlite
def test_pictures_are_sent_as_annotators_get_them(site, tmp_path, model_server):
    np.save(pool := tmp_path / "pictures.npy", np.random.default_rng(0).random((6, 8, 8)))
    settings = ProjectSettings(["ham", "spam"], 9)
    create_project(site, OPERATOR, "inbox", settings, Request("import"), {"pool": pool})
    assert ask(site)["guesses"] == 6
    sent = {part["image_url"]["url"] for body in model_server.bodies for part in item_of(body)}
    shown = (media_part(site, OPERATOR, "inbox", str(row), "screen") for row in range(6))
    assert sent == {f"data:{mime};base64,{base64.b64encode(data).decode()}" for mime, data in shown}


@on_sqlite
def test_long_items_are_cut_and_a_rename_costs_nothing(site, tmp_path, model_server):
    make_inbox(site, tmp_path, [*inbox_texts(3), "a prize for you " * 2000])
    assert "25% of the items are too long" in preview(site).notes[0]
    ask(site, cap=2)
    managing.rename_class(site, OPERATOR, "inbox", "spam", "junk")
    assert "junk" in json.dumps(preview(site).request)
    ask(site, source="small")
    assert guesses(site) == {"small": [0, 1, 0, 1]} and len(model_server.bodies) == 4
    assert max(map(len, model_server.paid)) == prompts.ITEM_CHARACTERS


@on_sqlite
def test_a_long_text_keeps_what_is_its_own_or_else_its_start_and_end(site, tmp_path, model_server):
    def filler(seed):
        words = np.random.default_rng(seed).choice(list("abcdefghijklmnop"), (300, 9, 4))
        return " ".join(" ".join(map("".join, sentence)) + "." for sentence in words)

    own = ["Did my aunt win a prize there?", "Where is the gate for Oslo?", "Who took my blue hat?"]
    before, after = filler(0), filler(1)
    texts = [f"{before} {one} {after}" for one in own] + [f"Dear Ann. {filler(2)} Take the prize."]
    make_inbox(site, tmp_path, texts)
    assert "100% of the items are too long" in preview(site).notes[0]
    ask(site)
    assert guesses(site) == {"small": [1, 0, 0, 1]}
    assert all(any(f" {one} {after[:99]}" in sent for sent in model_server.paid) for one in own)
    assert any(sent.startswith("Dear Ann.") and "[…]" in sent for sent in model_server.paid)
    assert set(map(len, model_server.paid)) == {prompts.ITEM_CHARACTERS}
