"""Declaring the API's routes, and checking what goes into and comes out of each.

APIFlask's own `input` and `output` take no dataclass, refuse an empty body and write null for a
field that was left out, so a route calls Pydantic itself.
"""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import wraps
from typing import Any, NewType, NoReturn

from apiflask import APIBlueprint
from flask import Response, g, jsonify, request
from pydantic import TypeAdapter, ValidationError
from werkzeug.exceptions import BadRequest, UnsupportedMediaType

from labeler.errors import InputError
from labeler.service.text import storable
from labeler.web.api.conventions.fields import Document, Input, Output, page_of
from labeler.web.context import site
from labeler.web.guards.rules import body_limit_of, rule_of
from labeler.wording import listing

View = Callable[..., Any]

JSON, UPLOAD = "application/json", "multipart/form-data"
MAX_JSON_DEPTH = 8

_TOO_DEEP = f"The body is nested more than {MAX_JSON_DEPTH} levels deep."
_OF_NO_QUESTION = ("labeling", "questions", "batches", "webhooks", "people", "jobs")
_FAULTS_NAMED = 10
# Pydantic's own words for these faults are written for Python programmers.
_FAULTS = {
    "extra_forbidden": "Unknown field",
    "model_type": "Input should be an object",
    "dict_type": "Input should be an object",
}


@dataclass(frozen=True)
class Operation:
    """A route's types, for its requests and for the OpenAPI document."""

    name: str
    media_type: str
    body: type[Input] | None
    query: type[Input] | None
    reply: TypeAdapter[Any] | None
    status: int
    takes_question: bool = False
    """Whether `?question=` may name one of its project's questions."""

    def read(self) -> dict[str, Input]:
        """The view's `query` and `body`."""
        _screen_query()
        body = _uploaded() if self.media_type == UPLOAD else _json_body()
        arguments, query = {}, request.args.to_dict()
        if self.takes_question and "question" in query:
            g.site = site().about(query.pop("question"))
        if self.query:
            arguments["query"] = _validated(self.query, query)
        if self.body:
            arguments["body"] = _validated(self.body, body)
        elif body:
            named = listing(list(body), 5) if isinstance(body, dict) else "The body"
            raise InputError(f"{named}: This request takes no fields.")
        return arguments

    def write(self, result: Any) -> Response:
        if isinstance(result, Response):
            return result
        if self.reply is None:
            return Response(status=204)
        checked = self.reply.validate_python(result)
        response = jsonify(self.reply.dump_python(checked, mode="json", exclude_unset=True))
        response.status_code = self.status
        if self.status == 202:
            response.location = checked.url  # The reply is a job.
        return response


class Section(APIBlueprint):
    """Routes that share a heading in the OpenAPI document."""

    def __init__(self, name: str, description: str) -> None:
        super().__init__(name, __name__, tag={"name": name.title(), "description": description})
        self.operations: list[Operation] = []

    def operation(
        self,
        route: str,
        reply: type | list[type] | tuple[str, ...] | None = None,
        *,
        status: int = 200,
        also: dict[int, Document] | None = None,
    ) -> Callable[[View], View]:
        """`route` is a method and a path. The view's `body` and `query` are read as annotated.

        `reply` is an `Output` or a dataclass, one in a list for pages of it, a file's possible
        media types, or None for no content. `also` describes other successes, by status.
        """
        method, path = route.split()
        responses: dict[Any, Any] = dict(also or {})
        adapter = None
        if reply is None:
            responses[204] = {"description": "Done"}
        elif isinstance(reply, tuple):
            content = {mime: {"schema": {"format": "binary"}} for mime in reply}
            responses[200] = {"description": "A file", "content": content}
        else:
            adapter = reply_adapter(page_of(reply[0]) if isinstance(reply, list) else reply)

        def declare(view: View) -> View:
            body, query = map(view.__annotations__.get, ("body", "query"))
            media_type = UPLOAD if body_limit_of(view) else JSON
            of_question = path.startswith("/projects/<name>") and self.name not in _OF_NO_QUESTION
            operation = Operation(
                view.__name__, media_type, body, query, adapter, status, of_question
            )
            self.operations.append(operation)

            @wraps(view)
            def checked(**in_path: Any) -> Response:
                return operation.write(view(**in_path, **operation.read()))

            access = {"x-access": str(rule_of(view))}
            described = self.doc(operation_id=view.__name__, responses=responses, extensions=access)
            return self.route(path, methods=[method])(described(checked))

        return declare


def reply_adapter(kind: Any) -> TypeAdapter[Any]:
    # Pydantic takes no settings for a bare dataclass, but does for one inside another type.
    wrapped = NewType("wrapped", kind)  # type: ignore[valid-newtype]
    return TypeAdapter(wrapped, config=Output.model_config)


def _validated(kind: type[Input], given: object) -> Input:
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        sentences = []
        for fault in error.errors()[:_FAULTS_NAMED]:
            field = ".".join(str(part)[:100] for part in fault["loc"]) or "The body"
            sentences.append(f"{field}: {_FAULTS.get(fault['type'], fault['msg'])}.")
        raise InputError(" ".join(sentences)) from None


def _screen_query() -> None:
    for name, values in request.args.lists():
        _screen([name, *values])
        if len(values) > 1:
            raise InputError(f"{name[:100]}: Give it once, not {len(values)} times.")


def _uploaded() -> Document:
    if request.mimetype != UPLOAD:
        raise UnsupportedMediaType("Send the file as multipart/form-data, in the field `file`.")
    if request.form or len(list(request.files.items(multi=True))) > 1:
        raise InputError("An upload is one file, in the field `file`, and nothing else.")
    return request.files.to_dict()


def _json_body() -> object:
    if not (body := request.get_data()):
        return {}
    if not request.is_json:
        raise UnsupportedMediaType("Send the body with `Content-Type: application/json`.")
    try:
        parsed = json.loads(body.decode(), parse_constant=_refuse_constant)
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    except ValueError as error:
        cause = str(error).partition(";")[0]  # What follows is advice for Python programmers.
        raise BadRequest(f"The body is not JSON in UTF-8: {cause}.") from None
    _screen([parsed])
    return parsed


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON number")


def _screen(values: Iterable[object], depth: int = 0) -> None:
    """Refuse deep nesting, and text that a database cannot store."""
    if depth > MAX_JSON_DEPTH:
        raise InputError(_TOO_DEEP)
    for value in values:
        if isinstance(value, str) and not storable(value):
            raise InputError("The request holds a NUL or a lone surrogate, which is not text.")
        if isinstance(value, dict):
            _screen([*value, *value.values()], depth + 1)
        elif isinstance(value, list):
            _screen(value, depth + 1)
