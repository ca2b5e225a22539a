"""The picture of a simulation: each strategy's errors against the answers spent."""

from statistics import median

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from labeler.studies.figures import BLUE, GREY, RED, panels
from labeler.studies.simulation.summary import Document, gathered

# A marker each, so that colour is never the only cue.
STYLES = {"s2-guided": (BLUE, "o"), "s2": (RED, "s"), "passive": (GREY, "^")}
PANELS = (
    ("answered", "error", "Answered estimate", "Error (1 = knowing nothing)"),
    ("completed", "error", "Completed estimate", "Error (1 = knowing nothing)"),
    ("completed", "wrong_labels", "Completed labels", "Wrong labels"),
)


def simulation_figure(result: Document) -> Figure:
    title = f"{result['items']:,} items. Lines are medians over seeds; bands, their range."
    figure, grid = panels(1, len(PANELS), title)
    grid[1].sharey(grid[0])
    for axes, (estimate, field, name, unit) in zip(grid, PANELS, strict=True):
        _draw(axes, gathered(result, estimate, field))
        axes.set(title=name, xlabel="Answers", ylabel=unit)
    for axes in grid:
        axes.set_xlim(left=0)
        axes.set_ylim(bottom=0)
    grid[-1].legend(frameon=False)
    return figure


def _draw(axes: Axes, strategies: dict[str, dict[int, list[float]]]) -> None:
    axes.grid(axis="y", color="#e5e5e5")
    for strategy, by_count in strategies.items():
        known = {count: values for count, values in by_count.items() if values}
        if not known:
            note = "Undefined: the full pool's\ndiagram is empty"
            axes.text(0.5, 0.5, note, ha="center", transform=axes.transAxes)
            return
        colour, marker = STYLES[strategy]
        low, middle, high = ([f(v) for v in known.values()] for f in (min, median, max))
        axes.plot(list(known), middle, color=colour, marker=marker, label=strategy, clip_on=False)
        axes.fill_between(list(known), low, high, color=colour, alpha=0.13, linewidth=0)
