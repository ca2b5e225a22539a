"""Single sign-on in Chromium against a real provider, directly and behind the manual's nginx.

A real provider cannot be made to sign a wrong token, so those come from the stand-in.
"""

from contextlib import ExitStack
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from playwright.sync_api import expect

from labeler.service.access import OPERATOR
from labeler.service.people import accounts, links, tokens
from labeler.web.settings import WebSettings
from labeler.worker.background import background_duties
from tests.processes import wait_for
from tests.web.account import glewlwyd
from tests.web.account.stand_in_provider import WRONG
from tests.web.conftest import SCREENS
from tests.web.nginx import proxying

pytestmark = pytest.mark.slow


@pytest.fixture
def web_settings():
    return WebSettings(proxies=1)


@pytest.fixture(params=["direct", "behind nginx"])
def root(request, address, tmp_path):
    with ExitStack() as stack:
        is_direct = request.param == "direct"
        yield address if is_direct else stack.enter_context(proxying(address, tmp_path / "nginx"))


@pytest.fixture
def real(root, tmp_path, operator_sets):
    with glewlwyd.started(tmp_path / "provider") as provider:
        provider.register(f"{root}/sign-on/callback")
        operator_sets(issuer=provider.issuer, groups="staff", managers="leads")
        operator_sets(client_id=glewlwyd.CLIENT, client_secret=glewlwyd.SECRET)
        yield provider


@pytest.fixture
def open_page(visit, root):
    return lambda path: visit(root + path, ignore_https_errors=True)


def sign_in_at_provider(page, name):
    """For the first time, so the provider asks for consent too."""
    page.locator("#username").fill(name)
    page.locator("#password").fill(glewlwyd.PASSWORD)
    page.locator("#loginbut").click()
    page.locator("#grant-email").check()
    with page.expect_response("**/api/auth/grant/*"):
        page.get_by_role("button", name="Grant access").click()
    expect(page.locator("#grant-email")).to_be_hidden()
    page.get_by_role("button", name="Continue").click()


def use_sign_on(page):
    page.get_by_role("link", name="Use single sign-on").click()


def is_signed_out(page, root):
    page.goto(f"{root}/account")
    return page.url.startswith(f"{root}/sign-in")


def test_people_sign_on_and_their_access_follows_the_provider(
    site, root, real, open_page, clock, check_accessible, operator_sets, tmp_path
):
    real.add_user("ann", "staff", "leads")
    real.add_user("bob", "staff")
    accounts.set_password(site, accounts.add_user(site, OPERATOR, "bob", "viewer"), "old password")

    ann = open_page("/people")
    check_accessible(ann)
    use_sign_on(ann)
    sign_in_at_provider(ann, "ann")
    ann.get_by_text("I already have an account").click()
    check_accessible(ann)
    ann.get_by_role("button", name="Create a new account").click()
    ann.wait_for_url(f"{root}/people")
    expect(ann.get_by_role("row", name="ann@example.org")).to_contain_text("Manager")

    operator_sets(passwords="no")
    link = links.sign_in_link(site, OPERATOR, "bob")
    bob = open_page(f"/link/{link}")
    use_sign_on(bob)
    sign_in_at_provider(bob, "bob")
    bob.get_by_label("Password in labeler").fill("old password")
    bob.set_viewport_size(SCREENS["phone"])
    assert bob.evaluate("() => document.documentElement.scrollWidth <= innerWidth")
    bob.get_by_role("button", name="Join my account").click()
    expect(bob.get_by_text("Your account is joined")).to_be_visible()
    bob.goto(f"{root}/account")
    bob.get_by_label("Expires").select_option("30")
    bob.get_by_role("button", name="Make a token").click()
    token = bob.locator("#secret").inner_text()
    assert tokens.person_with_token(site, token).name == "bob"
    if (log := tmp_path / "nginx" / "access.log").exists():
        assert link not in log.read_text()

    def users():
        return accounts.list_users(site, OPERATOR)

    with background_duties(site):
        real.change_user("ann", "staff")
        clock.advance(15 * 60)
        wait_for(lambda: all(user.access_until == clock.now + 3600 for user in users()), "checks")
        assert [user.role for user in users()] == ["annotator", "annotator"]
        real.call("DELETE", "user/bob")
        clock.advance(3600)
        wait_for(lambda: users()[0].access_until == clock.now + 3600, "the next check")
    assert tokens.person_with_token(site, token) is None
    assert is_signed_out(bob, root) and not is_signed_out(ann, root)


def test_the_real_provider_s_wrong_replies_let_nobody_in(site, root, real, open_page):
    real.add_user("eve", "staff", verified="no")
    page = open_page("/sign-in")
    use_sign_on(page)
    sign_in_at_provider(page, "eve")
    expect(page.get_by_role("alert")).to_contain_text("has not verified")
    real.change_user("eve", "staff")

    def sign_on_again(**changed):
        begun = urlsplit(page.request.get(f"{root}/sign-on", max_redirects=0).headers["location"])
        page.goto(begun._replace(query=urlencode(dict(parse_qsl(begun.query)) | changed)).geturl())
        page.get_by_role("button", name="Continue").click()

    for name in ("state", "nonce"):
        sign_on_again(**{name: "another"})
        expect(page.get_by_role("alert")).to_contain_text(WRONG[name][1])
        assert is_signed_out(page, root) and accounts.list_users(site, OPERATOR) == []
    sign_on_again()
    expect(page.get_by_role("link", name="eve@example.org")).to_be_visible()


def test_no_wrong_token_lets_anyone_in(site, root, provider, open_page):
    page = open_page("/sign-in")
    for spoil, said in WRONG.values():
        spoil(provider)
        use_sign_on(page)
        expect(page.get_by_role("alert")).to_contain_text(said)
        assert is_signed_out(page, root) and accounts.list_users(site, OPERATOR) == []
        provider.id_token, provider.reply = {}, {}
    provider.next_is("ann")
    use_sign_on(page)
    expect(page.get_by_role("heading", name="ann@example.org")).to_be_visible()
