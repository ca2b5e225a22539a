"""A time in a document. It leaves Pydantic unimported until the type is first used with it."""

from datetime import UTC, datetime
from typing import Annotated, Any


class _IsoTime:
    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        def read(given: Any) -> Any:
            return datetime.fromisoformat(given).timestamp() if isinstance(given, str) else given

        def write(seconds: float) -> str:
            return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")

        written = core_schema.plain_serializer_function_ser_schema(write)
        return core_schema.no_info_before_validator_function(
            read, handler(source), serialization=written
        )

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> dict[str, str]:
        return {"type": "string", "format": "date-time"}


Timestamp = Annotated[float, _IsoTime()]
"""Seconds since 1970 in Python, and an ISO 8601 time in the API."""
