"""Every list comes in pages, all alike."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any
from urllib.parse import quote, urlencode

from apiflask import Schema
from flask import request

from labeler.service.access import MAX_ID
from labeler.service.paging import DEFAULT_LIMIT, MAX_LIMIT, Page
from labeler.web.api.conventions.fields import many, text, whole

Document = dict[str, Any]


class Paging(Schema):
    offset = whole(
        "How many results to pass over.", strict=False, load_default=0, within=(0, MAX_ID)
    )
    limit = whole(strict=False, load_default=DEFAULT_LIMIT, within=(1, MAX_LIMIT))


@cache
def page_of(schema: type[Schema]) -> type[Schema]:
    declared = {
        "results": many(schema),
        "total": whole("How many results there are on all pages."),
        "next": text("The address of the next page; null on the last.", null=True),
    }
    return type(f"{schema.__name__}Page", (Schema,), declared)


def paged(page: Page[Any], describe: Callable[[Any], Any] | None = None) -> Document:
    following = page.offset + page.limit
    query = urlencode(request.args.to_dict() | {"offset": following})
    address = f"{quote(request.root_path + request.path)}?{query}"
    return {
        "results": map(describe, page.entries) if describe else page.entries,
        "total": page.total,
        "next": address if following < page.total else None,
    }


def page_from(
    everything: Sequence[Any], paging: Document, describe: Callable[[Any], Any] | None = None
) -> Document:
    offset, limit = paging["offset"], paging["limit"]
    entries = list(everything[offset : offset + limit])
    return paged(Page(entries, len(everything), offset, limit), describe)
