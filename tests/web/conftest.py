import re
import shutil
import threading
from contextlib import ExitStack, closing
from unittest.mock import patch
from urllib.parse import urljoin

import pytest
from axe_playwright_python.sync_playwright import Axe
from flask.testing import FlaskClient
from jinja2 import FileSystemBytecodeCache
from playwright.sync_api import expect, sync_playwright
from werkzeug.routing import Rule
from werkzeug.serving import make_server
from werkzeug.wsgi import ClosingIterator

from labeler.service.access import OPERATOR
from labeler.service.people import links, tokens
from labeler.web.app import create_app

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
PATIENCE_MS = 60_000  # only keeps a broken run from hanging
SCREENS = {"desktop": {"width": 1280, "height": 800}, "phone": {"width": 375, "height": 700}}


class Client(FlaskClient):
    """Sends the CSRF token with each request, as a page's forms do."""

    def learn_csrf_token(self, path):
        page = self.get(path).text
        token = re.search(r'name="csrf.token" (?:value|content)="([^"]+)"', page)[1]
        self.environ_base["HTTP_X_CSRF_TOKEN"] = token


@pytest.fixture
def web_settings():
    """None means the defaults."""


@pytest.fixture(scope="session")
def compiled(tmp_path_factory):
    """Compiling routes and templates anew would take most of each test's time."""
    originals, compile_rule = {}, Rule.compile

    def compile_once(rule):
        original = originals.setdefault((rule.rule, repr(rule.defaults)), rule)
        if original is rule:
            return compile_rule(rule)
        for name in ("arguments", "_parts", "_trace", "_converters", "_build", "_build_unknown"):
            setattr(rule, name, getattr(original, name))
        return None

    with patch.object(Rule, "compile", compile_once):
        yield FileSystemBytecodeCache(tmp_path_factory.mktemp("templates"))


@pytest.fixture
def app(site, web_settings, compiled):
    app = create_app(site, web_settings)
    app.jinja_env.bytecode_cache = compiled
    app.testing = True
    app.test_client_class = Client
    return app


@pytest.fixture
def client(app):
    """A stranger."""
    stranger = app.test_client()
    stranger.learn_csrf_token("/sign-in")
    return stranger


@pytest.fixture
def client_for(app, site):
    """A client that is signed in to the pages as this person."""

    def sign_in(person):
        client, link = app.test_client(), f"/link/{links.sign_in_link(site, OPERATOR, person.name)}"
        client.learn_csrf_token(link)
        assert client.post(link).status_code == 303
        client.learn_csrf_token("/account")
        return client

    return sign_in


@pytest.fixture
def api_for(app, site):
    """A client that sends this person's API token."""

    def authorize(person):
        client, secret = app.test_client(), tokens.create_token(site, OPERATOR, person.name)[1]
        client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {secret}"
        return client

    return authorize


@pytest.fixture
def address(app):
    """Where `app` is served, by threads of this process. No worker runs: call `drain(site)`."""

    def closing_its_files(environ, start_response):
        """Werkzeug's server leaves a reply's file open if the browser resets the connection."""
        with closing(ClosingIterator(app(environ, start_response))) as body:
            yield from body

    server = make_server("127.0.0.1", 0, closing_its_files, threaded=True)
    server.daemon_threads = False  # so that closing it waits for the requests in hand
    thread = threading.Thread(target=server.serve_forever, args=(0.05,))
    thread.start()
    yield f"http://127.0.0.1:{server.port}"
    server.shutdown()
    thread.join()


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        pytest.skip("Chromium is not on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path) as opened,
    ):
        yield opened


@pytest.fixture
def script_errors():
    """Uncaught exceptions and console errors of the test's pages. Any one fails the test."""
    errors = []
    yield errors
    assert errors == []


@pytest.fixture
def visit(browser, script_errors):
    """A page in a new browser profile. Every tab of the profile reports its script errors."""

    def note(message):
        # The browser logs each refused or dropped request, and tests cause those on purpose.
        is_request = message.text.startswith("Failed to load resource")
        is_missing_file = "404" in message.text and "/static/" in message.location["url"]
        if message.type == "error" and (is_missing_file or not is_request):
            script_errors.append(f"{message.location['url']}: {message.text}")

    with ExitStack() as profiles:

        def open_page(url, screen="desktop", cookies=(), **options):
            profile = browser.new_context(viewport=SCREENS[screen], **options)
            profiles.enter_context(profile).set_default_timeout(PATIENCE_MS)
            profile.add_cookies([cookie | {"url": urljoin(url, "/")} for cookie in cookies])
            profile.on("weberror", lambda thrown: script_errors.append(str(thrown.error)))
            profile.on("console", note)
            page = profile.new_page()
            page.goto(url)
            return page

        yield open_page


@pytest.fixture
def page_for(app, address, visit, client_for):
    """A browser page, signed in as this person and open at `path`."""

    def sign_in(person, path="/", **options):
        name = app.session_interface.get_cookie_name(app)
        cookie = {"name": name, "value": client_for(person).get_cookie(name).value}
        return visit(address + path, cookies=[cookie], **options)

    return sign_in


def accessibility_faults(page):
    """axe-core's serious and critical findings. Only contrast can differ in the dark."""
    faults = []
    for scheme, rules in [("dark", {"runOnly": ["color-contrast"]}), ("light", {})]:
        page.emulate_media(color_scheme=scheme)
        found = Axe().run(page, options={"resultTypes": ["violations"], **rules})
        faults += [
            f"{page.url} in {scheme}: {node['html']} {node['failureSummary']}"
            for rule in found.response["violations"]
            if rule["impact"] in ("serious", "critical")
            for node in rule["nodes"]
        ]
    return faults


@pytest.fixture(scope="session")
def check_accessible():
    def check(page):
        assert accessibility_faults(page) == []

    return check
