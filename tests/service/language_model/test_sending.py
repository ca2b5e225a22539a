"""Whole jobs, against a stand-in that refuses, limits, stalls and answers nonsense."""

import itertools
import math
import threading
import time
from contextlib import closing

import numpy as np
import pytest

from labeler.errors import ConflictError, InputError
from labeler.pools.options import ReadOptions
from labeler.service.access import OPERATOR
from labeler.service.changing import regrouping, taking_back
from labeler.service.dispatch import ask_model_now, create_project, drain, run_now
from labeler.service.importing.guesses import remove_source
from labeler.service.installation import Installation
from labeler.service.jobs import claims
from labeler.service.jobs.work import Request
from labeler.service.language_model import ordering, sending
from labeler.service.language_model.ordering import Order
from labeler.service.project_view import manager_view
from labeler.service.projects import lifecycle
from labeler.service.projects.copies import copy_of
from labeler.service.projects.methods import methods
from labeler.service.projects.settings import ProjectSettings
from labeler.service.results.fitting import stored_fit
from labeler.service.results.guesses import stored_sources
from labeler.store.backup import back_up, restore
from tests.language_model import (
    HIDDEN,
    KEY,
    completion,
    inbox_texts,
    item_of,
    make_inbox,
    refusal,
    truthful,
)
from tests.processes import LABELER, environment, free_port, running, wait_for
from tests.service.language_model.jobs import (
    ask,
    at_request,
    everything_stored,
    guesses,
    on_sqlite,
    preview,
    project,
    submit,
)


def test_what_is_previewed_is_sent_once_for_each_item(site, tmp_path, model_server):
    texts = inbox_texts(20) + inbox_texts(4)
    make_inbox(site, tmp_path, texts, guidelines="- spam: sells something", test_items=8)
    before, first = everything_stored(site), preview(site)
    assert (first.items, first.trial_items, first.columns) == (24, 5, ["text"])
    assert "sells something" in first.prompt and not first.tokens_are_measured
    assert model_server.bodies == [] and everything_stored(site) == before

    ask(site, trial=True)
    tried = preview(site)
    assert model_server.bodies[0] == first.request and guesses(site) == {}
    rows = [one.row for one in tried.trial]
    assert [one.label for one in tried.trial] == [["ham", "spam"][row % 2] for row in rows]
    with manager_view(site, OPERATOR, "inbox") as seen:
        assert seen.project.question.shown_rows == rows
        assert not set(seen.ledger.tally.held_out) & set(rows)
    assert (tried.items, tried.output_tokens) == (19, 19 * 3)
    assert tried.input_tokens == pytest.approx(19 * 90, rel=0.02)

    result = ask(site)
    assert (result["guesses"], result["input_tokens"], result["notes"]) == (24, 20 * 90, [])
    (source,) = stored_sources(site, project(site))
    assert (source.name, source.labels.tolist()) == ("small", [0, 1] * 12)
    assert source.confidence == pytest.approx(math.exp(-0.25))
    assert project(site).spent == 0 and project(site).question.guesses[0]["shown"] == 5

    remove_source(site, OPERATOR, "inbox", "small")
    ask(site)
    create_project(site, OPERATOR, "copy", *copy_of(site, OPERATOR, "inbox"), {})
    lifecycle.delete_project(site, OPERATOR, "inbox", "inbox")
    ask(site, "copy", source="again")
    assert guesses(site, "copy") == {"small": [0, 1] * 12, "again": [0, 1] * 12}
    assert model_server.paid == dict.fromkeys(texts, 1)
    assert HIDDEN not in str(model_server.bodies) and "id-" not in str(model_server.bodies)
    assert {sent["Authorization"] for sent in model_server.headers} == {f"Bearer {KEY}"}


