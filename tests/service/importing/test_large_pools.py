"""Pools that are prepared in stages, and pools whose graph holds only a sample."""

import re
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from labeler.errors import ConflictError
from labeler.graph import sample
from labeler.graph.spec import GraphSpec
from labeler.pools.options import ReadOptions
from labeler.pools.read import read_pool
from labeler.service import arrays, measures
from labeler.service.access import OPERATOR
from labeler.service.changing import taking_back
from labeler.service.dispatch import create_project, drain, run_claimed, run_now
from labeler.service.importing import graphs, preparing
from labeler.service.importing.stored_measures import StoredMeasures
from labeler.service.installation import Installation
from labeler.service.items.item_status import item_statuses, project_and_inferred
from labeler.service.items.stored import project_items
from labeler.service.jobs import claims, kinds
from labeler.service.jobs.work import Request
from labeler.service.projects import copies, exports, lifecycle, questions
from labeler.service.projects.managing import get_project, update_settings
from labeler.service.results.published import held_out_score
from labeler.service.simulated.annotator import SimulatedAnnotator
from labeler.store import backup, chunks
from tests.pools.files import delimited
from tests.pools.kinds.samples import CLASSES, SAMPLES, sentence
from tests.service.importing import large
from tests.service.importing.large import IMPORT, SETTINGS, step, submit

on_sqlite = pytest.mark.parametrize("database_url", [None])


@pytest.fixture(autouse=True)
def _small_limits(monkeypatch):
    """Stages of 6, 12 and 30 rows, blocks of a few rows, and a turn that ends after each step."""
    monkeypatch.setattr(sample, "MOST_ROWS", 30)
    monkeypatch.setattr(preparing, "FIRST_SECONDS", 0)
    monkeypatch.setattr(preparing, "FEWEST_ROWS", 6)
    monkeypatch.setattr(preparing, "GROWTH", 2)
    monkeypatch.setattr(preparing, "_TURN_SECONDS", -1)
    monkeypatch.setattr(graphs, "_rows_at_once", lambda _: 12)
    monkeypatch.setattr(measures, "_BLOCK_BYTES", 100)
    monkeypatch.setattr(measures, "_BLOCKS_IN_A_SPAN", 3)


def stored(site, name="large"):
    return StoredMeasures.of(site, get_project(site, OPERATOR, name))


def finish(site):
    while not stored(site).project.pool.is_prepared:
        step(site)


def every_row(site, name="large"):
    found = stored(site, name)
    return found.take(np.arange(found.size))


@pytest.fixture
def create(site, tmp_path):
    def create(filename, content, name="large"):
        (path := tmp_path / filename).write_bytes(content)
        create_project(site, OPERATOR, name, SETTINGS, IMPORT, {"pool": path})
        return path

    return create


