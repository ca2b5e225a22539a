"""Working behind a reverse proxy, and under a sub-path."""

from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.middleware.proxy_fix import ProxyFix

from labeler.web.settings import WebSettings


def behind_proxy(app: WSGIApplication, settings: WebSettings) -> WSGIApplication:
    if not settings.proxies and not settings.prefix:
        return app

    def under_prefix(environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        # A proxy may take the prefix off the path, or leave it on.
        prefix = (settings.prefix or environ.get("SCRIPT_NAME", "")).strip("/")
        environ["SCRIPT_NAME"] = prefix = f"/{prefix}" if prefix else ""
        if f"{environ['PATH_INFO']}/".startswith(f"{prefix}/"):
            environ["PATH_INFO"] = environ["PATH_INFO"].removeprefix(prefix) or "/"
        return app(environ, start)

    if not settings.proxies:
        return under_prefix
    # Each proxy adds to X-Forwarded-For; the other headers are replaced, and hold one value.
    return ProxyFix(under_prefix, x_for=settings.proxies, x_proto=1, x_host=1, x_prefix=1)