@on_sqlite
def test_each_version_is_a_source_and_needs_its_own_yes(site, tmp_path, model_server, monkeypatch):
    make_inbox(site, tmp_path, inbox_texts(8))
    approval = preview(site, prompt="One.", cap=2).approval
    for order in (Order(prompt="Two.", cap=2), Order(prompt="One.")):
        with pytest.raises(ConflictError, match="not what was previewed"):
            ask_model_now(site, OPERATOR, "inbox", order, approval)
    assert model_server.bodies == []

    names = [
        ask(site, cap=2, **order)["source"]
        for order in [
            {"prompt": "One.\r\n", "source": "mine"},
            {"prompt": "Two.", "source": "mine"},
            {"prompt": "One.", "source": "mine v2"},
            {"source": "mine v2"},
            {},
        ]
    ]
    assert names == ["mine", "mine v2", "mine", "mine v2", "small"]
    assert len(model_server.bodies) == 6 and list(guesses(site)) == ["mine", "mine v2", "small"]
    assert ask(site, source="mine", cap=5)["asked"] == 5 and len(model_server.bodies) == 9

    job = submit(site, source="mine")
    monkeypatch.setenv("LABELER_LLM_MODEL", "large")
    assert preview(site, source="small").source == "large"
    drain(site)
    assert "not the one that was approved" in claims.get_job(site, OPERATOR, "inbox", job.id).error
    assert len(model_server.bodies) == 9


def test_a_server_that_misbehaves_is_never_paid_twice(site, tmp_path, model_server, monkeypatch):
    texts = make_inbox(site, tmp_path)
    monkeypatch.setenv("LABELER_LLM_PARALLEL", "3")
    limited = set()

    def unruly(body):
        row = texts.index(item_of(body))
        if row % 5 == 0 and row not in limited:
            limited.add(row)
            return refusal(429, "Slow down.")
        return {
            1: refusal(400, f"Too long, {KEY}."),
            2: refusal(500, f"Crashed on {KEY}"),
            3: completion(f"As you ask, here is a poem about spam and {KEY}."),
            4: (200, b"\xff\0 not JSON"),
            6: None,
        }.get(row, truthful(body))

    model_server.respond = unruly
    result = ask(site)
    counts = [result[key] for key in ("guesses", "no_class", "refused", "unanswered")]
    assert counts == [15, 1, 2, 2] and len(result["notes"]) == 3
    assert guesses(site)["small"] == [0, -1, -1, -1, -1, 1, -1, *([1, 0] * 6), 1]
    assert KEY not in everything_stored(site)
    sent = len(model_server.bodies)
    assert ask(site) == result and len(model_server.bodies) == sent
    assert set(model_server.paid.values()) == {1}

    model_server.respond = truthful
    assert ask(site, retry=True)["guesses"] == 19 and len(model_server.bodies) == sent + 4


@on_sqlite
def test_a_stalled_request_is_given_up_and_not_sent_again(
    site, tmp_path, model_server, monkeypatch
):
    make_inbox(site, tmp_path, inbox_texts(3))
    monkeypatch.setenv("LABELER_LLM_TIMEOUT", "0.1")
    model_server.respond = lambda _: model_server.closing.wait() and None
    result = ask(site)
    assert result["unanswered"] == 3 and "within 0.1 seconds" in result["notes"][0]
    assert preview(site).items == 0 and preview(site, retry=True).items == 3


@on_sqlite
def test_requests_go_side_by_side_up_to_the_operator_s_number(
    site, tmp_path, model_server, monkeypatch
):
    make_inbox(site, tmp_path, inbox_texts(11))
    monkeypatch.setenv("LABELER_LLM_PARALLEL", "3")
    counter, together, room = itertools.count(), threading.Barrier(3), threading.Semaphore(3)

    def in_threes(body):
        if not room.acquire(blocking=False):
            return completion("A fourth request is open.")
        if next(counter) >= 2:  # The first requests widen the window.
            together.wait(60)
        room.release()
        return truthful(body)

    model_server.respond = in_threes
    assert ask(site)["guesses"] == 11


