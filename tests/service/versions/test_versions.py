import json
import sys
from contextlib import closing

import pytest

from labeler import load_model
from labeler.errors import BusyError, ConflictError, InputError, NotFoundError
from labeler.service import arrays
from labeler.service.access import OPERATOR
from labeler.service.changing import regrouping, taking_back
from labeler.service.dispatch import drain, run_now
from labeler.service.installation import Installation
from labeler.service.jobs.work import Request
from labeler.service.projects import exports, lifecycle, managing
from labeler.service.results import published
from labeler.service.versions import reading, saving
from labeler.store import chunks
from labeler.store.backup import back_up, restore
from labeler.web.app import create_app
from labeler.web.dashboard.report import report_of_version
from tests.finishing import records
from tests.web.boards import simulate, table


def save(site, version="v1", report=report_of_version, **options):
    with create_app(site).app_context():
        return saving.save_version(site, OPERATOR, "disc", version, report, **options)


def every_export(site, version="v1"):
    offered = reading.formats_in(reading.get_version(site, OPERATOR, "disc", version))
    return {
        (content, format): b"".join(
            reading.export_version(site, OPERATOR, "disc", version, content, format).chunks
        )
        for content, formats in offered.items()
        for format in formats
    }


def live(site, content, format="csv"):
    content, _, by = content.partition(" by ")
    return b"".join(exports.export(site, OPERATOR, "disc", content, format, by=by or None).chunks)


def add_items(site, folder):
    ids = [f"new{at}" for at in range(15)]
    places = {
        axis: {id_: at / scale for at, id_ in enumerate(ids)}
        for axis, scale in (("x", 20), ("y", -30))
    }
    (path := folder / "more.csv").write_text(table(**places, side=dict.fromkeys(ids, "in")))
    run_now(site, OPERATOR, "disc", Request("add-items"), {"pool": path})
    return ids


@pytest.fixture
def labeled(site, make_project):
    truth = make_project()
    simulate(site, 20)
    drain(site)
    return truth


@pytest.mark.slow
def test_a_version_stays_the_same_byte_for_byte(request, site, labeled, tmp_path, clock):
    save(site)
    kept = every_export(site)
    grouped = "shares by side", "differences by side"
    assert {content for content, _ in kept} == {*exports.CONTENTS, *grouped, "model", "report"}
    for content, format in kept:
        if content not in ("report", "model") and format != "svg":  # which holds random ids
            assert kept[content, format] == live(site, content, format), (content, format)

    (model := tmp_path / "model").write_bytes(kept["model", "labeler"])
    assert load_model(model).about["items"] == len(labeled)

    clock.advance(3600)
    simulate(site, 10)
    ids = [*labeled, *add_items(site, tmp_path)]
    managing.rename_class(site, OPERATOR, "disc", "in", "inside")
    managing.add_class(site, OPERATOR, "disc", "edge")
    regrouping.split_class(site, OPERATOR, "disc", "out", ["left", "right"])
    run_now(site, OPERATOR, "disc", taking_back.removing(site, OPERATOR, "disc", ids[:3]), {})
    vectors = {
        axis: {id_: (at * step) % 7 for at, id_ in enumerate(ids)}
        for axis, step in (("u", 1), ("v", 3))
    }
    (path := tmp_path / "vectors.csv").write_text(table(**vectors))
    run_now(site, OPERATOR, "disc", Request("rebuild"), {"embeddings": path})
    managing.update_settings(site, OPERATOR, "disc", seed=5, strategy="passive")
    drain(site)
    assert all(
        live(site, *key) != kept[key]
        for key in kept
        if key[0] in ("labels", "answers", "diagrams", "graph")
    )
    assert every_export(site) == kept

    back_up(site.database, tmp_path / "backup")
    other_url = request.getfixturevalue("postgres_url") if site.database.is_sqlite else None
    with closing(Installation(tmp_path / "other", other_url, clock)) as other:
        restore(tmp_path / "backup", other.database)
        assert every_export(other) == kept


@pytest.mark.slow
def test_without_matplotlib_a_version_keeps_all_but_its_charts(site, labeled, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    monkeypatch.delitem(sys.modules, "labeler.studies.convergence_plot", raising=False)
    save(site)
    kept = every_export(site)
    assert kept["convergence", "csv"] == live(site, "convergence")
    assert ("report", "html") in kept and not {"svg", "png"} & {format for _, format in kept}
    for content in ("convergence", "shares"):
        with pytest.raises(InputError, match="pip install matplotlib"):
            live(site, content, "svg")


@pytest.mark.slow
def test_answers_that_come_while_it_is_saved_are_in_no_part_of_it(site, labeled, monkeypatch):
    export = exports.export

    def interrupted(*arguments, **options):
        simulate(site, 1)
        return export(*arguments, **options)

    monkeypatch.setattr(exports, "export", interrupted)
    saved, kept = save(site), every_export(site)
    assert managing.get_project(site, OPERATOR, "disc").spent > 25
    sources = [row["source"] for row in records(kept["labels", "csv"].decode())]
    events = [row["event"] for row in records(kept["answers", "csv"].decode())]
    assert saved.about["answers"] == events.count("answer") == 20
    assert sources.count("simulated") == saved.about["labeled"]
    assert json.loads(kept["diagrams", "json"])["completed"]["lag"] == 0
    assert json.loads(kept["guarantee", "json"])["log_position"] == len(events)
    assert b"1 simulated annotator gave 20 answers" in kept["report", "html"]


@pytest.mark.slow
def test_a_version_is_whole_or_not_there_and_is_never_replaced(site, make_project):
    make_project(items=20)
    owner = arrays.owner(managing.get_project(site, OPERATOR, "disc").id)
    drain(site)
    before = chunks.names(site.database, owner)
    with pytest.raises(ZeroDivisionError):
        save(site, report=lambda *_: 1 / 0)
    assert chunks.names(site.database, owner) == before
    save(site)
    with pytest.raises(ConflictError, match="already has a version named 'v1'"):
        save(site, " V1")
    with pytest.raises(InputError, match="slash"):
        save(site, "a/b")
    with pytest.raises(NotFoundError, match="It has 'v1'"):
        every_export(site, "v2")
    simulate(site, 2)
    with pytest.raises(BusyError):
        save(site, "late", patience=0)
    live(site, "labels")  # It waits for the fit that the refused save began.
    lifecycle.delete_project(site, OPERATOR, "disc", "disc")
    assert chunks.names(site.database, owner) == []


def test_the_history_shows_where_the_project_changed(site, labeled, tmp_path):
    managing.add_class(site, OPERATOR, "disc", "edge")
    simulate(site, 5)
    add_items(site, tmp_path)
    drain(site)
    changes = published.current_estimates(site, OPERATOR, "disc")["changes"]
    assert [(one["count"], one["what"]) for one in changes] == [
        (20, "class added"),
        (25, "items added"),
    ]
    assert b"items added" in live(site, "convergence", "svg")
    assert "class added" in [
        row["changed_since_last"] for row in records(live(site, "convergence").decode())
    ]
