"""A simulation's runs, gathered over seeds."""

import math
from collections import defaultdict
from statistics import median
from typing import Any

Document = dict[str, Any]


def gathered(result: Document, estimate: str, field: str) -> dict[str, dict[int, list[float]]]:
    """Strategy -> answer count -> the field's value in each run. Undefined values are left out."""
    values: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for run in result["runs"]:
        # A run that stopped before its first checkpoint still has that moment to show.
        for checkpoint in run["checkpoints"] or [run["at_stop"]]:
            value = checkpoint[estimate][field]
            values[run["strategy"]][checkpoint["labels"]] += [] if value is None else [value]
    return {strategy: dict(sorted(counts.items())) for strategy, counts in values.items()}


def stops(result: Document) -> dict[str, list[int | None]]:
    """Strategy -> the answer count at which each run was first advised to stop."""
    advised = defaultdict(list)
    for run in result["runs"]:
        advised[run["strategy"]].append(run["stop_advised_at"])
    return dict(advised)


def median_count(counts: list[int | None]) -> float | None:
    """The median, where None is a count that was never reached."""
    middle = median(math.inf if count is None else count for count in counts)
    return middle if math.isfinite(middle) else None
