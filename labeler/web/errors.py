"""Every failure as a page or, for the API and scripts, as JSON of one shape."""

import errno
from http import HTTPStatus

from flask import Flask, Response, current_app, jsonify, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import CSRFError
from sqlalchemy import exc as sql
from werkzeug.exceptions import HTTPException, InternalServerError, NotFound

from labeler.errors import (
    BusyError,
    ConflictError,
    ForbiddenError,
    InputError,
    NotFoundError,
    QuestionNeededError,
)
from labeler.service.projects.managing import get_project
from labeler.web.context import actor, site, wants_json
from labeler.web.guards.sessions import identify
from labeler.web.question_addresses import named_in_address
from labeler.wording import without_flags

_STATUSES = {NotFoundError: 404, ForbiddenError: 403, ConflictError: 409, BusyError: 503}
_CODES = {413: "too_large", 422: "invalid"}  # Python's names for these vary with its version.
_HEADINGS = {
    403: "That is not open to you",
    404: "There is nothing here",
    413: "That is too large",
    429: "Too many attempts",
    500: "Something went wrong",
    503: "labeler cannot work right now",
}


def init_errors(app: Flask) -> None:
    app.register_error_handler(InputError, refusal)
    app.register_error_handler(QuestionNeededError, _which_question)
    app.register_error_handler(HTTPException, _http_failure)
    app.register_error_handler(CSRFError, _stale_form)
    app.register_error_handler(OSError, _disk_failure)
    # `InternalError` is how PostgreSQL reports that it ended a stalled transaction.
    for kind in (sql.OperationalError, sql.InterfaceError, sql.InternalError, sql.TimeoutError):
        app.register_error_handler(kind, _database_failure)


def status_of(error: InputError) -> int:
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 422)


def refusal(error: InputError) -> Response:
    return failure(status_of(error), str(error), error.code)


def _which_question(error: QuestionNeededError) -> ResponseReturnValue:
    """A tab opens at the first question, and says so. Anything else, such as a file, asks."""
    values = request.view_args or {}
    if request.method != "GET" or wants_json() or "name" not in values:
        return refusal(error)
    query = f"?{request.query_string.decode(errors='replace')}".removesuffix("?")
    choices = [
        (one.name, url_for(str(request.endpoint), **values, question=one.number) + query)
        for one in get_project(site(), actor(), values["name"]).questions
    ]
    if str(request.endpoint).endswith(".page") and named_in_address() is None:
        return redirect(choices[0][1])
    return render_template("questions/which.html", choices=choices), status_of(error)


def failure(status: int, message: str, reason: str | None = None) -> Response:
    message = without_flags(message)
    if wants_json():
        code = _CODES.get(status) or HTTPStatus(status).name.lower()
        problem = {"status": status, "code": code, "reason": reason or code, "message": message}
        response = jsonify(error=problem)
    else:
        heading = _HEADINGS.get(status, "That did not work")
        response = Response(render_template("error.html", heading=heading, message=message))
    response.status_code = status
    if status == 503:
        response.headers["Retry-After"] = "5"
    return response


def _http_failure(error: HTTPException) -> ResponseReturnValue:
    if error.code == 401 and not wants_json():
        wanted = request.full_path.removesuffix("?") if request.method == "GET" else "/"
        return redirect(url_for("auth.sign_in", next=None if wanted == "/" else wanted))
    response = failure(error.code or 500, _message(error))
    response.headers.update([h for h in error.get_headers() if h[0] != "Content-Type"])
    return response


def _message(error: HTTPException) -> str:
    if error.code == 413:
        megabytes = (request.max_content_length or 0) // 2**20
        return f"The request is too large: the limit here is {megabytes:,} MB."
    if isinstance(error, InternalServerError):
        return "labeler met a fault of its own. The server's log has the details."
    if error.description == NotFound.description:
        return "There is nothing at this address."
    return error.description or error.name


def _stale_form(_: CSRFError) -> ResponseReturnValue:
    if request.endpoint in ("auth.link", "auth.sign_in") and identify():
        # This is the second half of a double click, and the first has signed the person in.
        return redirect(request.script_root + request.path, 303)
    return failure(
        400, "This page is out of date, so nothing was changed. Reload it and try again."
    )


def _database_failure(error: Exception) -> Response:
    cause = str(getattr(error, "orig", error))
    current_app.logger.error("The database failed: %s", cause)
    if "disk is full" in cause or "No space left" in cause:
        return failure(503, "The database's disk is full, so nothing can be saved.", "disk_full")
    return failure(503, "The database is not answering. Try again in a moment.")


def _disk_failure(error: OSError) -> Response:
    if error.errno not in (errno.ENOSPC, errno.EDQUOT):
        raise error
    current_app.logger.error("The disk is full: %s", error)
    return failure(503, "The server's disk is full, so nothing can be saved.", "disk_full")
