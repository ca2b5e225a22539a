"""Single sign-on against a stand-in. test_sign_on_browser.py has a browser and a real provider."""

from html import unescape

import pytest
import requests
from sqlalchemy import select

from labeler.errors import ConflictError, InputError, NotFoundError
from labeler.service import audit_log
from labeler.service.access import OPERATOR
from labeler.service.dispatch import drain
from labeler.service.outbound import is_confidential
from labeler.service.people import accounts, links, members, sign_on, tokens
from labeler.service.people.sign_on_settings import sign_on_settings
from labeler.store.models import Base
from tests.web.account.stand_in_provider import ALSO_WRONG, SECRET, WRONG

on_both = pytest.mark.parametrize("database_url", ["sqlite", "postgres"], indirect=True)
PASSWORD, HOUR = "correct horse", 3600


@pytest.fixture
def sign_on_with(provider, app):
    """Follows the redirects as a browser would. The client has the last reply as `page`."""

    def go(client=None, start="/sign-on"):
        if client is None:
            (client := app.test_client()).learn_csrf_token("/sign-in")
        client.page = client.get(start)
        if client.page.status_code == 302:
            back = requests.get(client.page.location, allow_redirects=False, timeout=60)
            client.callback = back.headers["Location"]
            client.page = client.get(client.callback, follow_redirects=True)
        if "csrf_token" in client.page.text:
            client.learn_csrf_token(client.page.request.path)
        return client

    return go


def who(client):
    reply = client.get("/account")
    return reply.text.split("<h1>")[1].split("</h1>")[0] if reply.status_code == 200 else None


def choose(client, account, **form):
    return client.post("/sign-on/account", data={"account": account, **form})


def roles(site):
    return {user.name: user.role for user in accounts.list_users(site, OPERATOR)}


def with_password(site, name="old"):
    person = accounts.add_user(site, OPERATOR, name, "annotator")
    return accounts.set_password(site, person, PASSWORD)


@pytest.mark.parametrize("fault", [*WRONG, *ALSO_WRONG])
def test_a_reply_that_is_wrong_lets_nobody_in(site, provider, sign_on_with, fault):
    spoil, said = (WRONG | ALSO_WRONG)[fault]
    spoil(provider)
    client = sign_on_with()
    assert client.page.status_code in (403, 503)
    assert said in unescape(client.page.text).split('role="alert">')[1].split("</p>")[0]
    assert who(client) is None and roles(site) == {}


def test_a_reply_works_only_in_the_browser_that_asked(provider, app, client):
    address = app.test_client().get("/sign-on").location
    callback = requests.get(address, allow_redirects=False, timeout=60).headers["Location"]
    client.get("/sign-on")
    assert client.get(callback).status_code == 403 and who(client) is None


@on_both
def test_a_person_is_known_by_subject_and_never_by_address(site, provider, sign_on_with):
    assert who(sign_on_with()) == "ann@example.org"
    provider.next_is("ann", email="married@example.org")
    assert who(sign_on_with()) == "ann@example.org"
    provider.next_is("successor", email="Ann@example.org")
    assert who(sign_on_with()) == "Ann@example.org (2)"


def test_signing_on_leads_to_the_wanted_page_of_this_site_only(sign_on_with):
    assert sign_on_with(start="/sign-on?next=/account").page.request.path == "/account"
    assert sign_on_with(start="/sign-on?next=//other.example").page.request.path == "/"


@on_both
def test_an_account_is_joined_only_with_its_password(site, provider, sign_on_with, client_for):
    old = with_password(site, "ann@example.org")
    elsewhere, token = client_for(old), tokens.create_token(site, OPERATOR, old.name)[1]
    client = sign_on_with(client_for(old))
    assert client.page.request.path == "/sign-on/account"
    for wrong in ({}, {"name": old.name, "password": "a wrong guess"}):
        assert choose(client, "existing", **wrong).status_code == 401
    assert choose(client, "existing", name=old.name, password=PASSWORD).status_code == 303
    assert who(client) == who(sign_on_with()) == old.name and len(roles(site)) == 1
    assert tokens.person_with_token(site, token).is_joined
    assert who(elsewhere) is None and accounts.check_password(site, old.name, PASSWORD) is None
    client.learn_csrf_token("/account")
    assert client.post("/account/password", data={"new": PASSWORD}).status_code == 409
    with pytest.raises(ConflictError, match="single sign-on"):
        links.sign_in_link(site, OPERATOR, old.name)


def test_a_newcomer_with_an_account_s_name_gets_another_account(site, sign_on_with, clock):
    accounts.add_user(site, OPERATOR, "ann@example.org", "manager")
    late = sign_on_with()
    clock.advance(sign_on.NEWCOMER_SECONDS)
    assert choose(late, "new").status_code == 404
    client = sign_on_with()
    assert who(client) is None
    assert choose(client, "existing", name="ann@example.org", password="").status_code == 401
    choose(client, "new")
    assert roles(site)[who(client)] == "annotator"


