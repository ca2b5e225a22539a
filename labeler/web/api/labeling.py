"""An annotator's work. Nothing here tells of the truth or of another's answer."""

from typing import Any, Literal, Self

from flask import Response, url_for
from pydantic import Field, model_validator
from pydantic_core import PydanticCustomError

from labeler.documents import Item, Label, OpenQuery
from labeler.errors import InputError
from labeler.service.access import require_loaded
from labeler.service.items import views
from labeler.service.items.views import ItemView
from labeler.service.labeling import answers, asking, replies
from labeler.service.labeling.asking import MOST_HELD, Idle
from labeler.store.states import Status
from labeler.web.annotate.media import part_response
from labeler.web.api.conventions.fields import (
    Document,
    GivenLabel,
    Input,
    Omittable,
    Output,
    Paging,
    Problem,
    page_from,
)
from labeler.web.api.conventions.section import Section
from labeler.web.context import actor, site
from labeler.web.errors import refusal
from labeler.web.guards.rules import signed_in

IDLE_HEADER = "Labeler-Idle"

section = Section("labeling", "Ask, answer, skip, change and undo.")


class AndNext(Input):
    next: bool = False
    """Whether to get the following query in the same reply."""


class Change(Input):
    label: Omittable[GivenLabel] = None
    """One of the project's classes, in any letter case, or `none of these`; or a list of tags."""
    labels: Omittable[dict[str, GivenLabel]] = None
    """In place of `label`, where there are several questions: each one's, by its name."""

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if (self.label is None) == (self.labels is None) or self.labels == {}:
            raise PydanticCustomError("label_missing", "Give either `label` or `labels`")
        return self

    @property
    def given(self) -> replies.Labels:
        return self.label if self.label is not None else self.labels or {}


class Note(Input):
    note: str = ""
    """For the manager."""
    guidelines: Omittable[int] = None
    """The version that was read. By default, the newest."""


class Choice(Change, Note):
    unsure: bool = False
    """The answer counts all the same, and managers can list it."""


class Answer(Choice, AndNext):
    pass


class Skip(Note, AndNext):
    pass


class Receipt(Output):
    query: int = Field(validation_alias="query_id")
    project: str
    label: Label | None
    """The answer as it now stands. Null where there are several questions."""
    labels: dict[str, Label]
    """By the question's name."""
    spent: int
    budget: int
    next: OpenQuery | None = None
    """If asked for: the following query."""
    idle: str | None = None
    """With `next`: why it is null, as in `Labeler-Idle`."""


class AnswerTo(Choice):
    query: int


class SkipOf(Note):
    query: int


class Batch(Input):
    answers: list[AnswerTo] = Field(default=[])
    skips: list[SkipOf] = Field(default=[])
    hold: int = Field(default=0, ge=0, le=MOST_HELD)
    """How many queries to hold afterwards."""


class Outcome(Output):
    query: int
    label: Label | None
    """Null for a skip, and for a reply that was refused."""
    labels: dict[str, Label]
    error: Problem | None


class BatchReceipt(Output):
    receipts: list[Outcome]
    """For the answers and then the skips, in the order sent."""
    spent: int
    budget: int
    queries: list[OpenQuery]
    """Those that the caller still holds, then new ones."""
    idle: str | None
    """Why there is none, as in `Labeler-Idle`."""


class Reply(Output):
    query: int
    item: Item
    label: Label | None
    """Null for a skip, and where there are several questions."""
    labels: dict[str, Label]


class PictureSize(Input):
    size: Literal["screen", "thumbnail"] = "screen"


def item_document(name: str, item: ItemView) -> Document:
    own: dict[str, Any] = {"name": name, "key": item.media_key}
    picture = url_for("api.labeling.get_picture", **own) if item.has_picture else None
    media = {part: url_for("api.labeling.get_media", part=part, **own) for part in item.part_names}
    cells = {cell.column: cell.value for cell in item.cells}
    return {"id": item.id, "cells": cells, "picture": picture, "media": media}


_NOTHING_TO_ASK = {
    "description": "There is nothing to ask.",
    "headers": {IDLE_HEADER: {"required": True, "schema": {"enum": list(map(str, Idle))}}},
}


@section.operation("POST /projects/<name>/queries", OpenQuery, also={204: _NOTHING_TO_ASK})
@signed_in
def ask(name: str) -> Document | Response:
    """Get the caller's open query, or a new one."""
    holding = asking.ask(site(), actor(), name)
    if holding.project.status == Status.FAILED:
        require_loaded(holding.project)  # A program that is told "preparing" would wait for ever.
    if holding.idle:
        return Response(status=204, headers={IDLE_HEADER: str(holding.idle)})
    return _queries(holding)[0]


