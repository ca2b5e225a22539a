"""The options that choose a filtration, shared by every command that computes a diagram."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from labeler.topology.settings import COMPLEXES, LOCAL_MAX_SCALE, TopologySettings


def topology_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options, and passes them to the command as `topology: TopologySettings`."""

    @click.option(
        "--complex",
        type=click.Choice(COMPLEXES, case_sensitive=False),
        default=TopologySettings.complex,
        show_default=True,
        help="ls-lvr divides distances by the local scale; p-lvr leaves them plain.",
    )
    @click.option(
        "--neighbors",
        type=int,
        default=TopologySettings.neighbors,
        show_default=True,
        help="Which nearest item of the other class sets an item's local scale (ls-lvr).",
    )
    @click.option(
        "--max-scale",
        type=float,
        help=f"Where the diagram ends.  [default: {LOCAL_MAX_SCALE}; for p-lvr, from the data]",
    )
    @click.option(
        "--loop-share",
        type=float,
        default=TopologySettings.loop_share,
        show_default=True,
        help="A bar counts as a loop when it is at least this share of the largest scale.",
    )
    @wraps(command)
    def with_settings(
        *args: Any,
        complex: str,
        neighbors: int,
        max_scale: float | None,
        loop_share: float,
        **kwargs: Any,
    ) -> Any:
        settings = TopologySettings(complex, neighbors, max_scale, loop_share)
        return command(*args, topology=settings, **kwargs)

    return with_settings
