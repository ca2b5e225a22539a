"""What the dashboard and the report show: values for their templates, and data for their charts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from labeler.advice import Advice
from labeler.goals.prisma import Prisma
from labeler.loop.snapshot import SETTLED_WITHIN
from labeler.loop.steps import Document
from labeler.pools.labels.class_names import NONE_OF_THESE
from labeler.service.answer_log.freezes import targets_of
from labeler.service.items.views import ItemView
from labeler.service.labeling.project_state import ProjectState, Step
from labeler.service.projects import exports
from labeler.service.projects.overview import Overview, Versions, find_places, overview
from labeler.service.projects.shares import group_columns, shares
from labeler.service.projects.summaries import project_summary
from labeler.service.quality.examples import previews_at
from labeler.service.results import pool_map, published
from labeler.service.results.forecast_words import rounded_up
from labeler.shares import Shares
from labeler.store.models import Project
from labeler.web.context import actor, site

DRAWN_BARS = 400
KINDS = ("completed", "answered")
_EXAMPLE_CELLS = 12
_DRAWN_FIELDS = ("loops", "max_scale", "loop_length", "approximate", "has_boundary")


@dataclass(frozen=True)
class Board:
    project: Project
    simulated: tuple[str, ...]
    counts: Overview
    estimates: Document
    state: ProjectState

    @classmethod
    def read(cls, name: str, positive_class: str | None) -> "Board":
        summary = project_summary(site(), actor(), name)
        counts = overview(site(), actor(), name)
        if positive_class is None:
            positive_class = counts.class_to_show
        published.ask_for_diagram(site(), actor(), name, positive_class)
        current = published.current_estimates(site(), actor(), name, positive_class)
        return cls(summary.project, summary.simulated, counts, current, summary.state)

    @property
    def advice(self) -> Advice | None:
        return self.estimates["advice"] if self.counts.labeled else None

    @property
    def advised_budget(self) -> int:
        """Enough for the top of the forecast's range, and never less than the budget is."""
        forecast = self.advice and self.advice.forecast
        needed = self.project.spent + forecast["high"] if forecast else 0
        least = (one.value for one in self.state.remedies if one.step == Step.RAISE_BUDGET)
        needed = max(needed, next(least, None) or 0)
        return rounded_up(needed) if needed > self.project.budget else self.project.budget

    @property
    def sought_class(self) -> str | None:
        """Where the largest class alone meets the target: the one to offer a recall target for."""
        if not (self.advice and (largest := self.advice.largest_class)):
            return None
        others = [one for one in self.advice.classes if one["name"] != largest]
        return str(max(others, key=lambda one: one["labeled"])["name"])

    @property
    def offered_target(self) -> float | None:
        """A lower accuracy target, while the team works toward one that it would not repeat."""
        advice = self.advice
        if advice and advice.agreement and not advice.guarantee["holds"]:
            return advice.agreement["meaningful_target"]
        return None

    def disputed_examples(self) -> dict[int, ItemView]:
        """By row, the items that the advice names for each pair of classes that people confuse."""
        agreement = self.advice and self.advice.agreement
        rows = (
            [row for pair in agreement["confusions"] for row in pair["rows"]] if agreement else []
        )
        return previews_at(site(), actor(), self.project.name, rows, _EXAMPLE_CELLS)

    @property
    def inferred_as_none(self) -> int:
        """How many items with no label of their own are exported as fitting no class."""
        classes = self.advice.classes if self.advice else []
        exported = next((one["labeled"] for one in classes if one["name"] == NONE_OF_THESE), 0)
        given = self.counts.class_counts[NONE_OF_THESE] - self.counts.test_counts[NONE_OF_THESE]
        return max(exported - given, 0)

    @cached_property
    def prisma(self) -> Prisma:
        return exports.prisma(site(), actor(), self.project.name)

    @cached_property
    def shares(self) -> Shares:
        return shares(site(), actor(), self.project.name)

    @cached_property
    def group_columns(self) -> list[str]:
        return group_columns(site(), self.project)

    def grouped_shares(self) -> list[Shares]:
        return [shares(site(), actor(), self.project.name, by) for by in self.group_columns]

    @cached_property
    def finds(self) -> list[int]:
        return find_places(site(), actor(), self.project.name)

    @property
    def outlined_class(self) -> str | None:
        """The one whose shape is wanted, if any is."""
        focus = targets_of(self.project).focus
        return None if focus is None else self.project.question.classes[focus]

    @property
    def settled_within(self) -> float:
        return SETTLED_WITHIN

    @property
    def behind(self) -> bool:
        """Whether the worker owes an estimate."""
        own = [self.estimates[kind] for kind in KINDS]
        if not all(own):
            return self.counts.steps > 0
        return any(estimate["revision"] < self.estimates["revision"] for estimate in own)

    @property
    def confirmation(self) -> Document | None:
        """The confirmed loops over all classes, once there is an estimate."""
        return (self.estimates["completed"] or {}).get("confirmation")

    @property
    def loops(self) -> list[Document]:
        """Those of the chosen class."""
        found = self.confirmation
        return _loops_of(found, self.estimates["positive_class"]) if found else []

    @property
    def choosable_loops(self) -> list[Document]:
        return self.loops[: pool_map.LOOPS]

    def chart_data(self, now: Versions, seen: Versions) -> Document:
        """Only the parts that have changed since `seen`."""
        project, current = self.project, self.estimates
        name, positive = project.name, current["positive_class"]
        answers_left = self.counts.budget - self.counts.spent
        data: Document = {
            "version": now.token,
            "classes": project.question.classes,
            "positive_class": positive,
            "budget": self.counts.steps + answers_left // project.answers_per_item,
            "behind": self.behind,
            "outlines": self.outlined_class is not None,
        }
        if now.estimates != seen.estimates:
            data["estimates"] = {
                kind: _drawn(current[kind], positive) for kind in (*KINDS, "truth")
            } | {"convergence": _rounded(current["convergence"]), "changes": current["changes"]}
        if now.history != seen.history:
            data["history"] = [
                {
                    "count": taken["count"],
                    "labels": taken["labels"],
                    "answered": _drawn(taken["answered"], positive),
                    "completed": _drawn(taken["completed"], positive, taken["confirmation"]),
                }
                for taken in published.history(site(), actor(), name, positive)
            ]
        if now.answers != seen.answers:
            data["answers"] = pool_map.answer_layer(site(), actor(), name, positive)
        if now.regions != seen.regions:
            data["regions"] = pool_map.region_layer(site(), actor(), name, positive)
        return data


