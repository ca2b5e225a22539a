"""The pool's diagram beside those of the picks."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

POOL, CANDIDATE = "#555555", "#0072B2"
PANEL_INCHES = 3.6
MAX_NAME = 34


def side_by_side(result: dict[str, Any]) -> Figure:
    """From `Selection.to_dict()`: a row for each class, with the pool and then each rule's pick."""
    entries = {entry["name"]: entry for entry in result["candidates"]}
    picks = {rule: entries[names[0]] for rule, names in result["rankings"].items()}
    rows, columns = len(result["reference"]), 1 + len(picks)
    figure = Figure((PANEL_INCHES * columns, PANEL_INCHES * rows + 0.9), layout="constrained")
    grid = figure.subplots(rows, columns, sharex="row", sharey="row", squeeze=False)
    for panels, reference in zip(grid, result["reference"], strict=True):
        own = {rule: entry["per_class"][reference["class"]] for rule, entry in picks.items()}
        against = f": {reference['class'][:MAX_NAME]} against the rest" if rows > 1 else ""
        empty = "" if reference["h1"] else "no bars"
        panels[0].set_title(f"The pool{against}\n{empty}", parse_math=False, fontsize=11)
        panels[0].set_ylabel("Death")
        for axes, (rule, diagram) in zip(panels[1:], own.items(), strict=True):
            title = f"By {rule}: {picks[rule]['name'][:MAX_NAME]}\n"
            title += (
                f"distance {diagram['distance']:.3f}" + ", approximate" * diagram["approximate"]
            )
            axes.set_title(title, parse_math=False, fontsize=11)
            axes.scatter(*_ends(diagram["h1"]), marker="x", color=CANDIDATE, zorder=3)
        ends = _ends([bar for diagram in (reference, *own.values()) for bar in diagram["h1"]])
        for axes in panels:
            axes.scatter(*_ends(reference["h1"]), s=70, facecolor="none", edgecolor=POOL)
            _frame(axes, ends, min(diagram["loop_length"] for diagram in own.values()))
    figure.supxlabel(
        "Rings are the pool's H1 bars and crosses a classifier's. "
        "Bars in the grey band are too short to count as loops.",
        fontsize=11,
    )
    return figure


def _ends(bars: list[list[float]]) -> np.ndarray:
    return np.reshape(bars, (-1, 2)).T


def _frame(axes: Axes, ends: np.ndarray, loop_length: float) -> None:
    low, high = (ends.min(), ends.max()) if ends.size else (0, 1)
    # A view of the bars alone would make noise look like loops.
    margin = max(0.08 * (high - low), loop_length / 2)
    limits = (low - margin, high + margin)
    axes.fill_between(limits, limits, np.add(limits, loop_length), color="#f0f0f0", zorder=0)
    axes.plot(limits, limits, color="#bbbbbb", linewidth=1, zorder=0)
    axes.set(xlim=limits, ylim=limits, xlabel="Birth", aspect="equal")
    axes.spines[["top", "right"]].set_visible(False)
