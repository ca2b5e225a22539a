"""The labels that a batch was sealed with. Only people change them afterwards, and no model."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from labeler.evidence import NO_LABEL, Labels
from labeler.label_space import LabelSpace, loaded_labels, stored_labels
from labeler.models.fit import Fit


@dataclass(frozen=True, eq=False)
class Delivery:
    start: int
    """The batch's first row."""
    labels: Labels
    """NO_LABEL where there was none, or where its class has been split since."""
    said: Labels
    """The label that people had given each row, if any."""

    @classmethod
    def of(
        cls, rows: range, exported: Labels, standing: Mapping[int, int], space: LabelSpace
    ) -> "Delivery":
        return cls(
            rows.start, exported[rows.start : rows.stop].copy(), _said(rows, standing, space)
        )

    @property
    def rows(self) -> range:
        return range(self.start, self.start + len(self.labels))

    def corrected(self, standing: Mapping[int, int], space: LabelSpace) -> Labels:
        """Its labels, under any that people have given or changed since."""
        now = _said(self.rows, standing, space)
        return np.where((now != NO_LABEL) & (now != self.said), now, self.labels)

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = stored_labels("labels", self.labels) | stored_labels("said", self.said)
        return arrays | {"start": np.array(self.start)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Delivery":
        labels, said = (loaded_labels(name, arrays) for name in ("labels", "said"))
        return cls(int(arrays["start"]), labels, said)


def as_delivered(fit: Fit, deliveries: Iterable[Delivery]) -> Fit:
    """The fit with the sealed batches' labels, as far as they have any."""
    labels = fit.labels.copy()
    for delivery in deliveries:
        own = labels[delivery.start : delivery.rows.stop]
        kept = delivery.labels[: len(own)]
        own[:] = np.where(kept == NO_LABEL, own, kept)
    rows = np.flatnonzero(labels != fit.labels)
    return fit.preferring(rows, labels[rows]) if len(rows) else fit


def class_shares(labels: Labels, space: LabelSpace, classes: list[str]) -> dict[str, float]:
    counts = space.counts(labels, len(classes)).tolist()
    return {name: count / max(len(labels), 1) for name, count in zip(classes, counts, strict=True)}


def _said(rows: range, standing: Mapping[int, int], space: LabelSpace) -> Labels:
    said = space.full(len(rows))
    shorter = rows if len(rows) < len(standing) else standing
    given = [row for row in shorter if row in standing and row in rows]
    said[np.array(given, np.intp) - rows.start] = space.array(standing[row] for row in given)
    return said
