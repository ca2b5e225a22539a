"""Active labeling that finds the shape of a decision boundary.

The names in `__all__` are the public Python interface. Every submodule is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from labeler.errors import InputError

if TYPE_CHECKING:
    from labeler.sampling.graph import pool_graph
    from labeler.sampling.s2 import S2
    from labeler.topology.distance import bottleneck
    from labeler.topology.persistence import persistence

__all__ = ["S2", "InputError", "bottleneck", "persistence", "pool_graph"]

# Imported on first use, so that `labeler --help` does not wait for the numerical stack.
_HOMES = {
    "S2": "labeler.sampling.s2",
    "bottleneck": "labeler.topology.distance",
    "persistence": "labeler.topology.persistence",
    "pool_graph": "labeler.sampling.graph",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'labeler' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return list(__all__)
