"""The API's OpenAPI document, made from the routes and schemas themselves."""

import json
import re
from typing import Any, cast

from apiflask import APIFlask
from flask import current_app, request

from labeler.web.api.conventions.errors import Error
from labeler.web.api.conventions.paging import Document
from labeler.web.guards.rules import public

PREFIX = "/api/v1"

_REFUSALS = {
    "400": "The body is not JSON.",
    "401": "The token is missing, unknown or revoked.",
    "403": "The caller's role does not allow it.",
    "404": "What the request names does not exist, or is not the caller's.",
    "409": "The present state rules it out.",
    "413": "The body is larger than the limit.",
    "415": "The body's content type is wrong.",
    "422": "A value cannot be used.",
    "503": "The database is not available. Send the request again.",
}
_OF_A_BODY = ("400", "413", "415")


def describe_api(app: APIFlask) -> None:
    app.config.update(
        OPENAPI_VERSION="3.1.0",
        DESCRIPTION="Whatever labeler's pages do. Lists come in pages; times are in UTC.",
        SECURITY_SCHEMES={"token": {"type": "http", "scheme": "bearer"}},
        AUTO_404_RESPONSE=False,
        AUTO_VALIDATION_ERROR_RESPONSE=False,
        AUTO_SERVERS=False,
        SPEC_PROCESSOR_PASS_OBJECT=True,
    )
    app.spec_processor(_with_error_schema)
    app.add_url_rule(f"{PREFIX}/openapi.json", "openapi_document", _document)


def _with_error_schema(spec: Any) -> Any:
    spec.components.schema("Error", schema=Error)
    content = {"application/json": {"schema": "Error"}}
    for status, meaning in _REFUSALS.items():
        spec.components.response(status, {"description": meaning, "content": content})
    return spec


@public
def _document() -> Document:
    built = current_app.extensions
    if "labeler.openapi" not in built:
        built["labeler.openapi"] = _finished(cast(APIFlask, current_app).spec)
    return built["labeler.openapi"] | {"servers": [{"url": request.script_root + PREFIX}]}


def _finished(spec: Any) -> Document:
    paths = {
        path.removeprefix(PREFIX): operations
        for path, operations in spec["paths"].items()
        if path.startswith(PREFIX) and not path.endswith("openapi.json")
    }
    for operation in (each for operations in paths.values() for each in operations.values()):
        body = operation.get("requestBody")
        operation["responses"] |= {
            status: {"$ref": f"#/components/responses/{status}"}
            for status in _REFUSALS
            if body or status not in _OF_A_BODY
        }
        if not operation["responses"].get("204", {}).get("content", True):
            del operation["responses"]["204"]["content"]
        for media in body["content"].values() if body else ():
            schema = spec["components"]["schemas"][media["schema"]["$ref"].rpartition("/")[2]]
            body["required"] = "required" in schema
    _open_replies(spec, paths)
    return spec | {"paths": paths, "security": [{"token": []}]}


def _open_replies(spec: Any, paths: Document) -> None:
    """A later release may add fields to a reply, so only requests are closed to unknown ones."""
    schemas = spec["components"]["schemas"]
    replies = [each["responses"] for operations in paths.values() for each in operations.values()]
    waiting = [replies, spec["components"]["responses"]]
    while waiting:
        for name in re.findall(r"#/components/schemas/(\w+)", json.dumps(waiting.pop())):
            if schemas[name].pop("additionalProperties", None) is False:
                waiting.append(schemas[name])
