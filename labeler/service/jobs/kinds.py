"""The kinds of job: those that every project has standing, and imports."""

from typing import NamedTuple

from labeler.store import states

ANSWERED = "answered"
FIT = "fit"
COMPLETED = "completed"
HISTORY = "history"
CURRENT = (ANSWERED, FIT, COMPLETED)
"""These say where a project stands now."""
STANDING = (*CURRENT, HISTORY)
FOLLOWS = {COMPLETED: FIT, HISTORY: COMPLETED}
"""These start from another job's result, so they follow that job and not the answers."""
QUICK = (ANSWERED, FIT)
ASK_MODEL = states.ASK_MODEL
"""It may wait on a server for hours, so it holds up no other job, and hands its lane back often."""
SEAL = "seal"
"""A finished batch leaves it. Nobody asks for it, and it is tried until it is done."""
PREPARE = "prepare"
"""An import that measured only a sample leaves it. It has lanes of its own."""
UNASKED = (SEAL, PREPARE)
SIDE_BY_SIDE = (*QUICK, ASK_MODEL, *UNASKED)
"""Of the other kinds, a project starts one at a time, so that it cannot keep every lane."""

DRY_RUN = "dry_run"
"""The option with which an import only says what it would do."""

REMOVE, RESTORE, UNDO = "remove-items", "restore-items", "undo-import"
NEW_GRAPH = ("add-items", "rebuild", REMOVE, RESTORE)
"""These must wait until the pool is prepared."""
OF_THE_POOL = (*NEW_GRAPH, "change-roles", UNDO)
"""These need no question to be named."""


class ImportKind(NamedTuple):
    planner: str
    """Its function, within `labeler.service`. Only the process that runs the job loads it."""
    title: str | None = None
    """On the Data page. Those that create a project have none."""


IMPORTS = {
    "import": ImportKind("importing.items:plan_project"),
    "copy": ImportKind("importing.copying:plan_copy"),
    "add-items": ImportKind("batches.adding:plan_items", "Add items"),
    "import-labels": ImportKind("importing.labels:plan_labels", "Import labels"),
    "import-answers": ImportKind("importing.labels:plan_answers", "Import answers"),
    "import-truth": ImportKind("importing.labels:plan_truth", "Give the truth"),
    "import-suggestions": ImportKind("importing.guesses:plan_guesses", "Import suggestions"),
    "rebuild": ImportKind("importing.features:plan_rebuild", "Switch features or graph"),
    "change-roles": ImportKind("importing.features:plan_roles", "Change column roles"),
    REMOVE: ImportKind("changing.masking:plan_removal", "Remove items"),
    RESTORE: ImportKind("changing.masking:plan_restoring", "Restore items"),
    UNDO: ImportKind("changing.masking:plan_undoing", "Undo an import"),
}
