"""Installations in which earlier releases labeled public data, opened in place or moved."""

import zipfile
from contextlib import closing

import pytest

from labeler.service.access import OPERATOR
from labeler.service.installation import Installation
from labeler.service.projects import managing
from labeler.service.results.verdict import current_advice
from labeler.service.simulated.annotator import SimulatedAnnotator
from labeler.store.backup import back_up, restore
from tests.store.releases.sample import EXPORTS, exported
from tests.store.releases.test_samples import assert_every_cell_is_kept, records
from tests.weekly import work


@pytest.mark.parametrize("database_url", ["sqlite", "postgres"], indirect=True)
@pytest.mark.parametrize("release", [1, 2])
def test_it_opens_whole_and_is_labeled_on_to_a_guarantee(data, release, database_url, tmp_path):
    with zipfile.ZipFile(data / f"releases/release-{release}/home.zip") as archive:
        archive.extractall(tmp_path)
    if database_url:
        with closing(Installation(tmp_path / "home")) as old:
            back_up(old.database, tmp_path / "backup")
    with closing(Installation(tmp_path / "home", database_url)) as site:
        if database_url:
            restore(tmp_path / "backup", site.database)
        for project in ("penguins", "questions", "digits")[: release + 1]:
            then = ((tmp_path / f"{project}.{content}.csv").read_bytes() for content in EXPORTS)
            assert_every_cell_is_kept(site, project, *then)

        who = site, OPERATOR, "penguins"
        wanted = {"budget": 1000, "target_accuracy": 0.9, "pause_when_stable": True}
        project = managing.update_settings(*who, **wanted)
        truth = [row["species"] for row in records(exported(site, "penguins", "labels"))]
        known = dict(enumerate(map(project.question.classes.index, truth)))
        annotator = SimulatedAnnotator.join(*who, truth=known, beside_people=True)
        while all(annotator.step().question for _ in range(10)):
            work(site)
        work(site)
        assert current_advice(site, project.id).guarantee["holds"]
        rows = records(exported(site, "penguins", "labels"))
    assert sum(row["label"] == row["species"] for row in rows) >= 0.9 * len(rows)
    assert "inferred" in {row["source"] for row in rows}
