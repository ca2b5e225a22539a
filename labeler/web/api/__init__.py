"""The HTTP API, under /api/v1."""

from apiflask import APIBlueprint, APIFlask

from labeler.web.api import items, jobs, labeling, people, projects, quality, settings, webhooks
from labeler.web.api.conventions.openapi import PREFIX, describe_api
from labeler.web.api.importing import ask_model, batches, pools
from labeler.web.api.results import estimates, exports, studies

_SECTIONS = (
    *(labeling.section, projects.section, settings.section, projects.asked, projects.changes),
    *(pools.section, batches.section, jobs.section, estimates.section, estimates.boundary),
    *(exports.section, exports.versions, exports.model, pools.sources),
    *(items.section, quality.section, studies.section),
    *(ask_model.section, webhooks.section),
    *(people.section, people.credentials, people.trail),
)


def init_api(app: APIFlask) -> None:
    api = APIBlueprint("api", __name__, url_prefix=PREFIX, enable_openapi=False)
    for section in _SECTIONS:
        api.register_blueprint(section)
    app.register_blueprint(api)
    describe_api(app, [operation for section in _SECTIONS for operation in section.operations])
