"""Sign-ins, named by a signed cookie. The API takes tokens only, and never reads the cookie."""

import hashlib
from copy import deepcopy
from functools import lru_cache
from typing import Any

from flask import Flask, Request, request, session
from flask.sessions import SecureCookieSession, SecureCookieSessionInterface
from itsdangerous import BadSignature

from labeler.service.access import Person
from labeler.service.people import accounts, tokens
from labeler.web.context import is_api_request, site, web_settings
from labeler.web.guards.throttle import PasswordAttempt

NO_MATCH = "That name and password do not match."
_COOKIES_KEPT = 1024


class Cookies(SecureCookieSessionInterface):
    def __init__(self) -> None:
        # A browser sends the same cookie with every request, so its signature is checked once.
        self._opened = lru_cache(_COOKIES_KEPT)(self._open)

    def _open(self, app: Flask, cookie: str) -> dict[str, Any]:
        signer = self.get_signing_serializer(app)
        assert signer is not None
        return dict(signer.loads(cookie))

    def open_session(self, app: Flask, request: Request) -> SecureCookieSession | None:
        if is_api_request():
            return None
        # Flask would refuse a cookie from the future, as after a clock steps back. Its age need
        # not be checked here: the stored sign-in expires.
        try:
            return self.session_class(
                deepcopy(self._opened(app, request.cookies[self.get_cookie_name(app)]))
            )
        except (KeyError, BadSignature):
            return self.session_class()

    def get_cookie_name(self, app: Flask) -> str:
        # Browsers share cookies between ports, so two installations on a host need two names.
        return "labeler-" + hashlib.sha256(f"cookie {app.secret_key!r}".encode()).hexdigest()[:8]

    def get_cookie_path(self, app: Flask) -> str:
        return request.script_root or "/"

    def get_cookie_secure(self, app: Flask) -> bool:
        return request.is_secure or web_settings().is_https


def begin_sign_in(person: Person) -> None:
    end_sign_in()
    session.permanent = True
    session["sign_in"] = [tokens.begin_sign_in(site(), person), person.sign_in_epoch]


def end_sign_in() -> None:
    if "sign_in" in session:
        tokens.end_sign_in(site(), session["sign_in"][0])
    session.clear()


def by_password() -> Person | None:
    """The owner of the name and password in the request's form."""
    name = request.form.get("name", "")
    attempt = PasswordAttempt(name)
    person = accounts.check_password(site(), name, request.form.get("password", ""))
    if person is None:
        attempt.was_wrong()
    return person


def browser_secret() -> str:
    """Known to this browser alone, from the first form that it is shown until it signs in."""
    return session.get("csrf_token", "")


def identify() -> Person | None:
    if is_api_request():
        given = request.authorization
        if given is None or given.type != "bearer" or not given.token:
            return None
        return tokens.person_with_token(site(), given.token)
    return tokens.person_signed_in(site(), *session["sign_in"]) if "sign_in" in session else None
