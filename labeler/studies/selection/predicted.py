"""A chosen classifier's predictions, as the rows of a file."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

HEADER = ("id", "label", "source", "confidence")
"""An export's, so that whatever reads the file knows that no person gave these labels."""


def predicted_rows(
    ids: Iterable[str], classes: Sequence[str], labels: np.ndarray, confidence: np.ndarray | None
) -> Iterator[list[str | float | None]]:
    for row, (id_, label) in enumerate(zip(ids, labels.tolist(), strict=True)):
        chance = None if confidence is None else round(float(confidence[row]), 4)
        yield [id_, classes[label], "inferred", chance]
