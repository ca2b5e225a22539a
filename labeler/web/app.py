"""The application factory."""

from importlib import import_module
from importlib.metadata import version

from apiflask import APIFlask

from labeler.resources import resource_folder
from labeler.service.installation import Installation
from labeler.web.api import init_api
from labeler.web.errors import init_errors
from labeler.web.monitoring import init_monitoring
from labeler.web.proxy import behind_proxy
from labeler.web.security import init_security
from labeler.web.settings import WebSettings
from labeler.web.templating import init_templating

BLUEPRINTS = [
    "auth",
    "account",
    "pictures",
    "managing",
    "new_project",
    "project_settings",
    "project_data",
    "items",
    "review",
    "quality",
    "trail",
    "annotate",
    "people",
    "home",
    "dashboard",
    "plotly_script",
    "studies",
]
"""Modules of this package, each with a `blueprint`."""


def create_app(site: Installation, settings: WebSettings | None = None) -> APIFlask:
    settings = settings or WebSettings()
    app = APIFlask(
        "labeler.web",
        title="labeler",
        version=version("labeler"),
        spec_path=None,
        docs_path=None,
        json_errors=False,
        template_folder=str(resource_folder("templates")),
    )
    app.secret_key = site.secret_key()
    app.extensions.update({"labeler.site": site, "labeler.settings": settings})
    init_monitoring(app)
    init_security(app)
    init_errors(app)
    init_templating(app)
    init_api(app)
    for module in BLUEPRINTS:
        app.register_blueprint(import_module(f"labeler.web.{module}").blueprint)
    app.wsgi_app = behind_proxy(app.wsgi_app, settings)  # type: ignore[method-assign]
    return app
