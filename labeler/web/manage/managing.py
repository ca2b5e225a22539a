"""What the manager's pages share: finding the project, reading forms, redirects and paging."""

import math
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

from flask import Blueprint, abort, flash, redirect, request, url_for
from werkzeug import Response

from labeler.documents import Label
from labeler.errors import InputError
from labeler.service.access import require_loaded
from labeler.service.classes import class_index, current_name
from labeler.service.lineage import NO_PLACE, Lineage
from labeler.service.paging import Page
from labeler.service.projects import managing
from labeler.store.models import Project
from labeler.store.states import Status
from labeler.web.context import actor, is_own_path, manages, site

blueprint = Blueprint("managing", __name__)

CARD_CELLS = 100
"""How many of an item's cells a page of many items shows."""


def ready_project(name: str) -> Project:
    """A project whose pool is in place. For any other, the page of its import is shown."""
    project = managing.get_project(site(), actor(), name)
    if project.status in (Status.IMPORTING, Status.FAILED) and manages(project):
        abort(redirect(url_for("new_project.progress", name=project.name), 303))
    return require_loaded(project)


def done(message: str, default: str) -> Response:
    """Say what was done, on the page that the form names as `next` or else on `default`."""
    flash(message)
    wanted = request.form.get("next", "")
    return redirect(wanted if is_own_path(wanted) else default, 303)


def typed_number(text: str, what: str, *, whole: bool = False) -> Any:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value) or (whole and not value.is_integer()):
        kind = "a whole number" if whole else "a number"
        raise InputError(f"{what} must be {kind}, not {text[:50]!r}.")
    return int(value) if whole else value


@blueprint.app_template_global()
def class_choices(project: Project) -> list[tuple[int, str]]:
    """Each class's code and name. A form sends the code, which outlasts a rename."""
    return list(zip(Lineage.of(project).codes, project.question.classes, strict=True))


def chosen_class(project: Project, code: str) -> str | None:
    """Today's name for a code that a form sent. None if that class has been split since."""
    lineage, number = Lineage.of(project), typed_number(code, "A class's code", whole=True)
    if not 0 <= number < len(lineage.names):
        raise InputError("The project has no such class.")
    place = lineage.place(number)
    return None if place == NO_PLACE else project.question.classes[place]


def chosen_label(project: Project, codes: Sequence[str]) -> Label | None:
    """As `chosen_class`, for all that a form sent under one name."""
    names = [chosen_class(project, code) for code in codes]
    if not project.question.multilabel:
        return names[0]
    return None if None in names else [*dict.fromkeys(filter(None, names))]


def standing_class(project: Project, code: str) -> str:
    """As `chosen_class`, but a class that has been split or merged since is refused."""
    place = class_index(project, typed_number(code, "A class's code", whole=True))
    return project.question.classes[place]


def linked_class(project: Project, argument: str) -> str | None:
    """Today's name for the class that this page's address names."""
    name = request.args.get(argument)
    return current_name(project, name) if name else None


def offset() -> int:
    return max(request.args.get("offset", 0, type=int), 0)


def within_list(page: Page[Any]) -> None:
    """Redirect to a list's last page if this one is past its end, as after ruling on it all."""
    if page.offset and not page.entries:
        abort(redirect(url_at(max(page.total - 1, 0) // page.limit * page.limit)))


@blueprint.app_template_global()
def url_at(start: int | None = None) -> str:
    """This page's address, as it is or for another page of its list."""
    start = offset() if start is None else start
    kept = {key: value for key, value in request.args.items() if value and key != "offset"}
    query = urlencode(kept | ({"offset": start} if start > 0 else {}))
    path = url_for(str(request.endpoint), **(request.view_args or {}))
    return f"{path}?{query}" if query else path
