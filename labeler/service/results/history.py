"""A question's stored snapshots, and the convergence curve that is drawn from them.

The verdict rests on the newest snapshot alone. The others are filled in by a job of their own.
"""

import time
from bisect import bisect
from collections.abc import Mapping
from dataclasses import asdict

from sqlalchemy import delete, select

from labeler.loop.convergence import convergence
from labeler.loop.snapshot import Snapshot
from labeler.loop.steps import Document
from labeler.models.fit import Fit
from labeler.service.results.refresh_run import Run
from labeler.store.models import Checkpoint

_TURN_SECONDS = 5
"""How long one run fills in gaps before other projects, and newer answers, get a turn."""


class History:
    """It gives the run's loop the stored snapshots that still hold. `fits` go by digest."""

    def __init__(self, run: Run, fits: Mapping[str, Fit]) -> None:
        self._run, self._digests = run, run.digests(run.loop.history.checkpoints())
        at_hand = {count: fits[digest] for count, digest in self._digests.items() if digest in fits}
        run.loop.resume(self._still_valid(), at_hand)

    @property
    def missing(self) -> list[int]:
        """The newest first. The others halve the gaps, so that a partial curve spans them all."""
        taken, counts = {one.count for one in self._run.loop.snapshots}, [*self._digests][::-1]
        order = sorted(range(len(counts)), key=lambda back: -(back & -back or len(counts)))
        return [counts[back] for back in order if counts[back] not in taken]

    def take_newest(self) -> None:
        if self._digests and (newest := max(self._digests)) in self.missing:
            self._take(newest)

    def fill_gaps(self) -> None:
        """As far as one turn allows."""
        started = time.monotonic()
        for taken, count in enumerate(self.missing, 1):
            self._take(count)
            if (time.monotonic() - started) / taken * (taken + 1) > _TURN_SECONDS:
                break  # One more would keep a report waiting past the turn's end.

    def curve(self, latest: dict[str, Document], truth: Document | None) -> Document:
        """As a part of the stored verdict."""
        snapshots = [snapshot.to_dict() for snapshot in self._run.loop.snapshots]
        points = self._run.compute(convergence, snapshots, latest, truth)
        return {"convergence": points, "missing_checkpoints": len(self.missing)}

    def _take(self, count: int) -> None:
        run, loop = self._run, self._run.loop
        place = bisect([one.count for one in loop.snapshots], count)
        loop.snapshots.insert(place, loop.history.snapshot_at(count))
        taken = {
            "count": count,
            "digest": self._digests[count],
            "result": asdict(loop.history.draw(place)),
        }
        key = {"project_id": run.project.id, "question": run.project.question.number}
        with run.site.database.write(durable=False) as session:
            run.claim.fence(session)
            session.add(Checkpoint(**key, **taken))

    def _still_valid(self) -> list[Snapshot]:
        """Those whose evidence is unchanged. The others are deleted."""
        run = self._run
        database, own = run.site.database, Checkpoint.of(run.project.question)
        with database.read() as session:
            found = session.scalars(select(Checkpoint).where(own))
            stored = {(taken.count, taken.digest): taken.result for taken in found}
            kept = [stored[key] for key in self._digests.items() if key in stored]
        if len(kept) < len(stored):
            with database.write(durable=False) as session:
                run.claim.fence(session)
                outdated = Checkpoint.count.not_in([taken["count"] for taken in kept])
                session.execute(delete(Checkpoint).where(own, outdated))
        return [Snapshot.from_dict(taken) for taken in kept]
