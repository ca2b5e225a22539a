"""A real OpenID provider on loopback: Glewlwyd, as Debian packages it."""

import os
import shutil
import sqlite3
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest
import requests
from joserfc.jwk import RSAKey

from tests.processes import free_port, running, wait_for

SCHEMA = Path("/usr/share/dbconfig-common/data/glewlwyd/install/sqlite3")
CLIENT, SECRET, PASSWORD = "labeler", "client-secret-8c2e", "at the provider"
SCOPES = ["openid", "email"]
CONFIGURATION = """
port={port}
bind_address="127.0.0.1"
external_url="{url}"
login_url="login.html"
api_prefix="api"
static_files_path="{folder}/webapp/"
log_mode="console"
log_level="ERROR"
cookie_secure=0
session_key="PROVIDER_SESSION"
admin_scope="g_admin"
profile_scope="g_profile"
user_module_path="/usr/lib/glewlwyd/user"
user_middleware_module_path="{folder}/empty"
client_module_path="/usr/lib/glewlwyd/client"
user_auth_scheme_module_path="/usr/lib/glewlwyd/scheme"
plugin_module_path="/usr/lib/glewlwyd/plugin"
hash_algorithm="SHA512"
database={{ type="sqlite3"; path="{folder}/provider.db" }};
static_files_mime_types=(
  {{ extension=".html"; mime_type="text/html"; compress=0 }},
  {{ extension=".css"; mime_type="text/css"; compress=0 }},
  {{ extension=".js"; mime_type="application/javascript"; compress=0 }},
  {{ extension=".json"; mime_type="application/json"; compress=0 }}
)
"""
MORE_OF_A_USER = """
UPDATE g_user_module_instance SET gumi_parameters = json_set(
    gumi_parameters,
    '$.data-format.groups', json('{"multiple": true, "read": true, "write": true}'),
    '$.data-format.verified', json('{"multiple": false, "read": true, "write": true}')
);
"""


class Glewlwyd:
    def __init__(self, url, admin):
        self.url, self.issuer, self._admin = url, f"{url}/api/oidc", admin

    def call(self, method, path, body=None):
        reply = self._admin.request(method, f"{self.url}/api/{path}", json=body, timeout=60)
        assert reply.ok, f"{path}: {reply.status_code} {reply.text}"

    def set_up(self):
        self.call("POST", "auth/", {"username": "admin", "password": "password"})
        self.call("POST", "scope/", {"name": "email", "password_required": True, "scheme": {}})
        key = RSAKey.generate_key(2048)
        verified = {"name": "email_verified", "user-property": "verified", "type": "boolean"}
        verified |= {"boolean-value-true": "yes", "boolean-value-false": "no"}
        groups = {"name": "groups", "user-property": "groups", "type": "string"}
        parameters = {
            "iss": self.issuer,
            "jwt-type": "rsa",
            "jwt-key-size": "256",
            "key": key.as_pem(private=True).decode(),
            "cert": key.as_pem(private=False).decode(),
            "access-token-duration": 600,
            "refresh-token-duration": 86_400,
            "refresh-token-one-use": "always",
            "code-duration": 600,
            "auth-type-code-enabled": True,
            "auth-type-refresh-enabled": True,
            "pkce-allowed": True,
            "pkce-required": True,
            "subject-type": "public",
            "allowed-scope": SCOPES,
            "email-claim": "mandatory",
            "claims": [claim | {"mandatory": True} for claim in (verified, groups)],
        }
        self.call(
            "POST", "mod/plugin/", {"module": "oidc", "name": "oidc", "parameters": parameters}
        )

    def register(self, redirect_uri):
        client = {"client_id": CLIENT, "confidential": True, "password": SECRET, "enabled": True}
        client |= {"authorization_type": ["code", "refresh_token"], "scope": []}
        client |= {"token_endpoint_auth_method": ["client_secret_basic"]}
        self.call("POST", "client/", client | {"redirect_uri": [redirect_uri]})

    def add_user(self, name, *groups, verified="yes"):
        self.call("POST", "user/", _user(name, groups, verified) | {"password": PASSWORD})

    def change_user(self, name, *groups):
        self.call("PUT", f"user/{name}", _user(name, groups, "yes"))


def _user(name, groups, verified):
    account = {"username": name, "email": f"{name}@example.org", "enabled": True, "scope": SCOPES}
    return account | {"groups": groups, "verified": verified}


def _answers(url):
    with suppress(requests.RequestException):
        return requests.get(f"{url}/config", timeout=10).ok


@contextmanager
def started(folder):
    if not (shutil.which("glewlwyd") and SCHEMA.exists()):
        pytest.skip("Glewlwyd is not installed")
    port = free_port()
    url = f"http://localhost:{port}"  # To a browser, another site than 127.0.0.1.
    (folder / "empty").mkdir(parents=True)
    # Its pages are partly links to other packages, which it does not follow.
    shutil.copytree(
        "/usr/share/glewlwyd/webapp", folder / "webapp", ignore=lambda *_: ["config.json"]
    )
    shutil.copy("/usr/share/glewlwyd/templates/config.json", folder / "webapp")
    with closing(sqlite3.connect(folder / "provider.db")) as database:
        database.executescript(f"PRAGMA synchronous = OFF; {SCHEMA.read_text()} {MORE_OF_A_USER}")
    (file := folder / "provider.conf").write_text(
        CONFIGURATION.format(port=port, url=url, folder=folder)
    )
    with running(["glewlwyd", "-c", file], os.environ) as process, requests.Session() as admin:
        wait_for(lambda: process.poll() is not None or _answers(url), "the provider")
        assert process.poll() is None, "the provider ended"
        (provider := Glewlwyd(url, admin)).set_up()
        yield provider
