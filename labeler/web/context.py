"""What a view needs to call a use case: the installation, and who is asking."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from flask import current_app, g, request, url_for

from labeler.service.access import Person
from labeler.service.installation import Installation
from labeler.service.projects.managing import own_role
from labeler.store.models import Project
from labeler.store.states import Role
from labeler.web.settings import WebSettings

# Browsers read `//host` and `/\host` as another site, and drop tabs and line breaks first.
_OWN_PATH = re.compile(r"/(?!/)[^\\\x00-\x1f\x7f]*")


def site() -> Installation:
    return g.get("site") or current_app.extensions["labeler.site"]


@contextmanager
def acting(installation: Installation, person: Person) -> Iterator[None]:
    """Sets `site()` and `actor()`, to render a page outside a request or from a snapshot."""
    with current_app.app_context():
        g.site, g.person = installation, person
        yield


def web_settings() -> WebSettings:
    return current_app.extensions["labeler.settings"]


def actor() -> Person:
    """The person behind the request, in any view that is not public."""
    return g.person


def role_in(project: Project) -> str | None:
    """The actor's role, so that a page offers only what they may do. It is no access check."""
    if actor().is_manager:
        return Role.MANAGER
    known = g.setdefault("roles", {})
    if project.id not in known:
        known[project.id] = own_role(site(), actor(), project)
    return known[project.id]


def manages(project: Project) -> bool:
    return role_in(project) == Role.MANAGER


def is_api_request() -> bool:
    """Programs send a token, where pages have a cookie."""
    return request.path.startswith("/api/") or request.path == "/metrics"


def wants_json() -> bool:
    """True for the API, and for a page's script that sends `Accept: application/json`."""
    return is_api_request() or request.accept_mimetypes.best == "application/json"


def is_own_path(address: str) -> bool:
    """Whether a redirect to it stays on this site."""
    return bool(_OWN_PATH.fullmatch(address))


def home_url() -> str:
    return url_for("home.index")


def wanted_page() -> str:
    """Where to go after signing in."""
    wanted = request.args.get("next", "")
    return request.script_root + wanted if is_own_path(wanted) else home_url()


def public_url(endpoint: str, **values: Any) -> str:
    """A full address, to be passed to someone else."""
    address = urlsplit(web_settings().url or request.host_url)
    return f"{address.scheme}://{address.netloc}{url_for(endpoint, **values)}"
