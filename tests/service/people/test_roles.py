import pytest

from labeler.errors import ForbiddenError, InputError, NotFoundError
from labeler.service import audit_log
from labeler.service.access import OPERATOR
from labeler.service.jobs.work import Request
from labeler.service.labeling import answers, asking
from labeler.service.people import accounts, links, members
from labeler.service.projects import exports, lifecycle, managing
from labeler.service.projects.overview import overview
from labeler.service.projects.settings import ProjectSettings
from labeler.service.projects.summaries import project_summaries


@pytest.fixture
def lead(site, make_project, make_annotator):
    """A manager of `ours`, who only labels in `theirs`."""
    for name in ("ours", "theirs"):
        make_project(name, items=20, show_ids=False)
    person = make_annotator("lead", "theirs")
    members.add_member(site, OPERATOR, "ours", "lead", "manager")
    return person


def test_a_role_holds_in_one_project(site, lead):
    assert managing.update_settings(site, lead, "ours", budget=7).budget == 7
    assert asking.ask(site, lead, "ours").question.item.id.startswith("p")
    question = asking.ask(site, lead, "theirs").question
    assert "-" in question.item.id
    answers.answer(site, lead, question.id, "in")
    assert [summary.advice for summary in project_summaries(site, lead)] == [None, None]
    assert {event.project_name for event in audit_log.list_events(site, lead).entries} == {"ours"}
    with pytest.raises(ForbiddenError):
        exports.export(site, lead, "theirs")
    with pytest.raises(ForbiddenError):
        settings = ProjectSettings(["a", "b"], 5)
        lifecycle.submit_project(site, lead, "new", settings, Request("import"), {})


def test_a_projects_manager_invites_to_it_alone(site, lead):
    refused = [("manager", ["ours"]), ("viewer", ["ours", "theirs"]), ("viewer", [])]
    for role, projects in refused:
        with pytest.raises(InputError):
            links.invite(site, lead, role, projects)
        links.invite(site, OPERATOR, role, projects)
    assert links.list_invitations(site, lead) == []
    for token in links.list_invitations(site, OPERATOR):
        with pytest.raises(NotFoundError):
            links.revoke_invitation(site, lead, token.id)
    joined = links.join(site, links.invite(site, lead, "annotator", ["ours"], True), "bo", "x" * 8)
    assert not joined.is_manager
    roles = {user.name: role for user, role in members.list_members(site, joined, "ours")}
    assert roles == {"bo": "manager", "lead": "manager"}


@pytest.mark.parametrize("in_all_projects", [False, True])
def test_whoever_becomes_a_viewer_gives_up_their_item_and_invitations(site, lead, in_all_projects):
    question, link = (
        asking.ask(site, lead, "ours").question,
        links.invite(site, lead, "viewer", ["ours"]),
    )
    if in_all_projects:
        accounts.update_user(site, OPERATOR, "lead", role="viewer")
    else:
        members.add_member(site, OPERATOR, "ours", "lead", "viewer")
    assert overview(site, lead, "ours").open_queries == 0
    for refused in (
        lambda: answers.answer(site, lead, question.id, "in"),
        lambda: asking.ask(site, lead, "ours"),
        lambda: links.inspect_link(site, link),
        lambda: managing.set_status(site, lead, "ours", "paused"),
    ):
        with pytest.raises((ForbiddenError, NotFoundError)):
            refused()