@section.operation("PUT /queries/<int:id>/answer", Receipt)
@signed_in
def answer(id: int, body: Answer) -> Document:
    """Answer a query.

    It spends one unit of budget. The same request again changes nothing.
    """
    return _receipt(answers.give(site(), actor(), _given(id, body), int(body.next)))


@section.operation("PATCH /queries/<int:id>/answer", Receipt)
@signed_in
def change_answer(id: int, body: Change) -> Document:
    """Correct one of the caller's last ten answers, at no cost."""
    return _receipt(answers.change(site(), actor(), id, body.given))


@section.operation("POST /queries/<int:id>/skip", Receipt)
@signed_in
def skip(id: int, body: Skip) -> Document:
    """Pass an item on to other people, at no cost."""
    return _receipt(answers.give(site(), actor(), _given(id, body), int(body.next)))


@section.operation("POST /queries/<int:id>/undo", Receipt)
@signed_in
def undo(id: int, body: AndNext) -> Document:
    """Withdraw one of the caller's last ten answers or skips.

    An answer's cost is given back. The item becomes the caller's next query, unless someone else
    holds it or it needs no answer.
    """
    return _receipt(answers.undo(site(), actor(), id, int(body.next)))


@section.operation("POST /projects/<name>/answers", BatchReceipt)
@signed_in
def answer_batch(name: str, body: Batch) -> Document:
    """Answer and skip several queries, and get several to hold.

    A reply that is refused has an `error`, and leaves the others standing.
    """
    given = [_given(each.query, each) for each in body.answers + body.skips]
    batch = answers.reply(site(), actor(), name, given, body.hold)
    return {
        "receipts": list(map(_outcome, given, batch.outcomes)),
        "spent": batch.spent,
        "budget": batch.budget,
        "queries": _queries(batch.holding) if batch.holding else [],
        "idle": batch.holding and batch.holding.idle,
    }


def _given(query: int, body: Note) -> replies.Given:
    label, unsure = (body.given, body.unsure) if isinstance(body, Choice) else (None, False)
    return replies.Given(query, label, body.note, unsure, body.guidelines)


def _queries(holding: asking.Holding) -> list[Document]:
    def described(query: asking.HeldQuery) -> Document:
        question = holding.project.about(query.chosen_for).question
        return vars(query) | {
            "item": item_document(holding.project.name, query.item),
            "answered": holding.answered,
            "suggestions": [question.classes[index] for index in query.suggested],
            "suggested_for": question.name if query.suggested else None,
        }

    return [*map(described, holding.questions)]


def _receipt(receipt: replies.Receipt) -> Document:
    document = vars(receipt) | {"label": receipt.label}
    if (holding := receipt.holding) is None:
        return document
    return document | {"next": next(iter(_queries(holding)), None), "idle": holding.idle}


def _outcome(given: replies.Given, outcome: replies.Receipt | InputError) -> Document:
    if isinstance(outcome, InputError):
        problem = refusal(outcome).get_json()["error"]
        return {"query": given.query_id, "label": None, "labels": {}, "error": problem}
    return {
        "query": given.query_id,
        "label": outcome.label,
        "labels": outcome.labels,
        "error": None,
    }


@section.operation("GET /projects/<name>/replies", [Reply])
@signed_in
def list_replies(name: str, query: Paging) -> Document:
    """List the answers and skips that the caller can still change or undo, newest first."""
    recent = [
        {
            "query": reply.query_id,
            "item": item_document(name, reply.item),
            "label": reply.label,
            "labels": reply.labels,
        }
        for reply in answers.recent_replies(site(), actor(), name)
    ]
    return page_from(recent, query)


@section.operation("GET /projects/<name>/pictures/<key>", ("image/*",))
@signed_in
def get_picture(name: str, key: str, query: PictureSize) -> Response:
    """Get a picture, at the address that its item gives.

    An annotator gets only those of items that they were asked about.
    """
    return part_response(views.media_part(site(), actor(), name, key, query.size))


@section.operation("GET /projects/<name>/media/<key>/<part>", ("*/*",))
@signed_in
def get_media(name: str, key: str, part: str) -> Response:
    """Get a file that is stored of an item, at the address that the item gives.

    An annotator gets only those of items that they were asked about.
    """
    return part_response(views.media_part(site(), actor(), name, key, part))
