"""The Boundary tab: which classes touch, the closest pairs across, and islands."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from flask import Blueprint, get_template_attribute, jsonify, render_template, request
from flask.typing import ResponseReturnValue

from labeler.errors import NotFoundError
from labeler.loop.steps import Document
from labeler.service.items.item_status import ItemStatus
from labeler.service.quality import examples
from labeler.service.quality.examples import Boundary
from labeler.service.results import pool_map
from labeler.web.annotate.media import Address, media_address
from labeler.web.context import actor, site
from labeler.web.dashboard.class_graph import class_graph
from labeler.web.guards.rules import viewers
from labeler.web.manage.managing import ready_project

blueprint = Blueprint("boundary", __name__, url_prefix="/projects/<name>/boundary")
blueprint.add_app_template_global(class_graph)


@dataclass(frozen=True)
class Examples:
    """What the templates show."""

    boundary: Boundary
    contacts: list[Document]
    """Those whose pairs are on the page."""
    items: dict[int, ItemStatus]
    address_of: Callable[[int], Address]
    """By row."""
    live: bool = True

    @classmethod
    def read(cls, boundary: Boundary, contacts: list[Document], islands: bool = True) -> "Examples":
        project = boundary.project
        rows = examples.shown_rows(contacts, boundary.islands if islands else [])
        items = examples.items_at(site(), actor(), project.name, rows)
        return cls(boundary, contacts, items, partial(media_address, project))

    def map_data(self) -> Document:
        pieces = (piece for contact in self.contacts for piece in contact["pieces"])
        marked = (row for piece in pieces for side in piece["marked"] for row in side)
        project = self.boundary.project
        layer = pool_map.example_layer(site(), actor(), project.name, [*{*self.items, *marked}])
        return layer | {"classes": project.question.classes}


@blueprint.get("")
@viewers
def page(name: str) -> str:
    project, boundary = ready_project(name), examples.stored_boundary(site(), actor(), name)
    shown = Examples.read(boundary, _chosen(boundary) or boundary.contacts[:1])
    return render_template("boundary/page.html", project=project, shown=shown)


@blueprint.get("/pairs")
@viewers
def pairs(name: str) -> ResponseReturnValue:
    """One more contact's pairs, and their places on the map."""
    boundary = examples.stored_boundary(site(), actor(), name)
    if not (chosen := _chosen(boundary)):
        raise NotFoundError("These classes are not among those that touch most.")
    shown = Examples.read(boundary, chosen, islands=False)
    html = _part("contact_panel", shown, chosen[0])
    return jsonify(html=html, places=shown.map_data()["places"])


@blueprint.get("/items/<int:row>")
@viewers
def peek(name: str, row: int) -> str:
    """The item under the pointer."""
    project, standing = ready_project(name), examples.items_at(site(), actor(), name, [row])[row]
    return _part("peek", project, standing)


def _chosen(boundary: Boundary) -> list[Document]:
    wanted = request.args.get("between")
    return [each for each in boundary.contacts if "{}-{}".format(*each["classes"]) == wanted]


def _part(macro: str, *arguments: Any) -> str:
    return str(get_template_attribute("boundary/parts.html", macro)(*arguments))
