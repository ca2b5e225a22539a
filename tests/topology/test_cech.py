from itertools import combinations

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from labeler import InputError, labeled_cech_betti


def enclosing_radius(a, b, c):
    """The smallest disc is centred on a side's midpoint or on the circumcentre."""
    circumcentre = np.linalg.solve(2 * np.array([b - a, c - a]), [b @ b - a @ a, c @ c - a @ a])
    centres = [(a + b) / 2, (a + c) / 2, (b + c) / 2, circumcentre]
    return cdist(centres, [a, b, c]).max(axis=1).min()


def boundary_rank(simplices, faces):
    matrix = np.zeros((len(faces), len(simplices)))
    for column, simplex in enumerate(simplices):
        for left_out in range(len(simplex)):
            face = simplex[:left_out] + simplex[left_out + 1 :]
            matrix[faces.index(face), column] = (-1) ** left_out
    return np.linalg.matrix_rank(matrix) if simplices else 0


def test_the_betti_numbers_equal_those_of_the_boundary_matrices():
    seen = set()
    for seed in range(24):
        X, y = np.random.default_rng(seed).random((44, 2)), np.arange(44) >= 28
        epsilon = 0.08 + 0.006 * seed
        S = X[~y][cdist(X[~y], X[y]).min(axis=1) <= 0.25]
        vertices = [(i,) for i in range(len(S))]
        near = cdist(S, S) <= 2 * epsilon
        edges = [pair for pair in combinations(range(len(S)), 2) if near[pair]]
        triangles = [
            corners
            for corners in combinations(range(len(S)), 3)
            if near[np.ix_(corners, corners)].all()
            and enclosing_radius(*S[list(corners)]) <= epsilon
        ]
        tree = boundary_rank(edges, vertices)
        expected = len(S) - tree, len(edges) - tree - boundary_rank(triangles, edges)
        assert labeled_cech_betti(X, y, epsilon, 0.25) == expected
        seen.add(expected)
    assert len(seen) > 5


def test_three_balls_that_meet_only_in_pairs_leave_a_hole():
    X, y = [[0, 0], [1, 0], [0.5, 0.866], [0.5, 0.3]], [0, 0, 0, 1]
    found = [labeled_cech_betti(X, y, epsilon, 1) for epsilon in (0.49, 0.55, 0.58)]
    assert found == [(3, 0), (1, 1), (1, 0)]
    assert labeled_cech_betti(X, y, 0.55, gamma=0.1) == (0, 0)


def test_a_large_input_is_refused():
    X = np.random.default_rng(0).random((3000, 2))
    with pytest.raises(InputError, match="1,500 vertices"):
        labeled_cech_betti(X, np.arange(3000) % 2, 0.1, 1)
