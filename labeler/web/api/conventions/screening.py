"""What every request must pass before a schema or a database sees it."""

import json
from collections.abc import Iterable
from typing import NoReturn

from flask import request
from werkzeug.exceptions import BadRequest, UnsupportedMediaType

from labeler.errors import InputError
from labeler.service.text import storable

MAX_JSON_DEPTH = 8

_UPLOAD = "api.pools.upload"
_TOO_DEEP = f"The body is nested more than {MAX_JSON_DEPTH} levels deep."


def screen_request() -> None:
    for name, values in request.args.lists():
        _check_values([name, *values])
        if len(values) > 1:
            raise InputError(f"{name[:100]}: Give it once, not {len(values)} times.")
    if request.endpoint == _UPLOAD:
        if request.mimetype != "multipart/form-data":
            raise UnsupportedMediaType("Send the file as multipart/form-data, in the field `file`.")
        if request.form or len(list(request.files.items(multi=True))) > 1:
            raise InputError("An upload is one file, in the field `file`, and nothing else.")
    elif body := request.get_data():
        if not request.is_json:
            raise UnsupportedMediaType("Send the body with `Content-Type: application/json`.")
        _check_values([_parsed(body)])


def _parsed(body: bytes) -> object:
    try:
        return json.loads(body.decode(), parse_constant=_refuse_constant)
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    except ValueError as error:
        cause = str(error).partition(";")[0]  # what follows is advice for Python programmers
        raise BadRequest(f"The body is not JSON in UTF-8: {cause}.") from None


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON number")


def _check_values(values: Iterable[object], depth: int = 0) -> None:
    if depth > MAX_JSON_DEPTH:
        raise InputError(_TOO_DEEP)
    for value in values:
        if isinstance(value, str) and not storable(value):
            raise InputError("The request holds a NUL or a lone surrogate, which is not text.")
        if isinstance(value, dict):
            _check_values([*value, *value.values()], depth + 1)
        elif isinstance(value, list):
            _check_values(value, depth + 1)
