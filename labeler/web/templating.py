"""Filters and functions that every template can use."""

from collections.abc import Sequence
from datetime import UTC, datetime

from flask import Flask
from jinja2 import ChoiceLoader, FileSystemLoader, PrefixLoader

from labeler.pools.kinds.base import LONG_TEXT
from labeler.pools.kinds.catalog import file_kinds, kind_named, kinds
from labeler.pools.labels.class_names import NONE_OF_THESE
from labeler.service.answer_log.freezes import project_goal
from labeler.service.items.views import Cell, ItemView, pool_kind
from labeler.service.lineage import Lineage, has_many_boundaries, named_classes
from labeler.service.projects.methods import graph_in_words
from labeler.service.projects.settings import SETTINGS, TOPOLOGY_PARTS
from labeler.service.quality.attention import Attention, attention
from labeler.service.results.forecast_words import (
    briefly,
    finding_costs,
    first_forecast,
    forecast_in_words,
)
from labeler.shares import KINDS_IN_WORDS, points
from labeler.store.models import Project
from labeler.store.states import Status
from labeler.voting import standard
from labeler.web.annotate.media import KINDS
from labeler.web.annotate.reading import cell_for_reading, for_reading, is_title
from labeler.web.class_names import widest_word, wrapping
from labeler.web.context import actor, home_url, manages, role_in, site
from labeler.web.manage.settings_form import shown
from labeler.wording import counted, for_tags, label_in_words, movement_in_words, without_flags

_CELLS_IN_A_LINE = 12
CLASS_COLOURS = 10
"""How many `--class-N` colours base.css defines."""


def init_templating(app: Flask) -> None:
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    assert app.jinja_env.loader is not None
    of_kinds = PrefixLoader({"kinds": FileSystemLoader(KINDS)})
    app.jinja_env.loader = ChoiceLoader([app.jinja_env.loader, of_kinds])
    app.jinja_env.globals.update(
        pool_kind=pool_kind, kind_named=kind_named, kinds=kinds, file_kinds=file_kinds
    )
    app.jinja_env.filters.update(
        number=number, percent=percent, counted=counted, utc=utc, without_flags=without_flags
    )
    app.jinja_env.filters.update(forecast_in_words=forecast_in_words, briefly=briefly)
    app.jinja_env.filters.update(movement_in_words=movement_in_words)
    app.jinja_env.filters.update(
        texts=texts, facts=facts, in_a_line=in_a_line, for_reading=for_reading
    )
    app.jinja_env.filters.update(cell_for_reading=cell_for_reading)
    app.jinja_env.tests.update(title=is_title)
    app.jinja_env.globals.update(long_text=LONG_TEXT, first_forecast=first_forecast)
    app.jinja_env.globals.update(finding_costs=finding_costs)
    app.jinja_env.filters.update(graph_in_words=graph_in_words, standard_in_words=standard.in_words)
    app.jinja_env.filters.update(points=points)
    app.jinja_env.globals.update(interval_in_words=KINDS_IN_WORDS)
    app.jinja_env.globals.update(named_classes=named_classes, none_of_these=NONE_OF_THESE)
    app.jinja_env.filters.update(label_in_words=label_in_words)
    app.jinja_env.globals.update(class_word=class_word, score_word=score_word)
    app.jinja_env.filters.update(for_tags=for_tags, wrapping=wrapping, widest_word=widest_word)
    app.jinja_env.globals.update(has_many_boundaries=has_many_boundaries)
    app.jinja_env.globals.update(lineage_of=Lineage.of, goal_of=project_goal)
    app.jinja_env.globals.update(setting_table=SETTINGS | TOPOLOGY_PARTS, shown_setting=shown)
    app.jinja_env.globals.update(class_colour=class_colour, home_url=home_url)
    app.jinja_env.globals.update(
        role_in=role_in, manages=manages, waiting_for_manager=waiting_for_manager
    )


def waiting_for_manager(project: Project) -> Attention:
    """Nothing, for anyone who is not one."""
    if manages(project) and project.status not in (Status.IMPORTING, Status.FAILED):
        return attention(site().about(project.question.number), actor(), project.name)
    return Attention(0, 0, [])


def class_word(project: Project, many: bool = False) -> str:
    if project.question.multilabel:
        return "tags" if many else "tag"
    return "classes" if many else "class"


def score_word(project: Project) -> str:
    return "mean F1" if project.question.multilabel else "accuracy"


def class_colour(index: int) -> str:
    return f"var(--class-{index % CLASS_COLOURS})"


def texts(cells: Sequence[Cell]) -> list[Cell]:
    return [cell for cell in cells if cell.role == "text"]


def facts(cells: Sequence[Cell]) -> list[Cell]:
    """The cells that are shown as a table."""
    return [cell for cell in cells if cell.role not in ("text", "id", "image")]


def in_a_line(item: ItemView) -> str:
    values = item.excerpts or [cell.value for cell in facts(item.cells)]
    return " · ".join(values[:_CELLS_IN_A_LINE])


def number(value: float | None, digits: int = 0) -> str:
    return "–" if value is None else f"{value:,.{digits}f}"


def percent(share: float | None, digits: int = 0) -> str:
    return "–" if share is None else f"{share:.{digits}%}"


def utc(seconds: float) -> datetime:
    return datetime.fromtimestamp(int(seconds), UTC)
