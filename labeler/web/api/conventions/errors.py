"""The one shape in which the API refuses a request. `labeler.web.errors` writes it."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from apiflask import HTTPError, Schema
from flask import Response

from labeler.web.api.conventions.fields import one, text, whole
from labeler.web.errors import failure

_FAULTS_NAMED = 10


class Problem(Schema):
    status = whole()
    code = text("The status as a word, such as `not_found` or `invalid`.")
    reason = text("A finer word where there is one, such as `lease_ended`; else the code.")
    message = text("The cause, for a person.")


class Error(Schema):
    error = one(Problem)


def refuse_fields(error: HTTPError) -> Response:
    """For a request that does not fit its schema."""
    (faults,) = dict(error.detail).values()
    return failure(422, " ".join(islice(_sentences(faults), _FAULTS_NAMED)))


def _sentences(faults: Any, path: tuple[str, ...] = ()) -> Iterator[str]:
    if isinstance(faults, dict):
        for key, inner in faults.items():
            yield from _sentences(inner, path if key == "_schema" else (*path, str(key)[:100]))
    else:
        yield f"{'.'.join(path) or 'The body'}: {' '.join(faults)}"
