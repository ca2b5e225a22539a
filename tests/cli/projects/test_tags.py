"""The commands, and the client, on a project with tags."""

import csv
import io
import json
from time import monotonic
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from labeler import Client
from labeler.cli.main import main
from labeler.client import project
from labeler.service.dispatch import drain
from labeler.service.people import tokens
from tests.tagged import write_tagged
from tests.web.conftest import address, app, compiled, web_settings  # noqa: F401


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line, home="home", status=0):
        runner = CliRunner(env={"LABELER_HOME": str(tmp_path / home)})
        result = runner.invoke(main, line.split(), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.stdout

    return run


def labels_in(text):
    return {row["id"]: row["label"] for row in csv.DictReader(io.StringIO(text))}


@pytest.mark.slow
@pytest.mark.parametrize(
    "goal", ["--test-items 10", "--goal find --target-recall fee=0.9", "--goal shape"]
)
def test_a_project_with_tags_is_made_labeled_exported_and_restored(run, tmp_path, goal):
    _, truth = write_tagged(tmp_path)
    joined = {id_: "|".join(tags) for id_, tags in truth.items()}
    run(f"project create desk tagged.csv --classes card,fee,late --multilabel --budget 60 {goal}")
    assert "gave 40 answers" in run("project simulate desk --label-column tags --answers 40")
    status = json.loads(run("project status desk --json"))
    assert status["failures"] == [] and "ccuracy" not in run("project status desk")
    decided = labels_in(run("export desk --content decided"))
    assert decided.items() <= joined.items() and len(decided) > 30
    counts = json.loads(run("export desk --content prisma"))["by_class"]
    assert counts == {tag: sum(tag in own for own in decided.values()) for tag in counts}
    assert run("export desk --content tag-columns").startswith("id,source,confidence,card,fee,late")
    run("export desk --content report -o report.html")

    (tmp_path / "new.csv").write_text("id,text\na,about card late\nb,about\n")
    assert "3 tags" in run("export-model desk desk.labeler")
    assert labels_in(run("predict ./desk.labeler new.csv")) == {"a": "card|late", "b": ""}
    preview = run("project import-labels desk tagged.csv --dry-run --blank-is-none")
    assert "no tags" in preview and "['" not in preview
    run("backup backup.zip")
    run("restore backup.zip", home="other")
    assert labels_in(run("export desk --content decided", home="other")) == decided


def test_the_client_sends_and_gets_lists(site, manager, address, monkeypatch):  # noqa: F811
    monkeypatch.setattr(
        project, "time", SimpleNamespace(sleep=lambda _: drain(site), monotonic=monotonic)
    )
    texts = [f"some text number {n}" for n in range(6)]
    with Client(address, tokens.create_token(site, manager, manager.name)[1]) as client:
        desk = client.create_project("desk", texts, [1, 2, 3], 10, multilabel=True)
        assert desk.status().multilabel
        desk.import_labels([[1, 3], [], None, None, None, None])
        desk.tell(first := desk.ask(), {2})
        expected = {"0": ["1", "3"], "1": []} | {first.item.id: ["2"]}
        drain(site)
        assert desk.labels().items() >= expected.items()
        assert [item.label for item in desk.items(status="answered")] == [["2"]]


@pytest.mark.slow
def test_a_batch_of_tagged_items_gets_a_guarantee_that_is_true(run, tmp_path):
    path, truth = write_tagged(tmp_path, 260)
    header, *lines = path.read_text().splitlines(keepends=True)
    for name, own in [("first.csv", lines[:100]), ("more.csv", lines[100:])]:
        (tmp_path / name).write_text("".join([header, *own]))
    options = "--classes card,fee,late --multilabel --budget 200 --target-accuracy 0.8"
    run(f"project create desk first.csv {options} --pause-when-stable")
    run("project add-items desk more.csv --batch week2")
    run("project simulate desk --label-column tags")
    guarantee = json.loads(run("export desk --batch week2 --content guarantee"))["guarantee"]
    labels = labels_in(run("export desk --batch week2"))
    assert guarantee["holds"] and list(labels) == list(truth)[100:]

    def f1(id_):
        given, true = set(filter(None, labels[id_].split("|"))), set(truth[id_])
        return 2 * len(given & true) / (len(given) + len(true)) if given or true else 1

    assert sum(map(f1, labels)) / len(labels) >= 0.8
    assert run("export desk --batch week2 --content changes").startswith("id,")
