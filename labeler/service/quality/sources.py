"""Judging a project's sources of guesses, and showing a manager where one goes wrong."""

from dataclasses import dataclass

from labeler.advice import Judgment, Mistake
from labeler.documents import Label
from labeler.models.guesses.source import source_named
from labeler.sampling import judging
from labeler.service.access import Person, editable_project
from labeler.service.installation import Installation
from labeler.service.items.views import ItemView, item_at
from labeler.service.lineage import label_name
from labeler.service.project_view import manager_view, results_view
from labeler.service.results.guesses import note_shown, stored_sources


@dataclass(frozen=True)
class ShownMistake:
    item: ItemView
    guess: Label
    answer: Label

    @property
    def document(self) -> Mistake:
        cells = {cell.column: cell.value for cell in self.item.cells}
        return Mistake(self.item.id, self.item.row, cells, self.guess, self.answer)


def judge_sources(site: Installation, actor: Person, name: str) -> Judgment:
    """By every answer so far."""
    with results_view(site, actor, name) as (session, project, _, cache):
        sample, geometry = cache.sample(session, project), cache.geometry(session, project)
    sources = judging.with_copies(stored_sources(site, project), geometry)
    return judging.judge(sample, sources, project.question.classes)


def shown_mistakes(site: Installation, actor: Person, name: str, source: str) -> list[ShownMistake]:
    """A source's mistakes among the items that were shown so far, the latest first."""
    with manager_view(site, actor, name) as (session, project, _, cache):
        sample = cache.sample(session, project)
    own = source_named(stored_sources(site, project), source)
    rows = judging.mistakes_among(sample, own, project.question.shown_rows)
    with site.database.read() as session:
        items = {row: item_at(session, project, row) for row in rows}
    return [
        ShownMistake(
            items[row], *(label_name(project, one[row]) for one in (own.labels, sample.answers))
        )
        for row in rows
    ]


def show_more(site: Installation, actor: Person, name: str, source: str, count: int) -> int:
    """Add up to `count` to `shown_mistakes`, and return how many."""
    with manager_view(site, actor, name) as (session, project, ledger, cache):
        sample, tests = cache.sample(session, project), list(ledger.tally.held_out)
    own, shown = source_named(stored_sources(site, project), source), project.question.shown_rows
    rows = judging.rows_to_show(sample, own, count, shown, tests)
    with site.database.write() as session:
        note_shown(editable_project(session, actor, name), rows)
    return len({*judging.mistakes_among(sample, own, rows)} - {*shown})
