"""Measuring a project's items anew: other features, another graph, or other column roles.

Items, ids and answers stay as they are.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial

import numpy as np

from labeler.errors import InputError
from labeler.graph import sample
from labeler.graph.spec import GraphSpec
from labeler.pools.features.choice import versions
from labeler.pools.features.embeddings import join_embeddings
from labeler.pools.features.measuring import Measurer
from labeler.pools.kinds.base import FileKind, Kind
from labeler.pools.kinds.folders import FOLDER
from labeler.pools.kinds.texts.kind import WORDS
from labeler.pools.labels.class_names import match_class
from labeler.pools.labels.known_items import KnownItems
from labeler.pools.labels.typed import TypedLabels
from labeler.pools.options import ROLES, ReadOptions
from labeler.pools.pool import Column, Transform
from labeler.pools.read import stored_as_items
from labeler.pools.tables.roles import MEASURED
from labeler.service import arrays
from labeler.service.answer_log import entries, log
from labeler.service.events import Action
from labeler.service.importing import graphs, labels
from labeler.service.importing.plans import Features, Matches, Outcome, Plan, Preview
from labeler.service.importing.stored_measures import StoredMeasures
from labeler.service.items.stored import project_items, stored_parts
from labeler.service.items.views import pool_kind
from labeler.service.jobs.work import Work
from labeler.store.models import Project
from labeler.wording import counted, listing, quoted

FIXED_ROLES = ("id", "image")


def plan_rebuild(work: Work, project: Project) -> Plan:
    """Switch to the features of a model or an embeddings file, or to the option `graph`."""
    reading, graph_option, pool = work.reading(project), work.option("graph"), project.pool
    if not (reading.model or reading.embeddings or graph_option):
        raise InputError("Give a model, an embeddings file or a graph to switch to.")
    spec = GraphSpec(**(graph_option if isinstance(graph_option, dict) else pool.graph))
    plan = Plan(
        Action.FEATURES_CHANGED,
        ", ".join(work.filenames),
        result={"added": 0, "imported_labels": 0},
        changes={"graph": asdict(spec)},
        effect={"graph": pool.graph},
    )
    stored, known = StoredMeasures.of(work.site, project), project_items(work.site, project)
    plan.features, width = Features(stored, spec, _removed(work)), pool.dimensions
    if reading.model or reading.embeddings:
        measurer = measurer_of(work, project, known, known.columns, reading)
        if measurer.items.media:  # Stored copies no longer tell which originals were the same.
            measurer.contents = stored.contents
        plan.features, plan.notes = _fitted(work, project, measurer, spec)
        width = int(measurer.transform["width"])
        plan.effect |= {"items": pool.item_count, "columns": pool.columns}
        plan.stage.append(lambda: _keep_for_undoing(work, stored))
    if reading.embeddings:
        joined, _ = join_embeddings(reading.embeddings, known, reading)
        outcomes = {Outcome.UNMATCHED: joined.rows < 0, Outcome.CHANGED: joined.rows >= 0}
        matches = Matches(outcomes, np.arange(len(joined.rows)), joined.rows)
        plan.preview = Preview(joined.basis, [matches], lambda at: [joined.name(at)])
    features = counted(width, "feature")
    plan.preview.notes = [f"Each item gets {features}, in the graph {spec}. Every answer is kept."]
    return plan


def _keep_for_undoing(work: Work, stored: StoredMeasures) -> None:
    project, job_id, kept = stored.project, work.claim.job_id, arrays.REPLACED
    where = work.site.database, project.id
    arrays.save(*where, kept[arrays.GEOMETRY], job_id, stored.geometry.to_arrays(), compress=True)
    arrays.save(*where, kept[arrays.TRANSFORM], job_id, stored.transform)
    graphs.copy_measures(work, project, f"{kept[arrays.MEASURES]}/{job_id}")


def measurer_of(
    work: Work,
    project: Project,
    known: KnownItems,
    columns: Sequence[Column],
    reading: ReadOptions,
    marks: Mapping[str, str] = {},
) -> Measurer:
    """Of the stored items, with these roles. `marks` are the decimal marks, if they are known."""

    def parts(rows: Iterable[int], name: str) -> Iterator[bytes]:
        return (part.content for part in stored_parts(work.site, project.id, rows, name))

    items = stored_as_items(project.pool.kind, known, columns, parts)
    items.table.decimal, items.table.marks = reading.decimal, dict(marks)
    return Measurer(items, known.ids, reading, work.progress)


def _fitted(
    work: Work, project: Project, measurer: Measurer, graph: GraphSpec
) -> tuple[Features, list[str]]:
    """With the notes on them."""
    removed = _removed(work)
    is_sampled = measurer.size > sample.MOST_ROWS
    measurer.fit(sample.sample_rows(project.seed, measurer.size, removed) if is_sampled else None)
    return Features(measurer, graph, removed), list(measurer.items.table.notes)


def _removed(work: Work) -> Collection[int]:
    with work.site.database.read() as session:
        return log.removed_rows(session, work.claim.project_id)


def plan_roles(work: Work, project: Project) -> Plan:
    """The reading's `roles` are the new ones. A column that becomes `label` gives its labels."""
    known, reading = project_items(work.site, project), work.reading(project)
    columns = _with_roles(known, reading)
    changed = [new for old, new in zip(known.columns, columns, strict=True) if old != new]
    typed = TypedLabels.blank(0)
    notes: list[str] = []
    for name in (name for name, role in changed if role == "label"):
        table = replace(known.table, options=reading, notes=notes)
        typed, _ = labels.typed_in_column(project, table, table.find(name), reading.blank_is_none)
        # A folder such as `unsorted` is no class.
        if name == FOLDER and isinstance(pool_kind(project), FileKind):
            classes = project.question.classes
            typed = typed.renamed(partial(_if_class, classes))
    given = labels.given_labels(project, typed, known.ids)
    compared = labels.compare(work, given, entries.FallbackLabel)
    plan = Plan(
        Action.COLUMNS_CHANGED,
        ", ".join(f"{name} to {role}" for name, role in changed),
        [f"{quoted(name)} {_does(role)}." for name, role in changed] + notes + compared.notes,
        result={"added": 0, "imported_labels": compared.changes},
        preview=Preview("", [compared.matches]),
        labels=compared.to_log(),
        changes={"columns": [column._asdict() for column in columns]},
        effect={"holds": {"imported_labels": len(given)}},
    )
    if _measured(columns) != _measured(known.columns):
        with work.site.database.read() as session:
            transform = arrays.load(
                session, project.id, arrays.TRANSFORM, project.pool.pool_version
            )
        reading = _as_before(pool_kind(project), known, columns, transform, reading)
        measurer = measurer_of(work, project, known, columns, reading)
        plan.features, notes = _fitted(work, project, measurer, GraphSpec(**project.pool.graph))
        plan.notes += [*notes, "The items are measured anew, and the estimates computed again."]
        plan.changes["kind"] = str(measurer.transform["kind"])
    return plan


