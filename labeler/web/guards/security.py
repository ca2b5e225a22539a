"""The checks before every view, and the headers on every reply."""

from flask import Flask, Response, current_app, g, request
from flask_wtf.csrf import CSRFProtect
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Forbidden, RequestEntityTooLarge, Unauthorized

from labeler.service.access import (
    MANAGING,
    VIEWING,
    Person,
    find_project,
    require_manager,
    require_role_somewhere,
)
from labeler.service.people.tokens import SIGN_IN_SECONDS
from labeler.web.context import is_api_request, site
from labeler.web.guards.rules import Rule, body_limit_of, public, rule_of
from labeler.web.guards.sessions import Cookies, identify
from labeler.web.guards.throttle import init_throttle

MAX_BODY_BYTES = 2 * 2**20

CONTENT_POLICY = "; ".join(
    [
        "default-src 'none'",
        "script-src 'self'",
        "style-src 'self' 'unsafe-inline'",  # plotly styles its charts inline
        "img-src 'self' data: blob:",
        "media-src 'self' data:",
        "connect-src 'self'",
        "form-action 'self'",
        "base-uri 'none'",
        "frame-ancestors 'none'",
    ]
)
_HEADERS = {
    "Content-Security-Policy": CONTENT_POLICY,
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "strict-origin",  # A link's secret must not reach logs as a Referer.
    "Cache-Control": "no-store",
}


def init_security(app: Flask) -> None:
    app.config.update(
        MAX_CONTENT_LENGTH=MAX_BODY_BYTES,
        MAX_FORM_MEMORY_SIZE=MAX_BODY_BYTES,
        PERMANENT_SESSION_LIFETIME=SIGN_IN_SECONDS,
        # A reply that is still on its way must not bring back a cookie after a sign-out.
        SESSION_REFRESH_EACH_REQUEST=False,
        SESSION_COOKIE_SAMESITE="Lax",
        WTF_CSRF_CHECK_DEFAULT=False,  # `_guard` checks, once it knows who is sending the body
        WTF_CSRF_TIME_LIMIT=None,
        WTF_CSRF_SSL_STRICT=False,  # It compares host names, which proxies rewrite.
    )
    app.session_interface = Cookies()
    CSRFProtect(app)
    init_throttle(app)
    public(app.view_functions["static"])
    app.before_request(_guard)
    app.after_request(_add_headers)


def _guard() -> None:
    if request.endpoint is None:
        return  # No route matches, and Flask will answer 404 or 405.
    view = current_app.view_functions[request.endpoint]
    rule = rule_of(view)
    if rule is None:
        raise Forbidden("This address is open to no one.")
    if rule != Rule.PUBLIC:
        g.person = identify()
        if g.person is None:
            raise _unidentified()
        if rule != Rule.SIGNED_IN and not g.person.is_manager:
            _admit_by_membership(g.person, rule)
    request.max_content_length = limit = body_limit_of(view) or MAX_BODY_BYTES
    if (request.content_length or 0) > limit:
        raise RequestEntityTooLarge
    if not is_api_request():
        current_app.extensions["csrf"].protect()


def _admit_by_membership(person: Person, rule: Rule) -> None:
    name = (request.view_args or {}).get("name")
    if rule == Rule.SITE_MANAGERS or (name is None and rule != Rule.ANY_MANAGER):
        require_manager(person)
    roles = VIEWING if rule == Rule.VIEWERS else MANAGING
    with site().database.read() as session:
        require_role_somewhere(session, person, roles)
        if name is not None:
            find_project(session, person, name, roles)


def _unidentified() -> Unauthorized:
    if is_api_request():
        message = "Send a valid API token in the header `Authorization: Bearer TOKEN`."
        if request.authorization:
            message += " This one is unknown, revoked or expired, or its owner must sign in again."
        return Unauthorized(message, www_authenticate=WWWAuthenticate("bearer"))
    return Unauthorized("You are signed out. Sign in to carry on.")


def _add_headers(response: Response) -> Response:
    own = {name for name, _ in response.headers}
    response.headers.extend([header for header in _HEADERS.items() if header[0] not in own])
    return response
