"""The HTTP API, under /api/v1."""

from apiflask import APIBlueprint, APIFlask

from labeler.web.api import (
    ask_model,
    batches,
    estimates,
    exports,
    items,
    jobs,
    labeling,
    people,
    pools,
    projects,
    quality,
    settings,
    studies,
    webhooks,
)
from labeler.web.api.openapi import PREFIX, describe_api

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
