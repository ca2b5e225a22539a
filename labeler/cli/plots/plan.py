"""The picture of a plan: the admissible ε, and the two bounds."""

from typing import Any

from matplotlib.figure import Figure

from labeler.studies.figures import BLUE, GREY, panels

AXES = {"w": ("Overlap w, with γ in proportion", "linear"), "delta": ("Chance of failure δ", "log")}


def plan_figure(plan: dict[str, Any]) -> Figure:
    figure, (radii, bounds) = panels(1, 2, "Worst-case bounds, not a forecast")
    curve = plan["epsilon_curve"]
    radii.fill_between(curve["gamma"], curve["low"], curve["high"], color=BLUE, alpha=0.2, lw=0)
    radii.plot([plan["gamma"]] * 2, plan["epsilon"], "_-", color="black", label="this plan")
    radii.set(title="Admissible ε (Proposition 1)", xlabel="Graph radius γ", ylabel="Ball radius ε")
    radii.locator_params(axis="x", nbins=5)
    radii.legend(frameon=False)

    curve = plan["bound_curve"]
    name, scale = AXES[curve["over"]]
    bounds.plot(curve["values"], curve["passive_labels"], "--", color=GREY, label="passive")
    bounds.plot(curve["values"], curve["queries"], color=BLUE, label="S²")
    bounds.axvline(plan[curve["over"]], color="black", linewidth=1, label="this plan")
    bounds.locator_params(axis="x", nbins=5)
    bounds.set(title="Labels (Theorem 1)", xlabel=name, xscale=scale, yscale="log")
    bounds.legend(frameon=False)
    return figure
