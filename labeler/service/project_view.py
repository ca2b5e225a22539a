"""A consistent look at a project and its labels."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from sqlalchemy.orm import Session

from labeler.service.access import Person, loaded_project, project_by_id, viewable_project
from labeler.service.answer_log.cache import ProjectCache
from labeler.service.answer_log.ledger import Ledger
from labeler.service.installation import Installation
from labeler.store.models import Project


class View(NamedTuple):
    session: Session
    project: Project
    ledger: Ledger
    cache: ProjectCache


@contextmanager
def view(site: Installation, project_id: int) -> Iterator[View]:
    """Annotators wait while this is open: copy what is needed, and do slow work afterwards."""
    with site.caches.hold(project_id) as cache, site.database.read() as session:
        project = project_by_id(session, project_id)
        yield View(session, project, cache.ledger(session, project), cache)


@contextmanager
def views(site: Installation, project_id: int) -> Iterator[list[View]]:
    """A `view` of each question, all of the same moment."""
    with site.caches.hold(project_id) as cache, site.database.read() as session:
        each = project_by_id(session, project_id).each_question()
        yield [View(session, one, cache.ledger(session, one), cache) for one in each]


@contextmanager
def manager_view(site: Installation, actor: Person, name: str) -> Iterator[View]:
    with site.database.read() as session:
        project_id = loaded_project(session, actor, name).id
    with view(site, project_id) as seen:
        yield seen


@contextmanager
def results_view(site: Installation, actor: Person, name: str) -> Iterator[View]:
    """For a viewer too."""
    with site.database.read() as session:
        project_id = viewable_project(session, actor, name).id
    with view(site, project_id) as seen:
        yield seen