def _if_class(classes: Sequence[str], name: str) -> str | None:
    return None if match_class(name, classes) is None else name


def _does(role: str) -> str:
    return f"now {ROLES[role]}" if role == "label" else f"is now {ROLES[role]}"


def _measured(columns: Sequence[Column]) -> list[Column]:
    return [column for column in columns if column.role in MEASURED]


def _with_roles(known: KnownItems, reading: ReadOptions) -> list[Column]:
    wanted = {known.table.find(name): role for name, role in reading.roles.items()}
    wanted = {at: role for at, role in wanted.items() if role != known.columns[at].role}
    if not wanted:
        raise InputError("Give at least one column another role than it has.")
    if fixed := [
        known.columns[at].name
        for at, role in wanted.items()
        if role in FIXED_ROLES or known.columns[at].role in FIXED_ROLES
    ]:
        raise InputError(
            f"Items keep their ids and files, so {listing(fixed)} cannot change in that way."
        )
    if len(labels := [known.columns[at].name for at in wanted if wanted[at] == "label"]) > 1:
        raise InputError(f"Only one column can be the label column, not {listing(labels)}.")
    return [
        Column(name, wanted.get(at, "ignored" if labels and role == "label" else role))
        for at, (name, role) in enumerate(known.columns)
    ]


def _as_before(
    kind: Kind, known: KnownItems, columns: list[Column], transform: Transform, reading: ReadOptions
) -> ReadOptions:
    """The options that measure other columns with the project's model and scaling."""
    featurizers, numbers = versions(transform), len(transform.get("fill", ()))
    is_wide_array = numbers > sum(column.role == "number" for column in known.columns)
    if isinstance(kind, FileKind) or "embeddings" in featurizers or is_wide_array:
        raise InputError(
            "The project is measured by its files, an array or your own embeddings, not by its "
            "columns. They can only be shown, hidden or read as labels."
        )
    model = WORDS if "words" in featurizers else transform.get("model")
    has_text = any(column.role == "text" for column in columns)
    is_scaled = numbers and bool(transform["center"].any() or (transform["scale"] != 1).any())
    return replace(
        reading,
        model=str(model) if model and has_text else None,
        standardize=bool(is_scaled) if numbers else None,
    )
