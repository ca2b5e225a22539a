"""Who may call a view. A view with no rule is refused to everyone.

The rule is the outer gate. Use cases then check what depends on the project or the item.
"""

from collections.abc import Callable
from enum import StrEnum
from typing import Any, TypeVar

from labeler.pools.limits import MAX_UPLOAD_BYTES

View = TypeVar("View", bound=Callable[..., Any])


class Rule(StrEnum):
    PUBLIC = "public"
    SIGNED_IN = "signed in"
    VIEWERS = "viewers and managers"
    MANAGERS = "managers"
    ANY_MANAGER = "managers of any project"
    SITE_MANAGERS = "managers of the site"


def public(view: View) -> View:
    return _mark(view, "access_rule", Rule.PUBLIC)


def signed_in(view: View) -> View:
    return _mark(view, "access_rule", Rule.SIGNED_IN)


def viewers(view: View) -> View:
    """The viewers and managers of the project that the address names. It must change nothing."""
    return _mark(view, "access_rule", Rule.VIEWERS)


def managers(view: View) -> View:
    """Of the project that the address names as `<name>` or, with none, of the whole site."""
    return _mark(view, "access_rule", Rule.MANAGERS)


def any_manager(view: View) -> View:
    """Whoever manages at least one project."""
    return _mark(view, "access_rule", Rule.ANY_MANAGER)


def site_managers(view: View) -> View:
    """For an address that names a project, and reaches beyond it."""
    return _mark(view, "access_rule", Rule.SITE_MANAGERS)


def takes_files(view: View) -> View:
    """Let a view take an upload, and the form around it."""
    return _mark(view, "body_limit", MAX_UPLOAD_BYTES + 2**20)


def rule_of(view: Callable[..., Any]) -> Rule | None:
    return getattr(view, "access_rule", None)


def body_limit_of(view: Callable[..., Any]) -> int | None:
    return getattr(view, "body_limit", None)


def _mark(view: View, name: str, value: object) -> View:
    setattr(view, name, value)
    return view
