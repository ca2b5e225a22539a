"""A blueprint that declares a route's input and output in one line."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from apiflask import APIBlueprint, EmptySchema, Schema
from flask import request
from marshmallow import RAISE

from labeler.errors import InputError
from labeler.web.api.conventions.paging import Document, Paging, page_of
from labeler.web.guards.rules import rule_of
from labeler.wording import listing

View = Callable[..., Any]


class Section(APIBlueprint):
    def __init__(self, name: str, description: str) -> None:
        super().__init__(name, __name__, tag={"name": name.title(), "description": description})

    def operation(
        self,
        request: str,
        reply: type[Schema] | list[type[Schema]] | tuple[str, ...] | None = None,
        *,
        status: int = 200,
        body: type[Schema] | None = None,
        query: type[Schema] | None = None,
        also: dict[int, Document] | None = None,
    ) -> Callable[[View], View]:
        """`request` is a method and a path. The view gets `body` and `query` as dicts.

        `reply` is a schema, a schema in a list for pages of it, a file's possible media types,
        or None for no content. `also` describes other successes, by status.
        """
        method, path = request.split()

        def declare(view: View) -> View:
            responses: dict[Any, Any] = dict(also or {})
            if isinstance(reply, tuple):
                content = {mime: {"schema": {"format": "binary"}} for mime in reply}
                responses[200] = {"description": "A file", "content": content}
            elif isinstance(reply, list):
                view = self.output(page_of(reply[0]), description="A page")(view)
            elif reply is None:
                view = self.output(EmptySchema, 204, "Done")(view)
            else:
                view = self.output(reply, status, _SUCCESSES[status])(view)
            view = self.input(body, arg_name="body")(view) if body else _refusing_fields(view)
            if parameters := query or (Paging if isinstance(reply, list) else None):
                view = self.input(parameters, "query", "query", unknown=RAISE)(view)
            access = {"x-access": str(rule_of(view))}
            described = self.doc(operation_id=view.__name__, responses=responses, extensions=access)
            return self.route(path, methods=[method])(described(view))

        return declare


def _refusing_fields(view: View) -> View:
    """For a route that declares no body, to which every field is unknown."""

    @wraps(view)
    def checked(**arguments: Any) -> Any:
        if request.is_json and request.get_data() and (given := request.get_json()):
            named = listing(list(given), 5) if isinstance(given, dict) else "The body"
            raise InputError(f"{named}: This request takes no fields.")
        return view(**arguments)

    return checked


_SUCCESSES = {200: "Done", 201: "Created", 202: "Accepted: follow the job"}
