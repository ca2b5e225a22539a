"""What the map of a pool shows, in a size that does not grow with the pool."""

from itertools import compress

import numpy as np
from sqlalchemy.orm import Session

from labeler.by_row import ByRow, places_in
from labeler.label_space import without
from labeler.loop.steps import Document
from labeler.service import arrays
from labeler.service.access import Person, viewable_project
from labeler.service.installation import Installation
from labeler.service.jobs import kinds
from labeler.service.lineage import space_of
from labeler.service.project_view import results_view
from labeler.service.results import published
from labeler.service.results.fitting import stored_fit
from labeler.store.items import ids_of
from labeler.store.models import Project, Result

BACKDROP_ITEMS = 2000
ANSWERED_ITEMS = 2000
LOOPS = 24
LOOP_ITEMS = 250
CELLS = 160
"""Along each side of the grid of inferred regions."""
NO_REGION = -1

_FRAMING_ITEMS = 20_000


def region_layer(
    site: Installation, actor: Person, name: str, positive_class: str | None = None
) -> Document:
    """A sample of the pool, and a grid over `frame` of the class inferred in each place."""
    with site.database.read() as session:
        project = viewable_project(session, actor, name)
        points, present, frame = _layout(session, project)
        fit = stored_fit(session, project)
    rows, regions = _sample(present, BACKDROP_ITEMS), None
    if fit:
        fitted = present[present < len(fit.labels)]
        shown = _as_shown(project, fit.labels[fitted], _place_of(project, positive_class))
        regions = _regions(points[fitted], shown, frame).tolist()
    return {
        "items": len(present),
        "projected": project.pool.dimensions > 2,
        "frame": {"x": frame[:, 0].tolist(), "y": frame[:, 1].tolist()},
        "backdrop": _places(points[rows], frame) | {"rows": rows.tolist()},
        "regions": regions,
    }


