"""Which filtration to build, and what counts as a loop in it."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

from labeler.errors import InputError

COMPLEXES = ("ls-lvr", "p-lvr")
LOCAL_MAX_SCALE = 1.5


@dataclass(frozen=True)
class TopologySettings:
    """`max_scale=None` means 1.5 for LS-LVR, and just past the last change for P-LVR."""

    complex: str = "ls-lvr"
    neighbors: int = 15
    max_scale: float | None = None
    loop_share: float = 0.1

    def __post_init__(self) -> None:
        if self.complex not in COMPLEXES:
            raise InputError(f"The complex must be ls-lvr or p-lvr, not {self.complex!r}.")
        if self.is_local and not (isinstance(self.neighbors, Integral) and self.neighbors >= 1):
            raise InputError(f"neighbors must be a whole number from 1, not {self.neighbors!r}.")
        if self.max_scale is not None and not _is_positive(self.max_scale):
            raise InputError(f"max_scale must be a finite number above 0, not {self.max_scale!r}.")
        if not _is_positive(self.loop_share) or self.loop_share > 1:
            raise InputError(f"loop_share must be above 0 and at most 1, not {self.loop_share!r}.")

    @property
    def is_local(self) -> bool:
        """Whether distances are divided by the local scales (LS-LVR) or left plain (P-LVR)."""
        return self.complex == "ls-lvr"

    @property
    def end(self) -> float:
        """The scale at which the filtration ends; infinite where the data decides."""
        if self.max_scale is not None:
            return float(self.max_scale)
        return LOCAL_MAX_SCALE if self.is_local else math.inf


def _is_positive(value: object) -> bool:
    return isinstance(value, Real) and 0 < float(value) < math.inf
