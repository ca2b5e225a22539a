"""The dashboard as one HTML file, which needs no server and no network."""

import json
from base64 import b64encode
from dataclasses import replace
from functools import partial
from importlib.resources import files

from flask import render_template

from labeler.service.access import Person, require_question
from labeler.service.exports.download import Download
from labeler.service.installation import Installation
from labeler.service.items.views import media_part, pool_kind
from labeler.service.projects.exports import await_current
from labeler.service.projects.managing import get_project
from labeler.service.projects.methods import methods
from labeler.service.projects.overview import Versions, current_versions
from labeler.service.quality.examples import stored_boundary
from labeler.service.results.proof import proof
from labeler.web.annotate.media import STYLE, own_file
from labeler.web.context import acting, actor, site
from labeler.web.dashboard.board import Board
from labeler.web.dashboard.examples import Examples
from labeler.web.dashboard.plotly_script import PLOTLY

_STATIC = files("labeler.web") / "static"
_STYLES = ("base.css", "charts.css", "dashboard.css", "finish.css", "boundary.css")
_MODULES = (
    "charts.js",
    "diagram-figures.js",
    "map-figure.js",
    "peek.js",
    "saving.js",
    "board.js",
    "boundary.js",
)
_CONTACTS = 12
"""Each brings its pairs of items into the file."""
_LARGEST_PART = 150_000
"""In bytes. A longer clip is left out, so that the file stays small enough to send."""


def report(
    name: str,
    positive_class: str | None = None,
    patience: float | None = None,
    revision: int | None = None,
    version: str | None = None,
) -> Download:
    require_question(get_project(site(), actor(), name))
    await_current(site(), actor(), name, "report", patience, revision)
    grounds = proof(site(), actor(), name)
    versions = current_versions(site(), actor(), name)
    board = Board.read(name, positive_class)
    own_style = own_file(pool_kind(board.project), STYLE)
    sheets = [*_STYLES, *["batches.css"] * (board.project.batch.name is not None)]
    styles = [*(_STATIC / "styles" / style for style in sheets), *filter(None, [own_style])]
    page = render_template(
        "dashboard/report.html",
        project=board.project,
        board=board,
        data=board.chart_data(versions, Versions()),
        shown=_examples(name),
        proof=grounds,
        proof_address=_embedded(json.dumps(grounds).encode(), "application/json"),
        methods=methods(site(), actor(), name),
        version=version,
        made_at=site().now(),
        styles="\n".join(style.read_text("utf-8") for style in styles),
        plotly=PLOTLY.read_text("utf-8"),
        imports={module: _as_address(module) for module in _MODULES},
    )
    filename = f"{board.project.stem}-report.html"
    return Download(filename, "text/html; charset=utf-8", iter([page.encode()]))


def report_of_version(still: Installation, person: Person, name: str, version: str) -> Download:
    with acting(still, person):
        return report(name, revision=0, version=version)


def _examples(name: str) -> Examples:
    boundary = stored_boundary(site(), actor(), name)
    shown = Examples.read(boundary, boundary.contacts[:_CONTACTS])

    def address(row: int, part: str) -> str:
        found = media_part(site(), actor(), name, str(row), part)
        return found.data_url if len(found.content) <= _LARGEST_PART else ""

    return replace(shown, address_of=lambda row: partial(address, row), live=False)


def _embedded(data: bytes, mime: str) -> str:
    return f"data:{mime};base64,{b64encode(data).decode()}"


def _as_address(module: str) -> str:
    # A module at a data address has no folder, so it imports by the import map's bare names.
    source = (_STATIC / "charts" / module).read_bytes().replace(b'from "./', b'from "')
    return _embedded(source, "text/javascript")
