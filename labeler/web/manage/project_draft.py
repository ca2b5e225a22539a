"""A project that is not made yet. All of it travels in the preview's form."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from werkzeug.datastructures import MultiDict

from labeler.errors import InputError
from labeler.graph.spec import GraphSpec
from labeler.pools.labels.class_names import without_none
from labeler.pools.options import ReadOptions
from labeler.pools.pool import HIDDEN_ROLES
from labeler.service.jobs.uploads import PURPOSES
from labeler.service.jobs.work import Request
from labeler.service.projects.settings import ProjectSettings
from labeler.store.models import Job, Project
from labeler.targets.choice import FIND
from labeler.web.manage import file_forms, settings_form

TRUTH = "truth"
"""A role of this form's own: the column is ignored, and its cells are the true labels."""

_LAYOUT = ("header", "separator", "encoding", "sheet", "kind")


@dataclass
class Draft:
    fields: dict[str, Any]
    roles: dict[str, str] | None = None
    """By column, those that are not left to be guessed. None until the columns have been shown."""
    were_hidden: dict[str, str] = field(default_factory=dict)
    """The roles of columns that were hidden when the file was read otherwise, until they return."""

    @classmethod
    def posted(cls, form: MultiDict[str, str]) -> "Draft":
        earlier = zip(*map(form.getlist, ("hidden_column", "hidden_role")), strict=False)
        draft = cls(form.to_dict(), None, {_unquoted(name): role for name, role in earlier})
        listed = zip(*map(form.getlist, ("column", "role", "guess")), strict=False)
        roles = {_unquoted(name): role for name, role, guess in listed if role != guess}
        if form.get("layout") == draft.layout:
            draft.roles = roles
        else:  # Another header, separator or sheet may give other columns.
            draft.were_hidden |= {c: r for c, r in roles.items() if r in (*HIDDEN_ROLES, TRUTH)}
        return draft

    @classmethod
    def of_import(cls, project: Project, job: Job) -> "Draft":
        """What was submitted, for another try."""
        reading = ReadOptions.from_dict(job.arguments["reading"])
        settings = ProjectSettings.of(project)
        fields = settings_form.fields_of(settings) | file_forms.fields_of(reading)
        fields |= settings_form.draft_recall_fields(settings.target_recall)
        fields |= job.arguments["uploads"] | {
            "name": project.name,
            "classes": "\n".join(project.question.classes),
            "multilabel": "yes" if settings.multilabel else "",
            "graph": str(settings.graph),
            "bridges": "yes" if settings.graph.bridges else "no",
        }
        truth = job.arguments["options"].get("truth_column")
        # The API can also name columns by options for which the form has no field.
        named = {reading.text_column: "text", reading.image_column: "image", truth: TRUTH}
        roles = {**reading.roles, **dict.fromkeys(reading.ignore_columns, "ignored")}
        return cls(fields, roles | {column: role for column, role in named.items() if column})

    @property
    def layout(self) -> str:
        return json.dumps([self.fields.get(name, "") for name in _LAYOUT])

    @property
    def uploads(self) -> dict[str, str]:
        given = {purpose: id_ for purpose in PURPOSES if (id_ := self.fields.get(purpose))}
        return {"pool": ""} | given

    @property
    def classes(self) -> list[str]:
        """One on each line, or all on one line with commas between."""
        lines = [line for line in self.fields.get("classes", "").splitlines() if line.strip()]
        names = lines[0].split(",") if len(lines) == 1 else lines
        return without_none(name.strip() for name in names if name.strip())

    @property
    def multilabel(self) -> bool:
        return bool(self.fields.get("multilabel") == "yes")

    @property
    def label_map(self) -> Mapping[str, str]:
        return file_forms.label_map(self.fields)

    @property
    def source(self) -> str | None:
        """The project whose classes, settings and members this one is to have."""
        return self.fields.get("source") or None

    @property
    def truth_column(self) -> str | None:
        columns = [name for name, role in (self.roles or {}).items() if role == TRUTH]
        return columns[0] if columns and TRUTH not in self.uploads else None

    def settle_roles(self, columns: Collection[str], offered: dict[str, str]) -> None:
        """Once the columns are known, those that were hidden before are hidden again."""
        back = {name: self.were_hidden.pop(name) for name in columns if name in self.were_hidden}
        if "label" in back.values():  # Only one column can hold the labels.
            offered = dict.fromkeys(offered, "ignored")
        self.roles = offered | back | (self.roles or {})

    def suggest(self, classes: list[str]) -> None:
        """A suggestion replaces an earlier one, but never classes that the manager has typed."""
        if self.fields.get("classes", "").split() in ([], self.fields.get("suggested", "").split()):
            self.fields |= dict.fromkeys(("classes", "suggested"), "\n".join(classes))

    def reading(self) -> ReadOptions:
        roles = {c: "ignored" if role == TRUTH else role for c, role in (self.roles or {}).items()}
        own = file_forms.reading_of(self.fields)
        return replace(own, roles=roles, classes=tuple(self.classes), multilabel=self.multilabel)

    def request(self) -> Request:
        if list((self.roles or {}).values()).count(TRUTH) > 1:
            raise InputError("Only one column can hold the truth.")
        return Request("import", self.reading(), {"truth_column": self.truth_column})

    def settings(self) -> ProjectSettings:
        graph = self.fields.get("graph", "").strip() or str(GraphSpec())
        fields = {"budget": ""} | self.fields
        if fields.get("goal") != FIND:  # The form offers a share to find under that goal alone.
            fields.pop("recall_class_0", None)
        return ProjectSettings(
            self.classes,
            multilabel=self.multilabel,
            graph=GraphSpec.parse(graph, self.fields.get("bridges") != "no"),
            **settings_form.settings_in(fields),
        )


def _unquoted(name: str) -> str:
    """Columns' names travel as JSON, since a form would alter their line breaks."""
    try:
        return str(json.loads(name))
    except (ValueError, RecursionError):
        return name
