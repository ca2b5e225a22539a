"""A project's convergence chart, as a picture."""

import io

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from labeler.loop.steps import Document
from labeler.studies.convergence import DISTANCES, distance
from labeler.studies.figures import BLUE, GREEN, GREY, RED, panels

_CURVES = {"completed": (BLUE, "-"), "answered": (RED, "--")}
_DPI = 200


def convergence_picture(estimates: Document, title: str, format: str) -> bytes:
    picture = io.BytesIO()
    # Text stays text in an SVG file, so that it can be edited, and shows in any script.
    with rc_context({"svg.fonttype": "none"}):
        _figure(estimates, title).savefig(picture, format=format, dpi=_DPI)
    return picture.getvalue()


def _figure(estimates: Document, title: str) -> Figure:
    points = estimates["convergence"]
    counts = [point["count"] for point in points]
    measures = list(DISTANCES)[: 2 if estimates["truth"] else 1]
    figure, grid = panels(1, len(measures) + 1, title)
    for axes, measure in zip(grid, measures, strict=False):
        for kind, (colour, line) in _CURVES.items():
            values = np.array([distance(point, kind, measure) for point in points], float)
            axes.plot(counts, values, line, color=colour, marker=".", label=kind.capitalize())
        if points and (band := distance(points[-1], "completed", "band")):
            axes.axhspan(0, band, color=GREEN, alpha=0.15, linewidth=0, label="Settled")
        axes.set(title=DISTANCES[measure], ylabel="Bottleneck distance")
    grid[0].legend(frameon=False)
    loops = [point["confirmed_loops"] for point in points]
    grid[-1].step(counts, loops, where="post", color=BLUE, marker=".", clip_on=False)
    grid[-1].set(
        title="Confirmed loops", ylabel="Loops", ylim=(0, max([0, *filter(None, loops)]) + 1)
    )
    grid[-1].yaxis.set_major_locator(MaxNLocator(integer=True))
    for axes in grid:
        _mark_changes(axes, estimates["changes"])
        axes.set_xlabel("Labels given")
        axes.set_xlim(left=0)
        axes.set_ylim(bottom=0)
    return figure


def _mark_changes(axes: Axes, changes: list[Document]) -> None:
    for count in {change["count"] for change in changes}:
        what = dict.fromkeys(change["what"] for change in changes if change["count"] == count)
        axes.axvline(count, color=GREY, linestyle="--", linewidth=1)
        place = {"xycoords": ("data", "axes fraction"), "ha": "right", "va": "top", "rotation": 90}
        axes.annotate("\n".join(what), (count, 0.98), color=GREY, fontsize=8, **place)  # type: ignore[arg-type]
