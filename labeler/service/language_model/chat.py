"""The OpenAI chat protocol: the operator's endpoint, one request, and the class in its reply."""

import json
import math
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from labeler.errors import ConflictError, InputError
from labeler.label_space import Tags
from labeler.pools.labels.class_names import match_class
from labeler.pools.labels.tag_cells import UnclearCellError, read_cells
from labeler.service.outbound import Destination, NoReplyError, NotSentError, Reply
from labeler.store.states import ReplyState

Document = dict[str, Any]

MOST_OUTPUT_TOKENS = 1024
"""A class takes a few. The rest is for a model that thinks before it answers."""
_MOST_REASONING_TOKENS = 4096
_KEPT_CHARACTERS = 300
_MOST_TOKENS = 10**8

_NAMED_BY = {
    "max_tokens": re.compile(r"max_tokens"),
    "temperature": re.compile(r"temperature"),
    "logprobs": re.compile(r"log[ _]?prob", re.IGNORECASE),
    "response_format": re.compile(r"response.format|schema|structured|grammar", re.IGNORECASE),
}
"""The parameters that a request can do without, and how a refusal speaks of each."""
_PLAINER = (
    ["response_format"],
    ["logprobs"],
    ["response_format", "logprobs"],
    [*_NAMED_BY],
)
"""What is left out, in turn, for a server that does not say what it objects to."""

_THINKING = re.compile(r"^.*</think(?:ing)?>", re.DOTALL)
_FENCE = re.compile(r"^```(?:json|text)?\s(.*)```$", re.DOTALL)
_HEADING = re.compile(r"^\W*(?:label|class|answer|tags)\W*:", re.IGNORECASE)
_BULLET = re.compile(r"^[-*•] +", re.MULTILINE)
_MARKUP = " \n*_`\"'“”"


class EndpointError(InputError):
    """The endpoint will answer about no item until someone puts something right."""


class TryLaterError(Exception):
    """The request was not served, so it cost nothing."""

    def __init__(self, reason: str, reply: Reply | None = None) -> None:
        super().__init__(reason)
        self.is_from_server = reply is not None
        self.seconds = (reply.retry_after if reply else None) or 0.0
        """The pause that the server asks for."""
        self.by_item = reply is not None and reply.status not in (429, 502, 503, 529)
        """Whether this item may be what the server fails on."""


@dataclass(frozen=True)
class Outcome:
    state: ReplyState
    text: str
    """The start of the reply, or why there is none."""
    place: int | None = None
    """Of its class, among those that were offered. For tags, a bit mask of their places."""
    confidence: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    rejected: Sequence[str] = ()
    """The parameters that had to be left out."""


def is_set_up() -> bool:
    return bool(os.environ.get("LABELER_LLM_URL", "").strip())


