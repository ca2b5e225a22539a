import pytest

from labeler.errors import NotFoundError
from labeler.service import audit_log
from labeler.service.projects import lifecycle
from labeler.service.quality import curation


@pytest.fixture
def lines(site, manager, make_project):
    make_project()

    def lines(name="disc", search=""):
        events = audit_log.list_events(site, manager, name, search).entries
        return [f"{event.action} {event.detail}".strip() for event in events]

    return lines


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
