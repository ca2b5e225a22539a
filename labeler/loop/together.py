"""Several questions about one pool. Each has a loop of its own, and a reply answers them all."""

from collections.abc import Callable, Sequence

from labeler.guarantee.freeze import Freeze
from labeler.loop.loop import Loop
from labeler.models.fit import Fit
from labeler.strategies.strategy import Query


def next_query(
    loops: Sequence[Loop], done: Sequence[bool], turn: int, propose: Callable[[int], Query | None]
) -> tuple[int, Query] | None:
    """A question's place, and what `propose` gives for it. Those that are not done take turns."""
    served = [at for at in range(len(loops)) if all(done) or not done[at]]
    for step in range(len(served)):
        if query := propose(at := served[(turn + step) % len(served)]):
            return at, query
    return None


def due_freezes(loops: Sequence[Loop], fits: Sequence[Fit]) -> list[Freeze | None]:
    """For each question, as `Loop.due_freeze`."""
    return [loop.due_freeze(fit) for loop, fit in zip(loops, fits, strict=True)]
