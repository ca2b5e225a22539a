"""Drops cross edges that change neither H0 nor H1.

An item is *dominated* from the scale after which all its neighbours are always neighbours of
another item of its class, its *hub*. Its later edges join nothing that the hub does not join.
Across a wide gap, or far from the boundary, that holds for nearly every edge.
"""

import numpy as np

from labeler.compiled import compiled


def drop_dominated(scales: np.ndarray, by_rows: bool) -> None:
    """Sets the scales of such edges to infinity, for the rows' class or the columns'."""
    side = scales if by_rows else scales.T
    nearest = np.zeros(len(scales), int), np.zeros(scales.shape[1], int)
    _find_nearest(scales, *nearest, np.full(scales.shape[1], np.inf))
    own, other = nearest if by_rows else nearest[::-1]
    items = np.arange(len(side))
    # A hub gets its first edge sooner, or else has a lower number: none depends on itself.
    hubs = other[own]
    last_needed = np.where(hubs == items, np.inf, side[items, own])
    _drop(scales, by_rows, hubs, last_needed)


@compiled
def _find_nearest(
    scales: np.ndarray, of_row: np.ndarray, of_column: np.ndarray, column_least: np.ndarray
) -> None:
    """`argmin` along both axes. NumPy would copy the matrix for one of them."""
    for i in range(len(of_row)):
        least = np.inf
        for j in range(len(of_column)):
            if scales[i, j] < least:
                least, of_row[i] = scales[i, j], j
            if scales[i, j] < column_least[j]:
                column_least[j], of_column[j] = scales[i, j], i


@compiled
def _drop(scales: np.ndarray, by_rows: bool, hubs: np.ndarray, last_needed: np.ndarray) -> None:
    rows, columns = scales.shape
    for i in range(rows):
        for j in range(columns):
            item = i if by_rows else j
            by_hub = scales[hubs[i], j] if by_rows else scales[i, hubs[j]]
            if by_hub > last_needed[item] and by_hub > scales[i, j]:
                last_needed[item] = by_hub
    for i in range(rows):
        for j in range(columns):
            is_needed = scales[i, j] <= last_needed[i if by_rows else j]
            scales[i, j] = scales[i, j] if is_needed else np.inf
