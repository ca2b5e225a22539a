"""A project's labels at one moment, as the columns of an export."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np
import pyarrow as pa

from labeler.evidence import NO_LABEL
from labeler.models.fit import Fit
from labeler.pools.export import (
    ANSWERS,
    COUNTED,
    NOT_SCREENED,
    NOTE,
    SKIPPED,
    TEST,
    TIE,
    TRAIN,
    WEIGHT,
    export_header,
)
from labeler.pools.formats.table_export import HELD_AS
from labeler.pools.labels.class_names import NONE_OF_THESE
from labeler.pools.pool import Column
from labeler.sampling.shares import answer_weights
from labeler.service.access import Person
from labeler.service.answer_log.batches import all_batches
from labeler.service.answer_log.freezes import project_goal
from labeler.service.answer_log.tally import INFERRED
from labeler.service.installation import Installation
from labeler.service.items.stored import block_batches, row_mask
from labeler.service.lineage import Lineage, space_of
from labeler.service.project_view import results_view
from labeler.service.results.fitting import (
    SUREST,
    exported_fit,
    unchecked_confidence,
    weighed_labels,
)
from labeler.store.item_blocks import ItemColumns
from labeler.store.models import Batch, Project
from labeler.text_arrays import TEXT, with_values


def label_header(project: Project, has_notes: bool = False, has_answers: bool = False) -> list[str]:
    shown, hidden = shown_and_hidden(project)
    # The pool's own `id` is named and then dropped, so that a `pool_id` still reads back as itself.
    ours = sorted(set(range(len(project.pool.columns))).difference(shown, hidden))
    header = export_header(
        [project.pool.columns[at]["name"] for at in ours + shown + hidden],
        len(hidden),
        project.test_items > 0,
        has_notes,
        has_answers,
        project_goal(project).makes_draws,
        project.batch.name is not None,
    )
    return header[:3] + header[3 + len(ours) :]


def shown_and_hidden(project: Project) -> tuple[list[int], list[int]]:
    """The places of the pool's columns. An id column that is called `id` is the export's own."""
    columns = enumerate(Column(**column) for column in project.pool.columns)
    own = [(at, one) for at, one in columns if (one.name.lower(), one.role) != ("id", "id")]
    return [at for at, one in own if one.visible], [at for at, one in own if not one.visible]


@dataclass(frozen=True)
class Labels:
    """A project's labels at one moment."""

    project: Project
    given: dict[int, tuple[int, str, float | None]]
    """By row: the label, its source and its confidence."""
    notes: dict[int, str]
    """Why the model chose the label of an item that has answers, or why an item has none."""
    said: dict[int, list[int]]
    """Each item's answers, oldest first. Empty where they would only repeat the labels."""
    fit: Fit | None
    held_out: np.ndarray
    kept: np.ndarray
    """Whether each row is exported."""
    unscreened: np.ndarray | None
    """Whether each row has no label, where the goal infers none."""
    skipped: set[int]
    unchecked: list[int]
    """The places in the export of the given labels that nobody has checked."""
    weights: dict[int, tuple[int, float]] | None
    """As `answer_weights`, where the goal makes draws."""
    batches: list[Batch]
    """Those that are imported, in the order of their rows."""

    @classmethod
    def of(
        cls, site: Installation, actor: Person, name: str, only_decided: bool = False
    ) -> "Labels":
        with results_view(site, actor, name) as (session, project, ledger, cached):
            judged, tally = cached.judged(session, project), ledger.tally
            said = {row: [vote.label for vote in votes] for row, votes in tally.votes.items()}
            goal, voted = project_goal(project), tally.labels.copy()
            sources = {row: tally.source(row) for row in judged.known.votes}
            given: dict[int, tuple[int, str, float | None]] = {
                row: (label, tally.source(row), tally.support(row))
                for row, label in tally.labels.items()
            }
            unchecked = {row: (tally.labels[row], tally.support(row)) for row in tally.guessed}
            given |= {
                row: (label, sources[row], said[row].count(label) / len(said[row]))
                for row, label in goal.decided(judged.known, voted).items()
                if label != voted.get(row)
            }
            held_out, kept = row_mask(project, tally.held_out), ~row_mask(project, tally.removed)
            skipped = [*ledger.skipped()]
            sample = cached.sample(session, project) if goal.makes_draws else None
            batches = [one for one in all_batches(session, project) if one.stop_row]
        fit = None if only_decided else exported_fit(site, project, judged)
        chances = unchecked_confidence(fit, unchecked)
        given |= {row: (*given[row][:2], chances[row]) for row in unchecked}
        weighed = weighed_labels(fit, judged.known, voted, sources)
        for row, (label, confidence, note) in weighed.items():
            given[row] = label, INFERRED if note else sources[row], confidence
        notes = {row: one.note for row, one in weighed.items() if one.note}
        if not notes and all(len(labels) == 1 for labels in said.values()):
            said = {}
        named = project.named_batch
        within = np.full(len(kept), not named)
        if named:
            within[named.rows.start : named.rows.stop] = True
        kept, unscreened = kept & within, None
        if only_decided:
            kept &= row_mask(project, given)
        elif not goal.infers_labels:
            unscreened = within & ~row_mask(project, given)
            notes = {row: TIE for row in said if row not in given}
        notes = {row: note for row, note in notes.items() if within[row]}
        places = np.flatnonzero(kept).searchsorted([row for row in unchecked if kept[row]]).tolist()
        rows = held_out, kept, unscreened, {row for row in skipped if kept[row]}
        weights = answer_weights(sample) if sample else None
        return cls(project, given, notes, said, fit, *rows, places, weights, batches)

    @cached_property
    def has_notes(self) -> bool:
        if self.unscreened is not None and self.unscreened.any():
            return True
        if self.skipped or self.notes or (none := self._none) is None:
            return bool(self.skipped or self.notes)
        is_inferred = self.fit is not None and none in self.fit.labels
        return is_inferred or any(found[0] == none for found in self.given.values())

    @cached_property
    def header(self) -> list[str]:
        return label_header(self.project, self.has_notes, bool(self.said))

    def columns(self, rows: np.ndarray, items: ItemColumns) -> list[pa.Array]:
        """Those of `header`. `items` are at these ascending rows, and are from `exported_items`."""
        project, by_row = self.project, self._by_row
        label, source, confidence, note = self._inferred(rows)
        if self.unscreened is not None:
            note = _either(self.unscreened[rows], NOT_SCREENED, "")
        ours = [by_row["confidence"].over(confidence, rows)]
        if project.test_items:
            ours.append(_either(self.held_out[rows], TEST, TRAIN))
        if self.has_notes:
            ours.append(by_row[NOTE].over(note, rows))
        if self.said:
            ours.append(by_row[ANSWERS].over(_all("", rows), rows))
        if self.weights is not None:
            ours.append(by_row[COUNTED].over(_all("", rows), rows))
            ours.append(by_row[WEIGHT].over(pa.nulls(len(rows), pa.float64()), rows))
        if self.batches:
            places = np.searchsorted([one.rows.stop for one in self.batches], rows, "right")
            ours.append(pa.array([one.name for one in self.batches], TEXT).take(places))
        first = items.ids, by_row["label"].over(label, rows), by_row["source"].over(source, rows)
        shown = len(self._shown)
        return [*first, *items.cells[:shown], *ours, *items.cells[shown:]]

    @cached_property
    def _shown(self) -> list[int]:
        return shown_and_hidden(self.project)[0]

    @cached_property
    def _none(self) -> int | None:
        return Lineage.of(self.project).none_label

    @cached_property
    def _text(self) -> Callable[[int], str]:
        return cache(partial(space_of(self.project).text, names=self.project.question.classes))

    def _cell(self, label: int) -> str | None:
        if label == NO_LABEL:  # An empty cell of tags would become an empty list.
            return None if self.project.question.multilabel else ""
        return "" if label == self._none else self._text(label)

    def _inferred(self, rows: np.ndarray) -> tuple[pa.Array, pa.Array, pa.Array, pa.Array]:
        """The label, source, confidence and note that the fit alone gives.

        A test item never gets an inferred label, which a model could then be scored against.
        """
        labels, confidence = space_of(self.project).full(len(rows)), np.zeros(len(rows))
        if self.fit:
            at = np.flatnonzero((rows < len(self.fit.labels)) & ~self.held_out[rows])
            labels[at] = self.fit.labels[rows[at]]
            confidence[at] = self.fit.confidence[rows[at]].clip(max=SUREST)
        distinct, places = np.unique(labels, return_inverse=True)
        return (
            pa.array([*map(self._cell, distinct.tolist())], TEXT).take(places),
            _either(labels == NO_LABEL, "", INFERRED),
            pa.array(confidence.round(4), mask=labels == NO_LABEL),
            _either((distinct == self._none)[places], NONE_OF_THESE, ""),
        )

    @cached_property
    def _by_row(self) -> dict[str, "_Sparse"]:
        """By column, the cells of the items that people have had a say on."""

        def answered(label: int) -> str:
            return "" if label == NO_LABEL else self._text(label) or NONE_OF_THESE

        given, weights = self.given.items(), (self.weights or {}).items()
        notes = dict.fromkeys(self.given, "") | self.notes
        notes |= {row: NONE_OF_THESE for row, one in given if one[0] == self._none}
        skipped = (row for row in self.skipped if self.unscreened is None or row in self.given)
        notes |= {row: SKIPPED for row in skipped if row not in self.notes}
        return {
            "label": _Sparse({row: self._cell(one[0]) for row, one in given}),
            "source": _Sparse({row: one[1] for row, one in given}),
            "confidence": _Sparse({row: one[2] and round(one[2], 4) for row, one in given}, float),
            NOTE: _Sparse(notes),
            ANSWERS: _Sparse(
                {row: "; ".join(map(answered, one)) for row, one in self.said.items()}
            ),
            COUNTED: _Sparse({row: answered(one[0]) for row, one in weights}),
            WEIGHT: _Sparse({row: one[1] for row, one in weights}, float),
        }


