"""Filling a new web process's caches, so that the first annotator does not wait for them."""

import gc
import logging

import numpy as np
from sqlalchemy import select

from labeler.graph.geometry import Geometry
from labeler.service.installation import Installation
from labeler.service.project_view import views
from labeler.store.models import Assignment, Project
from labeler.store.states import Status
from labeler.strategies.names import DEFAULT_STRATEGY
from labeler.strategies.registry import make_strategy

logger = logging.getLogger(__name__)


def warm_up(site: Installation) -> None:
    _compile_strategy()
    # A full collection would stop every request while it walks the libraries' objects.
    gc.collect()
    gc.freeze()
    with site.database.read() as session:
        asked = (
            select(Assignment.project_id).order_by(Assignment.id.desc()).limit(1).scalar_subquery()
        )
        last_used = session.scalar(select(Project.id).filter_by(id=asked, status=Status.ACTIVE))
    if last_used is None:
        return
    try:
        with views(site, last_used) as each:
            for session, project, _, cache in each:
                cache.loop(session, project).propose()
    except Exception:
        logger.exception("a project could not be loaded; the others are served")


def _compile_strategy() -> None:
    """One bisection, on a path of three items."""
    path = Geometry(
        features=np.arange(3.0)[:, None],
        indptr=np.array([0, 1, 3, 4], np.int64),
        indices=np.array([1, 0, 2, 1], np.int32),
        lengths=np.ones(4, np.float32),
        duplicate_of=np.arange(3, dtype=np.int32),
    )
    for name in (DEFAULT_STRATEGY, "s2"):
        strategy = make_strategy(name, path, 0)
        strategy.tell(0, 0)
        strategy.tell(2, 1)
        strategy.ask()
