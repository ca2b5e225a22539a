"""Collects the time of each feature through each interface."""

import sys
import time
from collections.abc import Callable
from statistics import median
from typing import Any

Times = dict[str, float | str]
"""By feature and interface, joined by a bar: the seconds, or why there are none."""


class Stopwatch:
    def __init__(self) -> None:
        self.times: Times = {}

    def __call__(self, feature: str, interface: str, step: Callable[[], Any], runs: int = 1) -> Any:
        """The step's result. A failure is noted, since release 2 lacks some features."""
        key, seconds, result = f"{feature} | {interface}", [], None
        try:
            for _ in range(runs):
                start = time.perf_counter()
                result = step()
                seconds.append(time.perf_counter() - start)
            self.times[key] = median(seconds)
        except Exception as error:
            self.times[key] = "failed"
            print(f"{key}: {str(error)[-300:]}", file=sys.stderr)
        print(f"{key}: {self.times[key]}", file=sys.stderr)
        return result
