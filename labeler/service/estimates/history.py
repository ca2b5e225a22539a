"""Keeping a project's stored snapshots in step with its log."""

import time
from collections.abc import Mapping
from itertools import takewhile

from sqlalchemy import delete, select

from labeler.estimation.snapshot import Snapshot
from labeler.sampling.completion.result import Completion
from labeler.service import arrays
from labeler.service.estimates.refresh_run import Run
from labeler.store.models import Checkpoint

_HISTORY_SECONDS = 5
"""How long one run fills in history before other projects, and newer answers, get a turn."""


def extend_history(run: Run, fits: Mapping[str, Completion]) -> bool:
    """Give the run's loop its snapshots, and say whether it has all. `fits` go by digest."""
    digests = run.digests(run.loop.checkpoints())
    _resume(run, digests, fits)
    deadline = time.monotonic() + _HISTORY_SECONDS
    for snapshot in run.loop.catch_up():
        _store(run, run.loop.draw(-1), digests[snapshot.count])
        if time.monotonic() > deadline:
            break
    return len(run.loop.snapshots) == len(digests)


def _resume(run: Run, digests: dict[int, str], fits: Mapping[str, Completion]) -> None:
    """From the snapshots that the log still bears out. Later ones are deleted."""

    project_id, database = run.project.id, run.site.database
    at_hand = {count: fits[digest] for count, digest in digests.items() if digest in fits}
    with database.read() as session:
        found = session.scalars(select(Checkpoint).filter_by(project_id=project_id))
        stored = {(taken.count, taken.digest): taken.result for taken in found}
        kept = [stored[key] for key in takewhile(stored.__contains__, digests.items())]
        if 0 < len(kept) < len(digests):
            last = arrays.load(session, project_id, arrays.LAST_CHECKPOINT, kept[-1]["completion"])
            at_hand |= {kept[-1]["count"]: Completion.from_arrays(last)} if last else {}
    if len(kept) < len(stored):
        with database.write(durable=False) as session:
            run.claim.lock(session)
            outdated = Checkpoint.count.not_in([taken["count"] for taken in kept])
            session.execute(delete(Checkpoint).filter_by(project_id=project_id).where(outdated))
    run.loop.resume([Snapshot.from_dict(taken) for taken in kept], at_hand)


def _store(run: Run, snapshot: Snapshot, digest: str) -> None:
    project_id, database, count = run.project.id, run.site.database, snapshot.count
    version, completion = f"{count}-{run.claim.token}", run.loop.fit(count)
    arrays.save(database, project_id, arrays.LAST_CHECKPOINT, version, completion.to_arrays())
    result = snapshot.to_dict() | {"completion": version}
    with database.write(durable=False) as session:
        run.claim.lock(session)
        session.add(Checkpoint(project_id=project_id, count=count, digest=digest, result=result))
    arrays.keep_only(database, project_id, arrays.LAST_CHECKPOINT, version)
