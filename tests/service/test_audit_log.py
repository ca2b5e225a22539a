import pytest

from labeler.errors import NotFoundError
from labeler.service import audit_log
from labeler.service.projects import lifecycle, managing
from labeler.service.quality import curation
from labeler.topology.settings import TopologySettings


@pytest.fixture
def lines(site, manager, make_project):
    make_project()

    def lines(name="disc", search=""):
        events = audit_log.list_events(site, manager, name, search).entries
        return [f"{event.action} {event.detail}".strip() for event in events]

    return lines


def test_leaving_the_archive_is_no_pause(site, manager, lines):
    managing.set_status(site, manager, "disc", "archived")
    managing.set_status(site, manager, "disc", "paused")
    assert lines()[:2] == ["brought the project back", "archived the project"]


def test_settings_read_as_on_their_page(site, manager, lines):
    changes = {"gold_rate": 0.07, "lease_seconds": 60, "show_ids": False}
    changes |= {"topology": TopologySettings(max_scale=2.0), "target_recall": {"in": 0.9}}
    managing.update_settings(site, manager, "disc", **changes)
    assert set(lines()[:-1]) == {
        "changed the share of gold questions from 0% to 7%",
        "changed the lease from 10 minutes to 1 minute",
        "changed showing ids from on to off",
        "changed the largest scale from automatic to 2.0",
        "changed target recall from none to in 90%",
    }


def test_every_item_of_a_ruling_is_found_and_shown(site, manager, lines):
    curation.rule(site, manager, "disc", {f"p{row}": "IN" for row in range(50)})
    (found,) = lines(search="p49")
    assert found.startswith("ruled 50 items: p0 as in, p1 as in")
    assert "p49 as in" in audit_log.excerpt(found, "P49")
    assert len(audit_log.excerpt(found)) < 200


def test_a_deleted_project_keeps_its_trail_for_managers(site, manager, lines, make_annotator):
    lifecycle.delete_project(site, manager, "disc", "disc")
    assert lines("DISC")[0] == "deleted the project with 60 items and 0 answers"
    for person, name in [(manager, "never"), (make_annotator("ann"), "disc")]:
        with pytest.raises(NotFoundError):
            audit_log.list_events(site, person, name)
