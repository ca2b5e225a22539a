"""How often `select_kernel` finds a known boundary's shape: `python -m benchmarks.kernel`."""

import click
import numpy as np

from labeler import select_kernel

# A name, the radius in a box of side 2 (None for a flat boundary), and the true Betti numbers.
LINE = "Straight line", None, [1, 0]
CIRCLE = "Circle around 31% of the items", 0.632, [1, 1]
SMALL_CIRCLE = "Circle around 13%", 0.4, [1, 1]
SPHERE = "Sphere around 27%", 0.8, [1, 0, 1]


def found_betti(radius: float | None, items: int, dimensions: int, seed: int) -> list[int]:
    X = np.random.default_rng(seed).uniform(-1, 1, (items, dimensions))
    inside = X[:, 0] > X[:, 1] if radius is None else np.linalg.norm(X, axis=1) < radius
    return select_kernel(X, inside, max_dimension=dimensions - 1).betti


def main() -> None:
    planar = [(shape, items, 30) for shape in (LINE, CIRCLE, SMALL_CIRCLE) for items in (200, 400)]
    click.echo("| Boundary | Items | Seeds with the true Betti numbers |\n|---|---|---|")
    for (name, radius, betti), items, seeds in [*planar, (SPHERE, 500, 10)]:
        right = sum(found_betti(radius, items, len(betti), seed) == betti for seed in range(seeds))
        click.echo(f"| {name} | {items} | {right} of {seeds} |")


if __name__ == "__main__":
    main()