def test_groups_say_who_enters_and_give_the_role(
    site, provider, sign_on_with, operator_sets, clock
):
    operator_sets(groups="staff", managers="Team Leads, admins", viewers="board")
    assert links.setup_link(site) is None
    for subject, groups in {"a": ["staff"], "v": ["board"], "m": ["board", "Team Leads"]}.items():
        provider.next_is(subject, *groups)
        sign_on_with()
    provider.next_is("out", "Team", groups="staffing")
    assert "no group" in sign_on_with().page.text
    assert list(roles(site).values()) == ["annotator", "manager", "viewer"]
    with pytest.raises(ConflictError, match="groups"):
        accounts.update_user(site, OPERATOR, "a@example.org", role="manager")
    provider.next_is("m", "staff")
    clock.advance(HOUR / 4)
    drain(site)
    assert roles(site)["m@example.org"] == "annotator"


@pytest.fixture
def ways_in(site, provider, sign_on_with, operator_sets):
    """Of a manager: which still work of her sign-in, her token, and what she made for others."""
    operator_sets(groups="staff", managers="leads")
    provider.next_is("ann", "leads")
    client = sign_on_with()
    token = tokens.create_token(site, OPERATOR, "ann@example.org")[1]
    ann = tokens.person_with_token(site, token)
    robot = tokens.create_token(site, ann, accounts.add_user(site, ann, "robot", "manager").name)[1]
    invitation = links.invite(site, ann, "manager")

    def is_open():
        try:
            return links.inspect_link(site, invitation)
        except NotFoundError:
            return None

    def working():
        held = [tokens.person_with_token(site, secret) for secret in (token, robot)]
        return [bool(way) for way in (who(client), *held, is_open())]

    return working


@on_both
@pytest.mark.parametrize("end", ["removed", "left the groups"])
def test_access_ends_at_the_next_check(site, provider, ways_in, clock, end):
    for _ in range(5):
        clock.advance(HOUR / 4)
        drain(site)
    assert ways_in() == [True] * 4
    provider.people.pop("ann") if end == "removed" else provider.next_is("ann", "alumni")
    clock.advance(HOUR / 4)
    drain(site)
    assert ways_in() == [False] * 4
    assert audit_log.list_events(site, OPERATOR).entries[0].action == "ended the access"


def test_tokens_work_again_after_the_next_sign_in(site, provider, ways_in, clock, sign_on_with):
    provider.refresh.clear()
    clock.advance(HOUR / 4)
    drain(site)
    assert ways_in() == [False] * 4
    sign_on_with()
    assert ways_in() == [False, True, True, True]


@pytest.mark.parametrize("away", ["/token", "/userinfo", "the worker"])
def test_access_outlasts_a_short_outage_and_pauses_in_a_long_one(
    site, provider, ways_in, clock, away
):
    provider.down.add(away)
    for seconds, works in [(HOUR - 1, True), (1, False)]:
        clock.advance(seconds)
        if away != "the worker":
            drain(site)
        assert ways_in() == [works] * 4
    provider.down.clear()
    clock.advance(sign_on.RETRY_SECONDS)
    drain(site)
    assert ways_in() == [True] * 4


def test_without_a_refresh_token_a_sign_in_lasts_the_stated_time(
    site, provider, sign_on_with, operator_sets, clock
):
    operator_sets(minutes="480")
    provider.gives_refresh_tokens = False
    client = sign_on_with()
    clock.advance(8 * HOUR - 1)
    assert who(client) and sign_on.due_checks(site) == []
    clock.advance(1)
    assert who(client) is None


@pytest.mark.parametrize("untold", [None, "groups", "email_verified"])
def test_a_renewal_that_tells_too_little_neither_demotes_nor_confirms(
    site, provider, request, clock, untold
):
    provider.renews_id_tokens, provider.userinfo = False, {untold: None}
    ways_in = request.getfixturevalue("ways_in")
    for seconds, works in [(HOUR / 4, True), (3 * HOUR / 4, untold is None)]:
        clock.advance(seconds)
        drain(site)
        assert ways_in() == [works] * 4
        assert roles(site)["ann@example.org"] == "manager"


@on_both
def test_a_shorter_time_also_holds_for_those_who_are_signed_in(
    site, provider, sign_on_with, operator_sets, clock
):
    operator_sets(minutes="10000")
    client = sign_on_with()
    operator_sets(minutes="60")
    sign_on.shorten_access(site)
    clock.advance(HOUR / 4)
    assert who(client) and sign_on.due_checks(site)
    clock.advance(3 * HOUR / 4)
    assert who(client) is None


def test_deactivating_keeps_someone_out_whom_the_provider_lets_in(site, sign_on_with):
    accounts.update_user(site, OPERATOR, who(sign_on_with()), active=False)
    client = sign_on_with()
    assert "deactivated" in client.page.text and who(client) is None


