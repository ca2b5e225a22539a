"""A worker's step: the boundary of a labeling, in a size that does not grow with the pool."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from labeler.estimation.problem import Problem
from labeler.estimation.steps import Document


def survey(
    problem: Problem,
    labels: np.ndarray,
    labeled: Sequence[int],
    ruled: Sequence[int],
    effort: float = 1.0,
) -> Document:
    """`labels` has one for every row. Those of `labeled` were given, and not inferred."""
    from labeler.estimation.boundary.contacts import contacts
    from labeler.estimation.boundary.cut import Cut
    from labeler.estimation.boundary.islands import islands

    cut, rows = Cut.of(problem.geometry, labels), np.arange(len(labels))
    touching, contact_count = contacts(cut)
    enclosed, island_count = islands(cut, np.isin(rows, labeled), np.isin(rows, ruled))
    return {
        "labels": len(labeled),
        "class_sizes": np.bincount(labels, minlength=problem.class_count).tolist(),
        "contact_count": contact_count,
        "contacts": [asdict(contact) for contact in touching],
        "island_count": island_count,
        "islands": [asdict(island) for island in enclosed],
    }