def _loops_of(confirmation: Document, label: str) -> list[Document]:
    return [loop for loop in confirmation["loops"] if label in loop["classes"]]


def _drawn(
    diagram: Document | None, label: str, confirmation: Document | None = None
) -> Document | None:
    """The longest bars, and curves whose scales run evenly from 0 to `max_scale`."""
    if diagram is None:
        return None
    drawn = {field: diagram[field] for field in _DRAWN_FIELDS} | {"h1": diagram["h1"][:DRAWN_BARS]}
    if confirmation := confirmation or diagram.get("confirmation"):
        loops = _loops_of(confirmation, label)
        # Checkpoints that an earlier release stored lack the places. The longest bars stand in.
        longest = [at if at < diagram["loops"] else None for at in range(len(loops))]
        places = diagram.get("confirmed_bars", longest)
        shown = dict(enumerate(drawn["h1"]))
        drawn["confirmed"] = [
            {"at": at if at in shown else None, "bar": shown.get(at, loop["bar"])}
            for loop, at in zip(loops, places, strict=True)
        ]
    return _rounded(drawn) | {curve: diagram["betti"][curve] for curve in ("b0", "b1")}


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(part) for key, part in value.items()}
    if isinstance(value, list):
        return [_rounded(part) for part in value]
    return float(f"{value:.5g}") if isinstance(value, float) else value
