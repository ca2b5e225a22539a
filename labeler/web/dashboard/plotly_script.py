"""Serves plotly.js, which `setup.py` copies beside this file."""

import gzip
import zlib
from functools import cache
from pathlib import Path

from flask import Blueprint, Response, request, url_for

from labeler.web.guards.rules import public

blueprint = Blueprint("plotly_script", __name__)

PLOTLY = Path(__file__).with_name("plotly.min.js")


@blueprint.app_template_global()
def plotly_url() -> str:
    return url_for("plotly_script.script", v=_checksum())


@blueprint.get("/plotly.js")
@public
def script() -> Response:
    packed = bool(request.accept_encodings["gzip"])
    response = Response(_packed() if packed else PLOTLY.read_bytes(), mimetype="text/javascript")
    if packed:
        response.content_encoding = "gzip"
    response.vary.add("Accept-Encoding")
    response.headers["Cache-Control"] = "public, max-age=31536000, immutable"
    return response


@cache
def _checksum() -> int:
    return zlib.crc32(PLOTLY.read_bytes())


@cache
def _packed() -> bytes:
    return gzip.compress(PLOTLY.read_bytes(), compresslevel=5)
