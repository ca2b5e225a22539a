"""A manager's word on labels and on annotators. Only asking again costs budget."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy.orm import Session

from labeler.documents import Label
from labeler.errors import ConflictError, InputError
from labeler.service import audit_log
from labeler.service.access import (
    Person,
    editable_project,
    loaded_project,
    lock_project,
    require_editable,
)
from labeler.service.answer_log import entries, log
from labeler.service.answer_log.log import find_voter
from labeler.service.classes import label_of
from labeler.service.events import Action
from labeler.service.installation import Installation
from labeler.service.items.item_history import ids_at
from labeler.service.items.views import rows_of
from labeler.service.labeling import leases
from labeler.service.labeling.project_state import stranded_items, team_of
from labeler.service.lineage import label_name
from labeler.service.project_view import manager_view, views
from labeler.store.models import Project
from labeler.wording import counted, label_in_words

MAX_AT_ONCE = 10_000


@dataclass(frozen=True)
class Sent:
    items: int
    answers: int
    """What they will cost."""


def rule(site: Installation, actor: Person, name: str, labels: Mapping[str, Label | None]) -> None:
    """Fix labels by item id, over any answer. None withdraws an earlier ruling."""
    _label(site, actor, name, labels, [entries.Ruling], Action.RULED)


def rule_on_inferred(
    site: Installation, actor: Person, name: str, labels: Mapping[int, Label]
) -> int:
    """Rule on those of these rows that nobody has labeled, and say how many they were.

    A manager who confirms an inferred label must not overrule an answer that came in meanwhile.
    """
    _require_a_few(len(labels))
    ids = dict(zip(labels, ids_at(site, actor, name, list(labels)), strict=True))
    with manager_view(site, actor, name) as seen, site.database.write() as session:
        project = require_editable(lock_project(session, seen.project.id))
        given = seen.cache.ledger(session, project).tally.labels
        unlabeled = {ids[row]: label for row, label in labels.items() if row not in given}
        if unlabeled:
            _log_labels(
                session, project, site.now(), actor, unlabeled, [entries.Ruling], Action.RULED
            )
        return len(unlabeled)


def make_gold(site: Installation, actor: Person, name: str, labels: Mapping[str, Label]) -> None:
    """Rule on items, and use them as gold questions."""
    _label(site, actor, name, labels, [entries.Ruling, entries.Gold], Action.GOLD_MADE)


def retire_gold(site: Installation, actor: Person, name: str, ids: Sequence[str]) -> None:
    """Stop asking these as gold questions. Their labels stay."""
    _mark(site, actor, name, ids, entries.RetireGold, Action.GOLD_RETIRED)


def put_back(
    site: Installation, actor: Person, name: str, ids: Sequence[str] | None = None
) -> None:
    """Offer skipped items, or all of them, to the people who skipped them again."""
    _mark(site, actor, name, ids, entries.PutBack, Action.SKIPS_PUT_BACK)


def send_to_be_asked(site: Installation, actor: Person, name: str, ids: Sequence[str]) -> Sent:
    """Put items before annotators next, labeled or not. Ruled and gold ones are left out."""
    _require_a_few(len(ids))
    with manager_view(site, actor, name) as seen, site.database.write() as session:
        project, now = require_editable(lock_project(session, seen.project.id)), site.now()
        tally, rows = seen.cache.ledger(session, project).tally, rows_of(session, project, ids)
        sent = {id_: rows[id_] for id_ in ids if tally.cost(rows[id_])}
        owed = {*sent.values(), *tally.requested, *tally.unsettled}
        needed, left = sum(map(tally.cost, owed)), project.budget - project.spent
        if sent and needed > left:
            raise ConflictError(
                f"With the items already waiting, that takes {counted(needed, 'answer')}, and the "
                f"budget has {left:,} left. Raise it first."
            )
        if new := {id_: row for id_, row in sent.items() if row not in tally.requested}:
            log.append(session, project, now, actor, map(entries.Requested, new.values()))
            audit_log.record(session, now, actor, Action.ITEMS_SENT, _naming(new), project)
        return Sent(len(sent), sum(map(tally.cost, sent.values())))


def settle_stranded(site: Installation, actor: Person, name: str) -> int:
    """Let the answers given decide the started items that the team or the budget cannot finish."""
    with site.database.read() as session:
        project_id = loaded_project(session, actor, name).id
    with views(site, project_id) as (seen, *_), site.database.write() as session:
        project, now = require_editable(lock_project(session, project_id)), site.now()
        settled: set[int] = set()
        for one in project.each_question():
            ledger = seen.cache.ledger(session, one)
            rows = list(stranded_items(ledger, team_of(session, project.id, ledger)))
            if project.spent == project.budget:
                rows = list(ledger.tally.unsettled)
            log.append(session, one, now, actor, map(entries.Settle, rows))
            settled.update(rows)
        if settled:
            detail = counted(len(settled), "item")
            audit_log.record(session, now, actor, Action.ITEMS_SETTLED, detail, project)
        return len(settled)


def vouch_for_imports(site: Installation, actor: Person, name: str, vouched: bool = True) -> None:
    """Count the labels imported so far as answers; or have all imported ones checked again."""
    with site.database.write() as session:
        project, now = editable_project(session, actor, name), site.now()
        log.append(
            session, project, now, actor, [entries.Vouch() if vouched else entries.Unvouch()]
        )
        action = Action.IMPORTS_VOUCHED_FOR if vouched else Action.VOUCHING_STOPPED
        audit_log.record(session, now, actor, action, project=project)


def set_aside(
    site: Installation, actor: Person, name: str, user_name: str, aside: bool = True
) -> None:
    """Leave one person's answers out of every label, or restore them. The budget stays spent."""
    with site.database.write() as session:
        project, now = editable_project(session, actor, name), site.now()
        voter, person = find_voter(session, project, user_name)
        kind = entries.SetAside if aside else entries.Restore
        log.append(session, project, now, actor, [kind(voter, person if voter < 0 else "")])
        if aside:
            leases.release(session, project, now, voter)
        action = Action.ANSWERS_SET_ASIDE if aside else Action.ANSWERS_RESTORED
        audit_log.record(session, now, actor, action, f"of {person}", project)


