"""The answer counts at which the completion is fitted and a snapshot is taken."""

FIRST_CHECKPOINT = 4
SMALLEST_STEP = 4
GROWTH = 10
"""Each step is the count so far divided by this, so the work of all snapshots stays bounded."""


def checkpoints(up_to: int) -> list[int]:
    """Every checkpoint that is at most `up_to`. A longer list starts with any shorter one."""
    counts = []
    count = FIRST_CHECKPOINT
    while count <= up_to:
        counts.append(count)
        count += max(SMALLEST_STEP, count // GROWTH)
    return counts
