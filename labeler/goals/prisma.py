"""The counts for the screening stage of a PRISMA flow diagram."""

from collections.abc import Collection, Iterable, Mapping, Sequence, Set

from typing_extensions import TypedDict  # Pydantic cannot read `typing`'s before Python 3.12.

from labeler.label_space import ONE_CLASS, LabelSpace


class Prisma(TypedDict):
    identified: int
    removed: int
    """Taken out of the project by a manager, such as duplicates."""
    not_screened: int
    unchecked: int
    """Imported labels that nobody has answered or vouched for. They are in no other count."""
    screened: int
    """The sum of the next three."""
    undecided: int
    """Their answers are tied."""
    included: int | None
    excluded: int | None
    """A class is included if it has a recall target. Without one, both are None."""
    by_class: dict[str, int]


def prisma_counts(
    identified: int,
    removed: int,
    unchecked: Set[int],
    answered: Iterable[int],
    decided: Mapping[int, int],
    sought: Collection[int],
    classes: Sequence[str],
    space: LabelSpace = ONE_CLASS,
) -> Prisma:
    """`answered` are the rows with any answer, and `decided` has each label that people gave."""
    decided = {row: label for row, label in decided.items() if row not in unchecked}
    labels, screened = space.array(decided.values()), len({*answered, *decided})
    included = int(space.has_any(labels, sought).sum())
    return Prisma(
        identified=identified,
        removed=removed,
        not_screened=identified - removed - len(unchecked) - screened,
        unchecked=len(unchecked),
        screened=screened,
        undecided=screened - len(decided),
        included=included if sought else None,
        excluded=len(decided) - included if sought else None,
        by_class=dict(zip(classes, space.counts(labels, len(classes)).tolist(), strict=True)),
    )
