"""Measuring a project's items anew: other features, another graph, or other column roles.

Items, ids and answers stay as they are.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

from labeler.errors import InputError
from labeler.graph.geometry import Geometry
from labeler.graph.spec import GraphSpec
from labeler.pools.features.choice import versions
from labeler.pools.features.embeddings import join_embeddings
from labeler.pools.kinds.base import FileKind, Kind
from labeler.pools.kinds.folders import FOLDER
from labeler.pools.kinds.texts.kind import WORDS
from labeler.pools.labels.class_names import match_class
from labeler.pools.labels.known_items import KnownItems
from labeler.pools.options import ROLES, ReadOptions
from labeler.pools.pool import Column, Measures, Transform
from labeler.pools.read import refit_features
from labeler.pools.tables.roles import MEASURED
from labeler.service import arrays
from labeler.service.answer_log import entries, log
from labeler.service.classes import labels_of_rows
from labeler.service.events import Action
from labeler.service.importing import labels
from labeler.service.importing.plans import Features, Match, Outcome, Plan, Preview
from labeler.service.items.stored import cell_rows, project_items, stored_parts
from labeler.service.items.views import pool_kind
from labeler.service.jobs.work import Work
from labeler.store.models import Project
from labeler.wording import counted, listing, quoted

FIXED_ROLES = ("id", "image")


def stored_measures(work: Work, project: Project, replaced_by: int | None = None) -> Measures:
    """Today's, or those that the job with this id replaced."""
    return stored_graph(work, project, replaced_by)[1]


def stored_graph(
    work: Work, project: Project, replaced_by: int | None = None
) -> tuple[Geometry, Measures]:
    with work.site.database.read() as session:
        contents = arrays.load(session, project.id, arrays.CONTENTS, project.pool.pool_version)
        if replaced_by:
            stored, transform = (
                arrays.load(session, project.id, arrays.REPLACED[kind], replaced_by)
                for kind in (arrays.GEOMETRY, arrays.TRANSFORM)
            )
            geometry = Geometry.from_arrays(stored)
        else:
            geometry = arrays.load_geometry(session, project)
            transform = arrays.load(
                session, project.id, arrays.TRANSFORM, project.pool.pool_version
            )
    beside = geometry.words, contents.get("fingerprints")
    return geometry, Measures(geometry.features, transform, *beside, layers=geometry.layers)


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
    measures, known = stored_measures(work, project), project_items(work.site, project)
    if reading.model or reading.embeddings:
        contents = measures.contents
        measures, plan.notes = _measure_again(work, project, known, known.columns, reading)
        measures.contents = contents if measures.contents is None else measures.contents
        plan.effect |= {"items": pool.item_count, "columns": pool.columns}
        plan.stage.append(lambda: _keep_for_undoing(work, project))
    if reading.embeddings:
        joined, _ = join_embeddings(reading.embeddings, known, reading)
        matches = (
            Match(Outcome.UNMATCHED, at) if row < 0 else Match(Outcome.CHANGED, at, row)
            for at, row in enumerate(joined.rows.tolist())
        )
        plan.preview = Preview(joined.basis, matches, lambda at: [joined.name(at)])
    features = counted(measures.features.shape[1], "feature")
    plan.preview.notes = [f"Each item gets {features}, in the graph {spec}. Every answer is kept."]
    plan.features = _of_present_rows(work, measures, spec)
    return plan


def _keep_for_undoing(work: Work, project: Project) -> None:
    geometry, measures = stored_graph(work, project)
    replaced = {arrays.GEOMETRY: geometry.to_arrays(), arrays.TRANSFORM: measures.transform}
    for kind, kept in arrays.REPLACED.items():
        arrays.save(work.site.database, project.id, kept, work.claim.job_id, replaced[kind])


def _measure_again(
    work: Work, project: Project, known: KnownItems, columns: Sequence[Column], reading: ReadOptions
) -> tuple[Measures, list[str]]:
    where = work.site, project.id, range(project.pool.item_count)
    rows = cell_rows(*where)

    def parts(name: str) -> Iterator[bytes]:
        return (part.content for part in stored_parts(*where, name))

    kind = project.pool.kind
    return refit_features(kind, columns, known.ids, rows, parts, reading, work.progress)


def _of_present_rows(work: Work, measures: Measures, graph: GraphSpec) -> Features:
    with work.site.database.read() as session:
        return Features(measures, graph, log.removed_rows(session, work.claim.project_id))


def plan_roles(work: Work, project: Project) -> Plan:
    """The reading's `roles` are the new ones. A column that becomes `label` gives its labels."""
    known, reading = project_items(work.site, project), work.reading(project)
    columns = _with_roles(known, reading)
    changed = [new for old, new in zip(known.columns, columns, strict=True) if old != new]
    given: dict[int, int] = {}
    notes: list[str] = []
    for name in (name for name, role in changed if role == "label"):
        table = replace(known.table, options=reading, notes=notes)
        typed, _ = labels.typed_in_column(project, table, table.find(name), reading.blank_is_none)
        # A folder such as `unsorted` is no class.
        if name == FOLDER and isinstance(pool_kind(project), FileKind):
            classes = project.question.classes
            named = {own for own in set(typed) if own and match_class(own, classes) is not None}
            typed = [own if own in named else None for own in typed]
        labels.admit_none(project, typed)
        given = labels_of_rows(project, enumerate(typed), known.ids)
    compared = labels.compare(work, given, entries.FallbackLabel)
    plan = Plan(
        Action.COLUMNS_CHANGED,
        ", ".join(f"{name} to {role}" for name, role in changed),
        [f"{quoted(name)} {_does(role)}." for name, role in changed] + notes + compared.notes,
        result={"added": 0, "imported_labels": compared.changes},
        preview=Preview("", (compared.match(row, row, project) for row in given)),
        labels=compared.to_log(),
        changes={"columns": [column._asdict() for column in columns]},
        effect={"holds": {"imported_labels": len(given)}},
    )
    if _measured(columns) != _measured(known.columns):
        transform = stored_measures(work, project).transform
        reading = _as_before(pool_kind(project), known, columns, transform, reading)
        measures, notes = _measure_again(work, project, known, columns, reading)
        plan.notes += [*notes, "The items are measured anew, and the estimates computed again."]
        plan.changes["kind"] = str(measures.transform["kind"])
        plan.features = _of_present_rows(work, measures, GraphSpec(**project.pool.graph))
    return plan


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
