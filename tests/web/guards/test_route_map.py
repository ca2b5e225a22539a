"""Every route, tried by a stranger, a manager of the site, and each role in two projects."""

import re
from html import unescape

import numpy as np
import pytest
from sqlalchemy import select

from labeler.service.access import OPERATOR
from labeler.service.dispatch import create_project, drain, run_now
from labeler.service.items.handles import handle_of
from labeler.service.jobs.work import Request
from labeler.service.labeling import answers, asking
from labeler.service.people import accounts, members, tokens
from labeler.service.projects.managing import get_project
from labeler.service.projects.settings import ProjectSettings
from labeler.store.models import Base
from tests.web import route_rules

# By who they are: their account's role, their project, and their role in it.
MEMBERS = {
    "member": ("annotator", "ours", "annotator"),
    "viewer": ("viewer", "ours", "viewer"),
    "lead": ("annotator", "ours", "manager"),
    "outsider": ("annotator", "theirs", "annotator"),
    "other viewer": ("viewer", "theirs", "viewer"),
    "other lead": ("annotator", "theirs", "manager"),
}
LET_IN = {
    route_rules.ANYONE: {"stranger", "manager", *MEMBERS},
    route_rules.SIGNED_IN: {"manager", *MEMBERS},
    route_rules.EVERY_MEMBER: {"member", "viewer", "lead", "manager"},
    route_rules.ANNOTATORS_AND_MANAGERS: {"member", "lead", "manager"},
    route_rules.OWNER_AND_MANAGERS: {"member", "manager"},
    route_rules.OWNER_ALONE: {"member"},
    route_rules.VIEWERS_AND_MANAGERS: {"viewer", "lead", "manager"},
    route_rules.MANAGERS: {"lead", "manager"},
    route_rules.ANY_MANAGER: {"lead", "other lead", "manager"},
    route_rules.SITE_MANAGERS: {"manager"},
}
STATED = [
    ((method, line.split()[1]), people)
    for table, people in LET_IN.items()
    for line in table.strip().splitlines()
    for method in line.split()[0].split(",")
]


def routes(app):
    every = ((method, rule.rule) for rule in app.url_map.iter_rules() for method in rule.methods)
    return {route for route in every if route[0] not in ("HEAD", "OPTIONS")}


def is_for_programs(path):
    return path.startswith("/api/") or path == "/metrics"


def contents(site):
    with site.database.read() as session:
        return {name: session.execute(select(t)).all() for name, t in Base.metadata.tables.items()}


class Walk:
    """Requests about things that exist, and that are the member's where they have an owner."""

    def __init__(self, site, member):
        self.site, self.question = site, asking.ask(site, member, "ours").question
        self.token = None

    def renew_token(self):
        self.token = tokens.create_token(self.site, OPERATOR, "member")[0].id

    def status(self, client, method, rule):
        number = self.token if "/tokens/" in rule else self.question.id
        values = {"name": "ours", "user": "member", "row": self.question.item.row}
        values |= {"key": self.question.item.media_key, "part": "screen"}
        values |= {"kind": "image", "file": "show.css"}
        values |= {"filename": "styles/base.css", "secret": "unknown", "version": "v1"}
        values |= {"batch": "w1"}
        path = re.sub(r"<(?:\w+:)?(\w+)>", lambda part: str(values.get(part[1], number)), rule)
        body = {}
        if is_for_programs(rule) and method != "GET":
            body["json"] = {"label": "a"} if rule.endswith("/answer") else {}
        with client.open(path, method=method, **body) as reply:
            sent_to_sign_in = reply.status_code == 302 and reply.location.startswith("/sign-in")
            return 401 if sent_to_sign_in else reply.status_code


@pytest.fixture
def people(site, tmp_path, manager):
    np.save(pool := tmp_path / "pictures.npy", np.random.default_rng(0).random((12, 8, 8)))
    for name in ("ours", "theirs"):
        settings = ProjectSettings(["a", "b"], 10, test_items=2)
        create_project(site, OPERATOR, name, settings, Request("import"), {"pool": pool})
    everyone = {"stranger": None, "manager": manager}
    for name, (account, project, role) in MEMBERS.items():
        everyone[name] = accounts.add_user(site, OPERATOR, name, account)
        members.add_member(site, OPERATOR, project, name, role)
    return everyone


@pytest.fixture
def walk(site, people):
    walk = Walk(site, people["member"])
    walk.renew_token()
    return walk


@pytest.fixture
def clients_of(people, client, client_for, api_for):
    """A role's clients, by whether the route is for programs."""

    def make(role):
        person = people[role]
        return {False: client_for(person), True: api_for(person)} if person else [client, client]

    return make


def test_every_route_has_one_stated_rule(app):
    stated = [route for route, _ in STATED]
    assert routes(app) - set(stated) == set(), "say who may use these in route_rules.py"
    assert sorted(stated) == sorted(routes(app))


