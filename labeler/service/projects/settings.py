"""What a manager decides about a project.

`ProjectSettings` is the one table of settings. The checks, the commands' options, the forms, the
API's documents and the audit trail's words all come from it. A new setting needs an entry here, a
column of the same name in `store.models`, and a place in `templates/project_settings/page.html`.

`labeler --help` reads the table, so importing this module must load neither NumPy nor SQLAlchemy.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, get_args, get_origin

from labeler.errors import InputError
from labeler.graph.spec import GraphSpec
from labeler.service.text import MAX_GUIDELINES, checked_text
from labeler.strategies.names import DEFAULT_STRATEGY, GUIDED
from labeler.targets.choice import (
    DEFAULT_TARGET_ACCURACY,
    DEFAULT_TARGET_MARGIN,
    GOAL_NAMES,
    LABELS,
    SHAPE,
    require_recall,
    usual_positive,
)
from labeler.topology.settings import TopologySettings
from labeler.voting.standard import AUTO, ONE_ANSWER, STANDARDS
from labeler.wording import counted

if TYPE_CHECKING:
    from labeler.store.models import Project


class Unit(NamedTuple):
    """What a page shows a number in. The commands and the API use the stored number."""

    size: float = 1
    sign: str = ""
    """Follows a number on a page."""
    stored_sign: str = ""
    """Follows a stored number."""


PERCENT = Unit(0.01, "%")
MINUTES = Unit(60, " minutes", " seconds")


@dataclass(frozen=True)
class Setting:
    label: str
    help: str
    words: str = ""
    """What follows "changed" in the audit trail, if not the name. Programs filter by it."""
    within: tuple[float, float] | None = None
    """The least value and the greatest."""
    choices: Mapping[Any, str] = field(default_factory=dict)
    """Each allowed value, with its text on a page."""
    unit: Unit = field(default_factory=Unit)
    outdates: Literal["nothing", "results", "history"] = "nothing"
    """What a worker must compute again after a change. The history includes the results."""
    names_a_class: bool = False
    """Whether its value is one of the project's classes, or None."""

    # These three are read from the dataclass field that the entry describes.
    name: str = ""
    type: Any = None
    default: Any = None
    """`dataclasses.MISSING` where the field has no plain default."""

    @property
    def subject(self) -> str:
        """How a message about it begins."""
        return f"The {self.words.removeprefix('the ')}"

    def check(self, value: Any) -> None:
        if self.choices:
            if value not in self.choices:
                known = ", ".join(map(str, self.choices))
                what = self.words.removeprefix("the ")
                raise InputError(f"There is no {what} {value!r}. Choose from: {known}.")
        elif self.type is str and not self.names_a_class:
            checked_text(value, self.subject, MAX_GUIDELINES)
        elif self.within:
            least, most = self.within
            for number in value.values() if self.type is Mapping else [value]:
                if not least <= number <= most:
                    span = f"{least:,} to {most:,}{self.unit.stored_sign}"
                    raise InputError(f"{self.subject} must be from {span}, not {number:,}.")

    def in_words(self, value: Any) -> str:
        if isinstance(value, bool):
            return "on" if value else "off"
        if isinstance(value, Mapping):
            return ", ".join(f"{key} {self.in_words(value[key])}" for key in value) or "none"
        if value is None:
            return "automatic"
        if self.unit == PERCENT:
            return f"{100 * value:g}%"
        if self.unit == MINUTES:
            return counted(value, "second") if value % 60 else counted(value // 60, "minute")
        return f"{value:,}" if self.name == "budget" else str(value)


@dataclass(frozen=True)
class ProjectSettings:
    classes: Sequence[str]
    budget: Annotated[
        int, Setting("Budget", "How many answers may be given.", within=(1, 1_000_000_000))
    ]
    guidelines: Annotated[
        str,
        Setting(
            "Guidelines",
            'Annotators see these. A line such as "refund: wants money back" describes a class, '
            "to them and to the model.",
            outdates="results",
        ),
    ] = ""
    keywords: Annotated[
        str,
        Setting(
            "Keywords to highlight",
            "Annotators see these words marked. A final * stands for any ending, and a leading - "
            "for a word that speaks against an item: random*, placebo, -rats.",
        ),
    ] = ""
    strategy: Annotated[
        str,
        Setting(
            "Strategy",
            "How the next item is picked.",
            choices={
                GUIDED: "Guided S² (recommended)",
                "s2": "S², as in the paper",
                "passive": "Random order",
            },
            outdates="results",
        ),
    ] = DEFAULT_STRATEGY
    seed: Annotated[
        int,
        Setting("Seed", "Fixes the random choices.", within=(0, 2**31 - 1), outdates="history"),
    ] = 0
    multilabel: bool = field(default=False, kw_only=True)
    """Whether the classes are tags, of which an item may have any number."""
    graph: GraphSpec = field(default_factory=GraphSpec)
    topology: TopologySettings = field(default_factory=TopologySettings)
    answers_per_item: Annotated[
        int,
        Setting(
            "Answers per item",
            "From different people, settled by vote. Each one is paid from the budget.",
            within=(1, 15),
        ),
    ] = 1
    gold_rate: Annotated[
        float,
        Setting(
            "Gold items, %",
            "How often an item with a known label is asked, to check annotators. Paid from the "
            "budget.",
            words="the share of gold questions",
            within=(0, 0.5),
            unit=PERCENT,
        ),
    ] = 0.0
    lease_seconds: Annotated[
        int,
        Setting(
            "Lease, minutes",
            "How long an item waits for its answer before it goes to someone else.",
            words="the lease",
            within=(1, 7 * 24 * 3600),
            unit=MINUTES,
        ),
    ] = 600
    goal: Annotated[
        str,
        Setting(
            "What you need",
            "Label every item, find the items of a class, count each class's share, or map a "
            "class's shape. It decides what is asked, and when the project is done.",
            words="the goal",
            choices=GOAL_NAMES,
            outdates="results",
        ),
    ] = LABELS
    target_accuracy: Annotated[
        float,
        Setting(
            "Target accuracy, %",
            'The share of all the labels that "stable" guarantees to agree with the annotators.',
            within=(0.5, 0.999),
            unit=PERCENT,
            outdates="results",
        ),
    ] = DEFAULT_TARGET_ACCURACY
    target_recall: Annotated[
        Mapping[str, float],
        Setting(
            "Share to find, %",
            "By class, the share of its items that must be found. It replaces all earlier targets.",
            within=(0.01, 0.999),
            unit=PERCENT,
            outdates="results",
        ),
    ] = field(default_factory=dict)
    target_margin: Annotated[
        float,
        Setting(
            "Target margin, %",
            "For the goal count: how near to its estimate each class's share must be shown to be.",
            within=(0.001, 0.25),
            unit=PERCENT,
            outdates="results",
        ),
    ] = DEFAULT_TARGET_MARGIN
    positive_class: Annotated[
        str | None,
        Setting(
            "Class to outline",
            "Diagrams set it against the rest, and the goal shape asks about its boundary. "
            "Without it, the second of two classes or the first of more.",
            words="the class to outline",
            outdates="results",
            names_a_class=True,
        ),
    ] = None
    standard: Annotated[
        str,
        Setting(
            "The guarantee goes by",
            "What the labels are compared with. A majority costs more, and evens out slips. With "
            "several answers per item, it is always theirs. A change starts the checks anew.",
            words="the standard",
            choices={
                AUTO: "Whichever the team's agreement calls for",
                "one-answer": "Each item's first answer",
                "consensus": "The majority of three answers",
            },
            outdates="results",
        ),
    ] = AUTO
    test_items: Annotated[
        int,
        Setting(
            "Test items",
            "Random items to score models on. Paid from the budget. The set can only grow.",
            within=(0, 100_000),
            outdates="history",
        ),
    ] = 0
    pause_when_stable: Annotated[
        bool,
        Setting(
            "Once it is stable",
            "A pause keeps the rest of the budget, and ends if the project stops being stable.",
            words="pausing when stable",
            choices={False: "Keep going", True: "Pause the project"},
            outdates="results",
        ),
    ] = False
    show_ids: Annotated[
        bool,
        Setting(
            "Annotators know an item by",
            "An id such as cats/5.png gives the answer away to annotators.",
            words="showing ids",
            choices={False: "A neutral handle", True: "Its id or file name"},
        ),
    ] = False
    show_suggestions: Annotated[
        bool,
        Setting(
            "Suggestions",
            "Seeing the likeliest classes makes answers quicker. The guarantee checks such "
            "answers, and so takes more of them.",
            words="showing suggestions",
            choices={False: "Off", True: "Show the likeliest classes"},
        ),
    ] = False

    def __post_init__(self) -> None:
        from labeler.pools.labels.class_names import NONE_OF_THESE
        from labeler.service.classes import by_class_name, checked_classes, class_indices

        object.__setattr__(self, "classes", checked_classes(self.classes, self.multilabel))
        recall = by_class_name(self.classes, self.target_recall.items(), "recall targets")
        object.__setattr__(self, "target_recall", recall)
        require_recall(self.goal, recall)
        if (typed := self.positive_class) is not None:
            place = class_indices(self.classes, {typed})[typed]
            object.__setattr__(self, "positive_class", self.classes[place])
        elif self.goal == SHAPE:  # It is named now, or a new class could move it to another.
            place = usual_positive(len(self.classes) - (NONE_OF_THESE in self.classes))
            object.__setattr__(self, "positive_class", self.classes[place])
        for name, setting in SETTINGS.items():
            setting.check(getattr(self, name))
        if self.show_suggestions and self.answers_per_item > 1:
            raise InputError(
                "Suggestions need one answer per item: people who see the same suggestion are no "
                "check on each other."
            )
        if STANDARDS[self.standard] == ONE_ANSWER and self.answers_per_item > 1:
            raise InputError(
                f"With {self.answers_per_item} answers per item, the guarantee goes by their "
                "majority. The standard one-answer needs one answer per item."
            )
        if self.budget < self.answers_per_item:
            raise InputError(
                f"A budget of {self.budget} cannot pay for {self.answers_per_item} answers an item."
            )

    @classmethod
    def of(cls, project: "Project") -> "ProjectSettings":
        names = [setting.name for setting in fields(cls)]
        stored = {name: getattr(project.row_with(name), name) for name in names}
        stored["graph"] = GraphSpec(**project.pool.graph)
        stored["topology"] = TopologySettings(**project.topology)
        return cls(**stored)

    def columns(self) -> dict[str, Any]:
        """The settings as the project's rows hold them."""
        return asdict(self)


def _entries() -> Iterator[Setting]:
    for own in fields(ProjectSettings):
        if get_origin(own.type) is Annotated:
            kind, entry = get_args(own.type)
            words = entry.words or own.name.replace("_", " ")
            kind = str if entry.names_a_class else get_origin(kind) or kind
            yield replace(entry, name=own.name, type=kind, default=own.default, words=words)


SETTINGS = {setting.name: setting for setting in _entries()}
"""All but the classes, `multilabel`, the graph and the topology, which have their own options."""

QUESTION_SETTINGS = (
    *("classes", "multilabel", "goal", "standard", "positive_class"),
    *("target_accuracy", "target_recall", "target_margin"),
)
"""Each question has its own. The others are the whole project's."""

TOPOLOGY_PARTS = {
    part.name: replace(part, default=getattr(TopologySettings, part.name))
    for part in (
        Setting(
            "Complex",
            "How distances are measured for the diagram.",
            words="the complex",
            choices={"ls-lvr": "Locally scaled (LS-LVR)", "p-lvr": "Plain distances (P-LVR)"},
            name="complex",
            type=str,
        ),
        Setting(
            "Neighbours for the local scale",
            "Used by LS-LVR only.",
            words="the neighbours for the local scale",
            within=(1, 2**31 - 1),
            name="neighbors",
            type=int,
        ),
        Setting(
            "Largest scale",
            "Where the diagram ends. Without it, 1.5 for LS-LVR; for P-LVR the data decides.",
            words="the largest scale",
            name="max_scale",
            type=float,
        ),
        Setting(
            "Shortest loop",
            "As a share of the scales, up to 1.",
            words="the shortest loop",
            name="loop_share",
            type=float,
        ),
    )
}
"""The fields of `TopologySettings`, which checks them itself."""


def changes_in_words(name: str, old: Any, new: Any) -> Iterator[tuple[str, str]]:
    """An action and a detail for the audit trail, for each stored value that changed."""
    if name == "topology":
        changed = [(TOPOLOGY_PARTS[part], old.get(part), new[part]) for part in new]
    else:
        changed = [(SETTINGS[name], old, new)]
    for setting, before, after in changed:
        if before != after:
            is_long = setting.type is str and not (setting.choices or setting.names_a_class)
            detail = f"from {setting.in_words(before)} to {setting.in_words(after)}"
            yield f"changed {setting.words}", "" if is_long else detail
