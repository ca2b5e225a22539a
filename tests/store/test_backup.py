import stat
import threading
from contextlib import closing

import pytest
from sqlalchemy import func, select

from labeler.errors import ConflictError, InputError
from labeler.service.access import OPERATOR
from labeler.service.dispatch import drain
from labeler.service.installation import Installation
from labeler.service.people import tokens
from labeler.service.projects import exports
from labeler.service.simulated.annotator import SimulatedAnnotator
from labeler.store import backup
from labeler.store.backup import back_up, restore
from labeler.store.database import Database, sqlite_url
from labeler.store.models import Entry, Project


def exported(site):
    contents = ("labels", "answers", "diagrams", "graph")
    return [b"".join(exports.export(site, OPERATOR, "disc", x, "csv").chunks) for x in contents]


@pytest.mark.slow
@pytest.mark.parametrize("database_url", ["sqlite", "postgres"], indirect=True)
def test_a_backup_restored_onto_the_other_database_exports_the_same(
    request, site, manager, make_project, tmp_path, clock
):
    make_project()
    annotator = SimulatedAnnotator.join(site, manager, "disc")
    for _ in range(20):
        annotator.step()
    drain(site)
    _, secret = tokens.create_token(site, manager, "manager")
    back_up(site.database, tmp_path / "backup")

    other_url = request.getfixturevalue("postgres_url") if site.database.is_sqlite else None
    with closing(Installation(tmp_path / "other", other_url, clock)) as other:
        restore(tmp_path / "backup", other.database)
        assert exported(other) == exported(site)
        assert b"inferred" in exported(other)[0]
        assert tokens.person_with_token(other, secret) == manager
        moved = SimulatedAnnotator.join(other, manager, "disc")
        assert moved.step().question == annotator.step().question


@pytest.mark.parametrize("database_url", ["sqlite", "postgres"], indirect=True)
def test_a_backup_taken_while_people_answer_holds_one_moment(site, manager, make_project, tmp_path):
    make_project(strategy="s2")
    annotator = SimulatedAnnotator.join(site, manager, "disc")

    def answer_between_tables(step, share):
        thread = threading.Thread(target=annotator.step)
        thread.start()
        thread.join()

    back_up(site.database, tmp_path / "backup", answer_between_tables)
    with closing(Database(sqlite_url(tmp_path / "backup"))) as copy, copy.read() as session:
        copied = session.scalar(select(func.count()).select_from(Entry))
        assert session.scalar(select(Project.spent)) == copied
    assert annotator.step().project.spent > copied + 5


def test_a_restore_refuses_a_database_in_use_and_a_damaged_file(site, manager, tmp_path):
    file = tmp_path / "backup"
    back_up(site.database, file)
    with pytest.raises(ConflictError, match="already holds"):
        restore(file, site.database)
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    with pytest.raises(InputError, match="damaged"):
        restore(file, site.database)


def test_a_backup_lands_at_a_path_that_looks_like_a_url(site, manager, tmp_path):
    (folder := tmp_path / "bk" / "why?%41").mkdir(parents=True)
    back_up(site.database, file := folder / "a.backup")
    assert sorted((tmp_path / "bk").rglob("*")) == [folder, file]
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    with closing(Installation(tmp_path / "other")) as other:
        restore(file, other.database)
        assert tokens.list_tokens(other, OPERATOR, manager.name) == []


def test_a_copy_that_lacks_rows_is_not_kept(site, manager, tmp_path, monkeypatch):
    monkeypatch.setattr(backup, "_copy_tables", lambda *_: None)
    with pytest.raises(InputError, match="did not read back"):
        back_up(site.database, tmp_path / "backup")
    assert not (tmp_path / "backup").exists()
