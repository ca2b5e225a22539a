"""The likeliest classes for a question, and pages of items to confirm as one suggested class.

People rubber-stamp, so an answer that takes a suggestion is unverified, and none that saw one
counts toward the standard. The guarantee's validity does not depend on which questions show them.
"""

import random
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from labeler.by_row import held
from labeler.evidence import NO_LABEL
from labeler.guarantee.freeze import in_force
from labeler.models.fit import CONSTANT, Fit
from labeler.service.answer_log.batches import is_being_checked
from labeler.service.items.views import item_at, pool_kind
from labeler.service.labeling.leases import Lease
from labeler.service.labeling.locked_project import LockedProject
from labeler.service.labeling.next_item import spare_budget
from labeler.service.lineage import space_of
from labeler.store.models import Project
from labeler.store.states import QueryState, Status
from labeler.strategies.strategy import BISECTION, HUNT, Query

BLIND = 0.15
"""The share of ordinary questions that show none, so that a check looks like any of them."""
LEAST_CHANCE = 0.02
"""A class that is less likely is only in the way."""

PAGE = 9
"""Each has a digit, and all of a page can still be changed afterwards."""
SHORT_TEXT = 300
"""Characters."""
WORTH_A_LOOK = 0.75
"""Items about this likely to be of the class are mostly right, and still teach the model."""
_LOOKED_AT = 20 * PAGE
_REASON = "Its likeliest class is that of a page to confirm."


def suggestions_for(locked: LockedProject, query: Query) -> list[int]:
    """The likeliest classes, best first, or the tags of the likeliest set.

    None for a draw, a gold question, or an item that was asked before. Only blind answers settle
    an item, so there are none for a search after a freeze either.
    """
    fit, row = _suggesting_fit(locked), int(query.item)
    if fit is None or query.uniform_draw or query.phase not in (BISECTION, HUNT):
        return []
    if not fit.covers(row) or not _may_suggest(locked, row):
        return []
    if query.phase == HUNT and in_force((loop := locked.loop).freezes, loop.known.standard):
        return []
    if fit.space.multilabel:
        return list(fit.space.classes_of(fit.labels[row]))
    # To suggest every class would say nothing, and mark every answer.
    most = len(locked.project.question.classes) - 1
    likeliest = zip(fit.likeliest[row, :most].tolist(), fit.chances[row], strict=False)
    return [label for label, chance in likeliest if label != NO_LABEL and chance >= LEAST_CHANCE]


def suggested_labels(project: Project, suggested: Sequence[int]) -> list[int]:
    """The answers that take a query's suggestion."""
    if project.question.multilabel and suggested:
        return [space_of(project).label_of(suggested)]
    return list(suggested)


def _suggesting_fit(locked: LockedProject) -> Fit | None:
    if not locked.project.show_suggestions:
        return None
    fit = locked.cache.guidance(locked.session, locked.project)
    return None if fit is None or fit.model == CONSTANT else fit


def _may_suggest(locked: LockedProject, row: int) -> bool:
    """Blindness goes by item, so that no reload shows a question both ways."""
    tally = locked.ledger.tally
    if (
        not is_being_checked(locked.project, row)
        or row in tally.removed
        or row in tally.labels
        or row in tally.votes
        or row in tally.tied
        or row in tally.held_out
    ):
        return False
    return random.Random(f"{locked.project.seed}/blind/{row}").random() >= BLIND


def has_grid(project: Project) -> bool:
    """A page confirms one class, so it cannot answer several questions."""
    has_suggestions = project.show_suggestions and len(project.questions) == 1
    return has_suggestions and pool_kind(project).has_grid


def page_with(locked: LockedProject, first: Lease, fills: bool) -> list[Lease]:
    """The person's page for the class that `first` suggests; none if that is no item for one."""
    session, project, leases = locked.session, locked.project, locked.leases
    if not (first.suggested and has_grid(project) and _fits(locked, first.row)):
        return []
    user, label = first.user_id, suggested_labels(project, first.suggested)[0]
    classes = space_of(project).classes_of(label)
    own = [lease for lease in leases.of(user) if lease.in_grid and lease.id != first.id]
    page = [first]
    same = (one for one in own if suggested_labels(project, one.suggested)[0] == label)
    page += [leases.renew(session, one, locked.now) for one in same]
    if not fills or project.status != Status.ACTIVE or user in locked.ledger.set_aside:
        return page
    for row in _likely_rows(locked, label, locked.ledger.skipped_by(user)):
        if len(page) >= PAGE or spare_budget(project, locked.ledgers, leases.holders) <= 0:
            break
        if row not in leases.holders and _may_suggest(locked, row) and _fits(locked, row):
            chosen = first.question, Query(row, HUNT, _REASON)
            page.append(leases.grant(session, user, *chosen, locked.now, classes, in_grid=True))
    return page


def leave_page(locked: LockedProject, user: int) -> None:
    """Give up what was leased only to fill a page."""
    filling = [lease for lease in locked.leases.of(user) if lease.in_grid]
    locked.leases.close(locked.session, filling, QueryState.RELEASED)


def _likely_rows(locked: LockedProject, label: int, skipped: set[int]) -> Iterator[int]:
    if (fit := _suggesting_fit(locked)) is None:
        return
    rows = fit.rows[held(fit.labels) == label]
    rows = rows[np.argsort(np.abs(fit.confidence[rows] - WORTH_A_LOOK), kind="stable")]
    labels = locked.ledger.tally.labels
    free = (row for row in map(int, rows) if row not in labels and row not in skipped)
    yield from islice(free, _LOOKED_AT)


def _fits(locked: LockedProject, row: int) -> bool:
    item = item_at(locked.session, locked.project, row)
    return item.kind.layout == "picture" or sum(map(len, item.texts)) <= SHORT_TEXT