@dataclass(frozen=True)
class Endpoint:
    destination: Destination
    model: str
    options: Document
    """The operator's own fields for every request. One that is null is left out."""
    parallel: int
    seconds: float

    @classmethod
    def from_environment(cls) -> "Endpoint":
        model = os.environ.get("LABELER_LLM_MODEL", "").strip()
        if not (is_set_up() and model):
            raise ConflictError(
                "No language model is set up. The operator names one with LABELER_LLM_URL and "
                "LABELER_LLM_MODEL.",
                "no_model",
            )
        destination = Destination.from_settings("LABELER_LLM_URL", "LABELER_LLM_KEY")
        options = _parsed(os.environ.get("LABELER_LLM_OPTIONS") or "{}")
        if not isinstance(options, dict) or options.keys() & {"model", "messages", "stream"}:
            raise InputError(
                "LABELER_LLM_OPTIONS must be a JSON object without model, messages or stream."
            )
        parallel = int(_setting("LABELER_LLM_PARALLEL", 4, 1, 64))
        seconds = _setting("LABELER_LLM_TIMEOUT", 120, 0.1, 3600)
        return cls(destination.ending_in("/chat/completions"), model, options, parallel, seconds)

    def body(
        self,
        messages: list[Document],
        classes: Sequence[str],
        rejected: Sequence[str],
        multilabel: bool = False,
    ) -> Document:
        one = {"type": "string", "enum": list(classes)}
        wanted_field = {"tags": {"type": "array", "items": one}} if multilabel else {"label": one}
        schema = {
            "type": "object",
            "properties": wanted_field,
            "required": list(wanted_field),
            "additionalProperties": False,
        }
        # Some local servers know only `max_tokens`, and hosted reasoning models refuse it.
        wanted: Document = {"max_tokens": MOST_OUTPUT_TOKENS, "temperature": 0, "logprobs": True}
        wanted["response_format"] = {
            "type": "json_schema",
            "json_schema": {"name": "guess", "strict": True, "schema": schema},
        }
        if "max_tokens" in rejected or "max_completion_tokens" in self.options:
            wanted |= {"max_tokens": None, "max_completion_tokens": _MOST_REASONING_TOKENS}
        wanted = {name: value for name, value in wanted.items() if name not in rejected}
        given = {"model": self.model, "messages": messages} | wanted | self.options
        return {name: value for name, value in given.items() if value is not None}

    def ask(
        self,
        messages: list[Document],
        classes: Sequence[str],
        rejected: Sequence[str] | None,
        multilabel: bool = False,
    ) -> Outcome:
        """Only a request that was refused is sent again, so at most one is paid for.

        `rejected` is what the server is known to refuse, or None before its first reply.
        """
        plainer: Iterator[list[str]] = iter(_PLAINER if rejected is None else ())
        named, left_out, first_complaint = [*(rejected or ())], [*(rejected or ())], ""
        while True:
            body = self.body(messages, classes, left_out, multilabel)
            try:
                reply = self.destination.post(body, self.seconds)
            except NotSentError as error:
                raise TryLaterError(str(error)) from None
            except NoReplyError as error:
                return Outcome(ReplyState.SENT, str(error))
            if reply.status < 300:
                return self._read(reply, classes, left_out, multilabel)
            said = reply.body[:4000].decode(errors="replace")
            objected = [
                name
                for name in body.keys() & _NAMED_BY.keys() - self.options.keys()
                if _NAMED_BY[name].search(said) and reply.status in (400, 403, 422, 500, 501)
            ]
            if objected:
                named += objected
                left_out = [*left_out, *objected]
            elif reply.status == 403 and rejected is not None:
                # The key has worked, and some providers answer so to an item that they flag.
                return Outcome(ReplyState.REFUSED, "The server answered 403.")
            elif reply.status not in (400, 413, 415, 422):
                return self._failure(reply)
            else:
                first_complaint = first_complaint or self._complaint(reply)
                if (more := next(plainer, None)) is None:
                    return Outcome(ReplyState.REFUSED, first_complaint)
                left_out = [*named, *more]

    def _failure(self, reply: Reply) -> Outcome:
        address, status = self.destination.address, reply.status
        if status < 400:
            raise EndpointError(
                f"{address} redirects elsewhere, which is never followed. "
                "The operator must give the final address as LABELER_LLM_URL."
            )
        if status in (401, 403):  # The body of these often quotes the key.
            raise EndpointError(
                f"{address} denied access ({status}). The operator must check LABELER_LLM_KEY."
            )
        complaint = self._complaint(reply)
        if status in (504, 524):  # A proxy gave up, and the model behind it may have answered.
            return Outcome(ReplyState.SENT, complaint)
        if status >= 500 or (status in (408, 409, 429) and b"insufficient_quota" not in reply.body):
            raise TryLaterError(complaint, reply)
        raise EndpointError(f"{address} does not serve {self.model}. {complaint}")

    def _complaint(self, reply: Reply) -> str:
        said = reply.body.decode(errors="replace")
        document = _parsed(said)
        for path in (("error", "message"), (0, "error", "message"), ("error",), ("message",)):
            if isinstance(message := _at(document, *path), str):
                said = message
                break
        else:  # Written anew, so that no escape in it hides the key.
            said = said if document is None else json.dumps(document, ensure_ascii=False)
        return f"The server answered {reply.status}: {self._kept(said) or 'nothing more'}"

    def _read(
        self, reply: Reply, classes: Sequence[str], rejected: Sequence[str], multilabel: bool
    ) -> Outcome:
        document = _parsed(reply.body)
        choice = _at(document, "choices", 0)
        if not isinstance(message := _at(choice, "message"), dict):
            return Outcome(ReplyState.SENT, self._complaint(reply))
        content = message.get("content")
        if isinstance(content, list):
            parts = (_at(part, "text") for part in content)
            content = "".join(part for part in parts if isinstance(part, str))
        text = _THINKING.sub("", content if isinstance(content, str) else "").strip()
        place = confidence = None
        if (ending := choice.get("finish_reason")) == "length":
            # The start of one class's name may be the whole of another's.
            text = f"Cut off at the limit on tokens. {text}"
        elif ending == "content_filter" or message.get("refusal"):
            text = f"The model declined. {message.get('refusal') or ''}"
        elif found := (tags_in if multilabel else class_in)(text, classes):
            place, spelling = found
            confidence = _probability(spelling, _at(choice, "logprobs", "content"))
        used = (_at(document, "usage", name) for name in ("prompt_tokens", "completion_tokens"))
        read, written = (n if type(n) is int and 0 <= n < _MOST_TOKENS else None for n in used)
        kept = self._kept(text)
        return Outcome(ReplyState.REPLIED, kept, place, confidence, read, written, rejected)

    def _kept(self, said: str) -> str:
        """One short line that any database can store."""
        line = "".join(c if c.isprintable() else " " for c in said[: 10 * _KEPT_CHARACTERS])
        line = " ".join(self.destination.without_key(line).split())
        return line if len(line) <= _KEPT_CHARACTERS else line[: _KEPT_CHARACTERS - 1] + "…"


