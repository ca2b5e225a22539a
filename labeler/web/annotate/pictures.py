"""Items' pictures, as re-encoded when the pool was read."""

from flask import Blueprint, Response, request
from flask.typing import ResponseReturnValue

from labeler.service.items import views
from labeler.web.context import actor, site
from labeler.web.guards.rules import signed_in

blueprint = Blueprint("pictures", __name__)


@blueprint.get("/projects/<name>/pictures/<key>")
@signed_in
def picture(name: str, key: str) -> ResponseReturnValue:
    thumbnail = request.args.get("size") == "thumbnail"
    data, mime = views.picture(site(), actor(), name, key, thumbnail=thumbnail)
    response = Response(data, mimetype=mime)
    # A deleted project's name can be used again, so the browser must ask before it reuses one.
    response.headers["Cache-Control"] = "private, no-cache"
    response.add_etag()
    return response.make_conditional(request)