def test_everyone_else_is_refused_and_nothing_changes(site, walk, people, clients_of):
    clients = {role: clients_of(role) for role in people}
    before = contents(site)
    for (method, rule), let_in in STATED:
        for role in people.keys() - let_in:
            status = walk.status(clients[role][is_for_programs(rule)], method, rule)
            refusals = (
                {401} if role == "stranger" else {403} if let_in == {"manager"} else {403, 404}
            )
            assert status in refusals, f"{role}: {method} {rule}"
    assert contents(site) == before


@pytest.fixture
def version(site, people, clients_of, tmp_path):
    """A saved version, and a batch."""
    np.save(more := tmp_path / "more.npy", np.random.default_rng(1).random((4, 8, 8)))
    run_now(site, OPERATOR, "ours", Request("add-items", options={"batch": "w1"}), {"pool": more})
    drain(site)
    clients_of("manager")[False].post("/projects/ours/versions", data={"version": "v1"})


@pytest.mark.slow
def test_those_named_are_let_in(site, walk, people, clients_of, version):
    for role in people:
        members.add_member(site, OPERATOR, "ours", "member")  # a manager's walk removes them
        clients = clients_of(role)
        for (method, rule), let_in in STATED:
            if role in let_in and rule != "/sign-out":
                if "/tokens/" in rule:
                    walk.renew_token()
                if rule.endswith(("/diagrams", "/convergence", "/report")):
                    drain(site)
                status = walk.status(clients[is_for_programs(rule)], method, rule)
                # An empty form, an unknown link or an unknown job may be refused for what it is.
                is_known = let_in & {"member", "viewer"} and not rule.endswith(
                    ("/pairs", "<secret>")
                )
                refusals = {401, 403, 404} if is_known else {401, 403}
                if (method, rule) == ("POST", "/sign-in"):
                    refusals = {403}
                assert status not in refusals, f"{role}: {method} {rule}"
                assert status < 500, f"{role}: {method} {rule}"


@pytest.mark.slow
def test_a_viewer_changes_nothing_by_looking(site, walk, clients_of, version):
    clients = clients_of("viewer")
    drain(site)
    before = contents(site)
    for (method, rule), let_in in STATED:
        if "viewer" in let_in and "outsider" not in let_in:
            assert method == "GET", rule
            walk.status(clients[is_for_programs(rule)], method, rule)
    assert contents(site) == before


@pytest.mark.slow
@pytest.mark.parametrize("role", ["viewer", "lead"])
def test_pages_offer_only_what_the_role_may_reach(site, walk, people, clients_of, version, role):
    for label in "ababab":
        question = asking.ask(site, people["member"], "ours").question
        answers.answer(site, people["member"], question.id, label)
    drain(site)
    browser, waiting, seen = clients_of(role)[False], ["/"], {"/"}
    while waiting:
        with browser.get(path := waiting.pop(), follow_redirects=True) as reply:
            assert reply.status_code == 200, path
            page = reply.text if reply.mimetype == "text/html" else ""
        assert "theirs" not in re.findall(r"[>/\"](\w+)[</\"]", page), path
        if role == "viewer":
            assert not re.search(r'method="post" action="/projects/', page), path
        found = dict(re.findall(r'<a [^>]*href="(/[^"#?]*)([^"#]*)', page))
        waiting += [path + unescape(found[path]) for path in found.keys() - seen]
        seen |= found.keys()
    assert "/projects/ours/report" in seen


def test_a_former_member_is_an_outsider(site, walk, clients_of):
    clients = clients_of("member")
    members.remove_member(site, OPERATOR, "ours", "member")
    for (method, rule), let_in in STATED:
        if "member" in let_in and re.search("/projects/<|/queries/", rule):
            assert walk.status(clients[is_for_programs(rule)], method, rule) == 404, rule


def test_a_cookie_opens_no_api_route_and_a_token_no_page(walk, clients_of):
    clients = clients_of("manager")
    for (method, rule), let_in in STATED:
        if "stranger" not in let_in:
            assert walk.status(clients[not is_for_programs(rule)], method, rule) == 401, rule


def test_every_form_needs_its_csrf_token(walk, clients_of):
    browser = clients_of("manager")[False]
    del browser.environ_base["HTTP_X_CSRF_TOKEN"]
    for (method, rule), _ in STATED:
        if method != "GET" and not is_for_programs(rule):
            # Someone signed in is sent back to a way in, as after a double click.
            refusal = 303 if rule in ("/sign-in", "/link/<secret>") else 400
            assert walk.status(browser, method, rule) == refusal, rule


def test_a_member_gets_only_the_pictures_they_were_asked_about(walk, clients_of):
    browser, project = clients_of("member")[False], get_project(walk.site, OPERATOR, "ours")
    keys = [*range(12), *(handle_of(project, row) for row in range(12))]
    found = [
        key for key in keys if browser.get(f"/projects/ours/media/{key}/screen").status_code == 200
    ]
    assert found == [walk.question.item.id]


def test_a_view_with_no_rule_is_refused_even_to_a_manager(app, manager, client_for):
    app.get("/forgotten")(lambda: "secret")
    assert client_for(manager).get("/forgotten").status_code == 403
