"""The picture of one boundary: its diagram, its Betti curves and, in the plane, its loops."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from labeler.studies.figures import BLUE, GREY, RED, panels, scatter_classes
from labeler.topology.diagram import STORED_BARS, STORED_CARRIERS, Diagram

MAP_ITEMS = 5000


def topology_figure(diagram: Diagram, X: np.ndarray, inside: np.ndarray, title: str) -> Figure:
    is_planar = X.shape[1] == 2
    figure, axes = panels(1, 2 + is_planar, title)
    _draw_bars(axes[0], diagram)
    _draw_curves(axes[1], diagram)
    if is_planar:
        _draw_map(axes[2], diagram, X, inside)
    return figure


def _draw_bars(axes: Axes, diagram: Diagram) -> None:
    end, length = diagram.max_scale, diagram.loop_length
    loops, short = np.split(diagram.h1[:STORED_BARS], [diagram.loops])
    diagonal = np.array([0, end - length, end])
    axes.fill_between(diagonal, diagonal, np.minimum(diagonal + length, end), color="#eeeeee")
    axes.axhline(end, color=GREY, linestyle=":", linewidth=1, label="still open at the end")
    axes.scatter(short[:, 0], short[:, 1], s=12, color=GREY, label=f"shorter than {length:.3g}")
    axes.scatter(loops[:, 0], loops[:, 1], s=45, color=RED, marker="D", label="loop")
    axes.set(title="H1 diagram", xlabel="Birth scale", ylabel="Death scale", aspect="equal")
    axes.legend(frameon=False, loc="lower right")


def _draw_curves(axes: Axes, diagram: Diagram) -> None:
    scales = np.linspace(0, diagram.max_scale, 600)
    axes.step(scales, diagram.nontrivial_b0(scales), color=BLUE, label="non-trivial β0")
    axes.step(scales, diagram.b1(scales), color=RED, linestyle="--", label="β1")
    axes.set(title="Betti curves", xlabel="Scale", ylabel="Count")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(frameon=False)


def _draw_map(axes: Axes, diagram: Diagram, X: np.ndarray, inside: np.ndarray) -> None:
    shown = np.random.default_rng(0).permutation(len(X))[:MAP_ITEMS]
    scatter_classes(axes, X[shown], inside[shown])
    for rows in diagram.carriers[:STORED_CARRIERS]:
        axes.fill(*X[rows].T, fill=False, color="black", linewidth=1.2)
    axes.set(title="The items that carry each loop", aspect="equal")
