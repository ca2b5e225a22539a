"""A worker's step: the boundary of a labeling, in a size that does not grow with the pool."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import compress

import numpy as np

from labeler.by_row import places_in
from labeler.loop.problem import Problem
from labeler.loop.steps import Document


def survey(
    problem: Problem,
    likeliest: np.ndarray,
    chances: np.ndarray,
    given: Mapping[int, int],
    ruled: Sequence[int],
    effort: float = 1.0,
) -> Document:
    """`likeliest` and `chances` are a fit's. The `given` labels stand over them."""
    from labeler.boundary.cut import Cut, contacts, islands

    if problem.geometry.is_sampled:
        return _of_sample(problem, likeliest, chances, given, ruled)
    labels, drawn = likeliest[:, 0].copy(), _drawn(likeliest, chances, problem.seed)
    labeled, rows = [*given], np.arange(len(labels))
    labels[labeled] = drawn[labeled] = [*given.values()]
    cut = Cut.of(problem.geometry, labels)
    touching, contact_count = contacts(cut, Cut.of(problem.geometry, drawn))
    enclosed, island_count = islands(cut, np.isin(rows, labeled), np.isin(rows, ruled))
    present = labels[problem.geometry.rows]
    return {
        "labels": len(labeled),
        "class_sizes": np.bincount(present, minlength=problem.class_count).tolist(),
        "contact_count": contact_count,
        "contacts": [asdict(contact) for contact in touching],
        "island_count": island_count,
        "islands": [asdict(island) for island in enclosed],
    }


def _of_sample(
    problem: Problem,
    likeliest: np.ndarray,
    chances: np.ndarray,
    given: Mapping[int, int],
    ruled: Sequence[int],
) -> Document:
    """Its counts are of the sample, and its rows are the pool's."""
    rows = problem.geometry.rows
    places, is_held = places_in(rows, list(given))
    own = dict(compress(zip(places.tolist(), given.values(), strict=True), is_held))
    inferred, is_ruled = (likeliest[rows], chances[rows]), np.isin(rows, ruled)
    found = survey(problem.compact(())[0], *inferred, own, np.flatnonzero(is_ruled).tolist())
    for piece in (piece for contact in found["contacts"] for piece in contact["pieces"]):
        for name in ("pairs", "marked"):
            piece[name] = [rows[some].tolist() for some in piece[name]]
    for island in found["islands"]:
        island["rows"] = rows[island["rows"]].tolist()
    return found


def _drawn(likeliest: np.ndarray, chances: np.ndarray, seed: int) -> np.ndarray:
    """A label for each row by its chances. The likeliest alone make any boundary look clean."""
    running = chances.cumsum(axis=1, dtype=float)
    draws = np.random.default_rng(seed).random(len(chances)) * running[:, -1]
    return likeliest[np.arange(len(draws)), (running < draws[:, None]).sum(axis=1)]