def class_in(text: str, classes: Sequence[str]) -> tuple[int, str] | None:
    """The class that is the whole reply, and its spelling there.

    A class that is only mentioned is none, as in "not spam" or in an echo of the item.
    """
    bare = _FENCE.sub(r"\1", text).strip()
    if isinstance(label := _at(_parsed(bare), "label"), str | int | float):
        spellings = [label if isinstance(label, str) else json.dumps(label)]
    else:
        # Markup may be part of a name, so the reply is first tried as it stands.
        unheaded = _HEADING.sub("", bare, count=1)
        marked = unheaded.removeprefix("- ").strip().rstrip(".")
        spellings = [bare, unheaded.strip(), marked.strip(_MARKUP)]
    for spelling in spellings:
        if spelling and (place := match_class(spelling, classes)) is not None:
            return place, spelling
    return None


def tags_in(text: str, classes: Sequence[str]) -> tuple[int, str] | None:
    """As `class_in`, for a reply that lists tags. One that names anything else is none."""
    bare = _FENCE.sub(r"\1", text).strip()
    if isinstance(document := _parsed(bare), dict):
        if not isinstance(listed := _at(document, "tags"), list):
            return None
        spelling, cell = bare[bare.find("[") : bare.rfind("]") + 1], json.dumps(listed)
    else:
        spelling = _HEADING.sub("", bare, count=1).strip()
        cell = _BULLET.sub("", spelling).rstrip(".").strip(_MARKUP)
    try:
        tags = read_cells([cell], classes)[0][cell]
    except UnclearCellError:
        return None
    places = [match_class(tag, classes) for tag in tags or ()]
    if tags is None or None in places:
        return None
    return Tags(len(classes)).label_of(at for at in places if at is not None), spelling


def _probability(spelling: str, tokens: Any) -> float | None:
    """Of the tokens that spell the class. Those of any thinking or JSON around it do not count."""
    with suppress(LookupError, TypeError, ValueError, AttributeError, OverflowError):
        parts = [bytes(iter(one.get("bytes") or one["token"].encode())) for one in tokens]
        whole = b"".join(parts)
        forms = [spelling.encode(), json.dumps(spelling)[1:-1].encode()]
        start, length = max((whole.rfind(form), len(form)) for form in forms)
        total, at = 0.0, 0
        for part, token in zip(parts, tokens, strict=True):
            if at < start + length and at + len(part) > start:
                total += token["logprob"]
            at += len(part)
        if start >= 0 and not math.isnan(total):
            return math.exp(min(total, 0))
    return None


def _parsed(text: str | bytes) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return None


def _at(document: Any, *path: str | int) -> Any:
    """None where a reply is not shaped as the protocol says."""
    with suppress(LookupError, TypeError):
        for step in path:
            document = document[step]
        return document
    return None


def _setting(name: str, default: float, least: float, most: float) -> float:
    with suppress(ValueError):
        if least <= (value := float(os.environ.get(name) or default)) <= most:
            return value
    raise InputError(f"{name} must be a number from {least:g} to {most:g}.")
