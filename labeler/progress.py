"""How long computations report their progress, to a terminal or to a page."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Called with what is being done, and the share of that step which is finished (0 to 1)."""


def silent(step: str, share: float) -> None:
    """The default: report nothing."""
