"""The numbers of a project's convergence chart."""

from collections.abc import Iterator

from labeler.loop.steps import Document

DIAGRAMS = ("completed", "answered")
DISTANCES = {"to_latest": "Distance to the latest diagram", "to_truth": "Distance to the truth"}
NUMBERS: dict[str, type] = {"count": int, "labels": int, "confirmed_loops": int} | {
    f"{kind}_{measure}": float for kind in DIAGRAMS for measure in DISTANCES
}
HEADER = [*NUMBERS, "changed_since_last"]


def convergence_rows(estimates: Document) -> Iterator[list[float | str | None]]:
    last = 0
    for point in estimates["convergence"]:
        distances = [distance(point, kind, measure) for kind in DIAGRAMS for measure in DISTANCES]
        changes = [
            one["what"] for one in estimates["changes"] if last <= one["count"] < point["count"]
        ]
        yield [
            point["count"],
            point["labels"],
            point["confirmed_loops"],
            *distances,
            "; ".join(changes),
        ]
        last = point["count"]


def distance(point: Document, kind: str, measure: str) -> float | None:
    value: float | None = (point[kind] or {}).get(measure)
    return value
