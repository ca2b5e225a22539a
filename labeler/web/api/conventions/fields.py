"""What the API's requests and replies are built from, pages of a list included."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from typing import Annotated, Any, TypeVar
from urllib.parse import quote, urlencode

from flask import request
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    WithJsonSchema,
)
from pydantic_core import PydanticCustomError, core_schema
from typing_extensions import TypedDict

from labeler.service.access import MAX_ID
from labeler.service.paging import DEFAULT_LIMIT, MAX_LIMIT, Page
from labeler.wording import without_flags

T = TypeVar("T")
Document = dict[str, Any]


class Input(BaseModel):
    """A body or a query string. No value is coerced, and an unknown field is refused."""

    model_config = ConfigDict(
        strict=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    def arguments(self, *without: str) -> Document:
        """The fields that were sent or have a default, to pass on by keyword."""
        return {
            name: value
            for name, value in self
            if name not in without and (value is not None or name in self.model_fields_set)
        }


class Output(BaseModel):
    """A reply. It takes its fields from a dict or an object, and leaves all else out."""

    model_config = ConfigDict(
        from_attributes=True,
        revalidate_instances="always",  # This turns NumPy's numbers in a dataclass into Python's.
        use_attribute_docstrings=True,
    )


NOT_NULL = GetPydanticSchema(lambda nullable, handler: handler(nullable)["schema"])
Omittable = Annotated[T | None, NOT_NULL]
"""A field that may be left out, and is then None, but that may not be null."""


def one_of(choices: Iterable[str]) -> GetPydanticSchema:
    """A `Literal` of values that are listed elsewhere."""
    return GetPydanticSchema(lambda *_: core_schema.literal_schema([str(one) for one in choices]))


def _parsed_integer(text: str) -> int | str:
    with suppress(ValueError):
        return int(text)
    return text


FROM_TEXT = BeforeValidator(_parsed_integer)
"""For an integer in a query string, where every value is text."""

Message = Annotated[str, AfterValidator(without_flags)]
"""A note or a refusal, less the command-line flags that it names."""


def _without_flags(report: Document) -> Document:
    notes = {"notes": list(map(without_flags, report["notes"]))} if "notes" in report else {}
    problem = {"problem": without_flags(report["problem"])} if report.get("problem") else {}
    return report | notes | problem


Report = Annotated[Document, AfterValidator(_without_flags)]
"""An object whose keys are not fixed, and whose `notes` and `problem` are messages."""


class Problem(Output):
    status: int
    code: str
    """The status as a word, such as `not_found` or `invalid`."""
    reason: str
    """A finer word where there is one, such as `lease_ended`; else the code."""
    message: str
    """The cause, for a person."""


class Error(Output):
    error: Problem


class Paging(Input):
    offset: Annotated[int, Field(ge=0, le=MAX_ID), FROM_TEXT] = 0
    """How many results to pass over."""
    limit: Annotated[int, Field(ge=1, le=MAX_LIMIT), FROM_TEXT] = DEFAULT_LIMIT


@cache
def page_of(kind: Any) -> Any:
    fields = {
        "results": list[kind],
        "total": Annotated[int, Field(description="How many results there are on all pages.")],
        "next": Annotated[str | None, Field(description="The next page's address, if any.")],
    }
    return TypedDict(f"{kind.__name__}Page", fields)  # type: ignore[operator]


def paged(page: Page[Any], describe: Callable[[Any], Any] | None = None) -> Document:
    following = page.offset + page.limit
    query = urlencode(request.args.to_dict() | {"offset": following})
    address = f"{quote(request.root_path + request.path)}?{query}"
    return {
        "results": list(map(describe, page.entries)) if describe else page.entries,
        "total": page.total,
        "next": address if following < page.total else None,
    }


def page_from(
    everything: Sequence[Any], paging: Paging, describe: Callable[[Any], Any] | None = None
) -> Document:
    entries = list(everything[paging.offset : paging.offset + paging.limit])
    return paged(Page(entries, len(everything), paging.offset, paging.limit), describe)


def _class_or_tags(given: object) -> str | list[str]:
    """Programs hold classes such as 0 and 1 as numbers."""
    if not all(type(one) in (str, int) for one in (given if isinstance(given, list) else [given])):
        raise PydanticCustomError("label_type", "Input should be a class, or a list of tags")
    return [str(one) for one in given] if isinstance(given, list) else str(given)


_CLASS = {"type": ["string", "integer"]}
GivenLabel = Annotated[
    str | list[str],
    BeforeValidator(_class_or_tags),
    WithJsonSchema({"anyOf": [_CLASS, {"type": "array", "items": _CLASS}]}),
]
