"""Pools in and labels out, through `labeler project` and `labeler export`."""

import io
import json
import shutil

import numpy as np
import pytest
from click.testing import CliRunner

from labeler.cli.main import main
from labeler.pools.export import FORMATS
from labeler.pools.options import ReadOptions
from labeler.pools.read import read_pool
from tests.pools.files import PEOPLE, delimited, npz, picture, workbook, zipped

AWKWARD = [*PEOPLE, ["=1+1", "1.50", "?", "Oslo", "-two\nlines ", ""], ["NA", *"12", "", "'@", ""]]
NO_IDS = [row[1:] for row in AWKWARD]
PHOTOS = {"1.png": picture("red"), "2.png": picture("blue"), "3.png": picture("green")}
NOISE = np.random.default_rng(0).random((6, 120))


@pytest.fixture
def run(tmp_path, monkeypatch, new_home):
    """Runs a command. A `bytes` word is saved, and stands for its file."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LABELER_HOME", str(shutil.copytree(new_home, tmp_path / "home")))

    def as_word(place, word):
        if not isinstance(word, bytes):
            return word
        (tmp_path / f"file{place}").write_bytes(word)
        return f"file{place}"

    def run(command, *more, status=0):
        words = [as_word(*entry) for entry in enumerate([*command.split(), *more])]
        result = CliRunner().invoke(main, words, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


def table(rows):
    return delimited(rows).encode()


def create(run, pool, *options, name="p", status=0):
    return run(f"project create {name} --classes no,yes --budget 9", pool, *options, status=status)


def exported(run, name="p"):
    return list(map(json.loads, io.BytesIO(run(f"export {name} --format jsonl").stdout_bytes)))


def given(run):
    return {r["id"]: (r["label"], r["source"]) for r in exported(run) if r["source"] != "inferred"}


@pytest.mark.slow
@pytest.mark.parametrize("rows", [AWKWARD, NO_IDS], ids=["ids", "row numbers"])
def test_an_export_imported_again_gives_the_same_ids_cells_and_labels(run, rows):
    create(run, table(rows), "--label-column", "label")
    first = exported(run)
    assert [[*(r[name] for name in rows[0][:-1]), r["pool_label"]] for r in first] == rows[1:]
    assert [record["source"] for record in first] == ["imported"] * 6 + ["inferred"] * 2
    for format in FORMATS:
        run(f"export p -o labels.{format}")
        create(run, f"labels.{format}", name=format)
        assert exported(run, format) == first
        assert "Added 0 items" in run(f"project add-items p labels.{format}").stdout


@pytest.mark.slow
def test_only_peoples_answers_come_back_as_imported_labels_and_cost_no_budget(run):
    create(run, table(PEOPLE), "--truth-column", "label")
    run("project simulate p --answers 3")
    answers = given(run)
    simulated = run("export p").stdout_bytes
    create(run, simulated, name="trial")
    assert not any(record["label"] for record in exported(run, "trial"))
    export = simulated.replace(b",simulated,", b",answered,")
    create(run, export, "--id-column", "id", "--label-column", "label", name="again")
    again = {r["id"]: r["label"] for r in exported(run, "again") if r["source"] == "imported"}
    assert again == {id_: label for id_, (label, source) in answers.items() if source}
    assert len(again) == 3
    spent = {row["name"]: row["spent"] for row in json.loads(run("project list --json").stdout)}
    assert spent == {"p": 3, "trial": 0, "again": 0}


@pytest.mark.slow
def test_a_project_grows_and_changes_without_losing_an_answer(run):
    create(run, table(PEOPLE[:5]), "--truth-column", "label")
    run("project simulate p --answers 4")
    expected = {row[0]: (row[5], "simulated") for row in PEOPLE[1:5]}
    grown = [PEOPLE[0], *([*row[:5], ""] for row in PEOPLE[1:5]), *PEOPLE[5:]]
    added = run("project add-items p --label-column label", table(grown))
    assert "Added 2 items" in added.stdout and "Left out 4 items" in added.stderr
    expected |= {row[0]: (row[5], "imported") for row in PEOPLE[5:]}
    assert given(run) == expected

    run("project rebuild p --embeddings", npz(ids=np.array(list(expected)), X=NOISE))
    run("project change p --add-class maybe --rename-class no never")
    run("project import-labels p", b"id,label\n007,maybe\n009,yes\n011, MAYBE\n")
    renamed = {id_: (label.replace("no", "never"), how) for id_, (label, how) in expected.items()}
    assert given(run) == renamed | {
        id_: (label, "imported")
        for id_, label in {"007": "maybe", "009": "yes", "011": "maybe"}.items()
    }

    more = table([PEOPLE[0], ["013", "1", "2", "Oslo", "the last one", ""]])
    assert "--embeddings" in run("project add-items p", more, status=2).stderr
    run("project add-items p", more, "--embeddings", npz(ids=np.array(["013"]), X=NOISE[:1] + 1))
    assert exported(run)[-1]["id"] == "013"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "both"),
    [
        (table(NO_IDS[:4]), table(NO_IDS)),
        (b"x,y\n1.50,2\n3,4\n", workbook(s=[["x", "y"], [1.5, 2], [3, 4], [3, 4]])),
        (zipped(PHOTOS), zipped(PHOTOS | {"4.png": picture("red")})),
        (npz(X=NOISE[:3]), npz(X=NOISE)),
    ],
    ids=["table", "saved again", "pictures", "array"],
)
def test_the_same_file_twice_doubles_no_item(run, first, both):
    create(run, first)
    create(run, both, name="whole")
    run("project add-items p", both)
    assert "Added 0 items" in run("project add-items p", both).stdout
    assert [r["id"] for r in exported(run)] == [r["id"] for r in exported(run, "whole")]


def test_arrays_too_wide_to_show_are_told_apart_by_their_numbers(run, monkeypatch):
    monkeypatch.setattr("labeler.pools.opening._MOST_ARRAY_CELLS", 0)
    create(run, npz(X=NOISE[:4]))
    assert "Added 2 items" in run("project add-items p", npz(X=NOISE[2:])).stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cause", "first", "more"),
    [
        ("other items with the id '007'", table(PEOPLE), table(PEOPLE).replace(b"61.5", b"16.5")),
        ("other items with the id '1.png'", zipped(PHOTOS), zipped({"1.png": picture("pink")})),
        ("no column 'weight'", table(PEOPLE), b"id,income,city\nnew,1,Oslo\n"),
        ("holds picture files", table(PEOPLE), zipped(PHOTOS)),
    ],
    ids=["changed cell", "changed picture", "missing column", "other kind"],
)
def test_items_that_do_not_fit_are_refused_and_change_nothing(run, cause, first, more):
    create(run, first)
    before = exported(run)
    assert cause in run("project add-items p", more, status=2).stderr
    assert exported(run) == before


def test_bad_input_leaves_no_project(run):
    for cause, pool, *options in [
        ("no column 'kind'", table(PEOPLE), "--id-column", "kind"),
        ("infinite", b"x,y\n1,2\ninf,3\n"),
        ("only one row", table(PEOPLE[:2])),
        ("none of the classes 'no', 'yes'", table(PEOPLE), "--label-column", "city"),
        ("no item with the id '7'", table(PEOPLE), "--labels", b"id,label\n7,yes\n"),
    ]:
        assert cause in create(run, pool, *options, status=2).stderr
        assert json.loads(run("project list --json").stdout) == []


NOTES = [["text", "ward"], *([f"a note about bed {n}", f"w{n}"] for n in range(8))]


def test_a_row_that_differs_only_in_a_hidden_column_is_new(run):
    create(run, table(NOTES), "--ignore-column", "ward")
    assert (
        "Added 1 item" in run("project add-items p", table([NOTES[0], [NOTES[1][0], "x"]])).stdout
    )
    assert "Added 0 items" in run("project add-items p", table([r[:1] for r in NOTES])).stdout


@pytest.mark.parametrize("column", [0, 1])
def test_a_row_whose_cell_changed_is_not_added_again(run, column):
    create(run, table(NOTES))
    changed = [list(row) for row in NOTES]
    changed[3][column] += "!"
    assert "changed cells, starting with the id '2'" in (
        run("project add-items p", table(changed), status=2).stderr
    )


def test_photos_zipped_again_under_another_folder_are_not_doubled(run):
    create(run, zipped({f"may/{name}": content for name, content in PHOTOS.items()}))
    more = {f"all/{name}": content for name, content in PHOTOS.items()}
    run("project add-items p", zipped(more | {"all/4.png": picture("red")}))
    assert [r["id"] for r in exported(run)] == [*(f"may/{name}" for name in PHOTOS), "all/4.png"]


def test_a_project_without_a_header_refuses_an_unrelated_table(run):
    create(run, "".join(f"no\tthis is the message number {n}\n" for n in range(6)).encode())
    for unrelated in (table(PEOPLE), table(NOTES), b"1.5,2\n2.5,3\n"):
        run("project add-items p", unrelated, status=2)
    more = b"yes\tone more message for you\nno\tand here is the last one\n"
    assert "Added 2 items" in run("project add-items p", more).stdout


def test_a_project_that_goes_by_row_keeps_doing_so(run):
    rows = [["Customer ID", "fee"], *([n, n * 1.5] for n in range(1, 6))]
    create(run, table(rows[:4]), "--role", "Customer ID=shown")
    run("project add-items p", table(rows))
    run("project import-labels p", b"Customer ID,label\n4,yes\n1,yes\n")
    assert [r["id"] for r in exported(run)] == list("01234")
    assert [r["Customer ID"] for r in exported(run) if r["source"] == "imported"] == ["1", "4"]


@pytest.mark.slow
@pytest.mark.parametrize("format", FORMATS)
def test_an_ignored_column_is_still_ignored_when_the_export_is_read(run, tmp_path, format):
    create(run, table(PEOPLE), "--ignore-column", "income")
    run(f"export p -o labels.{format}")
    pool = read_pool(tmp_path / f"labels.{format}", ReadOptions())
    assert [column.name for column in pool.columns if not column.visible] == ["income", "label"]


@pytest.mark.slow
@pytest.mark.parametrize("guess", ["inferred", "simulated"])
@pytest.mark.parametrize("order", ["id,label,source,x,confidence", "x,source,id,label"])
def test_no_command_takes_a_guess_for_a_persons_word(run, guess, order):
    rows = [
        {"id": n, "label": ("no", "yes")[n % 2], "source": "answered" if n < 4 else guess}
        | {"x": n * 1.5, "confidence": 1}
        for n in range(8)
    ]
    names = order.split(",")
    export = table([names, *([row[name] for name in names] for row in rows)])
    pool = table([["x"], *([row["x"]] for row in rows)])
    create(run, pool, "--labels", export)
    assert [r["source"] for r in exported(run)].count("imported") == 4
    for words in [
        ("simulate --budget 4 --label-column label", export),
        ("topology --label-column label", export),
        ("select-kernel --label-column label", export),
        ("simulate --budget 4", pool, "--truth", export),
        ("project import-truth p", export),
        ("project create q --classes no,yes --budget 4 --truth-column label", export),
    ]:
        assert "4 labels that no person gave" in run(*words, status=2).stderr


def test_a_second_batch_is_added_and_the_first_with_a_column_changed_is_not(run):
    rows = [["a", "b", "c"], *np.random.default_rng(0).random((24, 3)).round(2).tolist()]
    create(run, table(rows[:13]))
    changed = [rows[0], *([a, b + 1, c] for a, b, c in rows[12:0:-1])]
    assert "12 items" in run("project add-items p", table(changed), status=2).stderr
    assert "Added 12 items" in run("project add-items p", table([rows[0], *rows[13:]])).stdout


@pytest.mark.slow
@pytest.mark.parametrize("rows", [PEOPLE, NO_IDS[:7]], ids=["ids", "row numbers"])
@pytest.mark.parametrize("first", [5, 7], ids=["some new", "none new"])
def test_adding_items_labels_those_already_there_and_undoes_no_correction(run, rows, first):
    header, *items = rows
    corrected = [[*items[0][:-1], "no"], *([*row[:-1], ""] for row in items[1 : first - 1])]
    create(run, table([header, *corrected]), "--label-column", "label")
    assert "1 item kept" in run("project add-items p", table([header, *items[::-1]])).stderr
    labels = {r["weight"]: (r["label"], r["source"]) for r in exported(run)}
    assert labels == {row[-5]: (row[-1], "imported") for row in [*items, corrected[0]]}


def test_dry_runs_print_their_plan_and_change_nothing(run):
    pool = b"id,x,y\na,1.5,2\nb,2.5,7\nc,4.5,3\n"
    run("project create p", pool, "--classes", "in,out", "--budget", "2")
    before = run("export p --content answers").stdout
    said = run("project import-labels p --dry-run", b"id,label\nb,in\n").stdout
    assert "matched by the ids in column 'id'" in said and "1 label would be imported" in said
    refused = run("project import-labels p --dry-run", b"id,label\nb,in\nz,in\n", status=2)
    assert "1 unmatched" in refused.stdout and "(--skip-unmatched)" in refused.stderr
    for command, given, new in [
        ("add-items", b"id,x,y\nd,1,1\na,1.5,2\n", 1),
        ("import-answers", b"item,worker,answer\na,w,in\na,v,out\n", 2),
        ("import-truth", b"id,label\na,in\nb,in\nc,out\n", 3),
    ]:
        assert json.loads(run(f"project {command} p --dry-run --json", given).stdout)["new"] == new
    assert "'y' is now shown" in run("project change-roles p --role y=shown --dry-run").stderr
    assert run("export p --content answers").stdout == before
    assert run("export p").stdout.count("\n") == 4


@pytest.mark.slow
def test_a_saved_version_and_the_convergence_chart_from_the_command_line(run, tmp_path):
    create(run, table(PEOPLE))
    before = run("export p").stdout_bytes
    run("project save-version p first --note", "For the paper")
    run("project change p --rename-class no never")
    run("project import-labels p", table([["id", "label"], [PEOPLE[1][0], "yes"]]))
    assert run("export p --version first").stdout_bytes == before != run("export p").stdout_bytes
    (listed,) = json.loads(run("project versions p --json").stdout)
    assert (listed["note"], listed["settings"]["classes"]) == ("For the paper", ["no", "yes"])
    assert "no version named 'second'" in run("export p --version second", status=2).stderr
    assert "never changes" in run("project save-version p first", status=2).stderr
    for version in ("", "--version first"):
        run(f"export p {version} --content convergence -o chart.png")
        assert (tmp_path / "chart.png").read_bytes().startswith(b"\x89PNG")
        assert 'id="methods"' in run(f"export p {version} --content report").stdout
