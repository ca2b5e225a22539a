"""The operator's settings for single sign-on: the provider, who may enter, and in which role."""

import os
from collections.abc import Collection
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from labeler.errors import ConflictError, ForbiddenError, InputError
from labeler.service.outbound import is_confidential
from labeler.store.states import Role

_PREFIX = "LABELER_OIDC_"
_EVERYONE = "*"
_USUAL_MINUTES, _LEAST_MINUTES, _MOST_MINUTES = 60, 10, 30 * 24 * 60


@dataclass(frozen=True)
class SignOnSettings:
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    domains: frozenset[str]
    groups: frozenset[str]
    managers: frozenset[str]
    viewers: frozenset[str]
    groups_claim: str
    verified_claim: str
    scopes: str
    """Empty for the usual ones, as far as the provider offers them."""
    access_seconds: int
    """How long access lasts after the provider last confirmed it."""

    @property
    def decides_roles(self) -> bool:
        return bool(self.managers)

    @property
    def deciding_claims(self) -> set[str]:
        """Those that say whether someone may enter, and in which role."""
        groups_matter = self.decides_roles or (self.groups and _EVERYONE not in self.groups)
        return {"email", self.verified_claim} | ({self.groups_claim} if groups_matter else set())

    def role_for(self, email: str, groups: Collection[str]) -> str | None:
        """None if roles are given in labeler. It raises if the person may not enter."""
        if self.domains and email.rpartition("@")[2].lower() not in self.domains:
            raise ForbiddenError(f"{email} is not an address of a domain that may enter.")
        admitted = self.groups | self.managers | self.viewers
        if self.groups and _EVERYONE not in self.groups and admitted.isdisjoint(groups):
            raise ForbiddenError(f"{email} is in no group that may enter.")
        if not self.decides_roles:
            return None
        if not self.managers.isdisjoint(groups):
            return Role.MANAGER
        return Role.ANNOTATOR if self.viewers.isdisjoint(groups) else Role.VIEWER


def sign_on_settings() -> SignOnSettings | None:
    """None unless the operator has set it up."""
    if not (issuer := _text("ISSUER")):
        if not passwords_work():
            raise InputError(f"Without {_PREFIX}ISSUER and without passwords, nobody could enter.")
        return None
    if not is_confidential(issuer) or urlsplit(issuer).query:
        raise InputError(f"{_PREFIX}ISSUER must be an https:// address, or one on this machine.")
    if not _text("CLIENT_ID"):
        raise InputError(f"Single sign-on needs {_PREFIX}CLIENT_ID.")
    if not (_names("DOMAINS") or _names("GROUPS")):
        raise InputError(
            f"Say who may enter, with {_PREFIX}DOMAINS or {_PREFIX}GROUPS. The group {_EVERYONE} "
            "is everyone whom the provider knows."
        )
    if any(_EVERYONE in name or len(name.split()) > 1 for name in _names("DOMAINS")):
        raise InputError(f"{_PREFIX}DOMAINS must list whole domains, with commas between them.")
    for role in ("MANAGERS", "VIEWERS"):
        if _EVERYONE in _names(role):
            raise InputError(f"{_PREFIX}{role} must name groups, and cannot be {_EVERYONE}.")
    if _names("VIEWERS") and not _names("MANAGERS"):
        raise InputError(f"If groups give the roles, {_PREFIX}MANAGERS must name one too.")
    scopes, minutes = _text("SCOPES"), _text("MINUTES") or str(_USUAL_MINUTES)
    if scopes and "openid" not in scopes.split():
        raise InputError(f"{_PREFIX}SCOPES must hold openid, with a space between scopes.")
    if not (minutes.isdecimal() and _LEAST_MINUTES <= int(minutes) <= _MOST_MINUTES):
        raise InputError(f"{_PREFIX}MINUTES must be from {_LEAST_MINUTES} to {_MOST_MINUTES}.")
    passwords_work()
    return SignOnSettings(
        issuer=issuer,
        client_id=_text("CLIENT_ID"),
        client_secret=_text("CLIENT_SECRET"),
        domains=frozenset(name.lower().removeprefix("@") for name in _names("DOMAINS")),
        groups=_names("GROUPS"),
        managers=_names("MANAGERS"),
        viewers=_names("VIEWERS"),
        groups_claim=_text("GROUPS_CLAIM") or "groups",
        verified_claim=_text("VERIFIED_CLAIM") or "email_verified",
        scopes=scopes,
        access_seconds=60 * int(minutes),
    )


def required_settings() -> SignOnSettings:
    if (settings := sign_on_settings()) is None:
        raise ConflictError("The operator has not set up single sign-on.")
    return settings


def provider_decides_roles() -> bool:
    settings = sign_on_settings()
    return settings is not None and settings.decides_roles


def passwords_work() -> bool:
    """For accounts that are not joined to the provider. Sign-in links count as passwords."""
    given = _text("PASSWORDS").lower() or "yes"
    if given not in ("yes", "no"):
        raise InputError(f"{_PREFIX}PASSWORDS must be yes or no.")
    return given == "yes"


def require_passwords() -> None:
    if not passwords_work():
        raise ForbiddenError("Passwords are turned off here. Use single sign-on.")


def _text(name: str) -> str:
    return os.environ.get(_PREFIX + name, "").strip()


def _names(name: str) -> frozenset[str]:
    """A group's name may hold spaces, so only commas separate them."""
    return frozenset(filter(None, map(str.strip, _text(name).split(","))))
