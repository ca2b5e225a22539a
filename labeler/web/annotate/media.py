"""Items' media, as re-encoded when the pool was read, and the files with which kinds show them."""

from collections.abc import Callable
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from flask import Blueprint, Response, abort, current_app, request, send_file, url_for
from flask.typing import ResponseReturnValue

from labeler.pools.kinds.base import Kind, Part
from labeler.pools.kinds.catalog import kinds
from labeler.service.items import views
from labeler.store.models import Project
from labeler.web.context import actor, site
from labeler.web.guards.rules import public, signed_in

blueprint = Blueprint("media", __name__)

KINDS = Path(str(files("labeler.pools.kinds")))
STYLE, SCRIPT, MACROS = "show.css", "show.js", "show.html"

Address = Callable[[str], str]
"""From the name of an item's part to where a page finds it."""


@blueprint.get("/projects/<name>/media/<key>/<part>")
@signed_in
def part(name: str, key: str, part: str) -> ResponseReturnValue:
    response = part_response(views.media_part(site(), actor(), name, key, part))
    # A deleted project's name can be used again, so the browser must ask before it reuses one.
    response.headers["Cache-Control"] = "private, no-cache"
    return response


def part_response(found: Part) -> Response:
    """Browsers ask for ranges of a clip, and Safari plays none without."""
    response = Response(found.content, mimetype=found.mime)
    response.add_etag()
    response.make_conditional(request, accept_ranges=True, complete_length=len(found.content))
    return response


@blueprint.get("/kinds/<kind>/<file>")
@public
def kind_file(kind: str, file: str) -> ResponseReturnValue:
    if kind not in kinds() or file not in (STYLE, SCRIPT):
        abort(404)
    return send_file(own_file(kinds()[kind], file) or abort(404))


@blueprint.app_template_global()
@cache
def own_file(kind: Kind, filename: str) -> Path | None:
    path = KINDS / kind.folder / filename
    return path if path.is_file() else None


@blueprint.app_template_global()
def macros_of(kind: Kind) -> Any:
    """The kind's `show.html`. A macro that it does not define is undefined."""
    if not own_file(kind, MACROS):
        return {}
    return current_app.jinja_env.get_template(f"kinds/{kind.folder}/{MACROS}").module


@blueprint.app_template_global()
def media_address(project: Project, key: str | int) -> Address:
    return lambda part: url_for("media.part", name=project.name, key=key, part=part)
