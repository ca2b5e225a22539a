"""The API's OpenAPI document. APIFlask describes the routes, and Pydantic their types."""

from dataclasses import is_dataclass
from functools import cache
from typing import Any, cast

from apiflask import APIFlask
from flask import request
from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema
from typing_extensions import get_original_bases, is_typeddict

from labeler.web.api.conventions.fields import Document, Error
from labeler.web.api.conventions.section import JSON, Operation, reply_adapter
from labeler.web.guards.rules import public

PREFIX = "/api/v1"

_SCHEMAS = "#/components/schemas/"
_SUCCESSES = {200: "Done", 201: "Created", 202: "Accepted: follow the job"}
_REFUSALS = {
    "400": "The body is not JSON.",
    "401": "The token is missing, unknown or revoked.",
    "403": "The caller's role does not allow it.",
    "404": "What the request names does not exist, or is not the caller's.",
    "409": "The present state rules it out.",
    "413": "The body is larger than the limit.",
    "415": "The body's content type is wrong.",
    "422": "A value cannot be used.",
    "503": "The database is not available, or the result is not ready. See `Retry-After`.",
}
_QUESTION = {
    "in": "query",
    "name": "question",
    "required": False,
    "description": "Of several questions, the one that is meant. Where one must be named, the "
    "error's reason is `question_needed`.",
    "schema": {"type": "string"},
}
_OF_A_BODY = ("400", "413", "415")


def describe_api(app: APIFlask, operations: list[Operation]) -> None:
    app.config.update(
        OPENAPI_VERSION="3.1.0",
        DESCRIPTION="Whatever labeler's pages do. Lists come in pages; times are in UTC.",
        SECURITY_SCHEMES={"token": {"type": "http", "scheme": "bearer"}},
        AUTO_200_RESPONSE=False,
        AUTO_404_RESPONSE=False,
        AUTO_SERVERS=False,
    )
    built = cache(lambda: _with_types(cast(Document, app.spec), operations))

    @app.get(f"{PREFIX}/openapi.json")
    @app.doc(hide=True)
    @public
    def openapi_document() -> Document:
        return built() | {"servers": [{"url": request.script_root + PREFIX}]}


def _with_types(spec: Document, operations: list[Operation]) -> Document:
    types: list[Any] = [("error", "serialization", TypeAdapter(Error))]
    types += [(one.name, "validation", TypeAdapter(one.body)) for one in operations if one.body]
    types += [(one.name, "serialization", one.reply) for one in operations if one.reply]
    references, definitions = TypeAdapter.json_schemas(
        types, ref_template=_SCHEMAS + "{model}", schema_generator=_Schemas
    )
    schemas, by_name = definitions["$defs"], {one.name: one for one in operations}

    def typed(entry: Document) -> Document:
        operation = by_name[entry["operationId"]]
        added: Document = {"parameters": entry.get("parameters", []) + _parameters(operation)}
        added["parameters"] += [_QUESTION] * operation.takes_question
        responses = entry["responses"] | {
            status: {"$ref": f"#/components/responses/{status}"}
            for status in _REFUSALS
            if operation.body or status not in _OF_A_BODY
        }
        if body := references.get((operation.name, "validation")):
            added["requestBody"] = {
                "content": {operation.media_type: {"schema": body}},
                "required": "required" in schemas[body["$ref"].removeprefix(_SCHEMAS)],
            }
        if reply := references.get((operation.name, "serialization")):
            responses[str(operation.status)] = _response(_SUCCESSES[operation.status], reply)
        return entry | added | {"responses": responses}

    paths = {
        path.removeprefix(PREFIX): {method: typed(entry) for method, entry in methods.items()}
        for path, methods in spec["paths"].items()
        if path.startswith(PREFIX)
    }
    error = references["error", "serialization"]
    refusals = {status: _response(meaning, error) for status, meaning in _REFUSALS.items()}
    components = spec["components"] | {"schemas": schemas, "responses": refusals}
    return spec | {"paths": paths, "components": components, "security": [{"token": []}]}


def _response(description: str, schema: Document) -> Document:
    return {"description": description, "content": {JSON: {"schema": schema}}}


def _parameters(operation: Operation) -> list[Document]:
    if operation.query is None:
        return []
    query = operation.query.model_json_schema(schema_generator=_Schemas)
    return [
        {"in": "query", "name": name, "required": name in query.get("required", ())}
        | ({"description": schema.pop("description")} if "description" in schema else {})
        | {"schema": schema}
        for name, schema in query["properties"].items()
    ]


class _Schemas(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def field_is_required(self, field: Any, total: bool) -> bool:
        """A reply holds every field of a dataclass, those with a default too."""
        return field["type"] == "dataclass-field" or super().field_is_required(field, total)

    def default_schema(self, schema: Any) -> Document:
        """A default of None stands for a field that is left out, and says nothing in a reply."""
        if self.mode == "serialization" or schema.get("default") is None:
            return self.generate_inner(schema["schema"])
        return super().default_schema(schema)

    def model_schema(self, schema: Any) -> Document:
        """A later release may add fields to a reply, so only requests are closed to others."""
        described = super().model_schema(schema)
        if self.mode == "serialization":
            described.pop("additionalProperties", None)
        return described

    def dataclass_schema(self, schema: Any) -> Document:
        return _with_inherited_descriptions(schema["cls"], super().dataclass_schema(schema))

    def typed_dict_schema(self, schema: Any) -> Document:
        return _with_inherited_descriptions(schema["cls"], super().typed_dict_schema(schema))


def _with_inherited_descriptions(kind: type, schema: Document) -> Document:
    """Of a dataclass or a typed dict, Pydantic reads only the docstrings in its own body."""
    for base in get_original_bases(kind):
        if is_dataclass(base) or is_typeddict(base):
            inherited = reply_adapter(base).json_schema(schema_generator=_Schemas)
            for name, field in inherited["properties"].items():
                if "description" in field:
                    schema["properties"][name].setdefault("description", field["description"])
    return schema