def exported_items(
    site: Installation, project: Project, kept: np.ndarray, with_cells: bool = True
) -> Iterator[tuple[np.ndarray, ItemColumns]]:
    """Batches of the rows that are kept, and their ids, shown cells and hidden cells."""
    shown, hidden = shown_and_hidden(project) if with_cells else ([], [])
    span = range(kept.argmax(), len(kept) - kept[::-1].argmax()) if kept.any() else range(0)
    for blocks in block_batches(site, project.id, span, only_ids=not with_cells):
        if len(at := np.flatnonzero(kept[blocks.rows[blocks.rows < len(kept)]])):
            yield blocks.rows[at], blocks.columns(at, shown + hidden)


class _Sparse:
    """The cells that a column has in some rows."""

    def __init__(self, cells: Mapping[int, object], kind: type = str) -> None:
        rows = np.fromiter(cells, np.int64, len(cells))
        order = np.argsort(rows)
        self._rows, self._cells = rows[order], pa.array(cells.values(), HELD_AS[kind]).take(order)

    def over(self, others: pa.Array, rows: np.ndarray) -> pa.Array:
        """The column at these ascending rows, with the others where it has no cell."""
        own = np.arange(*self._rows.searchsorted([rows[0], rows[-1] + 1]))
        at = rows.searchsorted(self._rows[own])
        is_kept = rows[at] == self._rows[own]
        return with_values(others, at[is_kept], self._cells.take(own[is_kept]))


def _either(condition: np.ndarray, yes: str, no: str) -> pa.Array:
    return pa.array([no, yes], TEXT).take(condition.astype(np.int8))


def _all(text: str, rows: np.ndarray) -> pa.Array:
    return pa.repeat(pa.scalar(text, TEXT), len(rows))
