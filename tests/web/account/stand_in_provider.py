"""An OpenID provider on loopback that signs anyone in at once, and misbehaves on cue."""

import base64
import hashlib
import secrets
import threading
import time
from contextlib import contextmanager
from functools import cache
from urllib.parse import urlencode

from flask import Flask, redirect, request
from joserfc import jwt
from joserfc.jwk import ECKey
from werkzeug.serving import make_server

CLIENT, SECRET = "labeler", "client-secret-31f7"


@cache
def signing_key(name="usual"):
    return ECKey.generate_key("P-256", {"kid": "one"})


class StandIn:
    def __init__(self):
        self.people, self.subject = {}, None
        self.id_token, self.userinfo, self.reply, self.metadata = {}, {}, {}, {}
        """Each replaces fields of its document. None leaves a field out."""
        self.key, self.gives_refresh_tokens, self.down = signing_key(), True, set()
        self.codes, self.access, self.refresh = {}, {}, {}
        self.renews_id_tokens = True
        self.app = Flask(__name__)
        self.app.before_request(lambda: ("", 503) if request.path in self.down else None)
        self.app.get("/.well-known/openid-configuration")(self._discover)
        self.app.get("/keys")(self._keys)
        self.app.get("/authorize")(self._authorize)
        self.app.post("/token")(self._token)
        self.app.get("/userinfo")(self._userinfo)

    def next_is(self, subject, *groups, **claims):
        usual = {"email": f"{subject}@example.org", "email_verified": True, "groups": groups}
        self.subject, self.people[subject] = subject, _changed(usual | {"sub": subject}, claims)

    def _discover(self):
        paths = {"authorization_endpoint": "authorize", "token_endpoint": "token"}
        paths |= {"userinfo_endpoint": "userinfo", "jwks_uri": "keys"}
        usual = {name: f"{self.url}/{path}" for name, path in paths.items()}
        usual |= {"issuer": self.url, "id_token_signing_alg_values_supported": ["ES256", "none"]}
        return _changed(usual, self.metadata)

    def _keys(self):
        return {"keys": [signing_key().as_dict(private=False)]}

    def _authorize(self):
        asked, code = request.args, secrets.token_hex(8)
        self.codes[code] = self.subject, asked["nonce"], asked["code_challenge"]
        reply = _changed({"code": code, "state": asked["state"], "iss": self.url}, self.reply)
        return redirect(f"{asked['redirect_uri']}?{urlencode(reply)}")

    def _token(self):
        form, client, subject, nonce = request.form, request.authorization, None, None
        if (client.username, client.password) != (CLIENT, SECRET):
            return {"error": "invalid_client"}, 401
        if form["grant_type"] == "refresh_token":
            subject = self.refresh.pop(form["refresh_token"], None)  # Each works once.
        elif form["code"] in self.codes:
            subject, nonce, challenge = self.codes.pop(form["code"])
            hashed = hashlib.sha256(form["code_verifier"].encode()).digest()
            assert base64.urlsafe_b64encode(hashed).decode().rstrip("=") == challenge
        if subject not in self.people:
            return {"error": "invalid_grant"}, 400
        now, access, refresh = int(time.time()), secrets.token_hex(8), secrets.token_hex(8)
        self.access[access] = self.refresh[refresh] = subject
        claims = {"iss": self.url, "aud": CLIENT, "iat": now, "exp": now + 300, "nonce": nonce}
        claims = _changed(claims | self.people[subject], self.id_token)
        signed = jwt.encode({"alg": "ES256", "kid": "one"}, claims, self.key or signing_key())
        if self.key is None:
            header = base64.urlsafe_b64encode(b'{"alg":"none","kid":"one"}').decode().rstrip("=")
            signed = f"{header}.{signed.split('.')[1]}."
        tokens = {"access_token": access, "token_type": "Bearer", "expires_in": 30}
        kept = {"refresh_token": refresh} if self.gives_refresh_tokens else {}
        is_given = self.renews_id_tokens or "code" in form
        return tokens | kept | ({"id_token": signed} if is_given else {})

    def _userinfo(self):
        return _changed(self.people[self.access[request.authorization.token]], self.userinfo)


def _changed(usual, changes):
    return {name: value for name, value in (usual | changes).items() if value is not None}


@contextmanager
def stand_in(monkeypatch):
    """The operator's settings name it, and let in the domain example.org."""
    provider = StandIn()
    server = make_server("127.0.0.1", 0, provider.app, threaded=True)
    provider.url = f"http://127.0.0.1:{server.port}"
    provider.next_is("ann")
    settings = {"ISSUER": provider.url, "CLIENT_ID": CLIENT, "CLIENT_SECRET": SECRET}
    for name, value in (settings | {"DOMAINS": "example.org"}).items():
        monkeypatch.setenv(f"LABELER_OIDC_{name}", value)
    thread = threading.Thread(target=server.serve_forever, args=(0.01,))
    thread.start()
    try:
        yield provider
    finally:
        server.shutdown()
        thread.join()


def _set(part, **changes):
    return lambda provider: getattr(provider, part).update(changes)


def _expire(provider):
    provider.id_token.update(iat=int(time.time()) - 360, exp=int(time.time()) - 60)


WRONG = {
    "state": (_set("reply", state="another"), "began in another browser"),
    "nonce": (_set("id_token", nonce="another"), "nonce"),
    "issuer": (_set("id_token", iss="https://other.example"), "iss"),
    "audience": (_set("id_token", aud="another"), "aud"),
    "expired": (_expire, "expired"),
    "unverified": (lambda provider: provider.next_is("ann", email_verified=False), "not verified"),
}
"""How to spoil a sign-in, and what the page then says."""

ALSO_WRONG = {
    "no state": (_set("reply", state=None), "began in another browser"),
    "no nonce": (_set("id_token", nonce=None), "nonce"),
    "another's reply": (_set("reply", iss="https://other.example"), "not to the sign-in"),
    "another's metadata": (_set("metadata", issuer="https://other.example"), "issuer"),
    "for another party": (_set("id_token", aud=[CLIENT, "another"], azp="another"), "azp"),
    "another key": (lambda provider: setattr(provider, "key", signing_key("other")), "signature"),
    "unsigned": (lambda provider: setattr(provider, "key", None), "algorithm"),
    "another's details": (_set("userinfo", sub="bob"), "sub"),
    "refused": (_set("reply", code=None, error="access_denied"), "did not sign you in"),
    "unknown code": (_set("reply", code="unknown"), "has ended"),
    "no address": (lambda provider: provider.next_is("ann", email=None), "no e-mail"),
    "not said to be verified": (lambda p: p.next_is("ann", email_verified=None), "not verified"),
    "false as text": (lambda p: p.next_is("ann", email_verified="false"), "not verified"),
    "another address": (_set("userinfo", email="b@example.org", email_verified=None), "verified"),
    "another domain": (lambda p: p.next_is("ann", email="example.org@notexample.org"), "domain"),
    "no endpoint": (_set("metadata", token_endpoint=None), "not OpenID Connect"),
    "down": (lambda provider: provider.down.add("/token"), "answered 503"),
}
