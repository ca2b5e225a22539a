import gc
import weakref

import pytest
from sqlalchemy import func, select

from labeler.errors import ConflictError, ForbiddenError, InputError, NotFoundError
from labeler.service import dispatch
from labeler.service.answer_log import cache
from labeler.service.jobs.work import Request
from labeler.service.labeling import answers
from labeler.service.labeling.asking import Idle
from labeler.service.project_view import results_view
from labeler.service.projects import lifecycle, managing, predictions
from labeler.service.projects.settings import ProjectSettings
from labeler.store.models import Base

OUTLIVE_PROJECTS = {"users", "events"}


def tables_in_use(site):
    with site.database.read() as session:
        tables = Base.metadata.sorted_tables
        return {t.name for t in tables if session.scalar(select(func.count()).select_from(t))}


@pytest.mark.parametrize(
    ("classes", "budget", "more", "cause"),
    [
        (["a"], 5, {}, "at least two classes"),
        (["a", " A"], 5, {}, "same class"),
        (["a", "b"], 0, {}, "budget must be from 1"),
        (["a", "b"], 5, {"strategy": "best"}, "no strategy 'best'"),
        (["a", "b"], 2, {"answers_per_item": 3}, "cannot pay"),
        (["a", "b"], 5, {"gold_rate": float("nan")}, "gold questions"),
    ],
)
def test_bad_settings_are_named(classes, budget, more, cause):
    with pytest.raises(InputError, match=cause):
        ProjectSettings(classes, budget, **more)


def test_a_refused_pool_leaves_nothing_half_made(site, manager, tmp_path, make_project):
    (pool := tmp_path / "one-row.csv").write_text("x,y\n1,2\n")
    settings = ProjectSettings(["a", "b"], 5)
    with pytest.raises(InputError):
        dispatch.create_project(site, manager, "disc", settings, Request("import"), {"pool": pool})
    assert tables_in_use(site) <= OUTLIVE_PROJECTS
    make_project("disc")
    with pytest.raises(ConflictError, match="already a project"):
        make_project("DISC")


def test_deleting_needs_the_name_and_leaves_only_the_trail(site, open_desk, pair, manager):
    open_desk().reply(pair()[0])
    with pytest.raises(InputError, match="to confirm"):
        lifecycle.delete_project(site, manager, "disc", "yes")
    assert "entries" in tables_in_use(site)
    lifecycle.delete_project(site, manager, "disc", "disc")
    assert tables_in_use(site) == OUTLIVE_PROJECTS


def test_an_archived_project_takes_no_change_until_it_is_back(site, open_desk, manager):
    desk = open_desk()
    given = desk.reply(manager)
    managing.set_status(site, manager, "disc", "archived")
    assert desk.turn(manager).idle == Idle.PAUSED
    with pytest.raises(ConflictError, match="archived"):
        answers.undo(site, manager, given.id)
    managing.set_status(site, manager, "disc", "active")
    assert answers.undo(site, manager, given.id).spent == 0


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_deleted_project_is_gone_from_memory_and_from_the_files(site, open_desk, manager):
    desk = open_desk(strategy="s2", guidelines="a secret " * 2000)
    for _ in range(25):
        desk.reply(manager)
    model = weakref.ref(predictions.current_model(site, manager, "disc").contents.predictor)
    assert predictions.current_model(site, manager, "disc").contents.predictor is model()

    def stored():
        file = site.database.file
        return b"".join(path.read_bytes() for path in file.parent.glob(f"{file.name}*"))

    assert b"a secret" in stored()
    lifecycle.delete_project(site, manager, "disc", "disc")
    gc.collect()
    assert model() is None and b"a secret" not in stored()


def test_an_answer_to_an_item_from_before_a_new_class_is_unchecked(site, open_desk, manager, clock):
    desk = open_desk(strategy="s2")
    seen = desk.ask(manager)
    clock.advance(1)
    managing.add_class(site, manager, "disc", "edge")
    clock.advance(1)
    answers.answer(site, manager, seen.id, "in")
    fresh = desk.ask(manager)
    answers.answer(site, manager, fresh.id, "out")
    for _ in ("as followed", "as read anew"):
        with results_view(site, manager, "disc") as (_, project, ledger, _):
            assert ledger.tally.outdated == {seen.item.row}
            assert [one.unverified for one in ledger.tally.evidence] == [True, False]
        site.caches.forget(project.id)
    assert desk.labels == {seen.item.id: "in", fresh.item.id: "out"}


def test_renaming_and_adding_classes_loses_no_answer(site, open_desk, manager):
    desk = open_desk(strategy="s2")
    for _ in range(12):
        desk.reply(manager)
    before = desk.labels
    managing.rename_class(site, manager, "disc", "IN", "inside")
    managing.add_class(site, manager, "disc", "edge")
    question = desk.ask(manager)
    answers.answer(site, manager, question.id, "edge")
    renamed = {id_: "inside" if label == "in" else label for id_, label in before.items()}
    assert desk.labels == renamed | {question.item.id: "edge"}


def test_annotators_reach_only_their_projects_and_change_none(site, open_desk, make_annotator):
    desk = open_desk()
    member, outsider = make_annotator("member", "disc"), make_annotator("outsider")
    assert managing.list_projects(site, outsider) == []
    with pytest.raises(NotFoundError):
        desk.ask(outsider)
    with pytest.raises(ForbiddenError):
        managing.update_settings(site, member, "disc", budget=99)


def test_memory_holds_a_bounded_number_of_projects(site, open_desk, manager, monkeypatch):
    monkeypatch.setattr(cache, "MAX_PROJECTS", 3)
    desks = [open_desk(f"project{n}", items=12, strategy="s2") for n in range(5)]
    for desk in desks * 2:
        desk.reply(manager)
        assert len(site.caches) <= 3
    assert [len(desk.labels) for desk in desks] == [2] * 5
