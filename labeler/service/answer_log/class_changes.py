"""Changes of the classes in the log. The caller holds the project's lock."""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import asdict

from sqlalchemy.orm import Session

from labeler.documents import Label
from labeler.pools.labels.class_names import NONE_OF_THESE, match_class
from labeler.service.access import Person
from labeler.service.answer_log import log
from labeler.service.answer_log.entries import ClassesNamed, ClassesRegrouped
from labeler.service.lineage import Class, ClassChange, Lineage
from labeler.store.models import Entry, Project


def class_at(project: Project, place: int) -> Class:
    question = project.question
    name, code = question.classes[place], Lineage.of(project).codes[place]
    is_positive = name == question.positive_class
    return Class(code, name, place, question.target_recall.get(name), is_positive)


def next_code(project: Project) -> int:
    return len(Lineage.of(project).names)


def is_first_none(project: Project, labels: Iterable[object]) -> bool:
    """Whether "none of these" is among the labels, and is yet to become a class."""
    if project.question.multilabel:
        return False
    typed = list({label for label in labels if isinstance(label, str)})
    return (
        match_class(NONE_OF_THESE, typed) is not None
        and match_class(NONE_OF_THESE, project.question.classes) is None
    )


def add_none(session: Session, project: Project, now: float, actor: Person) -> None:
    """Make "none of these" a class, which it is only from its first use.

    The guarantee's draws still count, since it could be answered all along.
    """
    new = Class(next_code(project), NONE_OF_THESE, len(project.question.classes))
    apply(session, project, now, actor, ClassChange([], [new]), unfit=[new.code])
    project.raise_inputs_version()


def apply(
    session: Session,
    project: Project,
    now: float,
    actor: Person,
    change: ClassChange,
    unfit: Sequence[int] = (),
    undoes: int | None = None,
) -> None:
    """The names have been checked. An old class that is not among the new ones becomes them."""
    lineage, old, new = deepcopy(Lineage.of(project)), change.old, change.new
    gone = {one.code for one in old} - {one.code for one in new}
    touched = {one.code for one in (*old, *new)}
    lineage.codes = [code for code in lineage.codes if code not in touched]
    lineage.names += [""] * (max(touched) + 1 - len(lineage.names))
    for one in sorted(new, key=lambda one: one.place):
        lineage.codes.insert(one.place, one.code)
        lineage.names[one.code] = one.name
        lineage.parts.pop(str(one.code), None)
    lineage.regroupings += bool(gone)
    for code in sorted(gone):
        lineage.parts[str(code)] = [one.code for one in new]
        lineage.ended_at[str(code)] = lineage.regroupings
    lineage.unfit += unfit
    question = project.question
    question.classes = [lineage.names[code] for code in lineage.codes]
    former = lineage.former | {one.name: one.code for one in old}
    lineage.former = {name: code for name, code in former.items() if name not in question.classes}
    question.lineage = asdict(lineage)
    ended = {one.name for one in old}
    recall = {name: share for name, share in question.target_recall.items() if name not in ended}
    question.target_recall = recall | {one.name: one.recall for one in new if one.recall}
    if question.positive_class in ended:  # After a split, the first part takes its place.
        question.positive_class = next((one for one in new if one.is_positive), new[0]).name
    entry_type = ClassesRegrouped if gone else ClassesNamed
    log.append(session, project, now, actor, [entry_type(change.note, undoes)])


def logged(session: Session, project: Project) -> list[tuple[ClassesNamed, ClassChange]]:
    """Oldest first."""
    if not project.question.lineage:
        return []
    # Only an entry about no item can be one, which the index finds.
    own = Entry.row.is_(None), log.of_question(project)
    found = log.find(session, project.id, [ClassesNamed, ClassesRegrouped], *own)
    return [(entry, ClassChange.parse(entry.change)) for entry in found]


class Names:
    """What each stored label was called when it was given, and is called now."""

    def __init__(self, session: Session, project: Project) -> None:
        self._lineage = Lineage.of(project)
        self._until: dict[int, list[tuple[int, str]]] = {}
        self._today: dict[int, Label] = {}
        for entry, change in logged(session, project):
            for one in change.old:
                self._until.setdefault(one.code, []).append((entry.position, one.name))

    def then(self, label: int, position: int) -> Label:
        def name_of(code: int) -> str:
            later = (name for until, name in self._until.get(code, ()) if until > position)
            return next(later, self._lineage.names[code])

        return self._lineage.spelled(label, name_of)

    def today(self, label: int) -> Label:
        if label not in self._today:
            self._today[label] = self._lineage.label_called(label)
        return self._today[label]