@on_sqlite
def test_retry_after_is_honoured_and_a_long_one_frees_the_lane(site, clock, tmp_path, model_server):
    make_inbox(site, tmp_path, inbox_texts(3))
    pauses, times = ["0.3", "900"], []

    def limiting(body):
        times.append(time.monotonic())
        return refusal(429, "Wait.", {"Retry-After": pauses.pop(0)}) if pauses else truthful(body)

    model_server.respond = limiting
    job = submit(site)
    drain(site)
    clock.advance(800)
    drain(site)
    resting = claims.get_job(site, OPERATOR, "inbox", job.id)
    assert len(times) == 2 and times[1] - times[0] >= 0.3
    assert (resting.state, resting.claim) == ("pending", None) and "busy" in resting.step
    clock.advance(101)
    drain(site)
    assert guesses(site) == {"small": [0, 1, 0]}


@on_sqlite
def test_a_job_ends_before_a_fault_costs_much(site, tmp_path, model_server, monkeypatch):
    make_inbox(site, tmp_path, inbox_texts(60))
    monkeypatch.setenv("LABELER_LLM_PARALLEL", "1")
    for prompt, reply, why, asked in [
        ("a", completion("Bananas."), "named no class", 25),
        ("b", (200, b"<html>"), "in a row failed", 5),
        ("c", refusal(401, KEY), "denied access", 0),
        ("d", refusal(503, "Loading."), "after 12 tries", 0),
        ("e", refusal(429, "Tomorrow.", {"Retry-After": 86400}), "over an hour", 0),
    ]:
        monkeypatch.setattr(sending, "FIRST_PAUSE", 0)
        model_server.respond = lambda _, reply=reply: reply
        with pytest.raises(InputError, match=why):
            ask(site, prompt=prompt)
        assert preview(site, prompt=prompt).record.asked == asked

    stuck = item_of(preview(site, prompt="f").request)
    busy = refusal(503, "Not this one.")
    model_server.respond = lambda body: busy if item_of(body) == stuck else truthful(body)
    with pytest.raises(InputError, match="Not this one"):
        ask(site, prompt="f", cap=4)
    assert preview(site, prompt="f").record.guesses == 3

    counter, broke = itertools.count(), refusal(429, "No credit.", code="insufficient_quota")
    model_server.respond = lambda body: truthful(body) if next(counter) < 7 else broke
    with pytest.raises(InputError, match="No credit"):
        ask(site)
    assert project(site).question.guesses[-1]["items"] == 7 and preview(site).items == 53
    monkeypatch.setenv("LABELER_LLM_URL", f"http://127.0.0.1:{free_port()}")
    with pytest.raises(InputError, match="cannot be reached"):
        ask(site)
    assert preview(site).items == 53 and KEY not in everything_stored(site)


@pytest.mark.slow
@on_sqlite
def test_a_killed_worker_s_job_resumes_within_its_cap(site, clock, tmp_path, model_server):
    make_inbox(site, tmp_path, inbox_texts(40))
    job, counter = submit(site, cap=25), itertools.count()
    model_server.respond = lambda body: (
        truthful(body) if next(counter) < 10 else model_server.closing.wait() and None
    )
    with running([*LABELER, "worker", "--once"], environment(site)) as worker:
        wait_for(lambda: len(model_server.bodies) == 14, "four open requests")
        worker.kill()
        worker.wait()
    model_server.respond, clock.now = truthful, time.time() + 600
    drain(site)
    result = claims.get_job(site, OPERATOR, "inbox", job.id).result
    assert (result["guesses"], result["unanswered"]) == (21, 4)
    assert len({item_of(body) for body in model_server.bodies}) == len(model_server.bodies) == 25


def test_a_stop_keeps_every_reply_that_was_paid_for(site, tmp_path, model_server):
    texts = make_inbox(site, tmp_path, inbox_texts(40))
    model_server.respond = at_request(6, lambda: ordering.stop(site, OPERATOR, "inbox"))
    with pytest.raises(claims.ClaimLostError):
        ask(site)
    assert project(site).question.guesses[0]["items"] == len(model_server.served) < 40
    assert ask(site)["guesses"] == 40 and model_server.paid == dict.fromkeys(texts, 1)


