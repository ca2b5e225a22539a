"""The kernel that cross-validation supports. Topology gives a scale to try and a lower bound."""

import math
from typing import Any


def recommend(choice: dict[str, Any]) -> dict[str, Any] | None:
    """From the fields of `KernelChoice.to_dict`. None if nothing was cross-validated.

    Accuracies within a standard error of the best are ties. Among those, topology's own scale
    wins, then the lowest degree that its bound allows, and RBF wins over a polynomial.
    """
    if not (accuracy := choice["accuracy"]):
        return None
    items, bound = accuracy["items"], choice["min_polynomial_degree"]
    by_scale = dict(zip(accuracy["scales"], accuracy["rbf"], strict=True))
    by_degree = dict(zip(accuracy["degrees"], accuracy["polynomial"], strict=True))
    best_scale = max(by_scale, key=by_scale.__getitem__)
    scale = _first_tie(
        by_scale, [choice["robust_rbf_scale"], choice["rbf_scale"], best_scale], items
    )
    degree = _first_tie(by_degree, sorted(by_degree, key=lambda d: (d < bound, d)), items)
    by_kernel = {"rbf": by_scale[scale], "polynomial": by_degree[degree]}
    return {
        "kernel": _first_tie(by_kernel, list(by_kernel), items),
        "rbf_scale": scale,
        "gamma": 0.5 / scale**2,
        "rbf_accuracy": by_scale[scale],
        "polynomial_degree": degree,
        "polynomial_accuracy": by_degree[degree],
    }


def in_words(recommended: dict[str, Any]) -> list[str]:
    """The recommended kernel, then the best of the other kind."""
    kernels = [
        "an RBF kernel of scale {rbf_scale:.4g} (gamma {gamma:.4g}), "
        "{rbf_accuracy:.1%} right on held-out items",
        "a polynomial kernel of degree {polynomial_degree}, "
        "{polynomial_accuracy:.1%} right on held-out items",
    ]
    first, second = kernels if recommended["kernel"] == "rbf" else reversed(kernels)
    lines = [f"Recommended: {first}.", f"Otherwise: {second}."]
    return [line.format(**recommended) for line in lines]


def _first_tie(scores: dict[Any, float], preferred: list[Any], items: int) -> Any:
    best = max(scores.values())
    enough = best - math.sqrt(best * (1 - best) / items)
    return next(option for option in preferred if scores[option] >= enough)
