"""What is left of an item's label once a class of it is split.

Until the split, such a class is counted under a *stand-in*: a number that none of today's has.
"""

from collections.abc import Callable, Container, Set
from dataclasses import replace

from labeler.label_space import LabelSpace
from labeler.service.answer_log.entries import ItemEntry, LabelEntry
from labeler.service.answer_log.item_records import is_vote

Places = Callable[[int], tuple[int, ...]]
"""Today's classes that a stand-in allows. Any other class allows only itself."""


class SplitLabels:
    def __init__(self) -> None:
        self._by_row: dict[int, tuple[tuple[int, ...], list[LabelEntry]]] = {}
        """The labels that an item may have, and the entries that gave it the split class."""

    def allowed(
        self, held_out: Container[int], set_aside: Container[int | None]
    ) -> dict[int, tuple[int, ...]]:
        return {
            row: labels
            for row, (labels, given) in sorted(self._by_row.items())
            if row not in held_out and any(one.voter not in set_aside for one in given)
        }

    def take(
        self,
        space: LabelSpace,
        split: Set[int],
        places: Places,
        own: list[ItemEntry],
        label: int | None,
        is_open: bool,
    ) -> list[LabelEntry]:
        """Take the `split` classes out of an item's `own` entries. Returns those that had any."""

        def classes_in(entry: ItemEntry) -> set[int]:
            return set() if (given := _label_of(entry)) is None else set(space.classes_of(given))

        ended = [x for x in own if isinstance(x, LabelEntry) and classes_in(x) & split]
        if not ended:
            return []
        lost = set() if label is None else split & set(space.classes_of(label))
        if label is not None and not lost:
            # Outvoted answers still made up the number, and their other tags still count.
            for entry in ended:
                rest = space.label_of(classes_in(entry) - split) if space.multilabel else None
                own[own.index(entry)] = replace(entry, label=rest)
            return ended
        if label is not None:
            given = [entry for entry in ended if classes_in(entry) & lost]
            self._by_row[ended[0].row] = _with_each_part(space, label, places), given
        parts = {part for x in ended for one in classes_in(x) & split for part in places(one)}
        if is_open or any(classes_in(entry) & parts for entry in own if entry not in ended):
            own[:] = [entry for entry in own if entry not in ended]
        else:
            own[:] = [entry for entry in own if _label_of(entry) is None and not is_vote(entry)]
        return ended

    def withdraw(self, row: int, is_withdrawn: Callable[[ItemEntry], bool]) -> None:
        labels, given = self._by_row.pop(row, ((), []))
        if kept := [entry for entry in given if not is_withdrawn(entry)]:
            self._by_row[row] = labels, kept


def _with_each_part(space: LabelSpace, label: int, places: Places) -> tuple[int, ...]:
    """The label's other classes, with one part at a time of those that were split."""
    each = [places(one) for one in space.classes_of(label)]
    others = [parts[0] for parts in each if len(parts) == 1]
    parts = (part for parts in each if len(parts) > 1 for part in parts)
    return tuple(space.label_of([*others, part]) for part in parts)


def _label_of(entry: ItemEntry) -> int | None:
    return entry.label if isinstance(entry, LabelEntry) else None
