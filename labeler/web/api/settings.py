"""What a manager decides about a project."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import ConfigDict, Field, create_model

from labeler.errors import InputError
from labeler.graph.spec import GraphSpec
from labeler.service.access import MAX_ID
from labeler.service.projects import managing
from labeler.service.projects.settings import QUESTION_SETTINGS, SETTINGS, TOPOLOGY_PARTS, Setting
from labeler.store.models import Project
from labeler.topology.settings import TopologySettings
from labeler.web.api.conventions.fields import NOT_NULL, Document, Input, Omittable, one_of
from labeler.web.api.conventions.section import Section
from labeler.web.context import actor, site
from labeler.web.guards.rules import managers

section = Section("settings", "The budget, the guidelines, the strategy and quality control.")


class Graph(Input):
    neighbors: int | None = Field(default=None, ge=1, le=MAX_ID)
    """Of a nearest-neighbour graph."""
    radius: float | None = None
    """Makes it a radius graph."""
    bridges: Omittable[bool] = None
    """Whether components are joined."""

    def spec(self) -> GraphSpec:
        if self.neighbors and self.radius is not None:
            raise InputError("A graph has either neighbors or a radius, not both.")
        return GraphSpec(**self.arguments())


def declared(setting: Setting) -> Any:
    """The setting's description and, for a number, its limits."""
    about = f"{setting.label.partition(',')[0]}. {setting.help}"
    least, most = setting.within if setting.within and setting.type is not Mapping else (None, None)
    return Field(description=about, ge=least, le=most)


def _optional(setting: Setting) -> tuple[Any, None]:
    """A field's type and default, as `create_model` takes them."""
    kind: Any = setting.type
    if setting.choices and kind is str:
        kind = Annotated[str, one_of(setting.choices)]
    elif kind is Mapping:
        least, most = setting.within or (None, None)
        kind = dict[str, Annotated[float, Field(ge=least, le=most)]]
    if setting.default is None:
        return Annotated[kind | None, declared(setting)], None
    return Annotated[kind | None, NOT_NULL, declared(setting)], None


def _fields(table: Mapping[str, Setting]) -> Document:
    return {name: _optional(setting) for name, setting in table.items()}


class _Derived(Input):
    # Pydantic would search every module for the source of a class that has none.
    model_config = ConfigDict(use_attribute_docstrings=False)


Topology: Any = create_model("Topology", __base__=_Derived, **_fields(TOPOLOGY_PARTS))
Settings: Any = create_model(
    "Settings",
    __base__=_Derived,
    __doc__="A reply holds every field, but a question's own only if it is named or the only one. "
    "In a request, what is left out stays as it is.",
    topology=(Annotated[Topology | None, NOT_NULL], None),
    **_fields(SETTINGS),
)


def _described(project: Project) -> Document:
    left_out = QUESTION_SETTINGS if project.needs_question else ()
    names = (name for name in Settings.model_fields if name not in left_out)
    return {name: getattr(project.row_with(name), name) for name in names}


@section.operation("GET /projects/<name>/settings", Settings)
@managers
def get_settings(name: str) -> Document:
    """Get a project's settings."""
    return _described(managing.get_project(site(), actor(), name))


@section.operation("PATCH /projects/<name>/settings", Settings)
@managers
def update_settings(name: str, body: Settings) -> Document:
    """Change some of a project's settings."""
    changes = body.arguments()
    if body.topology:
        present = managing.get_project(site(), actor(), name).topology
        changes["topology"] = TopologySettings(**present | body.topology.arguments())
    return _described(managing.update_settings(site(), actor(), name, **changes))
