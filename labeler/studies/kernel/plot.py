"""The picture of a kernel choice: Betti curves beside SVM accuracy, and the planar complex."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, MaxNLocator, NullFormatter

from labeler.studies.figures import BLUE, GREEN, GREY, RED, panels, scatter_classes

CURVES = {"b0": ("non-trivial β0", BLUE, "-"), "b1": ("β1", RED, "--"), "b2": ("β2", GREEN, "-.")}


def kernel_figure(choice: dict[str, Any], title: str) -> Figure:
    """Draws what `KernelChoice.to_dict` gives."""
    drawings = [_draw_curves]
    if choice["accuracy"]:
        drawings += [_draw_rbf_accuracy, _draw_polynomial_accuracy]
    if choice["complex"]:
        drawings.append(_draw_complex)
    rows = 2 if len(drawings) == 4 else 1
    figure, grid = panels(rows, len(drawings) // rows, title)
    for draw, axes in zip(drawings, grid, strict=True):
        draw(axes, choice)
    return figure


def _mark_scales(axes: Axes, choice: dict[str, Any]) -> None:
    settled, robust = choice["rbf_scale"], choice["robust_rbf_scale"]
    axes.axvline(settled, color="black", linewidth=1, label=f"RBF scale {settled:.4g}")
    if robust != settled:
        axes.axvline(robust, color="black", linestyle=":", label=f"robust scale {robust:.4g}")
    axes.set(xscale="log", xlabel="Scale ε")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.xaxis.set_major_formatter(FormatStrFormatter("%g"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.legend(framealpha=0.9, edgecolor="none")


def _draw_curves(axes: Axes, choice: dict[str, Any]) -> None:
    curves = choice["curves"]
    for key, (name, colour, style) in CURVES.items():
        if key in curves:
            axes.step(curves["scales"], curves[key], style, color=colour, label=name, where="post")
    axes.set(title="Betti curves of the P-LVR complex", ylabel="Count")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    _mark_scales(axes, choice)


def _draw_rbf_accuracy(axes: Axes, choice: dict[str, Any]) -> None:
    axes.plot(choice["accuracy"]["scales"], choice["accuracy"]["rbf"], "o-", color=BLUE, ms=4)
    axes.set(title="SVM with an RBF kernel", ylabel="Held-out accuracy")
    _mark_scales(axes, choice)


def _draw_polynomial_accuracy(axes: Axes, choice: dict[str, Any]) -> None:
    degree = choice["min_polynomial_degree"]
    axes.plot(choice["accuracy"]["degrees"], choice["accuracy"]["polynomial"], "o-", color=BLUE)
    axes.axvline(degree, color="black", linewidth=1, label=f"lower bound {degree}")
    best = choice["recommended"]["polynomial_degree"]
    axes.axvline(best, color=GREEN, linestyle="--", label=f"recommended {best}")
    axes.set(title="SVM with a polynomial kernel", xlabel="Degree", ylabel="Held-out accuracy")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(frameon=False)


def _draw_complex(axes: Axes, choice: dict[str, Any]) -> None:
    drawn = choice["complex"]
    points = np.array(drawn["points"])
    for name, colour in (("same_class_edges", "#cccccc"), ("cross_edges", GREY)):
        lines = points[np.array(drawn[name], int).reshape(-1, 2)]
        axes.add_collection(LineCollection(list(lines), colors=colour, linewidths=0.4, zorder=1))
    scatter_classes(axes, points, np.arange(len(points)) < drawn["positives"])
    sample = " (a sample of its edges)" * drawn["thinned"]
    axes.set(title=f"The complex at {drawn['scale']:.4g}{sample}", aspect="equal")
