"""Bringing in other models' guesses, and taking them out again. They never enter the log."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from sqlalchemy.orm import Session

from labeler.errors import NotFoundError
from labeler.label_space import stored_labels
from labeler.service import arrays, audit_log
from labeler.service.access import Person, editable_project, lock_project
from labeler.service.events import Action
from labeler.service.importing.plans import Matches, Outcome, Plan, row_preview
from labeler.service.installation import Installation
from labeler.service.jobs.work import Work
from labeler.service.lineage import Lineage
from labeler.service.results.guesses import replace_sources
from labeler.service.text import checked_name
from labeler.store.models import Project
from labeler.wording import counted, listing, quoted

if TYPE_CHECKING:
    from labeler.models.guesses.source import Source


def plan_guesses(work: Work, project: Project) -> Plan:
    """File: suggestions. Option: source, its name. Each source replaces any of the same name."""
    from labeler.pools.labels.guesses import check_count, match_file, sources_in
    from labeler.service.items.stored import project_items

    known, path = project_items(work.site, project), work.files["suggestions"]
    classes, earlier = project.question.classes, _names(project.question.guesses)
    matched = match_file(path, known, classes, work.reading(project))
    found = sources_in(matched, path.stem, known, classes)
    if name := str(work.option("source") or "").strip():
        found = found.named(name)
    names = [source.name for source in found.sources]
    check_count(len({*names, *earlier}))
    guesses, rows = matched.codes.max(axis=1), matched.joined.rows
    matches = Matches({Outcome.NEW: guesses >= 0}, np.arange(len(rows)), rows, guesses)
    preview = row_preview(matched.joined, matches)
    preview.notes = [f"The source will be called {listing(names)}."]
    if replaced := [name for name in names if name in earlier]:
        preview.notes += [f"They replace the earlier suggestions from {listing(replaced)}."]
    plan = Plan(Action.SUGGESTIONS_GIVEN, "", found.notes, preview=preview)
    plan.result["suggestions"] = counts = add_sources(work, project, plan, found.sources)
    plan.detail = ", ".join(f"{name}: {counted(counts[name], 'item')}" for name in counts)
    return plan


def add_sources(
    work: Work, project: Project, plan: Plan, sources: Sequence["Source"]
) -> dict[str, int]:
    """Returns how many items each has a guess for."""
    listed: list[dict[str, Any]] = []
    for place, source in enumerate(sources):
        name, version = checked_name(source.name, "A source's name"), f"{work.claim.token}-{place}"
        codes = Lineage.of(project).to_codes(source.labels)
        stored = stored_labels("labels", codes) | {"confidence": source.confidence}
        plan.arrays[arrays.GUESSES, version] = stored
        listed.append({"name": name, "version": version, "items": len(source.rows)})

    def replace_namesakes(_: Session, locked: Project) -> None:
        added = [one | {"shown": len(locked.question.shown_rows)} for one in listed]
        replaced = replace_sources(locked, _names(listed), added)
        plan.outdated_arrays = [(arrays.GUESSES, version) for version in replaced]

    plan.switch.append(replace_namesakes)
    return {one["name"]: one["items"] for one in listed}


def remove_source(site: Installation, actor: Person, name: str, source: str) -> None:
    with site.database.write() as session:
        project = lock_project(session, editable_project(session, actor, name).id)
        listed = project.question.guesses
        if source not in _names(listed):
            held = listing(_names(listed)) if listed else "none"
            raise NotFoundError(f"No suggestions came from {quoted(source)}. The sources: {held}.")
        (version,) = replace_sources(project, [source], [])
        audit_log.record(session, site.now(), actor, Action.SUGGESTIONS_REMOVED, source, project)
    arrays.drop(site.database, project.id, arrays.GUESSES, version)


def _names(listed: Sequence[dict[str, Any]]) -> list[str]:
    return [one["name"] for one in listed]
