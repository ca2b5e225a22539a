"""Short ways to declare the fields of the API's documents. Each is required unless told."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from apiflask import Schema
from marshmallow import fields, validate

from labeler.wording import without_flags


class _Time(fields.String):
    def _serialize(self, value: Any, *_: Any, **__: Any) -> str | None:
        if value is None:
            return None
        return datetime.fromtimestamp(value, UTC).isoformat(timespec="milliseconds")


class _Message(fields.String):
    def _serialize(self, value: Any, *_: Any, **__: Any) -> str | None:
        return None if value is None else without_flags(value)


class _Report(fields.Dict):
    def _serialize(self, value: Any, *_: Any, **__: Any) -> dict[str, Any] | None:
        if value is None:
            return None
        notes = {"notes": list(map(without_flags, value["notes"]))} if "notes" in value else {}
        problem = {"problem": without_flags(value["problem"])} if value.get("problem") else {}
        return value | notes | problem


class _Number(fields.Float):
    """Unlike marshmallow's own, it takes no string."""

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> float:
        if isinstance(value, str):
            raise self.make_error("invalid")
        return super()._deserialize(value, *args, **kwargs)


class _Flag(fields.Boolean):
    """Unlike marshmallow's own, it takes no string or number."""

    def _deserialize(self, value: Any, *_: Any, **__: Any) -> bool:
        if not isinstance(value, bool):
            raise self.make_error("invalid")
        return value


class _Label(fields.String):
    """Programs hold classes such as 0 and 1 as numbers."""

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> str:
        return super()._deserialize(str(value) if type(value) is int else value, *args, **kwargs)


def label(about: str = "", **options: Any) -> fields.String:
    """A class in a request."""
    declared = _options(about, **options)
    declared["metadata"]["type"] = ["string", "integer"]
    return _Label(**declared)


def text(about: str = "", **options: Any) -> fields.String:
    return fields.String(**_options(about, **options))


def message(about: str = "", **options: Any) -> fields.String:
    """A note or a refusal, which was also written for the command line."""
    return _Message(**_options(about, **options))


def report(about: str = "", **options: Any) -> fields.Dict:
    """An object whose keys are not fixed, and whose `notes` and `problem` are messages."""
    return _Report(fields.String(), **_options(about, **options))


def choice(choices: Iterable[str], about: str = "", **options: Any) -> fields.String:
    return text(about, validate=validate.OneOf([str(value) for value in choices]), **options)


def whole(about: str = "", *, strict: bool = True, **options: Any) -> fields.Integer:
    """In a query string, where everything is text, pass `strict=False`."""
    return fields.Integer(strict=strict, **_options(about, **options))


def number(about: str = "", **options: Any) -> fields.Float:
    return _Number(**_options(about, **options))


def flag(about: str = "", **options: Any) -> fields.Boolean:
    return _Flag(**_options(about, **options))


def time(about: str = "", **options: Any) -> fields.String:
    return _Time(**_options(about, format="date-time", **options))


def one(schema: type[Schema], about: str = "", **options: Any) -> fields.Nested:
    return fields.Nested(schema, **_options(about, **options))


def many(each: Any, about: str = "", **options: Any) -> Any:
    """A list of a field or of a schema."""
    return fields.List(one(each) if isinstance(each, type) else each, **_options(about, **options))


def mapping(values: Any = None, about: str = "", **options: Any) -> fields.Dict:
    """An object whose keys are not fixed."""
    return fields.Dict(fields.String(), values, **_options(about, **options))


def _options(
    about: str,
    *,
    optional: bool = False,
    null: bool = False,
    within: tuple[float, float] | None = None,
    format: str | None = None,
    **options: Any,
) -> dict[str, Any]:
    if within:
        options["validate"] = validate.Range(*within)
    metadata = {key: value for key, value in [("description", about), ("format", format)] if value}
    required = not optional and "load_default" not in options
    return {"required": required, "allow_none": null, "metadata": metadata, **options}