def _label(
    site: Installation,
    actor: Person,
    name: str,
    labels: Mapping[str, Label | None],
    kinds: Sequence[type[entries.LabelEntry]],
    action: Action,
) -> None:
    _require_a_few(len(labels))
    with site.database.write() as session:
        project = editable_project(session, actor, name)
        _log_labels(session, project, site.now(), actor, labels, kinds, action)


def _log_labels(
    session: Session,
    project: Project,
    now: float,
    actor: Person,
    labels: Mapping[str, Label | None],
    kinds: Sequence[type[entries.LabelEntry]],
    action: Action,
) -> None:
    rows = rows_of(session, project, labels)
    given = {id_: None if one is None else label_of(project, one) for id_, one in labels.items()}
    for kind in kinds:
        log.append(session, project, now, actor, [kind(rows[id_], given[id_]) for id_ in given])
    said = [
        f"{id_} (ruling withdrawn)"
        if label is None
        else f"{id_} as {label_in_words(label_name(project, label))}"
        for id_, label in given.items()
    ]
    audit_log.record(session, now, actor, action, _naming(said), project)


def _mark(
    site: Installation,
    actor: Person,
    name: str,
    ids: Sequence[str] | None,
    kind: Callable[[Any], entries.LogEntry],
    action: Action,
) -> None:
    if ids is not None:
        _require_a_few(len(ids))
    with site.database.write() as session:
        project, now = editable_project(session, actor, name), site.now()
        rows = [None] if ids is None else list(rows_of(session, project, ids).values())
        log.append(session, project, now, actor, map(kind, rows))
        audit_log.record(
            session, now, actor, action, "all" if ids is None else _naming(ids), project
        )


def _naming(items: Collection[str]) -> str:
    """Every one, so that a search of the audit trail finds it."""
    return (f"{len(items):,} items: " if len(items) > 1 else "") + ", ".join(items)


def _require_a_few(count: int) -> None:
    if not 1 <= count <= MAX_AT_ONCE:
        raise InputError(f"Name from 1 to {MAX_AT_ONCE:,} items at once, not {count:,}.")
