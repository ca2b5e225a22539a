"""OpenID Connect with the operator's provider, through Authlib: the code flow with PKCE.

Authlib checks an ID token's signature, issuer, audience, times and nonce, and that the discovery
document and the user's details are of the same issuer and subject.
"""

import io
import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import BaseApp, FrameworkIntegration, OAuth2Mixin, OpenIDMixin
from authlib.integrations.requests_client import OAuth2Session

from labeler.errors import BusyError, ForbiddenError
from labeler.service import outbound
from labeler.service.people.sign_on_settings import SignOnSettings
from labeler.service.text import storable

Claims = dict[str, Any]

REPLY_SECONDS = 10
_CLOCK_LEEWAY_SECONDS = 30
_METADATA_SECONDS = 600
"""For this long the provider's endpoints and keys are remembered."""
_MAX_CLAIM = 255
_NEEDS_ID_TOKEN = "labeler_needs_id_token"
"""Kept beside an ID token's claims: whether it alone told something that decides on access."""


class ProviderError(BusyError):
    """The provider is away, or what it said cannot be trusted. That says nothing of the person."""


class _Session(OAuth2Session):
    def send(self, request: requests.PreparedRequest, **_: Any) -> requests.Response:
        """Through the one client for requests that leave, which follows no redirect."""
        if not outbound.is_confidential(str(request.url)):
            raise outbound.NotSentError("It names an address without TLS.")
        reply, response = outbound.send(request, REPLY_SECONDS), requests.Response()
        response.status_code, response.raw = reply.status, io.BytesIO(reply.body)
        response.headers.update(reply.headers)
        return response


class _Client(OAuth2Mixin[requests.Response], OpenIDMixin, BaseApp[requests.Response]):
    client_cls = _Session


def begin(settings: SignOnSettings, redirect_uri: str) -> tuple[str, dict[str, str]]:
    """The provider's page, and what the browser must keep for `redeem`."""
    with _asking(settings) as client:
        offered = client.load_server_metadata().get("scopes_supported") or []
        optional = [scope for scope in ("profile", "groups", "offline_access") if scope in offered]
        scope = settings.scopes or " ".join(["openid", "email", *optional])
        begun = client.create_authorization_url(redirect_uri, scope=scope)
        kept = {name: begun[name] for name in ("state", "nonce", "code_verifier")}
        return begun["url"], kept | {"redirect_uri": redirect_uri}


def is_reply_to(begun: Mapping[str, str], reply: Mapping[str, str]) -> bool:
    """Whether this browser asked for it. Otherwise someone could sign it in as themselves."""
    return secrets.compare_digest(begun["state"].encode(), reply.get("state", "").encode())


def redeem(
    settings: SignOnSettings, begun: Mapping[str, str], reply: Mapping[str, str]
) -> tuple[Claims, Claims]:
    """For the query with which the provider sent the browser back: tokens, and the ID's claims."""
    if not is_reply_to(begun, reply) or reply.get("iss", settings.issuer) != settings.issuer:
        raise ForbiddenError("This reply is not to the sign-in that was begun.")
    if "error" in reply or not reply.get("code"):
        raise ForbiddenError("The provider did not sign you in.")
    with _asking(settings) as client:
        tokens = client.fetch_access_token(
            begun["redirect_uri"], code=reply["code"], code_verifier=begun["code_verifier"]
        )
        claims = client.parse_id_token(tokens, begun["nonce"], leeway=_CLOCK_LEEWAY_SECONDS)
    if claims is None or not _is_plain(claims["sub"]):
        raise ProviderError("The provider did not say who you are.")
    return dict(tokens), dict(claims)


def refresh(settings: SignOnSettings, refresh_token: str) -> Claims:
    """New tokens. `ForbiddenError` means that the provider has ended the person's sign-in."""
    with _asking(settings) as client:
        tokens = client.fetch_access_token(grant_type="refresh_token", refresh_token=refresh_token)
        return dict(tokens)


