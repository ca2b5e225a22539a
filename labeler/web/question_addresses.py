"""Every page of a project is also at /projects/NAME/questions/NUMBER/..., for one of its questions.

The question is taken out of the address before routing, so a page has one route and one rule of
access. It is put back into the links that the page makes to the same project.
"""

import re
from typing import Any

from apiflask import APIFlask
from flask import Request, g, has_request_context, request
from werkzeug.routing import MapAdapter

from labeler.service.text import name_key

_OF_QUESTION = re.compile(r"(/projects/[^/]+)/questions/([1-9][0-9]{0,8})(/.*)?")
_OF_ALL_QUESTIONS = ("api.", "annotate.", "media.", "static")


class WithQuestions(APIFlask):
    def create_url_adapter(self, request: Request | None) -> MapAdapter | None:
        adapter = super().create_url_adapter(request)
        if request and adapter and (found := _OF_QUESTION.fullmatch(adapter.path_info)):
            adapter.path_info = found[1] + (found[3] or "")
            request.environ["labeler.question"] = int(found[2])
        return adapter

    def preprocess_request(self) -> Any:
        if (number := named_in_address()) is not None:
            g.site = self.extensions["labeler.site"].about(number)
        return super().preprocess_request()

    def url_for(self, /, endpoint: str, **values: Any) -> str:
        """`question` is the number of another, or None for the whole project."""
        if "name" not in values or not has_request_context():
            return super().url_for(endpoint, **values)
        whole = f"{request.blueprint}{endpoint}" if endpoint.startswith(".") else endpoint
        if whole.startswith(_OF_ALL_QUESTIONS):
            return super().url_for(endpoint, **values)
        own = (request.view_args or {}).get("name", "")
        here = named_in_address()
        number = values.pop("question", here and name_key(own) == name_key(values["name"]) and here)
        address = super().url_for(endpoint, **values)
        if not number:
            return address
        start = super().url_for("dashboard.page", name=values["name"])
        return address.replace(start, f"{start}/questions/{number}", 1)


def named_in_address() -> int | None:
    return request.environ.get("labeler.question")
