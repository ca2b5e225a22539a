"""What a view needs to call a use case: the installation, and who is asking."""

from typing import Any
from urllib.parse import urlsplit

from flask import current_app, g, request, url_for

from labeler.service.access import Person
from labeler.service.installation import Installation
from labeler.web.settings import WebSettings


def site() -> Installation:
    return current_app.extensions["labeler.site"]


def web_settings() -> WebSettings:
    return current_app.extensions["labeler.settings"]


def actor() -> Person:
    """The person behind the request, in any view that is not public."""
    return g.person


def is_api_request() -> bool:
    """Programs send a token, where pages have a cookie."""
    return request.path.startswith("/api/") or request.path == "/metrics"


def wants_json() -> bool:
    """True for the API, and for a page's script that sends `Accept: application/json`."""
    return is_api_request() or request.accept_mimetypes.best == "application/json"


def public_url(endpoint: str, **values: Any) -> str:
    """A full address, to be passed to someone else."""
    address = urlsplit(web_settings().url or request.host_url)
    return f"{address.scheme}://{address.netloc}{url_for(endpoint, **values)}"