@on_sqlite
def test_a_worker_takes_turns_and_heeds_what_changes_meanwhile(
    site, clock, tmp_path, model_server, monkeypatch
):
    texts = make_inbox(site, tmp_path)
    monkeypatch.setattr(sending, "TURN_SECONDS", 0)
    monkeypatch.setenv("LABELER_LLM_PARALLEL", "1")
    job = submit(site, cap=12)
    with pytest.raises(ConflictError, match="being asked already"):
        submit(site, prompt="Another.")
    drain(site)
    assert len(model_server.bodies) == 1

    left = [row for row, text in enumerate(texts) if text not in model_server.paid]
    removal = taking_back.removing(site, OPERATOR, "inbox", [f"id-{row}" for row in left[:6]])
    run_now(site, OPERATOR, "inbox", removal, {})
    regrouping.split_class(site, OPERATOR, "inbox", "ham", ["work", "home"])
    monkeypatch.setattr(sending, "TURN_SECONDS", 600)
    clock.advance(2)
    drain(site)
    assert claims.get_job(site, OPERATOR, "inbox", job.id).result["guesses"] == 12
    assert not model_server.paid.keys() & {texts[row] for row in left[:6]}
    spam = project(site).question.classes.index("spam")
    expected = [spam if "prize" in text and text in model_server.paid else -1 for text in texts]
    assert guesses(site) == {"small": expected}
    assert preview(site, source="small").source == "small v2"


@on_sqlite
def test_the_methods_name_the_model_and_each_other_source(site, tmp_path, model_server):
    make_inbox(site, tmp_path, inbox_texts(8))
    ask(site, trial=True, source="mine")
    assert "Guesses" not in methods(site, OPERATOR, "inbox").paragraph
    ask(site, source="mine")
    (path := tmp_path / "old.csv").write_text("id,label\nid-0,spam\n")
    run_now(site, OPERATOR, "inbox", Request("import-suggestions"), {"suggestions": path})
    assert (
        "Guesses from the language model 'small' with the prompt 'mine' (8 items) and the imported "
        "source 'old' (1 item) informed the model, and never counted as answers."
    ) in methods(site, OPERATOR, "inbox").paragraph


@on_sqlite
def test_it_can_ask_only_where_the_project_s_model_is_unsure(site, tmp_path, model_server):
    points = np.random.default_rng(0).uniform(-1, 1, (120, 2)).round(4)
    lines = (
        f"{x},{y},{['ham', 'spam'][int(x > 0)] * (n < 40)}\n" for n, (x, y) in enumerate(points)
    )
    (pool := tmp_path / "points.csv").write_text("x,y,label\n" + "".join(lines))
    request = Request("import", ReadOptions(label_column="label"))
    settings = ProjectSettings(["ham", "spam"], 9)
    create_project(site, OPERATOR, "inbox", settings, request, {"pool": pool})
    with pytest.raises(ConflictError, match="cannot say yet"):
        ordering.preview(site, OPERATOR, "inbox", Order(unsure=True))
    ask(site, unsure=True, cap=8)
    asked = np.flatnonzero(np.array(guesses(site)["small"]) >= 0)
    assert len(asked) == 8 and np.abs(points[asked, 0]).mean() < np.abs(points[:, 0]).mean() / 2
    with site.database.read() as session:
        confidence = stored_fit(session, project(site)).confidence
    assert confidence[asked[asked >= 40]].max() <= np.delete(confidence, asked)[40:].min()
    assert 0 < preview(site, prompt="Another.", unsure=True).items < 120


@on_sqlite
def test_a_restored_backup_keeps_the_replies_and_resumes_nothing(site, tmp_path, model_server):
    make_inbox(site, tmp_path, inbox_texts(8))
    ask(site, trial=True)
    submit(site)
    back_up(site.database, tmp_path / "backup")
    with closing(Installation(tmp_path / "other")) as other:
        restore(tmp_path / "backup", other.database)
        drain(other)
        assert len(model_server.bodies) == 5 and preview(other).items == 3
    assert KEY.encode() not in (tmp_path / "backup").read_bytes()
