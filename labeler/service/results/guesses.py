"""A project's sources of guesses, as stored. They never enter the log."""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Any

from labeler.label_space import loaded_labels
from labeler.service import arrays
from labeler.service.installation import Installation
from labeler.service.lineage import Lineage
from labeler.store.models import Project

if TYPE_CHECKING:
    from labeler.models.guesses.source import Source


def stored_sources(site: Installation, project: Project) -> tuple["Source", ...]:
    """One that was replaced since `project` was read is left out; its fit is outdated anyway."""
    from labeler.models.guesses.source import Source

    with site.database.read() as session:
        stored = [
            (entry, arrays.load(session, project.id, arrays.GUESSES, entry["version"]))
            for entry in project.question.guesses
        ]
    lineage, shown = Lineage.of(project), project.question.shown_rows
    return tuple(
        Source(
            *(entry["name"], lineage.to_places(loaded_labels("labels", own)), own["confidence"]),
            shown[: entry["shown"]],
            space=lineage.space,
        ).extended(project.pool.item_count)
        for entry, own in stored
        if own
    )


def source_versions(project: Project) -> list[str]:
    """They change whenever a guess does."""
    return [entry["version"] for entry in project.question.guesses]


def replace_sources(
    project: Project, names: Collection[str], added: list[dict[str, Any]]
) -> list[str]:
    """Returns the versions of the arrays that are no longer used. The caller holds the lock.

    Like an answer, this outdates the fit and leaves the history as it was.
    """
    earlier = project.question.guesses
    project.question.guesses = [one for one in earlier if one["name"] not in names] + added
    project.revision += 1
    return [one["version"] for one in earlier if one["name"] in names]


def note_shown(project: Project, rows: Iterable[int]) -> None:
    """A manager has seen how a model does on these items, so no later source is scored on them.

    The caller holds the project's lock.
    """
    project.question.shown_rows = [*dict.fromkeys([*project.question.shown_rows, *map(int, rows)])]
