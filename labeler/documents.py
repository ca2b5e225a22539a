"""Replies of the HTTP API that the server writes and `labeler.Client` reads.

Their docstrings are the API's descriptions. The service imports this module too, so it leaves
Pydantic unimported until a type is first used with it.
"""

from dataclasses import dataclass, field
from typing import Annotated, Any

from labeler.store.states import DeliveryState, Status
from labeler.timestamp import Timestamp as Timestamp

Label = str | list[str]
"""A class's name or, where a question takes tags, a list of them."""


class _KnownValues:
    """Lists a text's values in the API's description, but lets a later server send others."""

    def __init__(self, *values: str) -> None:
        self.values = [str(value) for value in values]

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> dict[str, Any]:
        return {"type": "string", "enum": self.values}


@dataclass(frozen=True)
class AskedQuestion:
    name: str
    classes: list[str]
    multilabel: bool


@dataclass(frozen=True)
class QuestionStanding(AskedQuestion):
    labeled: int
    """Items with a settled label."""
    verdict: str | None
    """`keep going` or `stable`. Null before the first label."""
    headline: str | None


@dataclass(frozen=True)
class ProjectStatus:
    """What every member may know."""

    name: str
    status: Annotated[str, _KnownValues(*(one for one in Status if one != Status.DELETING))]
    kind: str
    """What its items are, such as `table`, `text` or `image`."""
    classes: list[str]
    """With `none of these`, once someone has answered that. Empty if there are several questions
    and none is named."""
    questions: list[AskedQuestion] = field(default_factory=list, kw_only=True)
    """What is asked about each item."""
    multilabel: bool = field(default=False, kw_only=True)
    """Whether a label is a list of the classes, which are then called tags."""
    guidelines: str
    guidelines_version: int
    budget: int
    """How many answers may be given."""
    spent: int
    """How many have been."""
    items: int
    unprepared: int = field(default=0, kw_only=True)
    """The items that have no features yet. People label the others meanwhile."""
    created_at: Timestamp
    paused_itself_at: Timestamp | None
    """While it is paused because it became stable."""


@dataclass(frozen=True)
class Item:
    id: str
    """The id column as typed, else the row number from 0. An annotator gets a neutral handle,
    unless the project shows ids."""
    cells: dict[str, str]
    """Each cell as typed, by column."""
    picture: str | None
    """The address of the item's picture."""
    media: dict[str, str]
    """By name, the address of each file that is stored of it, such as its `thumbnail`."""


@dataclass(frozen=True)
class Remark:
    """What someone added to an answer or a skip."""

    person: str
    simulated: bool
    note: str
    unsure: bool


@dataclass(frozen=True)
class LabeledItem(Item):
    row: int
    """Its position in the pool, from 0."""
    label: Label | None
    source: str | None
    """`answered`, `imported`, `inferred` or `simulated`."""
    confidence: float | None
    answers: int
    """How many count toward its label."""
    flags: list[str]
    """Of ruled, gold, removed, tied, outweighed, unsettled, disputed, skipped, suggested, outdated
    and test."""
    said: list[Label]
    """The label of each answer that counts, oldest first."""
    notes: list[Remark]
    """Of the answers and skips that stand and have a note or are unsure, oldest first."""


@dataclass(frozen=True)
class OpenQuery:
    id: int
    phase: Annotated[str, _KnownValues("random", "bisection")] | None
    """Null for an annotator, whom it would tell which questions may be gold."""
    item: Item = field(compare=False)
    expires_at: Timestamp = field(compare=False)
    """When the lease ends. Asking again renews it."""
    answered: int = field(compare=False)
    """How many answers the caller has given in the project."""
    suggestions: list[str] = field(compare=False)
    """If the project shows them: the likeliest classes or set of tags. An answer that
    takes a suggestion is marked."""
    suggested_for: str | None = field(default=None, compare=False, kw_only=True)
    """The question whose classes those are, if there are any."""


@dataclass(frozen=True)
class Prediction:
    id: str
    """From the item's id column, else its place from 0."""
    label: Label
    confidence: float
    unfamiliar: bool
    """The item is unlike anything in the pool."""


@dataclass(frozen=True)
class PromptRecord:
    """One version of a prompt, and what has come of it."""

    source: str
    model: str
    prompt: str
    asked: int
    """How many items it has been asked about. Duplicates share one request."""
    guesses: int
    with_confidence: int
    """How many of the guesses came with log probabilities."""
    no_class: int
    """Replies that named no class."""
    refused: int
    """Items that the server refused, at no cost."""
    unanswered: int
    """Items that were sent and have no reply. They may have been paid for."""
    input_tokens: int
    output_tokens: int
    """Both as the server counted them."""


@dataclass(frozen=True)
class TrialReply:
    id: str
    row: int
    text: str
    """What was sent of the item, beside any picture."""
    label: Label | None
    confidence: float | None
    reply: str
    """The start of the reply, or why there is none."""


@dataclass(frozen=True)
class AskPreview:
    """What asking a language model would send."""

    source: str
    """The source that the guesses go to. Each version of a prompt has its own."""
    prompt: str
    cap: int | None
    unsure: bool
    retry: bool
    model: str
    address: str
    columns: list[str]
    """Those that are sent."""
    example: str
    """The id of the item in `request`."""
    example_row: int
    request: dict[str, Any]
    """The whole body of one request."""
    items: int
    """How many items would be sent."""
    input_tokens: int
    output_tokens: int
    """Both are expected, for all those items."""
    tokens_are_measured: bool
    """Whether they rest on the server's counts, as after a trial, or only on the texts' lengths."""
    trial_items: int
    """How many items a trial would send."""
    trial: list[TrialReply]
    """The trial's replies so far."""
    record: PromptRecord
    is_in_use: bool
    """Whether the source holds every guess so far. A trial alone makes no source."""
    notes: list[str]
    approval: str
    """Send it back to say yes to just this."""


@dataclass(frozen=True)
class Webhook:
    id: int
    address: str
    """Without its query, which may be a secret."""
    events: list[str]
    """Empty for all."""
    created_at: Timestamp


@dataclass(frozen=True)
class NewWebhook(Webhook):
    secret: str = field(repr=False)
    """It signs the events, as Standard Webhooks. It is not shown again."""


@dataclass(frozen=True)
class Attempt:
    at: Timestamp
    status: int | None
    """The receiver's HTTP status, if it answered."""
    error: str | None


@dataclass(frozen=True)
class Delivery:
    """One event for one webhook, and what became of it."""

    id: int
    webhook: int
    message_id: str
    """The header `webhook-id` of every attempt."""
    event: str
    body: dict[str, Any]
    state: Annotated[str, _KnownValues(*DeliveryState)]
    created_at: Timestamp
    next_attempt_at: Timestamp | None
    attempts: list[Attempt]
    """The latest 30, oldest first."""
