"""The picture of a simulation: each strategy's errors against the answers spent."""

from pathlib import Path
from statistics import median

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from labeler.errors import InputError
from labeler.studies.simulation_summary import Document, gathered

# Okabe and Ito's colours, with a marker each, so that colour is never the only cue.
STYLES = {"s2-guided": ("#0072B2", "o"), "s2": ("#D55E00", "s"), "passive": ("#555555", "^")}
PANELS = (
    ("answered", "error", "Answered estimate", "Error (1 = knowing nothing)"),
    ("completed", "error", "Completed estimate", "Error (1 = knowing nothing)"),
    ("completed", "wrong_labels", "Completed labels", "Wrong labels"),
)


def save_plot(result: Document, path: Path) -> None:
    figure = Figure(figsize=(12, 4), layout="constrained")
    panels = figure.subplots(1, len(PANELS), sharex=True)
    panels[1].sharey(panels[0])
    for axes, (estimate, field, title, unit) in zip(panels, PANELS, strict=True):
        _draw(axes, gathered(result, estimate, field))
        axes.set(title=title, xlabel="Answers", ylabel=unit)
    for axes in panels:
        axes.set_xlim(left=0)
        axes.set_ylim(bottom=0)
    panels[-1].legend(frameon=False)
    figure.suptitle(f"{result['items']:,} items. Lines are medians over seeds; bands, their range.")
    try:
        figure.savefig(path, dpi=130)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def _draw(axes: Axes, strategies: dict[str, dict[int, list[float]]]) -> None:
    axes.spines[["top", "right"]].set_visible(False)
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
