"""What a requested job is given to work with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from labeler.pools.options import ReadOptions
from labeler.progress import Progress
from labeler.service.access import Person, project_by_id
from labeler.service.installation import Installation
from labeler.service.jobs.claims import Claim
from labeler.service.jobs.kinds import DRY_RUN
from labeler.service.lineage import Lineage, question_names
from labeler.store.models import FIRST_QUESTION, Project


@dataclass(frozen=True)
class Request:
    """A job that someone asks for. Each kind's function says which files and options it takes."""

    kind: str
    reading: ReadOptions = field(default_factory=ReadOptions)
    options: Mapping[str, object] = field(default_factory=dict)
    question: int | None = None
    """The number of the one that it is about, if not the one that the caller names."""

    def as_dry_run(self) -> "Request":
        return replace(self, options={**self.options, DRY_RUN: True})


def question_of(arguments: Mapping[str, Any]) -> int:
    """The number of the question that a job works with. Releases 1 and 2 had only one."""
    return int(arguments.get("question", FIRST_QUESTION))


def filenames_of(arguments: Mapping[str, Any]) -> list[str]:
    """Of a job's files. Releases 1 and 2 did not note them."""
    return list(arguments.get("filenames", ()))


def from_files(what: str, filenames: Sequence[str]) -> str:
    return f"{what} from {', '.join(filenames)}" if filenames else what


@dataclass(frozen=True)
class Work:
    site: Installation
    claim: Claim
    files: Mapping[str, Path]
    """By purpose: pool, table, embeddings, labels, truth and so on."""
    progress: Progress
    is_inline: bool = False
    """Whether a command does it, and no worker."""

    @property
    def actor(self) -> Person:
        return Person(**self.claim.arguments["actor"])

    @property
    def filenames(self) -> list[str]:
        return filenames_of(self.claim.arguments)

    def from_files(self, what: str) -> str:
        return from_files(what, self.filenames)

    def option(self, name: str) -> object:
        return self.claim.arguments["options"].get(name)

    def project(self) -> Project:
        with self.site.database.read() as session:
            return project_by_id(session, self.claim.project_id)

    def reading(self, project: Project) -> ReadOptions:
        given = ReadOptions.from_dict(self.claim.arguments["reading"])
        return replace(
            given,
            classes=tuple(project.question.classes),
            questions=question_names(project),
            former_classes=Lineage.of(project).former_places(),
            multilabel=project.question.multilabel,
            table=self.files.get("table", given.table),
            embeddings=self.files.get("embeddings", given.embeddings),
        )