def answer_layer(
    site: Installation, actor: Person, name: str, positive_class: str | None = None
) -> Document:
    """Labeled items, the cut (ends in pairs), and the items around a class's confirmed loops."""
    with results_view(site, actor, name) as (_, _, ledger, _):
        evidence, labels = ledger.tally.evidence, ledger.tally.labels
        labeled, newest = len(labels), ANSWERED_ITEMS // 4
        step = 1 if labeled <= ANSWERED_ITEMS else -(-len(evidence) // (ANSWERED_ITEMS - newest))
        rows = labels if step == 1 else (o.item for o in evidence[::step] + evidence[-newest:])
        shown = {row: labels[row] for row in rows if row in labels}
    with site.database.read() as session:
        project = viewable_project(session, actor, name)
        points, present, frame = _layout(session, project)
        shown = {row: shown[row] for row in _among(present, list(shown))}
        results = {
            kind: estimate.result
            for kind in (kinds.ANSWERED, kinds.COMPLETED)
            if (estimate := Result.find(session, project.question, kind))
        }
        positive = _place_of(project, positive_class)
        confirmed = results.get(kinds.COMPLETED, {}).get("confirmed", {}).get("loops", [])
        carriers = [loop["carrier"] for loop in confirmed if positive in loop["classes"]]
        cycles = [cycle[:: -(-len(cycle) // LOOP_ITEMS)] for cycle in carriers[:LOOPS]]
        cycles = [cycle for cycle in cycles if _among(present, cycle) == cycle]
        carrying = (row for cycle in cycles for row in cycle)
        ids = ids_of(session, project.id, {*shown, *carrying})

    def items(rows: list[int]) -> Document:
        return _places(points[rows], frame) | {"rows": rows, "ids": [ids[row] for row in rows]}

    space, cut = space_of(project), results.get(kinds.ANSWERED, {}).get("cut", [])
    marks = _as_shown(project, space.array(shown.values()), positive).tolist()
    of_tag = {}
    if space.multilabel:
        tag, side = project.question.classes[positive], dict(zip(shown, marks, strict=True))
        cut = [(one, other) for one, other in cut if {side.get(one), side.get(other)} == {0, 1}]
        of_tag["sides"] = [without(tag), tag]
    drawn = set(_among(present, [row for pair in cut for row in pair]))
    ends = [row for pair in cut if drawn.issuperset(pair) for row in pair]
    return of_tag | {
        "labeled": labeled,
        "answered": items(list(shown)) | {"labels": marks},
        "cut": _places(points[ends], frame),
        "loops": [items(cycle) for cycle in cycles],
    }


def _place_of(project: Project, positive_class: str | None) -> int:
    return project.question.classes.index(published.positive_class_of(project, positive_class))


def _as_shown(project: Project, labels: np.ndarray, positive: int) -> np.ndarray:
    """A map shows one tag at a time: 1 where an item has it, and 0 where not."""
    space = space_of(project)
    return space.has(labels, positive).astype(np.int16) if space.multilabel else labels


def example_layer(site: Installation, actor: Person, name: str, rows: list[int]) -> Document:
    """A sample of the pool with its labels, and the place of each of `rows`."""
    with site.database.read() as session:
        project = viewable_project(session, actor, name)
        points, present, frame = _layout(session, project)
        fit = stored_fit(session, project)
    some = _sample(present[present < len(fit.labels)] if fit else present, BACKDROP_ITEMS)
    labels, rows = fit.labels[some] if fit else np.zeros(len(some), int), _among(present, rows)
    x, y = _places(points[rows], frame).values()
    return {
        "projected": project.pool.dimensions > 2,
        "frame": {"x": frame[:, 0].tolist(), "y": frame[:, 1].tolist()},
        "backdrop": _places(points[some], frame)
        | {"rows": some.tolist(), "labels": labels.tolist()},
        "places": dict(zip(rows, zip(x, y, strict=True), strict=True)),
    }


def _layout(session: Session, project: Project) -> tuple[ByRow, np.ndarray, np.ndarray]:
    """The places of the rows that the graph holds, those rows, and the map's corners."""
    rows, points, _ = arrays.load_map(session, project.id, project.pool.pool_version)
    frame = _frame(_sample(points, _FRAMING_ITEMS))
    return ByRow(rows, points, project.pool.item_count), rows, frame


def _among(present: np.ndarray, rows: list[int]) -> list[int]:
    """An answered row may be outside of the sample, and a stored result may name a removed one."""
    return list(compress(rows, places_in(present, rows)[1]))


def _sample(points: np.ndarray, most: int) -> np.ndarray:
    if len(points) <= most:
        return points
    return points[np.random.default_rng(0).choice(len(points), most, replace=False)]


def _frame(points: np.ndarray) -> np.ndarray:
    """The lower and upper corner. Far outliers are left out, or they would squeeze the rest."""
    least, low, high, most = np.quantile(points.astype(float), [0, 0.01, 0.99, 1], axis=0)
    reach = np.where(high > low, (high - low) / 2, np.inf)
    low, high = np.maximum(least, low - reach), np.minimum(most, high + reach)
    margin = np.where(high > low, 0.03 * (high - low), 1)
    return np.array([low - margin, high + margin])


def _places(points: np.ndarray, frame: np.ndarray) -> Document:
    """Rounded to a hundred-thousandth of the frame, which keeps the numbers short."""
    digits = 5 - np.floor(np.log10(frame[1] - frame[0])).astype(int)
    return {
        axis: points[:, at].astype(float).round(digits[at]).tolist() for at, axis in enumerate("xy")
    }


def _regions(points: np.ndarray, labels: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """By y, then x: each cell's commonest class or, in a gap between items, the nearest cell's."""
    from scipy.ndimage import distance_transform_edt

    x, y = (
        np.floor((points[:, at] - low) * (CELLS / (high - low)))
        for at, (low, high) in enumerate(frame.T)
    )
    inside = (x >= 0) & (x < CELLS) & (y >= 0) & (y < CELLS)
    classes = int(labels.max()) + 1
    slots = (y * CELLS + x)[inside].astype(np.intp) * classes + labels[inside]
    counts = np.bincount(slots, minlength=CELLS**2 * classes).reshape(CELLS, CELLS, classes)
    distance, nearest = distance_transform_edt(~counts.any(axis=2), return_indices=True)
    reach = max(2, 1.5 * CELLS / np.sqrt(len(points)))
    return np.where(distance <= reach, counts.argmax(axis=2)[tuple(nearest)], NO_REGION)