def test_no_secret_of_the_provider_s_is_stored_in_the_clear(site, provider, sign_on_with):
    sign_on_with()
    with_password(site)
    provider.next_is("bob")
    sign_on_with()
    with site.database.read() as session:
        stored = str([session.execute(select(t)).all() for t in Base.metadata.sorted_tables])
    assert "bob@example.org" in stored and len(provider.refresh) == 2
    assert not [one for one in (SECRET, *provider.refresh, *provider.access) if one in stored]


def test_with_passwords_off_no_password_and_no_link_lets_anyone_in(
    site, provider, operator_sets, client, client_for
):
    old = with_password(site)
    earlier, token = client_for(old), tokens.create_token(site, OPERATOR, old.name)[1]
    operator_sets(passwords="no")
    assert 'type="password"' not in client.get("/sign-in").text
    invitation = f"/link/{links.invite(site, OPERATOR, 'manager')}"
    for path, account in [
        ("/sign-in", ""),
        (invitation, "new"),
        (invitation, "existing"),
        (invitation, "mine"),
        (f"/link/{links.sign_in_link(site, OPERATOR, old.name)}", ""),
    ]:
        form = {"name": old.name, "password": PASSWORD, "account": account}
        assert client.post(path, data=form).status_code == 403
    assert who(client) is who(earlier) is None
    assert tokens.person_with_token(site, token) == old


def test_with_passwords_off_links_lead_through_the_provider(
    site, provider, operator_sets, sign_on_with, make_project
):
    operator_sets(passwords="no")
    make_project(items=12, budget=5)
    for subject, secret in [
        ("ann", links.setup_link(site)),
        ("bob", links.invite(site, OPERATOR, "viewer", ["disc"])),
    ]:
        provider.next_is(subject)
        client = sign_on_with(start=f"/link/{secret}?sign-on")
        assert client.post(client.page.request.path, data={"account": "mine"}).status_code == 303
    assert roles(site)["ann@example.org"] == "manager"
    assert [role for _, role in members.list_members(site, OPERATOR, "disc")] == ["viewer"]

    reset = links.sign_in_link(site, OPERATOR, "bob@example.org", reset=True)
    assert who(client) is None
    provider.next_is("robert")
    choose(client := sign_on_with(start=f"/link/{reset}?sign-on"), "existing")
    assert who(client) == "bob@example.org"
    with pytest.raises(NotFoundError):
        links.inspect_link(site, reset)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"issuer": "http://id.example.org"}, "ISSUER"),
        ({"issuer": "", "passwords": "no"}, "nobody could enter"),
        ({"client_id": ""}, "CLIENT_ID"),
        ({"domains": " , "}, "who may enter"),
        ({"domains": "example.org example.net"}, "DOMAINS"),
        ({"domains": "*.example.org"}, "DOMAINS"),
        ({"viewers": "board"}, "MANAGERS"),
        ({"managers": "*"}, "MANAGERS"),
        ({"managers": "leads", "viewers": "*"}, "VIEWERS"),
        ({"scopes": "openid,email"}, "SCOPES"),
        ({"minutes": "1h"}, "MINUTES"),
        ({"passwords": "nope"}, "PASSWORDS"),
    ],
)
def test_a_setting_that_could_be_misread_is_refused(operator_sets, settings, named):
    operator_sets(issuer="https://id.example.org", client_id="labeler", domains="example.org")
    assert sign_on_settings().access_seconds == HOUR
    operator_sets(**settings)
    with pytest.raises(InputError, match=named):
        sign_on_settings()


def test_secrets_go_only_under_tls_or_to_this_machine():
    assert all(map(is_confidential, ["https://id.example.org/a?b=c", "http://[::1]:9/token"]))
    assert not any(map(is_confidential, ["http://id.example.org", "http://localhost@example.org"]))


def test_a_token_expires_and_so_does_what_is_made_with_it(site, manager, client_for, clock, app):
    page = client_for(manager)
    for wrong in ("0", "-1", "soon", "99999"):
        assert page.post("/account/tokens", data={"days": wrong}).status_code == 422
    shown = page.post("/account/tokens", data={"days": "7"}, follow_redirects=True).text
    week = shown.split('id="secret">')[1].split("<")[0]

    def call(secret, method, path, **options):
        headers = {"Authorization": f"Bearer {secret}"}
        return app.test_client().open(f"/api/v1{path}", method=method, headers=headers, **options)

    day, lasting = (
        call(week, "POST", "/users/manager/tokens", json=body).json for body in ({"days": 1}, {})
    )
    assert day["expires_at"] < lasting["expires_at"]
    secrets = [day["token"], lasting["token"], week]
    for seconds, statuses in [
        (24 * HOUR - 1, [200, 200, 200]),
        (1, [401, 200, 200]),
        (6 * 24 * HOUR, [401, 401, 401]),
    ]:
        clock.advance(seconds)
        assert [call(secret, "GET", "/me").status_code for secret in secrets] == statuses
    assert tokens.list_tokens(site, manager, manager.name) == []
