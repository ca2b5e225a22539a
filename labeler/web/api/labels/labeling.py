"""An annotator's work. Nothing here tells of the truth, an inferred label or another's answer."""

from apiflask import Schema
from flask import Response, url_for
from marshmallow import fields

from labeler.service.access import require_loaded
from labeler.service.items import views
from labeler.service.items.views import ItemView
from labeler.service.labeling import answers, asking
from labeler.service.labeling.answers import Receipt as StoredReceipt
from labeler.service.labeling.asking import Idle
from labeler.store.states import Status
from labeler.web.api.conventions.fields import choice, label, mapping, one, text, time, whole
from labeler.web.api.conventions.paging import Document, page_from
from labeler.web.api.conventions.section import Section
from labeler.web.context import actor, site
from labeler.web.guards.rules import signed_in

IDLE_HEADER = "Labeler-Idle"

section = Section("labeling", "Ask, answer, skip, change and undo.")


class Item(Schema):
    id = text(
        "The id column as typed, else the row number from 0. An annotator gets a neutral handle, "
        "unless the project shows ids."
    )
    cells = mapping(fields.String(), "Each cell as typed, by column.")
    picture = text("The address of the item's picture.", null=True)


class QuerySchema(Schema):
    id = whole()
    phase = choice(["random", "bisection"])
    item = one(Item)
    expires_at = time("When the lease ends. Asking again renews it.")
    answered = whole("How many answers the caller has given in the project.")


class Answer(Schema):
    label = label("One of the project's classes, in any letter case.")


class Skip(Schema):
    note = text("Why, for the manager.", load_default="")


class Receipt(Schema):
    query = whole(attribute="query_id")
    project = text()
    label = text("The answer as it now stands.", null=True)
    spent = whole()
    budget = whole()


class Reply(Schema):
    query = whole()
    item = one(Item)
    label = text("Null for a skip.", null=True)


class PictureSize(Schema):
    size = choice(["screen", "thumbnail"], load_default="screen")


def item_document(name: str, item: ItemView) -> Document:
    address = item.has_picture and url_for(
        "api.labeling.get_picture", name=name, key=item.picture_key
    )
    cells = {cell.column: cell.value for cell in item.cells}
    return {"id": item.id, "cells": cells, "picture": address or None}


_NOTHING_TO_ASK = {
    "description": "There is nothing to ask.",
    "headers": {IDLE_HEADER: {"required": True, "schema": {"enum": list(map(str, Idle))}}},
}


@section.operation("POST /projects/<name>/queries", QuerySchema, also={204: _NOTHING_TO_ASK})
@signed_in
def ask(name: str) -> Document | Response:
    """Get the caller's open query, or a new one."""
    turn = asking.ask(site(), actor(), name)
    if turn.project.status == Status.FAILED:
        require_loaded(turn.project)  # a program told "preparing" would wait for ever
    if (question := turn.question) is None:
        return Response(status=204, headers={IDLE_HEADER: str(turn.idle)})
    item = item_document(turn.project.name, question.item)
    return vars(question) | {"item": item, "answered": turn.answered}


@section.operation("PUT /queries/<int:id>/answer", Receipt, body=Answer)
@signed_in
def answer(id: int, body: Document) -> StoredReceipt:
    """Answer a query.

    It spends one unit of budget. The same request again changes nothing.
    """
    return answers.answer(site(), actor(), id, body["label"])


@section.operation("PATCH /queries/<int:id>/answer", Receipt, body=Answer)
@signed_in
def change_answer(id: int, body: Document) -> StoredReceipt:
    """Correct one of the caller's last ten answers, at no cost."""
    return answers.change(site(), actor(), id, body["label"])


@section.operation("POST /queries/<int:id>/skip", Receipt, body=Skip)
@signed_in
def skip(id: int, body: Document) -> StoredReceipt:
    """Pass an item on to other people, at no cost."""
    return answers.skip(site(), actor(), id, body["note"])


@section.operation("POST /queries/<int:id>/undo", Receipt)
@signed_in
def undo(id: int) -> StoredReceipt:
    """Withdraw one of the caller's last ten answers or skips.

    An answer's cost is given back, and the item becomes the caller's next query.
    """
    return answers.undo(site(), actor(), id)


@section.operation("GET /projects/<name>/replies", [Reply])
@signed_in
def list_replies(name: str, query: Document) -> Document:
    """List the answers and skips that the caller can still change or undo, newest first."""
    replies = [
        {"query": reply.query_id, "item": item_document(name, reply.item), "label": reply.label}
        for reply in answers.recent_replies(site(), actor(), name)
    ]
    return page_from(replies, query)


@section.operation("GET /projects/<name>/pictures/<key>", ("image/*",), query=PictureSize)
@signed_in
def get_picture(name: str, key: str, query: Document) -> Response:
    """Get a picture, at the address that its item gives.

    An annotator gets only those of items that they were asked about.
    """
    data, mime = views.picture(site(), actor(), name, key, thumbnail=query["size"] == "thumbnail")
    return Response(data, mimetype=mime)
