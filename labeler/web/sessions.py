"""Sign-ins, kept in a signed cookie. The API takes tokens only, and never reads the cookie."""

import hashlib

from flask import Flask, Request, request, session
from flask.sessions import SecureCookieSession, SecureCookieSessionInterface

from labeler.service import accounts, tokens
from labeler.service.access import Person
from labeler.web.context import is_api_request, site, web_settings


class Cookies(SecureCookieSessionInterface):
    def open_session(self, app: Flask, request: Request) -> SecureCookieSession | None:
        return None if is_api_request() else super().open_session(app, request)

    def get_cookie_name(self, app: Flask) -> str:
        # Browsers share cookies between ports, so two installations on a host need two names.
        return "labeler-" + hashlib.sha256(f"cookie {app.secret_key!r}".encode()).hexdigest()[:8]

    def get_cookie_path(self, app: Flask) -> str:
        return request.script_root or "/"

    def get_cookie_secure(self, app: Flask) -> bool:
        return request.is_secure or web_settings().is_https


def begin_sign_in(person: Person) -> None:
    session.clear()
    session.permanent = True
    session["person"] = [person.id, person.sign_in_epoch]


def identify() -> Person | None:
    if is_api_request():
        given = request.authorization
        if given is None or given.type != "bearer" or not given.token:
            return None
        return tokens.person_with_token(site(), given.token)
    if "person" not in session:
        return None
    user_id, epoch = session["person"]
    person = accounts.person_with_id(site(), user_id)
    return person if person and person.sign_in_epoch == epoch else None
