"""Streaming an export to a browser or a program."""

from itertools import chain
from urllib.parse import quote

from flask import Response
from werkzeug.utils import secure_filename

from labeler.service.projects.exports import Download


def download(file: Download) -> Response:
    # A refusal comes before the first chunk, while the status can still say so.
    first = next(file.chunks, b"")
    response = Response(chain([first], file.chunks), content_type=file.mime)
    names = {"filename": secure_filename(file.filename)}
    names["filename*"] = f"UTF-8''{quote(file.filename, safe='')}"
    response.headers.set("Content-Disposition", "attachment", **names)
    return response