def test_a_sample_is_uniform_nested_and_the_same_as_rows_are_added(monkeypatch):
    monkeypatch.setattr(sample, "MOST_ROWS", 4_000)
    small, large = sample.sample_rows(3, 100_000, most=500), sample.sample_rows(3, 100_000)
    assert len(large) == 4_000 and set(small) < set(large) != set(sample.sample_rows(4, 100_000))
    assert np.abs(np.bincount(large // 10_000) - 400).max() < 4 * 20
    added = sample.joining(3, range(90_000, 100_000), sample.keys(3, range(100_000))[large].max())
    assert len(set(added) ^ set(large[large >= 90_000])) <= 1
    assert not set(small) & set(sample.sample_rows(3, 100_000, removed=set(small)))


@on_sqlite
@pytest.mark.parametrize("kind", ["conversation", "document", "sound", "image"])
def test_every_costly_kind_starts_on_a_sample_that_grows(site, kind, monkeypatch):
    monkeypatch.setattr("labeler.pools.kinds.pictures.features.PixelFeatures.seconds", lambda *_: 1)
    submit(site, *SAMPLES[kind](range(36)))
    samples = [stored(site).geometry.rows]
    while not stored(site).project.pool.is_prepared:
        step(site)
        samples.append(stored(site).geometry.rows)
    assert [len(rows) for rows in samples] == [6, 12, 30, 30]
    assert set(samples[0]) < set(samples[1]) < set(samples[2])
    features = every_row(site).features
    gaps = np.linalg.norm(features[:, None] - features, axis=2) + 1e9 * np.eye(36)
    ids = project_items(site, stored(site).project).ids
    classes = np.array([int(re.search(r"item(\d+)", one)[1]) % 2 for one in ids])
    assert np.mean(classes[gaps.argmin(axis=1)] == classes) > 0.9


def test_stages_that_are_killed_end_as_one_long_import_does(site, create, clock, monkeypatch):
    file = SAMPLES["text"](range(60))
    create(*file, "at-once")
    assert stored(site, "at-once").project.pool.is_prepared
    submit(site, *file)
    write, counts = graphs._write, []

    def write_and_die(*arguments):
        write(*arguments)
        raise KeyboardInterrupt

    while not (pool := stored(site).project.pool).is_prepared:
        counts.append(pool.measured_count)
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(graphs, "_write", write_and_die)
            patch.setattr(graphs.Staged, "switch", _die)
            step(site)
        clock.advance(60)
        step(site)
    assert counts == [6, 12, 30, 42, 54]
    ours, theirs = every_row(site), every_row(site, "at-once")
    np.testing.assert_array_equal(ours.features, theirs.features)
    np.testing.assert_array_equal(ours.words.toarray(), theirs.words.toarray())
    np.testing.assert_array_equal(ours.contents, theirs.contents)
    project = stored(site).project
    rows = np.concatenate([block.rows for block in measures.blocks(site.database, project)])
    assert sorted([*rows, *stored(site).geometry.rows]) == list(range(60))
    assert not [job for job in claims.due_jobs(site) if job.kind == kinds.PREPARE]


def _die(*_):
    raise KeyboardInterrupt


@on_sqlite
def test_numbers_beside_texts_are_read_and_scaled_as_the_whole_file_shows(site):
    """Only a row outside of every sample shows that the comma is the decimal mark."""
    telling = np.setdiff1d(np.arange(60), sample.sample_rows(0, 60))[0]
    prices = [f"{1 + row % 7},{row + 100}" for row in range(60)]
    prices[telling] = "900,5"
    rows = [["text", "price"], *zip(map(sentence, range(60)), prices, strict=True)]
    submit(site, "pool.csv", delimited(rows).encode())
    finish(site)
    values = np.array([float(price.replace(",", ".")) for price in prices])
    measured = every_row(site)
    expected = (values - values.mean()) / values.std() * measured.transform["block_weights"][0]
    np.testing.assert_allclose(measured.features[:, 0], expected, rtol=1e-5)


def test_changes_to_the_items_and_copies_wait_and_labels_do_not(site, tmp_path):
    submit(site, *SAMPLES["text"](range(60)))
    (more := tmp_path / "more.csv").write_bytes(SAMPLES["text"](range(60, 64))[1])
    for request, files in [
        (Request("add-items"), {"pool": more}),
        (Request("rebuild", ReadOptions(model="words")), {}),
        (taking_back.removing(site, OPERATOR, "large", ["item1"]), {}),
    ]:
        with pytest.raises(ConflictError, match="So far 6 of 60 are"):
            run_now(site, OPERATOR, "large", request, files)
    with pytest.raises(ConflictError, match="A copy must wait"):
        create_project(site, OPERATOR, "copy", *copies.copy_of(site, OPERATOR, "large"), {})
    (labels := tmp_path / "labels.csv").write_text(f"id,label\nitem3,{CLASSES[1]}\n")
    result = run_now(site, OPERATOR, "large", Request("import-labels"), {"labels": labels})
    assert result["imported_labels"] == 1


@on_sqlite
def test_a_backup_goes_on_preparing_and_a_deletion_leaves_nothing(site, tmp_path, clock):
    submit(site, *SAMPLES["text"](range(60)))
    for _ in range(3):
        step(site)
    backup.back_up(site.database, tmp_path / "backup")
    with closing(Installation(tmp_path / "other", None, clock)) as other:
        backup.restore(tmp_path / "backup", other.database)
        finish(other)
        assert len(every_row(other).features) == 60
    project = stored(site).project
    [job] = (job for job in claims.due_jobs(site) if job.kind == kinds.PREPARE)
    claim = claims.claim_job(site, job)
    lifecycle.delete_project(site, OPERATOR, "large", "large")
    with pytest.raises(claims.ClaimLostError):
        run_claimed(site, claim)
    assert not chunks.names(site.database, arrays.owner(project.id))


def test_a_sampled_table_keeps_each_rows_features_through_every_change(site, create, tmp_path):
    whole = read_pool(create(*SAMPLES["table"](range(80))), ReadOptions())

    def check(count, name="large"):
        found, numbers = stored(site, name), np.arange(count)
        cells = np.column_stack([numbers % 2 + numbers / 200, numbers % 2 - numbers / 100])
        expected = (cells - whole.transform["center"]) / whole.transform["scale"]
        np.testing.assert_allclose(every_row(site, name).features, expected, atol=1e-12)
        others = [block.rows for block in measures.blocks(site.database, found.project)]
        assert sorted(np.concatenate([found.geometry.rows, *others])) == list(range(count))
        graph = found.geometry.compact
        starts = np.repeat(np.arange(graph.size), np.diff(graph.indptr))
        ends = expected[found.geometry.rows[starts]], expected[found.geometry.rows[graph.indices]]
        np.testing.assert_allclose(graph.lengths, np.linalg.norm(np.subtract(*ends), axis=1), 1e-5)
        return found.geometry.rows

    def run(request, numbers=()):
        (path := tmp_path / "more.csv").write_bytes(SAMPLES["table"](numbers)[1])
        run_now(site, OPERATOR, "large", request, {"pool": path} if numbers else {})

    first = check(80)
    assert len(first) == 30 and stored(site).project.pool.sample_count == 30
    run(taking_back.removing(site, OPERATOR, "large", [f"item{first[0]}"]))
    assert set(first) - set(check(80)) == {first[0]}
    run(taking_back.removing(site, OPERATOR, "large", [f"item{first[0]}"], restore=True))
    np.testing.assert_array_equal(check(80), first)
    np.savez(tmp_path / "own.npz", X=np.eye(80), ids=[f"item{n}" for n in range(80)])
    run(Request("rebuild", ReadOptions(embeddings=tmp_path / "own.npz")))
    np.testing.assert_array_equal(every_row(site).features, np.eye(80))
    run(taking_back.undoing(site, OPERATOR, "large", None))
    check(80)
    run(Request("add-items"), range(80, 100))
    before = check(100)
    run(Request("add-items", options={"batch": "late"}), range(100, 105))
    assert check(105).tolist() == [*before, *range(100, 105)]
    create_project(site, OPERATOR, "copy", *copies.copy_of(site, OPERATOR, "large"), {})
    check(105, "copy")


@on_sqlite
def test_preparing_outlasts_the_first_question(site):
    submit(site, *SAMPLES["text"](range(36)))
    questions.add_question(site, OPERATOR, "large", "tone", ["kind", "rude"])
    questions.remove_question(site, OPERATOR, "large", "label")
    questions.add_question(site, OPERATOR, "large", "length", ["short", "long"])
    finish(site)
    assert len(every_row(site).features) == 36


@on_sqlite
def test_the_first_questions_are_of_the_sample_and_the_export_waits(site, monkeypatch):
    monkeypatch.setattr(preparing, "FEWEST_ROWS", 20)
    submit(site, *SAMPLES["text"](range(200)))
    annotator = SimulatedAnnotator.join(site, OPERATOR, "large", truth=dict.fromkeys(range(200), 0))
    asked = [annotator.step().question.item.row for _ in range(12)]
    assert stored(site).geometry.holds(asked).sum() >= 7  # The others are audits of the whole pool.
    with pytest.raises(ConflictError, match="An export must wait"):
        exports.export(site, OPERATOR, "large")


@on_sqlite
def test_items_that_are_not_measured_yet_keep_their_answers_and_are_not_scored(site, monkeypatch):
    monkeypatch.setattr(preparing, "FEWEST_ROWS", 20)
    submit(site, *SAMPLES["text"](range(60)))
    update_settings(site, OPERATOR, "large", test_items=12, strategy="passive")
    truth = {row: row % 2 for row in range(60)}
    annotator = SimulatedAnnotator.join(site, OPERATOR, "large", truth=truth)
    asked = [annotator.step().question.item.row for _ in range(56)]
    drain(site, (found := stored(site)).project.id, [kinds.FIT])

    statuses = item_statuses(site, *project_and_inferred(site, OPERATOR, "large"), asked)
    assert [(one.label, one.source) for one in statuses] == [
        (CLASSES[truth[row]], "simulated") for row in asked
    ]
    tested = [row for row, one in zip(asked, statuses, strict=True) if "test" in one.flags]
    scored = held_out_score(site, found.project.id)["scored"]
    assert 0 < scored == found.geometry.holds(tested).sum() < len(tested)


@on_sqlite
def test_a_graph_that_only_the_first_sample_can_bear_gives_way(site, monkeypatch):
    monkeypatch.setattr("labeler.graph.build.MAX_EDGES", 400)
    monkeypatch.setattr(large, "SETTINGS", replace(SETTINGS, graph=GraphSpec(neighbors=25)))
    submit(site, *SAMPLES["text"](range(36)))
    finish(site)
    pool = stored(site).project.pool
    assert GraphSpec(**pool.graph) == GraphSpec()
    assert "knn:25 had too many edges" in pool.report["notes"][-1]
