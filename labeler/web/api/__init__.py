"""The HTTP API, under /api/v1."""

from apiflask import APIBlueprint, APIFlask, HTTPError

from labeler.web.api.accounts import audit_log, credentials, people
from labeler.web.api.conventions.errors import refuse_fields
from labeler.web.api.conventions.openapi import PREFIX, describe_api
from labeler.web.api.conventions.screening import screen_request
from labeler.web.api.labels import items, labeling, quality
from labeler.web.api.results import boundary, estimates, exports, predictions, studies, versions
from labeler.web.api.setup import changes, jobs, pools, projects, settings, suggestions

_SECTIONS = (
    *(labeling, projects, settings, changes, pools, jobs, estimates, boundary, exports, versions),
    *(predictions, suggestions, items, quality, studies, people, credentials, audit_log),
)


def init_api(app: APIFlask) -> None:
    api = APIBlueprint("api", __name__, url_prefix=PREFIX, enable_openapi=False)
    api.before_request(screen_request)
    api.register_error_handler(HTTPError, refuse_fields)
    for module in _SECTIONS:
        api.register_blueprint(module.section)
    app.register_blueprint(api)
    describe_api(app)
