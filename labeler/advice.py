"""The advice on stopping, as the service, the API, the client, notebooks and simulations get it.

`loop/verdict.py` makes it. Its parts are typed dicts, so they are JSON as they stand, and their
docstrings are the API's descriptions. This module imports none of the numerical stack.
"""

from dataclasses import dataclass, field
from html import escape
from typing import Any, NotRequired

from typing_extensions import TypedDict  # Pydantic cannot read `typing`'s before Python 3.12.

from labeler.targets.choice import LABELS

KEEP_GOING = "keep going"
STABLE = "stable"
EXAMPLES = 12
"""How many of a source's mistakes are shown at a time."""


class Reason(TypedDict):
    text: str
    ok: bool


class RecallFigures(TypedDict):
    target: float
    holds: bool
    at_least: float
    answered: int
    """Items answered as the class."""
    missing_at_most: int


class GuaranteeFigures(TypedDict):
    """These are of the frozen labels. Newer labels in an export keep to the targets."""

    holds: bool
    """Whether every target is met."""
    confidence: float
    standard: str
    """What the labels are compared with: an item's first answer (`one answer`), or `consensus`."""
    standard_answers: int
    """How many of an item's first answers that is the majority of."""
    target_accuracy: float | None
    """It and the next four are null where the goal is to find a class."""
    accuracy_at_least: float | None
    """For tags, it and the target are of the mean F1."""
    wrong_at_most: int | float | None
    """For tags, this and the next two are sums of one minus each item's F1."""
    wrong_allowed: int | float | None
    wrong_found: int | float | None
    """Frozen labels that answers have put right."""
    freeze: int | None
    """Which freeze it rests on, from 1."""
    draws: int
    """Random checks answered."""
    unanswered_draws: int
    """Those skipped or still open, which count as wrong."""
    recall: dict[str, RecallFigures]
    """By class, for each recall target."""
    batch: NotRequired[str]
    """Where items come in batches, the one that all these figures are of."""


class MoreAnswers(TypedDict):
    answers: int
    """How many more are expected, votes and gold questions included."""
    low: int
    """With `high`, a likely range, by the model."""
    high: int


class AccuracyPoint(MoreAnswers):
    target_accuracy: float


class RecallPoint(MoreAnswers):
    target_recall: float


class Forecast(MoreAnswers):
    curve: list[AccuracyPoint]
    """The same for other accuracy targets, ascending."""
    recall_curves: dict[str, list[RecallPoint]]
    """By class, the same for other recall targets."""
    seconds_per_answer: float | None
    """The team's recent pace, without its breaks."""


class Range(TypedDict):
    estimate: float
    low: float
    """With `high`, a likely range, by the model."""
    high: float


class ClassEstimate(TypedDict):
    name: str
    labeled: int
    """Items exported as the class."""
    precision: Range | None
    recall: Range | None
    missing: Range
    """Its items that are exported as another class."""
    weak: bool
    """Whether it has far more mistakes than the accuracy target suggests."""


class Confusion(TypedDict):
    classes: list[str]
    """The two classes. For tags, a tag and its lack, such as `card` and `not card`."""
    items: int
    """How many items were given both."""
    rows: list[int]
    """A few of those items."""


class Agreement(TypedDict):
    """How often two answers to one item are the same, by the repeats that were drawn at random."""

    repeats: int
    agreed: int
    low: float
    """With `high`, a 95% range for the share that agree, among the items that were asked."""
    high: float
    confusions: list[Confusion]
    """The pairs of classes that people differ on most, among all items with several answers."""
    chose_consensus: bool
    """Whether their disagreement made the project go by consensus."""
    answers_per_check: float
    """How many answers it takes to settle an item by the standard."""
    repeatability: float | None
    """The share of the pool on which the standard would be the same with other answers."""
    meaningful_target: float | None
    """Offered where the accuracy target lies above that."""


class SourceRecord(TypedDict):
    name: str
    items: int
    """How many it has a guess for."""
    answered: int
    """How many of those have an answer."""
    agreed: int
    """With those answers. They were picked for being doubtful, so this understates its accuracy."""
    accuracy: float | None
    """Over all its guesses, by the random draws and test items. Null while they are too few."""
    low: float
    """With `high`, a 95% interval for that."""
    high: float


class Estimate(TypedDict):
    estimate: float
    low: float
    """With `high`, an approximate 95% interval."""
    high: float


class ClassScore(TypedDict):
    name: str
    guessed: int
    """How many of the scored items it guesses to be of the class."""
    precision: Estimate | None
    recall: Estimate | None


