"""Splitting and merging classes. No answer is rewritten, so each can be undone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlalchemy import delete
from sqlalchemy.orm import Session

from labeler.documents import Timestamp
from labeler.errors import ConflictError, InputError, NotFoundError
from labeler.pools.labels.class_names import NONE_OF_THESE, class_key
from labeler.service import audit_log
from labeler.service.access import OPERATOR, Person, editable_project, loaded_project
from labeler.service.answer_log import class_changes, freezes
from labeler.service.answer_log.entries import ClassesNamed
from labeler.service.classes import checked_classes, class_index
from labeler.service.events import Action
from labeler.service.installation import Installation
from labeler.service.jobs import claims, requests
from labeler.service.labeling import leases
from labeler.service.labeling.class_keys import class_keys
from labeler.service.lineage import Class, ClassChange, Lineage, named_classes
from labeler.service.text import checked_name
from labeler.store.models import Checkpoint, Project, Result, User
from labeler.store.states import EntryKind
from labeler.wording import listing, quoted


@dataclass(frozen=True)
class Regrouping:
    id: int
    """Splits, merges and their undoings are numbered from 1."""
    at: Timestamp
    person: str
    old: list[str]
    new: list[str]
    undone: bool
    can_undo: bool
    """Not while a class that it made has been split or merged in turn."""


def split_class(
    site: Installation, actor: Person, name: str, old: str, parts: Sequence[str]
) -> Project:
    """Answers for the old class now allow each of its parts, and still rule out all others."""
    if len(parts) < 2:
        raise InputError(f"Name at least two classes to split {quoted(old)} into.")
    return _regroup(site, actor, name, [old], parts, Action.CLASS_SPLIT)


def merge_classes(
    site: Installation, actor: Person, name: str, old: Sequence[str], new: str
) -> Project:
    if len(set(map(class_key, old))) < 2:
        raise InputError("Name at least two different classes to merge.")
    return _regroup(site, actor, name, old, [new], Action.CLASSES_MERGED)


def name_the_unfit(
    site: Installation, actor: Person, name: str, new: str, only_some: bool = False
) -> Project:
    """Make a class of the items that fit none, or of some of them: the engine then asks which."""
    parts = [new, NONE_OF_THESE] if only_some else [new]
    return _regroup(site, actor, name, [NONE_OF_THESE], parts, Action.CLASS_MADE)


def undo_regrouping(site: Installation, actor: Person, name: str, id_: int | None) -> Project:
    """Without an id, the latest that stands. Answers given since are kept."""
    with site.database.write() as session:
        project = editable_project(session, actor, name)
        listed = [one for one in _listed(session, project) if id_ in (None, one.id)]
        if id_ is None:
            listed = [one for one in listed if not one.undone]
        if not listed:
            raise NotFoundError(f"{project.name!r} has no such split or merge to undo.")
        if listed[0].undone:
            raise ConflictError("That change has been undone already.")
        if not listed[0].can_undo:
            raise ConflictError(
                f"{listing(listed[0].new)} changed again since. Undo the later change first."
            )
        change = _reverse(project, _logged(session, project)[listed[0].id][1])
        _carry_out(site, session, project, actor, change, undoes=listed[0].id)
        return project


def regroupings(site: Installation, actor: Person, name: str) -> list[Regrouping]:
    """Newest first."""
    with site.database.read() as session:
        return _listed(session, loaded_project(session, actor, name))


def _logged(session: Session, project: Project) -> dict[int, tuple[ClassesNamed, ClassChange]]:
    logged = class_changes.logged(session, project)
    return dict(enumerate((one for one in logged if one[0].kind == EntryKind.CLASSES_REGROUPED), 1))


def _listed(session: Session, project: Project) -> list[Regrouping]:
    logged, today = _logged(session, project), set(Lineage.of(project).codes)
    undone = {entry.undoes for entry, _ in logged.values()}
    return [
        Regrouping(
            *(number, entry.at),
            session.get_one(User, entry.user_id).name if entry.user_id else OPERATOR.name,
            *([one.name for one in change.old], [one.name for one in change.new]),
            number in undone,
            number not in undone and all(one.code in today for one in change.new),
        )
        for number, (entry, change) in reversed(logged.items())
        if entry.undoes is None
    ]


def _regroup(
    site: Installation,
    actor: Person,
    name: str,
    old: Sequence[str],
    new: Sequence[str],
    action: Action,
) -> Project:
    new = [checked_name(one, "A class name") for one in new]
    with site.database.write() as session:
        project = editable_project(session, actor, name)
        none = Lineage.of(project).none_place
        if project.question.multilabel and action == Action.CLASS_MADE:
            raise ConflictError("With tags, add a new tag instead.")
        if none is None and action == Action.CLASS_MADE:
            raise ConflictError(f"Nobody has answered {quoted(NONE_OF_THESE)} yet.")
        places = sorted({class_index(project, one) for one in old})
        ending = [class_changes.class_at(project, place) for place in places]
        logged, undoes = _logged(session, project), None
        if earlier := _reversed_by(logged, ending, new):
            change, unfit = _reverse(project, logged[earlier][1]), []
            # To take back an undoing is to make the change anew.
            undoes = None if logged[earlier][0].undoes else earlier
        else:
            change = ClassChange(ending, _successors(project, ending, new))
            is_none = class_key(NONE_OF_THESE).__eq__
            unfit = [one.code for one in change.new if is_none(class_key(one.name))]
        _carry_out(site, session, project, actor, change, action, unfit, undoes)
        return project


def _successors(project: Project, old: list[Class], names: Sequence[str]) -> list[Class]:
    """The first takes the old place and the others go last, so other classes keep their colours."""
    code, last = class_changes.next_code(project), len(project.question.classes) - len(old)
    recall = max((one.recall for one in old if one.recall), default=None)
    return [
        Class(code + at, name, last + at if at else old[0].place, recall)
        for at, name in enumerate(names)
    ]


def _reversed_by(
    logged: dict[int, tuple[ClassesNamed, ClassChange]], old: list[Class], new: Sequence[str]
) -> int | None:
    """The change that this one takes back. Its classes return, and with them their answers."""
    codes, names = {one.code for one in old}, sorted(new)
    for number, (_, change) in reversed(logged.items()):
        if (made := {one.code for one in change.new}) & codes:
            is_reverse = made == codes and sorted(one.name for one in change.old) == names
            return number if is_reverse else None
    return None


def _reverse(project: Project, change: ClassChange) -> ClassChange:
    lineage = Lineage.of(project)
    places = {lineage.codes.index(one.code) for one in change.new}
    # There is only ever one "none of these": a newer one joins that which returns.
    if lineage.none_place is not None and any(one.code in lineage.unfit for one in change.old):
        places.add(lineage.none_place)
    ending = [class_changes.class_at(project, place) for place in sorted(places)]
    last = len(project.question.classes) - len(ending)
    returning = [
        replace(one, place=min(one.place, last + at))
        for at, one in enumerate(sorted(change.old, key=lambda one: one.place))
    ]
    return ClassChange(ending, returning)


def _carry_out(
    site: Installation,
    session: Session,
    project: Project,
    actor: Person,
    change: ClassChange,
    action: Action = Action.REGROUPING_UNDONE,
    unfit: Sequence[int] = (),
    undoes: int | None = None,
) -> None:
    now, ending = site.now(), {one.name for one in change.old}
    if requests.busy(session, project, now):
        raise ConflictError(f"{project.name!r} has a job under way. Try when it has ended.")
    staying = [name for name in project.question.classes if name not in ending]
    checked_classes([*staying, *(one.name for one in change.new)], project.question.multilabel)
    keys = class_keys(named_classes(project), project.question.class_keys)
    leases.release(session, project, now)
    class_changes.apply(session, project, now, actor, change, unfit, undoes)
    project.question.class_keys = class_keys(named_classes(project), keys)
    project.question.drawn_classes = []
    project.raise_inputs_version()
    freezes.forget_all(session, project, now, actor)
    _discard_results(session, project)
    audit_log.record(session, now, actor, action, change.words, project)


def _discard_results(session: Session, project: Project) -> None:
    """They go by places that now mean other classes. So does any work that is under way."""
    for table in (Result, Checkpoint):
        session.execute(delete(table).where(table.of(project.question)))
    claims.restart_standing(session, project)