def refreshed_claims(settings: SignOnSettings, tokens: Claims, original: Claims) -> Claims:
    """A provider need not give a new ID token. What only that tells is then unknown, not gone."""
    with _asking(settings) as client:
        claims = client.parse_refreshed_id_token(tokens, original, leeway=_CLOCK_LEEWAY_SECONDS)
    if claims is None and original.get(_NEEDS_ID_TOKEN):
        raise ProviderError("The provider gave no new ID token, and tells too little without one.")
    return dict(claims or original)


def user_details(settings: SignOnSettings, tokens: Claims, claims: Claims) -> Claims:
    """What the provider tells when asked, beside the ID token's claims."""
    with _asking(settings) as client:
        if not client.load_server_metadata().get("userinfo_endpoint"):
            return {}
        # Given an expiry, Authlib might use up the refresh token by itself.
        bearer = {"access_token": tokens["access_token"], "token_type": "Bearer"}
        return dict(client.userinfo(token=bearer | {"userinfo": claims}))


def identifying(settings: SignOnSettings, claims: Claims, details: Claims) -> Claims:
    """What `refreshed_claims` needs of an ID token."""
    kept = {name: claims[name] for name in ("iss", "sub", "aud", "nonce")}
    only_there = claims.keys() - details.keys()
    return kept | {_NEEDS_ID_TOKEN: not only_there.isdisjoint(settings.deciding_claims)}


def email_and_groups(
    settings: SignOnSettings, claims: Claims, details: Claims
) -> tuple[str, list[str]]:
    """Some providers put them in the ID token, and others tell them only when asked."""
    known = claims | details
    email = known.get("email")
    if not (isinstance(email, str) and "@" in email and _is_plain(email)):
        raise ForbiddenError("The provider gave no e-mail address.")
    # The ID token's word on one address is no word on another.
    verified = (known if claims.get("email") == email else details).get(settings.verified_claim)
    if verified is not True and verified != "true":
        raise ForbiddenError(f"The provider has not verified the address {email}.")
    groups = known.get(settings.groups_claim)
    listed = groups if isinstance(groups, list) else [groups]
    return email, [group for group in listed if isinstance(group, str)]


def _is_plain(claim: str) -> bool:
    return 0 < len(claim) <= _MAX_CLAIM and claim.isprintable() and storable(claim)


@contextmanager
def _asking(settings: SignOnSettings) -> Iterator[_Client]:
    try:
        yield _client(settings, int(time.monotonic() // _METADATA_SECONDS))
    except (outbound.NotSentError, outbound.NoReplyError) as error:
        raise ProviderError(f"The sign-on provider is not available. {error}") from None
    except requests.HTTPError as error:
        status = error.response.status_code if error.response is not None else "an error"
        raise ProviderError(f"The sign-on provider answered {status}.") from None
    except AuthlibBaseError as error:
        if error.error == "invalid_grant":
            raise ForbiddenError("The sign-in at the provider has ended.") from None
        why = f"{error.error}: {error.description}" if error.description else str(error.error)
        raise ProviderError(f"The provider's reply was not accepted ({why[:300]}).") from None
    # Authlib leaves it to Python to find a reply that is not the JSON that it expects.
    except (ValueError, LookupError, TypeError, AttributeError, RuntimeError) as error:
        raise ProviderError("The provider's reply is not OpenID Connect.") from error


@lru_cache(maxsize=1)
def _client(settings: SignOnSettings, _period: int) -> _Client:
    return _Client(
        FrameworkIntegration("provider"),
        client_id=settings.client_id,
        client_secret=settings.client_secret or None,
        server_metadata_url=settings.issuer.rstrip("/") + "/.well-known/openid-configuration",
        client_kwargs={"code_challenge_method": "S256"},
        user_agent="labeler",
        issuer=settings.issuer,
    )
