"""A labeled table, cut into the files that a project's life takes."""

from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv
from sklearn.datasets import make_classification

SPARE = 0.1
"""The share of further rows that are kept back, to be added later."""


def generated(rows: int, seed: int) -> pa.Table:
    """Twenty columns of numbers, in five classes of two clusters each."""
    shape = {"n_informative": 10, "n_classes": 5, "class_sep": 2.0, "flip_y": 0}
    values, classes = make_classification(rows, 20, **shape, random_state=seed)
    columns = {f"x{at}": column for at, column in enumerate(values.round(4).T)}
    return pa.table(columns | {"label": np.char.add("class ", classes.astype(str))})


def drawn(file: Path, rows: int, seed: int) -> pa.Table:
    """From a CSV file with a column `label`."""
    whole = csv.read_csv(file, parse_options=csv.ParseOptions(newlines_in_values=True))
    return whole.take(np.random.default_rng(seed).choice(len(whole), rows, replace=False))


@dataclass
class Inputs:
    """The pool is the first `size` rows of `table`, and a row's id is its number."""

    table: pa.Table
    size: int
    folder: Path

    def __post_init__(self) -> None:
        self.truth: list[str] = self.table["label"].cast("string").to_pylist()
        self.classes = sorted(set(self.truth))
        numbers = np.arange(len(self.table))
        self._items = self.table.drop_columns("label").add_column(0, "id", pa.array(numbers))
        self._files, self._added, self._labeled = count(), self.size, 0
        self.pool = self._written(self._items[: self.size])
        self.labeled_pool = self._written(self.table[: self.size])
        self.one_item = self._written(self._items[-1:])

    def record(self) -> dict[str, Any]:
        """Of an item that is never added."""
        return dict(self._items[-1:].to_pylist()[0])

    def word(self) -> str:
        """One that a cell holds."""
        return str(self._items.column(1)[self.size // 2].as_py()).split()[-1]

    def more_items(self) -> Path:
        """The next 1%."""
        start, self._added = self._added, self._added + self.size // 100
        return self._written(self._items[start : self._added])

    def more_labels(self) -> Path:
        """For the next 1%."""
        start, self._labeled = self._labeled, self._labeled + self.size // 100
        rows = range(start, self._labeled)
        return self._written(pa.table({"id": rows, "label": self.truth[start : self._labeled]}))

    def guesses(self) -> Path:
        """For every row. One in five is a class at random."""
        random = np.random.default_rng(0)
        is_random = random.random(self.size) < 0.2
        labels = np.where(
            is_random, random.choice(self.classes, self.size), self.truth[: self.size]
        )
        return self._written(pa.table({"id": range(self.size), "label": labels}))

    def _written(self, table: pa.Table) -> Path:
        csv.write_csv(table, file := self.folder / f"file{next(self._files)}.csv")
        return file
