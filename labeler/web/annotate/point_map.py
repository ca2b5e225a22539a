"""An item as a point on a map, for the annotator's page."""

import math
from base64 import b64encode
from functools import lru_cache

from flask import get_template_attribute
from markupsafe import Markup

from labeler.service.items.item_map import Axis, Plane

_MOST_TICKS = 7


def point_map(plane: Plane, place: list[float]) -> Markup:
    """An item beyond all of a large pool's sample is drawn on the frame."""
    x, y = (min(max(share, 0), 1) for share in map(Axis.share, (plane.x, plane.y), place))
    draw = get_template_attribute("annotate/map.html", "point")
    return draw(_backdrop(plane.x, plane.y, plane.density), x, y)


@lru_cache(maxsize=16)
def _backdrop(x: Axis, y: Axis, density: bytes) -> Markup:
    picture = f"data:image/png;base64,{b64encode(density).decode()}"
    return get_template_attribute("annotate/map.html", "backdrop")(x, y, picture, ticks)


def ticks(axis: Axis) -> list[tuple[float, str]]:
    """Round values on the axis: how far along each lies, and its text."""
    least_step = (axis.high - axis.low) / _MOST_TICKS
    unit = 10.0 ** math.floor(math.log10(least_step))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= least_step)
    steps = range(math.ceil(axis.low / step), math.floor(axis.high / step) + 1)
    return [(axis.share(count * step), f"{count * step:.8g}") for count in steps]
