"""Joining, signing in and out, and what a manager can do to an account."""

import re

import pytest

from labeler.service.access import OPERATOR
from labeler.service.people import accounts, links, members, tokens

PASSWORD = "correct horse"


@pytest.fixture
def boss(client_for, manager):
    return client_for(manager)


@pytest.fixture
def ana(site, make_annotator):
    return accounts.set_password(site, make_annotator("ana"), PASSWORD)


def made(client, path, **form):
    """The link or token that a form makes."""
    reply = client.post(path, data=form, follow_redirects=True)
    return re.search(r'id="secret">(.*?)<', reply.text)[1]


def follow(client, link, **fields):
    client.learn_csrf_token(link)
    return client.post(link, data=fields)


def sign_in(app, name, password):
    return follow(app.test_client(), "/sign-in", name=name, password=password).status_code


def is_signed_in(client):
    return client.get("/account").status_code == 200


def token_works(app, secret):
    reply = app.test_client().get("/api/v1/me", headers={"Authorization": f"Bearer {secret}"})
    return reply.status_code == 200


def test_the_first_link_creates_a_manager_once(site, client):
    link, spare = (f"/link/{links.setup_link(site)}" for _ in range(2))
    assert follow(client, link, name="maria", password="short").status_code == 422
    assert follow(client, link, name="maria", password=PASSWORD).status_code == 303
    assert client.get("/people").status_code == 200
    stranger = client.application.test_client()
    assert [stranger.get(used).status_code for used in (link, spare)] == [404, 404]


def test_an_invitation_gives_its_role_and_projects_once(app, boss, client, make_project):
    for name in ("disc", "other"):
        make_project(name)
    link = made(boss, "/invitations", role="annotator", projects="disc")
    assert follow(client, link, name="MANAGER", password=PASSWORD).status_code == 409
    assert follow(client, link, name="ana", password=PASSWORD).status_code == 303
    paths = ["/projects/disc/label", "/projects/other/label", "/people"]
    assert [client.get(path).status_code for path in paths] == [200, 404, 403]
    assert app.test_client().get(link).status_code == 404
    assert sign_in(app, " Ana ", PASSWORD) == 303


def test_an_invitation_ends_when_withdrawn_or_after_a_week(clock, boss, client):
    first, second = (made(boss, "/invitations", role="manager") for _ in "12")
    boss.post(re.search(r'action="(\S+/withdraw)"', boss.get("/people").text)[1])
    assert [client.get(link).status_code for link in (first, second)] == [404, 200]
    clock.advance(links.LINK_SECONDS)
    assert client.get(second).status_code == 404


def test_a_manager_changes_a_role_and_only_the_projects_they_changed(site, boss, ana, make_project):
    for name in ("kept", "dropped", "added", "meanwhile"):
        make_project(name, items=12, budget=5)
        if name != "added":
            members.add_member(site, OPERATOR, name, "ana")
    form = {"role": "annotator", "projects": ["kept", "added"], "joined": ["kept", "dropped"]}
    boss.post("/people/ana/access", data=form)
    assert ">added, kept, meanwhile<" in boss.get("/people").text
    boss.post("/people/ana/access", data={"role": "manager"})
    assert accounts.check_password(site, "ana", PASSWORD).is_manager


def test_the_only_manager_stays_one(boss):
    assert "only manager" in boss.post("/people/manager/access", data={"role": "annotator"}).text
    assert boss.post("/people/manager/active", data={"active": "no"}).status_code == 409
    assert boss.get("/people").status_code == 200


def test_a_reset_ends_the_password_and_the_sign_ins(app, boss, ana, client, client_for):
    before = client_for(ana)
    link = made(boss, "/people/ana/link", reset="yes")
    assert not is_signed_in(before)
    assert sign_in(app, "ana", PASSWORD) == 401
    follow(client, link)
    assert "Choose a password" in client.get("/").text
    client.learn_csrf_token("/account")
    client.post("/account/password", data={"new": "a new password"})
    assert sign_in(app, "ana", "a new password") == 303


def test_deactivation_ends_every_way_in_for_good(app, boss, ana, client, client_for):
    browser, link = client_for(ana), made(boss, "/people/ana/link")
    token = made(boss, "/people/ana/tokens")
    assert token_works(app, token)
    for active, password_status in [("no", 401), ("yes", 303)]:
        boss.post("/people/ana/active", data={"active": active})
        assert not is_signed_in(browser)
        assert not token_works(app, token)
        assert client.get(link).status_code == 404
        assert sign_in(app, "ana", PASSWORD) == password_status


def test_a_deactivated_manager_cannot_return_by_their_own_invitation(site, boss, client):
    link = made(boss, "/invitations", role="manager")
    accounts.add_user(site, OPERATOR, "successor", "manager")
    accounts.update_user(site, OPERATOR, "manager", active=False)
    assert client.get(link).status_code == 404


def test_changing_a_password_needs_the_old_one_and_ends_other_sign_ins(app, ana, client_for):
    here, elsewhere = client_for(ana), client_for(ana)
    for current, status in [("a guess", 403), (PASSWORD, 303)]:
        form = {"current": current, "new": "a new password"}
        assert here.post("/account/password", data=form).status_code == status
    assert (is_signed_in(here), is_signed_in(elsewhere)) == (True, False)
    assert sign_in(app, "ana", "a new password") == 303


def test_a_token_is_shown_once_listed_and_revoked(app, site, ana, client_for):
    browser = client_for(ana)
    secret = made(browser, "/account/tokens", name="nightly job")
    listed = browser.get("/account").text
    assert ("nightly job" in listed, secret in listed) == (True, False)
    assert token_works(app, secret)
    browser.post(re.search(r'action="(\S+/revoke)"', listed)[1])
    assert not token_works(app, secret)
    assert tokens.list_tokens(site, ana, "ana") == []


def test_signing_out_ends_that_sign_in_even_for_a_copy_of_its_cookie(app, ana, client_for):
    here, elsewhere, copy = client_for(ana), client_for(ana), app.test_client()
    name = app.session_interface.get_cookie_name(app)
    copy.set_cookie(name, here.get_cookie(name).value)
    assert is_signed_in(copy)
    here.post("/sign-out")
    assert [is_signed_in(each) for each in (here, copy, elsewhere)] == [False, False, True]


def test_a_sign_in_lasts_two_weeks(clock, boss):
    for days, signed_in in [(13, True), (1, False)]:
        clock.advance(days * 24 * 3600)
        assert is_signed_in(boss) == signed_in


def test_no_password_or_secret_is_stored(app, site, boss, ana):
    cookie = boss.get_cookie(app.session_interface.get_cookie_name(app)).value
    secrets = [
        PASSWORD,
        app.session_interface.get_signing_serializer(app).loads(cookie)["sign_in"][0],
        made(boss, "/account/tokens", name="nightly job"),
        made(boss, "/people/ana/link").rpartition("/")[2],
        made(boss, "/invitations", role="manager").rpartition("/")[2],
    ]
    stored = b"".join(path.read_bytes() for path in site.home.glob("labeler.db*"))
    assert b"nightly job" in stored
    assert not [secret for secret in secrets if secret.encode() in stored]
