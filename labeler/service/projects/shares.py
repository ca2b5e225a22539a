"""Each class's share of a project's items. It follows from the log, so it is always current."""

from dataclasses import replace
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

from labeler.pools.pool import Column
from labeler.sampling.shares import Grouping, column_place, shares_of
from labeler.service.access import Person
from labeler.service.answer_log.freezes import project_goal
from labeler.service.installation import Installation
from labeler.service.items.stored import column_batches
from labeler.service.project_view import results_view
from labeler.shares import MOST_GROUPS, Shares
from labeler.store.models import Project
from labeler.text_arrays import TEXT

_GROUPING_ROLES = ("category", "shown", "ignored")
_LEAST_MEAN_GROUP = 5


def shares(site: Installation, actor: Person, name: str, by: str | None = None) -> Shares:
    """Overall, and `by` any column, even one that annotators do not see."""
    with results_view(site, actor, name) as (session, project, _, cache):
        sample, standard = (
            cache.sample(session, project),
            cache.guarantee(session, project).standard,
        )
    margin = project.question.target_margin if project_goal(project).makes_draws else None
    grouping = None
    if by is not None:
        place = column_place(by, [column["name"] for column in project.pool.columns])
        grouping = _grouping(site, *_items_of(project), place, by)
    return shares_of(sample, project.question.classes, standard, margin, grouping)


def group_columns(site: Installation, project: Project) -> list[str]:
    """Those worth offering: they sort the items into a few groups."""
    columns = [Column(**column) for column in project.pool.columns]
    places = tuple(at for at, column in enumerate(columns) if column.role in _GROUPING_ROLES)
    return [columns[at].name for at in _few_valued(site, *_items_of(project), places)]


def _items_of(project: Project) -> tuple[int, int, tuple[float, int]]:
    """The project's id, its number of rows, and what else tells whether its cells have changed."""
    return project.id, project.pool.item_count, (project.created_at, project.pool.pool_version)


@lru_cache(maxsize=32)
def _grouping(
    site: Installation, project_id: int, count: int, version: object, place: int, name: str
) -> Grouping:
    batches = column_batches(site, project_id, range(count), [place])
    cells = pa.chunked_array([batch.cells[0] for batch in batches], TEXT)
    distinct = cells.unique()
    grouping = Grouping.of(name, distinct.to_pylist())
    return replace(grouping, kinds=grouping.kinds[pc.index_in(cells, distinct).to_numpy()])


@lru_cache(maxsize=64)
def _few_valued(
    site: Installation, project_id: int, count: int, version: object, places: tuple[int, ...]
) -> list[int]:
    seen: dict[int, set[str]] = {place: set() for place in places}
    most = min(MOST_GROUPS, count // _LEAST_MEAN_GROUP)
    for batch in column_batches(site, project_id, range(count), places) if places else ():
        for place, cells in zip(places, batch.cells, strict=True):
            if place in seen:
                seen[place].update(map(str.strip, cells.unique().to_pylist()))
        if not (seen := {place: values for place, values in seen.items() if len(values) <= most}):
            break
    return [place for place, values in seen.items() if len(values) > 1]