class MistakeKind(TypedDict):
    guess: str
    answer: str
    share: Estimate
    """Of the scored items."""


class SourceScore(TypedDict):
    """Of the items that a source has guessed. A figure is null with no random draw to go by."""

    name: str
    items: int
    """How many it is scored for."""
    shown: int
    """How many more it has guessed, on which a prompt may have been mended. They are left out."""
    draws: int
    """The answered random draws and test items among the scored ones."""
    accuracy: Estimate | None
    kappa: Estimate | None
    """Cohen's, between its guesses and the answers."""
    classes: list[ClassScore]
    mistakes: list[MistakeKind]
    """The commonest first."""


class Comparison(TypedDict):
    sources: list[str]
    """The two names."""
    items: int
    """How many both are scored for."""
    differ: int
    """On how many of those their guesses differ."""
    lead: Estimate | None
    """The first one's accuracy on those items, minus the second's."""
    better: str | None
    """Null if they cannot be told apart."""


@dataclass(frozen=True)
class Judgment:
    """How right each source of guesses is, as of every answer so far."""

    sources: list[SourceScore]
    comparisons: list[Comparison]
    """One for each pair of sources."""


@dataclass(frozen=True)
class Mistake:
    """An item whose answer is not what a source guessed."""

    id: str
    row: int
    """Its position in the pool, from 0."""
    cells: dict[str, str]
    """As an annotator sees them, by column."""
    guess: str | list[str]
    answer: str | list[str]


@dataclass(frozen=True, repr=False)
class Advice:
    verdict: str
    """`keep going` or `stable`. It reflects every answer so far."""
    headline: str
    reasons: list[Reason]
    guarantee: GuaranteeFigures
    at: int
    """The label count at which it was given."""
    forecast: Forecast | None = None
    """Null while it is too early to say."""
    classes: list[ClassEstimate] = field(default_factory=list)
    suggestions: list[SourceRecord] = field(default_factory=list)
    """How each source of guesses has done."""
    agreement: Agreement | None = None
    """Null until an item has been asked again at random."""
    largest_class: str | None = None
    """Named if it alone would meet the accuracy target."""
    no_shape: bool = False
    """Whether the boundary was examined, and has no confirmed loop."""
    unseen_share: float | None = None
    """The share of the pool in the largest region with no answer."""
    withdrawn: bool = False
    """Whether a guarantee was given earlier, and no longer holds."""
    outlook_is_current: bool = True
    """Whether the forecast, classes and loops reflect every answer too."""
    bought: bool = False
    """Whether the budget ended short of the goal, with `accuracy_at_least` or wider shares."""
    brief: str = ""
    """The headline without its verdict, and without what it says of `agreement`."""
    goal: str = LABELS
    """What the verdict is about."""
    promises_labels: bool = True
    """Whether the goal includes the accuracy target. If not, the verdict is not of the labels."""

    @property
    def is_stable(self) -> bool:
        return self.verdict == STABLE

    def __repr__(self) -> str:
        return " ".join(self._sentences())

    def _repr_html_(self) -> str:
        first, *others = map(escape, self._sentences())
        classes = [
            (one["name"], f"{one['labeled']:,}", _share(one["precision"]), _share(one["recall"]))
            for one in self.classes
        ]
        sources = [
            (one["name"], f"{one['items']:,}", _percent(one["accuracy"]), _interval(one))
            for one in self.suggestions
        ]
        return (
            f"<p><b>{first}</b> {' '.join(others)}</p>"
            + _table(("Class", "Items", "Estimated precision", "Estimated recall"), classes)
            + _table(("Guesses from", "Items", "Accuracy", "95% interval"), sources)
        )

    def _sentences(self) -> list[str]:
        if not self.forecast or not self.forecast["answers"]:
            return [self.headline]
        left = "About {answers:,} more answers are needed ({low:,} to {high:,})."
        return [self.headline, left.format(**self.forecast)]


def _share(value: Range | None) -> str:
    return _percent(value["estimate"] if value else None)


def _interval(record: SourceRecord) -> str:
    return f"{record['low']:.0%} to {record['high']:.0%}"


def _percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.0%}"


def _table(header: tuple[str, ...], rows: list[Any]) -> str:
    def line(tag: str, cells: tuple[str, ...]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    body = "".join(line("td", row) for row in rows)
    return f"<table><thead>{line('th', header)}</thead><tbody>{body}</tbody></table>" * bool(rows)
