"""The application factory."""

from collections.abc import Callable, MutableMapping
from importlib.metadata import version
from importlib.resources import files
from typing import Any

from apiflask import APIFlask
from flask.templating import Environment

from labeler.service.installation import Installation
from labeler.web.account import auth, home, sign_on
from labeler.web.account import page as account
from labeler.web.annotate import media
from labeler.web.annotate import page as annotate
from labeler.web.api import init_api
from labeler.web.dashboard import (
    batches,
    examples,
    plotly_script,
    shares,
    sources,
    studies,
    versions,
)
from labeler.web.dashboard import page as dashboard
from labeler.web.errors import init_errors
from labeler.web.guards.proxy import behind_proxy
from labeler.web.guards.security import init_security
from labeler.web.manage import (
    audit_log,
    items,
    managing,
    new_project,
    people,
    project_data,
    project_settings,
    quality,
    questions,
    review,
    webhooks,
)
from labeler.web.monitoring import init_monitoring
from labeler.web.question_addresses import WithQuestions
from labeler.web.settings import WebSettings
from labeler.web.templating import init_templating

_PAGES = (
    *(auth, sign_on, account, home, annotate, media),
    *(dashboard, examples, batches, shares, sources, studies, versions, plotly_script),
    *(managing, new_project, items, review, quality),
    *(project_data, project_settings, questions, people, audit_log, webhooks),
)


class _Environment(Environment):
    def make_globals(self, d: MutableMapping[str, Any] | None) -> MutableMapping[str, Any]:
        """Jinja's own is a chain of maps, which slows every import and include in a template."""
        return {**self.globals, **(d or {})}


class _Application(WithQuestions):
    jinja_environment = _Environment

    def ensure_sync(self, func: Callable[..., Any]) -> Callable[..., Any]:
        """No view or hook is a coroutine, so none need be inspected at each request."""
        return func


def create_app(site: Installation, settings: WebSettings | None = None) -> APIFlask:
    settings = settings or WebSettings()
    app = _Application(
        "labeler.web",
        template_folder=str(files("labeler.templates")),
        title="labeler",
        version=version("labeler"),
        spec_path=None,
        docs_path=None,
        json_errors=False,
    )
    app.secret_key = site.secret_key()
    app.extensions.update({"labeler.site": site, "labeler.settings": settings})
    init_monitoring(app)
    init_security(app)
    init_errors(app)
    init_templating(app)
    init_api(app)
    for module in _PAGES:
        app.register_blueprint(module.blueprint)
    app.wsgi_app = behind_proxy(app.wsgi_app, settings)  # type: ignore[assignment]
    return app
