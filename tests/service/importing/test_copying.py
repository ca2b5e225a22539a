from importlib import import_module

import numpy as np
import pytest
from sqlalchemy import select, text, update

from labeler.errors import InputError
from labeler.pools.options import ReadOptions
from labeler.service import audit_log
from labeler.service.access import OPERATOR
from labeler.service.dispatch import create_project, drain, run_now
from labeler.service.items.views import media_part
from labeler.service.jobs.work import Request
from labeler.service.labeling import answers, asking
from labeler.service.people import accounts, members
from labeler.service.projects import exports, lifecycle, managing
from labeler.service.projects.copies import copy_of
from labeler.service.projects.methods import methods
from labeler.service.projects.settings import ProjectSettings
from labeler.service.results.published import changes_in
from labeler.store.models import Base, Event
from tests.finishing import Campaign, records


def copy(site, name, new, labels=None, pool=None):
    settings, request = copy_of(site, OPERATOR, name, labels, pool and ReadOptions())
    create_project(site, OPERATOR, new, settings, request, {"pool": pool} if pool else {})
    return managing.get_project(site, OPERATOR, new)


def exported(site, name, content="labels"):
    return records(b"".join(exports.export(site, OPERATOR, name, content).chunks).decode())


def team(site, name):
    return {user.name: role for user, role in members.list_members(site, OPERATOR, name)}


@pytest.mark.slow
def test_a_copy_has_the_same_labels_log_and_guarantee_and_its_own_life(
    site, tmp_path, make_annotator
):
    campaign = Campaign(site, tmp_path, items=100, test_items=10, strategy="passive")
    ann = make_annotator("ann", "pool")
    answers.undo(site, ann, campaign.reply(ann).id)
    campaign.change(strategy="s2-guided")
    campaign.finish(ann)
    campaign.ask(ann)
    campaign.fit()
    project = copy(site, "pool", "next")
    assert ProjectSettings.of(project) == ProjectSettings.of(campaign.project)
    assert (project.spent, team(site, "next")) == (campaign.project.spent, {"ann": "annotator"})
    labels, log = campaign.exported("labels"), campaign.exported("answers")
    assert exported(site, "next") == labels
    assert [row | {"query": ""} for row in exported(site, "next", "answers")] == [
        row | {"query": ""} for row in log
    ]
    told = [methods(site, OPERATOR, name).paragraph for name in ("pool", "next")]
    assert told[0].replace("pool", "next") == told[1] and "at 95% confidence" in told[1]

    answers.undo(site, ann, answers.recent_replies(site, ann, "next")[0].query_id)
    assert campaign.exported("answers") == log
    lifecycle.delete_project(site, OPERATOR, "pool", "pool")
    assert asking.ask(site, ann, "next").question and len(exported(site, "next")) == 100


def test_pictures_are_copied_by_a_worker_without_their_labels(site, tmp_path, manager):
    np.save(pool := tmp_path / "pictures.npy", np.random.default_rng(0).random((12, 8, 8)))
    settings = ProjectSettings(["z", "a"], 20, "Look closely.", answers_per_item=2, test_items=3)
    create_project(site, OPERATOR, "first", settings, Request("import"), {"pool": pool})
    accounts.add_user(site, OPERATOR, "vera", "viewer")
    members.add_member(site, OPERATOR, "first", "vera")
    answers.answer(site, manager, asking.ask(site, manager, "first").question.id, "a")
    lifecycle.submit_project(
        site, manager, "next", *copy_of(site, manager, "first", labels=False), {}
    )
    drain(site)
    project = managing.get_project(site, OPERATOR, "next")
    assert (ProjectSettings.of(project), project.spent) == (settings, 0)
    assert team(site, "next") == {"vera": "viewer"}
    assert [row["event"] for row in exported(site, "next", "answers")] == [
        "require",
        *["hold-out"] * 3,
    ]
    for row in map(str, range(12)):
        assert media_part(site, manager, "next", row, "screen") == media_part(
            site, manager, "first", row, "screen"
        )
    assert asking.ask(site, manager, "next").question.item.has_picture


def test_other_items_are_read_as_the_first_were(site, tmp_path, make_annotator):
    rows = "".join(f"{at},{at % 3},{at * at},{at % 2}\n" for at in range(8))
    (first := tmp_path / "first.csv").write_text("key,zone,salary,old\n" + rows)
    (second := tmp_path / "second.csv").write_text("salary,zone,key,size\n" + rows)
    read = ReadOptions("key", ignore_columns=("salary", "old"), roles={"zone": "category"})
    create_project(
        site,
        OPERATOR,
        "first",
        ProjectSettings(["b", "a"], 5),
        Request("import", read),
        {"pool": first},
    )
    make_annotator("ann", "first")
    project = copy(site, "first", "next", pool=second)
    roles = {column["name"]: column["role"] for column in project.pool.columns}
    assert roles == {"salary": "ignored", "zone": "category", "key": "id", "size": "number"}
    assert (project.question.classes, team(site, "next")) == (["b", "a"], {"ann": "annotator"})
    with pytest.raises(InputError, match="cannot have the project's labels"):
        copy(site, "first", "third", labels=True, pool=second)


def test_a_copy_has_its_sources_history_but_not_its_trail(site, clock, manager, make_project):
    make_project(items=20)
    answers.answer(site, manager, asking.ask(site, manager, "disc").question.id, "in")
    managing.add_class(site, manager, "disc", "rim")
    clock.advance(1)
    project = copy(site, "disc", "next")
    assert [change["what"] for change in changes_in(site, project.id)] == ["class added"]
    trail = audit_log.list_events(site, OPERATOR, "next").entries
    assert [event.action for event in trail] == ["copied the project"]
    assert audit_log.list_events(site, OPERATOR, search="added a class").total == 1

    # Release 2 left such events unmarked.
    migration = import_module("labeler.migrations.versions.0018_inherited_events")
    with site.database.write() as session:
        session.execute(update(Event).values(inherited=False))
        session.execute(text(migration._MARK))
        marked = session.execute(select(Event.project_name, Event.action).where(Event.inherited))
        assert marked.all() == [("next", "added a class")]


def test_a_copy_can_be_previewed_and_unrelated_columns_make_none(site, tmp_path, make_project):
    make_project(items=20)
    (pool := tmp_path / "next.csv").write_text("id,x,y\na,0,1\nb,1,0\nc,2,2\n")
    request = copy_of(site, OPERATOR, "disc", new_pool=ReadOptions())[1].as_dry_run()
    assert run_now(site, OPERATOR, "disc", request, {"pool": pool})["new"] == 3
    pool.write_text("id,age,pay\na,30,5\nb,40,7\nc,50,6\n")
    with pytest.raises(InputError, match="none of the project's columns 'x'"):
        copy(site, "disc", "next", pool=pool)
    (only,) = managing.list_projects(site, OPERATOR)
    assert (only.name, only.pool.item_count) == ("disc", 20)


def test_no_table_of_a_project_is_overlooked():
    of_projects = {name for name, table in Base.metadata.tables.items() if "project_id" in table.c}
    copied = {
        "pools",
        "questions",
        "batches",
        "members",
        "item_blocks",
        "item_keys",
        "media",
        "queries",
        "entries",
        "events",
        "prompts",
        "model_replies",
    }
    left = {"estimates", "snapshots", "jobs", "versions", "webhooks", "sent_items"}
    assert of_projects - copied == left
