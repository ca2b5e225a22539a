"""Several questions about one pool, answered together by simulated oracles."""

from collections.abc import Sequence

from labeler.loop import together
from labeler.studies.simulation.replay import Replay


def replies_until_stable(replays: Sequence[Replay], budget: int) -> list[int | None]:
    """For each question, the reply from which its guarantee held. It ends once all of them do."""
    loops = [replay.loop for replay in replays]
    since: list[int | None] = [None] * len(loops)
    for turn in range(budget):
        done = [count is not None for count in since]
        if all(done) or not (
            chosen := together.next_query(done, turn, lambda at: loops[at].propose())
        ):
            break
        own, query = chosen
        loops[own].note_asked(query)
        is_random = together.is_random_for_others(query.phase, query.uniform_draw)
        for at, replay in enumerate(replays):
            replay.answer(query.item, query.uniform_draw if at == own else is_random)
        if loops[1:]:
            together.refit_if_due(loops, turn + 1)
        else:
            loops[0].refit_if_due()
        since = [
            (count or turn + 1) if loop.guarantee().holds else None
            for loop, count in zip(loops, since, strict=True)
        ]
    return since
