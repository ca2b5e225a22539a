"""Finding projects, and changing their settings and status."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from labeler.batch import check_supported
from labeler.errors import ConflictError, InputError
from labeler.pools.labels.class_names import NONE_OF_THESE, match_class, with_names
from labeler.service import audit_log
from labeler.service.access import Person, editable_project, find_project, loaded_project, role_in
from labeler.service.answer_log import class_changes, freezes, log
from labeler.service.answer_log.entries import LabelsOutdated, Require
from labeler.service.classes import checked_classes, class_index, guideline_parts
from labeler.service.events import Action
from labeler.service.installation import Installation
from labeler.service.labeling import leases
from labeler.service.labeling.class_keys import class_keys
from labeler.service.lineage import Class, ClassChange, Lineage, named_classes
from labeler.service.projects.guidelines import supersede
from labeler.service.projects.holding_out import hold_out
from labeler.service.projects.settings import (
    QUESTION_SETTINGS,
    SETTINGS,
    ProjectSettings,
    changes_in_words,
)
from labeler.store.models import Member, Project
from labeler.store.states import Role, Status
from labeler.wording import counted, quoted

_STATUS_ACTIONS: dict[str, Action] = {
    Status.ACTIVE: Action.PROJECT_RESUMED,
    Status.PAUSED: Action.PROJECT_PAUSED,
    Status.ARCHIVED: Action.PROJECT_ARCHIVED,
}


def get_project(site: Installation, actor: Person, name: str) -> Project:
    with site.database.read() as session:
        return find_project(session, actor, name)


def own_role(site: Installation, actor: Person, project: Project) -> str | None:
    with site.database.read() as session:
        return role_in(session, actor, project)


def list_projects(site: Installation, actor: Person) -> list[Project]:
    """Newest first. A member gets their own; an annotator, only those that are under way."""
    wanted = select(Project).where(Project.status != Status.DELETING).order_by(Project.id.desc())
    if not actor.is_manager:
        under_way = Project.status.in_((Status.ACTIVE, Status.PAUSED))
        wanted = wanted.join(Member).where(
            Member.user_id == actor.id, under_way | (Member.role != Role.ANNOTATOR)
        )
    with site.database.read() as session:
        return list(session.scalars(wanted))


def set_status(site: Installation, actor: Person, name: str, status: str) -> Project:
    """Pause, resume or archive. An archived project can be read and exported, not changed."""
    if status not in _STATUS_ACTIONS:
        raise InputError(f"The status is active, paused or archived, not {status!r}.")
    with site.database.write() as session:
        project = loaded_project(session, actor, name, lock=True)
        # Pausing a project that paused itself makes the pause the manager's, which then stays.
        if project.status != status or project.paused_itself_at is not None:
            was_archived = project.status == Status.ARCHIVED
            action = Action.PROJECT_BROUGHT_BACK if was_archived else _STATUS_ACTIONS[status]
            project.status, project.paused_itself_at = status, None
            audit_log.record(session, site.now(), actor, action, project=project)
        if status == Status.ARCHIVED:
            leases.release(session, project, site.now())
        return project


def update_settings(site: Installation, actor: Person, name: str, **changes: Any) -> Project:
    """Change any of `ProjectSettings` except the classes and the graph."""
    return save_settings(site, actor, name, changes)


def add_class(site: Installation, actor: Person, name: str, new: str) -> Project:
    return save_settings(site, actor, name, {}, added=[new])


def rename_class(site: Installation, actor: Person, name: str, old: str, new: str) -> Project:
    return save_settings(site, actor, name, {}, renamed=[(old, new)])


def save_settings(
    site: Installation,
    actor: Person,
    name: str,
    changes: Mapping[str, Any],
    renamed: Sequence[tuple[str, str]] = (),
    added: Sequence[str] = (),
) -> Project:
    """Save everything or nothing. `changes` names the classes as they were before `renamed`."""
    if fixed := {"classes", "multilabel", "graph"} & changes.keys():
        raise InputError(f"The {fixed.pop()} cannot be changed as a setting.")
    with site.database.write() as session:
        project, now = editable_project(session, actor, name), site.now()
        own = renamed or added or changes.keys() & QUESTION_SETTINGS
        one = project if own else project.each_question()[0]
        names = [*one.question.classes, *added]
        for old, new in renamed:
            names[class_index(one, old)] = new
        names = checked_classes(names, one.question.multilabel)
        if renamed:
            parts = guideline_parts(one, changes.get("guidelines", project.guidelines))
            old_names = one.question.classes
            renaming = (with_names(x, old_names, names) if is_own else x for x, is_own in parts)
            changes = {**changes, "guidelines": "".join(renaming)}
        _apply(session, one, now, actor, changes)
        if renamed or added:
            _change_classes(session, one, now, actor, names)
        for other in project.each_question():
            ProjectSettings.of(other)  # The project's settings must suit every question.
        return project


def _apply(
    session: Session, project: Project, now: float, actor: Person, changes: Mapping[str, Any]
) -> None:
    wanted = replace(ProjectSettings.of(project), **changes).columns()
    changed = {
        key: new for key, new in wanted.items() if new != getattr(project.row_with(key), key)
    }
    if any(one.name is not None for one in project.batches):
        check_supported(wanted["goal"], wanted["strategy"])
        if "test_items" in changed:
            raise ConflictError(
                "The test set cannot grow once items come in batches, which are sealed."
            )
    if "budget" in changed:
        _require_enough_budget(session, project, changed["budget"], now)
    if "pause_when_stable" in changed or _raises_a_target(project, wanted):
        project.pause_has_fired = False
    if "test_items" in changed:
        project.test_items = changed["test_items"]
        hold_out(session, project, now, actor)
    for key, new in changed.items():
        row = project.row_with(key)
        for action, detail in changes_in_words(key, getattr(row, key), new):
            audit_log.record(session, now, actor, action, detail, project, row is project.question)
        if key == "guidelines":
            supersede(session, project, now, actor)
        setattr(row, key, new)
    if "answers_per_item" in changed:
        log.append(session, project, now, actor, [Require(project.answers_per_item)])
    elif "standard" in changed:
        freezes.void_if_standard_changed(session, project, now, actor)
    outdated = {"history" if key == "topology" else SETTINGS[key].outdates for key in changed}
    if "history" in outdated:
        project.raise_inputs_version()
    elif "results" in outdated:
        project.revision += 1


def _change_classes(
    session: Session, project: Project, now: float, actor: Person, names: Sequence[str]
) -> None:
    """`names` holds what each class is to be called, and then any new classes."""
    before = project.question.classes
    now_called = dict(zip(before, names, strict=False))
    if (none := Lineage.of(project).none_place) is not None and names[none] != before[none]:
        raise InputError(f"{quoted(before[none])} cannot be renamed. Make a class of it instead.")
    if match_class(NONE_OF_THESE, names) not in (None, match_class(NONE_OF_THESE, before)):
        raise InputError(f"Annotators can always answer {quoted(NONE_OF_THESE)}. Use another name.")
    keys = class_keys(named_classes(project), project.question.class_keys)
    differing = [place for place, name in enumerate(before) if name != names[place]]
    ending = [class_changes.class_at(project, place) for place in differing]
    starting = [replace(one, name=names[one.place]) for one in ending]
    code = class_changes.next_code(project) - len(before)
    starting += [Class(code + at, names[at], at) for at in range(len(before), len(names))]
    if starting:
        class_changes.apply(session, project, now, actor, ClassChange(ending, starting))
    kept = {now_called[old]: key for old, key in keys.items()}
    project.question.class_keys = class_keys(named_classes(project), kept)
    for old, new in now_called.items():
        if old != new:
            project.revision += 1  # The model of a text pool reads the class names.
            detail = f"from {old} to {new}"
            audit_log.record(session, now, actor, Action.CLASS_RENAMED, detail, project)
    for new in project.question.classes[len(before) :]:
        audit_log.record(session, now, actor, Action.CLASS_ADDED, new, project)
    if len(names) > len(before):
        project.raise_inputs_version()
        freezes.forget_all(session, project, now, actor)
        log.append(session, project, now, actor, [LabelsOutdated()])


def _raises_a_target(project: Project, wanted: dict[str, Any]) -> bool:
    recall = wanted["target_recall"].items()
    if wanted["target_margin"] < project.question.target_margin:
        return True
    return wanted["target_accuracy"] > project.question.target_accuracy or any(
        share > project.question.target_recall.get(label, 0) for label, share in recall
    )


def _require_enough_budget(session: Session, project: Project, budget: int, now: float) -> None:
    held = len(leases.sweep(session, project, now))
    if budget < project.spent + held:
        raise ConflictError(
            f"The budget cannot go below {project.spent + held:,}: "
            f"{counted(project.spent, 'answer is', 'answers are')} in and "
            f"{counted(held, 'is', 'are')} being given."
        )
