"""`user`, `project`, `export`, `backup` and `restore`."""

import csv
import json

import pytest
from click.testing import CliRunner

from labeler.cli.main import main
from labeler.service.people import links, tokens
from labeler.service.projects.managing import get_project


@pytest.fixture
def run(site):
    def invoke(*words, code=0, home=site.home):
        result = CliRunner(env={"LABELER_HOME": str(home)}).invoke(
            main, list(map(str, words)), catch_exceptions=False
        )
        assert result.exit_code == code, result.stderr
        return result.stderr if code else result.stdout

    return invoke


@pytest.fixture
def pool(tmp_path):
    path = tmp_path / "pool.csv"
    rows = (f"{n:03},{n % 8},{n // 8},{'a' if n % 8 < 4 else 'b'}\n" for n in range(40))
    path.write_text("id,x,y,known\n" + "".join(rows))
    return path


def test_a_new_user_gets_a_link_and_a_token_alone(site, run, clock):
    clock.now = 0
    link = run("user", "add", "lead", "--role", "manager").strip()
    assert links.sign_in(site, link.rpartition("/link/")[2]).name == "lead"
    assert tokens.person_with_token(site, run("user", "token", "lead").strip()).is_manager
    assert "already a user" in run("user", "add", "LEAD", "--role", "annotator", code=2)
    assert "no user named 'nobody'" in run("user", "token", "nobody", code=2)


def test_the_database_is_inside_a_home_whose_name_looks_like_a_url(run, tmp_path):
    home = tmp_path / "my%20labels?"
    run("user", "list", home=home)
    assert (home / "labeler.db").is_file()


@pytest.mark.slow
def test_a_project_is_created_labeled_exported_and_moved(run, pool, tmp_path):
    reading = "--id-column", "id", "--ignore-column", "known"
    run("project", "create", "p", pool, "--classes", "a,b", "--budget", 9, *reading)
    run("project", "change", "p", "--budget", 15, "--strategy", "s2")
    run("project", "simulate", "p", "--label-column", "known")
    status = json.loads(run("project", "status", "p", "--json"))
    assert (status["spent"], status["answered"]["labels"]) == (15, 15)

    assert "no folder" in run("export", "p", "-o", tmp_path / "absent" / "labels.csv", code=2)
    exported = run("export", "p")
    rows = list(csv.DictReader(exported.removeprefix("\ufeff").splitlines()))
    assert list(rows[0])[:3] == ["id", "label", "source"]
    assert [row["id"] for row in rows] == [f"{n:03}" for n in range(40)]
    answered = [row for row in rows if row["source"] == "simulated"]
    assert [row["label"] for row in answered] == [row["known"] for row in answered]
    assert len(answered) == 15

    run("backup", tmp_path / "saved")
    assert "never replaces" in run("backup", tmp_path / "saved", code=2)
    run("restore", tmp_path / "saved", home=tmp_path / "elsewhere")
    assert run("export", "p", home=tmp_path / "elsewhere") == exported


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--budget", 0], "budget must be from 1"),
        (["--classes", "a"], "two classes"),
        (["--id-column", "nope"], "'nope'"),
        (["--graph", "knn:zero"], "knn:"),
    ],
)
def test_a_mistake_exits_2_with_its_cause_and_makes_no_project(run, pool, words, cause):
    create = "project", "create", "p", pool, "--classes", "a,b", "--budget", 5
    assert cause in run(*create, *words, code=2)
    assert json.loads(run("project", "list", "--json")) == []


def test_a_refused_export_leaves_the_previous_file_and_the_database(site, run, tmp_path):
    (pool := tmp_path / "long.csv").write_text(f"x,y,more\n1,2,{'a' * 40_000}\n3,4,b\n5,7,c\n")
    run(
        "project", "create", "p", pool, "--classes", "a,b", "--budget", 2, "--ignore-column", "more"
    )
    (output := tmp_path / "labels.xlsx").write_text("yesterday's")
    assert "Export as CSV" in run("export", "p", "-o", output, code=2)
    assert output.read_text() == "yesterday's"
    assert "database" in run("export", "p", "-o", site.home / "labeler.db", code=2)
    assert len(run("export", "p").splitlines()) == 4


def test_a_backup_of_a_mistyped_home_creates_nothing(run, tmp_path):
    (empty := tmp_path / "empty").mkdir()
    for home in (empty, empty / "absent"):
        assert "no labeler database" in run("backup", empty / "saved", home=home, code=2)
    assert list(empty.iterdir()) == []


def test_simulating_is_refused_where_people_label_unless_asked_for(
    run, make_project, make_annotator
):
    make_project(strategy="s2")
    make_annotator("ann", "disc")
    assert "People label 'disc' ('ann')" in run("project", "simulate", "disc", code=2)
    assert "with 2 of 40 spent" in run(
        "project", "simulate", "disc", "--answers", 2, "--beside-people"
    )


def test_a_model_guides_a_simulated_annotator_though_no_worker_runs(
    site, manager, run, make_project
):
    make_project()
    run("project", "simulate", "disc", "--answers", 15)
    assert get_project(site, manager, "disc").question.fit
