"""The labeled Čech complex of Li et al. (2020), Definition 1, for small inputs."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from labeler.errors import InputError
from labeler.topology.labeled_points import checked_points, checked_sides

MOST_VERTICES = 1000


def labeled_cech_betti(
    X: ArrayLike, y: ArrayLike, epsilon: float, gamma: float, *, positive_class: object = None
) -> tuple[int, int]:
    """(β0, β1) of the (ε, γ)-labeled Čech complex, over Z/2.

    The vertices are the items of class 0 that lie within `gamma` of an item of class 1 (the
    `positive_class`). They span a simplex where their balls of radius `epsilon` share a point.
    """
    points = checked_points(X).astype(float)
    is_witness = checked_sides(y, len(points), positive_class)
    for name, value in (("epsilon", epsilon), ("gamma", gamma)):
        if not 0 < value < math.inf:
            raise InputError(f"{name} must be a finite number above 0, not {value!r}.")
    candidates = np.unique(points[~is_witness], axis=0)
    vertices = candidates[cKDTree(points[is_witness]).query(candidates)[0] <= gamma]
    if len(vertices) > MOST_VERTICES:
        raise InputError(
            f"The complex has {len(vertices):,} vertices, and the limit is {MOST_VERTICES:,}."
        )
    squares = cdist(vertices, vertices, "sqeuclidean") / epsilon**2
    components = connected_components(squares <= 4)[0]
    return int(components), _edge_rank(squares) - len(vertices) + int(components)


def _edge_rank(squares: np.ndarray) -> int:
    """The rank of the edges modulo the triangles, for unit balls: vertices − β0 + β1.

    Vertices are added one by one, and no triangle is stored. Each edge gets a sum of generators,
    as the bits of an integer. A triangle either gives a new edge its sum, or is a relation.
    """
    sums = np.zeros(squares.shape, object)
    generators = 0
    relations: dict[int, int] = {}
    for vertex, row in enumerate(squares):
        near = np.flatnonzero(row[:vertex] <= 4)
        filled = _fit_in_unit_ball(row[near, None], row[near], squares[np.ix_(near, near)])
        own, unknown = np.zeros(len(near), object), np.ones(len(near), bool)
        while unknown.any():
            reached = [int(unknown.argmax())]
            own[reached[0]], unknown[reached[0]] = 1 << generators, False
            generators += 1
            for known in reached:
                found = np.flatnonzero(filled[known] & unknown)
                own[found], unknown[found] = sums[near[known], near[found]] ^ own[known], False
                reached.extend(found.tolist())
        sums[vertex, near] = sums[near, vertex] = own
        a, b = np.nonzero(np.triu(filled, 1))
        for relation in set(own[a] ^ own[b] ^ sums[near[a], near[b]]):
            while relation.bit_length() in relations:
                relation ^= relations[relation.bit_length()]
            if relation:
                relations[relation.bit_length()] = relation
    return generators - len(relations)


def _fit_in_unit_ball(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> np.ndarray:
    """Whether triangles with these squared sides do: by the longest side, or the circumcircle."""
    longest = np.maximum(np.maximum(a, b), c)
    is_acute = 2 * longest < a + b + c
    sixteen_areas_squared = 4 * a * b - (a + b - c) ** 2
    return (longest <= 4) & (~is_acute | (a * b * c <= sixteen_areas_squared))
