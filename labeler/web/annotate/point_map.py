"""What the annotator page needs to draw an item as a point on a map."""

import math
from base64 import b64encode
from typing import Any

from labeler.service.items.item_map import Axis, Plane

_MOST_TICKS = 7


def point_map(plane: Plane, row: int) -> dict[str, Any]:
    x, y = plane.points[row]
    return {
        "x": {"name": plane.x.name, "at": plane.x.share(x), "ticks": ticks(plane.x)},
        "y": {"name": plane.y.name, "at": plane.y.share(y), "ticks": ticks(plane.y)},
        "density": f"data:image/png;base64,{b64encode(plane.density).decode()}",
    }


def ticks(axis: Axis) -> list[tuple[float, str]]:
    """Round values on the axis: how far along each lies, and its text."""
    least_step = (axis.high - axis.low) / _MOST_TICKS
    unit = 10.0 ** math.floor(math.log10(least_step))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= least_step)
    steps = range(math.ceil(axis.low / step), math.floor(axis.high / step) + 1)
    return [(axis.share(count * step), f"{count * step:.8g}") for count in steps]
