"""Versions of a project's guidelines, and what changed between two."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from labeler.documents import Timestamp
from labeler.service.access import Person, find_project
from labeler.service.answer_log import log
from labeler.service.answer_log.entries import GuidelinesReplaced
from labeler.service.classes import heading_in
from labeler.service.installation import Installation
from labeler.service.text import name_key
from labeler.store.models import Assignment, Entry, Project
from labeler.store.states import QueryState

_WORDS_COMPARED = 400
"""A longer passage is shown as replaced whole, since comparing it would hold up the page."""


@dataclass(frozen=True)
class GuidelineVersion:
    version: int
    since: Timestamp
    text: str


@dataclass(frozen=True)
class Passage:
    text: str
    change: str = ""
    """"added", "removed" or nothing."""


def supersede(session: Session, project: Project, now: float, actor: Person) -> None:
    """Just before the guidelines are replaced. The log keeps each earlier text."""
    entry = GuidelinesReplaced(project.guidelines_version, project.guidelines)
    log.append(session, project, now, actor, [entry])
    project.guidelines_version += 1


def rename_heading(
    session: Session, project: Project, now: float, actor: Person, old: str, new: str
) -> None:
    """The line that starts a question's part."""
    lines = project.guidelines.splitlines(keepends=True)
    is_old = name_key(old).__eq__
    renamed = [
        x.replace(own, new, 1) if is_old(name_key(own := heading_in(x))) else x for x in lines
    ]
    if renamed != lines:
        supersede(session, project, now, actor)
        project.guidelines = "".join(renamed)


def guideline_versions(site: Installation, actor: Person, name: str) -> list[GuidelineVersion]:
    """Newest first."""
    with site.database.read() as session:
        return _versions(session, find_project(session, actor, name))[::-1]


def changes_for(site: Installation, actor: Person, project: Project) -> list[Passage]:
    """Since this person's last reply. Nothing for one who has given none, or is up to date."""
    if project.guidelines_version == 1:
        return []
    replied = Assignment.state.in_((QueryState.ANSWERED, QueryState.SKIPPED))
    own = select(Assignment).filter_by(project_id=project.id, user_id=actor.id)
    with site.database.read() as session:
        if not (last := session.scalar(own.where(replied).order_by(Assignment.id.desc()).limit(1))):
            return []
        about = {"project_id": project.id, "row": last.row, "query_id": last.id}
        seen = session.scalar(select(func.max(Entry.guidelines)).filter_by(**about)) or 1
        if seen >= project.guidelines_version:
            return []
        old = _versions(session, project)[seen - 1].text
    return [] if old == project.guidelines else _changed_lines(old, project.guidelines)


def _changed_lines(old: str, new: str) -> list[Passage]:
    """Word by word."""
    passages: list[Passage] = []
    lines = ([f"{line}\n" for line in text.splitlines()] for text in (old, new))
    for was, now in (pair for pair in _aligned(*lines) if pair[0] != pair[1]):
        words = [re.findall(r"\s+|\S+", text) for text in (was, now)]
        is_short = max(map(len, words)) <= 2 * _WORDS_COMPARED
        for before, after in _aligned(*words) if is_short else [(was, now)]:
            if before == after:
                passages.append(Passage(after))
            else:
                passages += [Passage(before, "removed"), Passage(after, "added")]
    return [passage for passage in passages if passage.text]


def _aligned(old: list[str], new: list[str]) -> list[tuple[str, str]]:
    steps = SequenceMatcher(None, old, new).get_opcodes()
    return [("".join(old[a:b]), "".join(new[c:d])) for _, a, b, c, d in steps]


def _versions(session: Session, project: Project) -> list[GuidelineVersion]:
    versions, since = [], project.created_at
    for entry in log.find(session, project.id, [GuidelinesReplaced], Entry.row.is_(None)):
        versions.append(GuidelineVersion(entry.old_version, since, entry.old_text))
        since = entry.at
    return [*versions, GuidelineVersion(len(versions) + 1, since, project.guidelines)]
