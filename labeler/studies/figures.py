"""The look that plot files share."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, RED, GREEN, ORANGE, GREY = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#777777"


def panels(rows: int, columns: int, title: str) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(4.8 * columns, 3.9 * rows + 0.3), layout="constrained")
    # The title may quote a user's class name, in which `$` must not start a formula.
    figure.suptitle(title, parse_math=False)
    grid = list(figure.subplots(rows, columns, squeeze=False).ravel())
    for axes in grid:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, grid


def scatter_classes(axes: Axes, points: np.ndarray, inside: np.ndarray) -> None:
    size = np.clip(8000 / len(points), 2, 14)
    for side, colour, marker in ((inside, ORANGE, "^"), (~inside, BLUE, "o")):
        axes.scatter(points[side, 0], points[side, 1], size, colour, marker=marker, linewidth=0)
