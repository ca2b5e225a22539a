"""What is known of a project's decision boundary: its diagrams, the advice, and examples."""

from labeler.advice import Advice, Range
from labeler.documents import Timestamp
from labeler.service.projects.shares import shares
from labeler.service.quality import examples
from labeler.service.results import published
from labeler.shares import Shares
from labeler.web.api.conventions.fields import Document, Input, Omittable, Output, Paging, page_from
from labeler.web.api.conventions.section import Section
from labeler.web.context import actor, site
from labeler.web.guards.rules import viewers

section = Section("estimates", "The boundary's diagram, its history and the advice on stopping.")
boundary = Section("boundary", "Which classes touch, the closest pairs across, and islands.")


class Betti(Output):
    scales: list[float]
    b0: list[int]
    """Components of two or more items, at each scale."""
    b1: list[int]


class Diagram(Output):
    h1: list[list[float]]
    """Bars as [birth, death], longest first."""
    loops: int
    """How many bars are at least `loop_length` long."""
    loop_length: float
    max_scale: float
    """A bar that dies here is open."""
    approximate: bool
    """Whether landmarks stood in for the items."""
    has_boundary: bool
    """False until there are labels on both sides."""


class ConfirmedLoop(Output):
    classes: list[str]
    """Those on its two sides, or the one tag that it is of."""
    bar: list[float]
    """Its birth and death once the labels are smoothed."""
    carrier: list[int]
    """The rows of the items around it, in order."""


class Confirmation(Output):
    loops: list[ConfirmedLoop]
    """Over all classes, each once, longest first."""
    smallest: int
    """A loop around fewer items than about this could be missed."""


class ClassDiagram(Diagram):
    labels: int
    """How many labeled items it reflects."""
    revision: int
    """The project's revision that it reflects."""
    lag: int
    """How many answers have come in since."""
    computed_at: Timestamp
    betti: Betti
    carriers: list[list[int]]
    """For each loop, the rows of the items around it, in order."""
    cut_edges: Omittable[int] = None
    """Edges of the graph between different labels."""
    model: Omittable[str] = None
    """What inferred the other labels."""
    confirmed_loops: Omittable[int] = None
    """How many have this class on one side."""
    confirmed_bars: Omittable[list[int | None]] = None
    """For each confirmed loop of this class, its position in `h1`; null where noise hides it."""
    sureness: Omittable[list[float]] = None
    """With the goal shape: for the ten longest loops, the share of plausible labelings with it."""


class Estimate(ClassDiagram):
    confirmed_loops: Omittable[int] = None
    """Loops that belong to the boundary, over all classes. Not in the answered estimate."""
    confirmation: Omittable[Confirmation] = None
    positive_class: Omittable[str] = None
    """With more than two classes."""
    per_class: Omittable[dict[str, ClassDiagram]] = None
    """With more than two classes."""


class Failure(Output):
    job: str
    reason: str


class Distances(Output):
    loops: int
    to_latest: float
    """The bottleneck distance to the newest estimate of its kind."""
    band: Omittable[float] = None
    """A diagram that may move no farther than this has settled."""
    to_truth: float | None


class Moment(Output):
    count: int
    """How many answers and imported labels had come in."""
    labels: int
    """How many items had a label."""


class Movement(Output):
    distance: float
    """A bottleneck distance that few plausible labelings' diagrams exceed. It is an estimate."""
    share: float
    """The same beside the diagram's size. It has settled at 0.1."""


class ConvergencePoint(Moment):
    may_move: Movement | None
    """How far the completed diagram could still move, where the verdict waits for it."""
    confirmed_loops: int | None
    """How many had the positive class on one side."""
    answered: Distances | None
    completed: Distances | None


class Checkpoint(Moment):
    confirmation: Confirmation | None
    answered: Diagram | None
    completed: Diagram | None


class ProjectChange(Output):
    count: int
    """How many answers and imported labels had come in."""
    log_position: int
    what: str
    detail: str


class ClassScore(Output):
    name: str
    items: int
    """Among those scored."""
    precision: Range | None
    recall: Range | None


class HeldOutScore(Output):
    items: int
    drawn_from: int
    """How many items the pool had at the last draw."""
    answered: int
    scored: int
    """The start of the draw that is answered, once there is a model."""
    unanswered: int
    """Those of them that were skipped or are tied. They count as wrong."""
    correct: int
    accuracy: Range | None
    """Of the inferred labels, with its exact 95% range."""
    classes: list[ClassScore]


class Estimates(Output):
    revision: int
    """The project's own, which every change to an estimate's inputs raises."""
    positive_class: str
    answered: Estimate | None
    """From the answered items alone."""
    completed: Estimate | None
    """With the other items' labels inferred."""
    truth: Estimate | None
    """Where the project has a truth file."""
    advice: Advice | None
    convergence: list[ConvergencePoint]
    """At each checkpoint, then now."""
    missing_checkpoints: int
    """How many earlier ones a worker has yet to add to `convergence` and to the history."""
    changes: list[ProjectChange]
    """To the pool, classes or features. Each redrew all checkpoints."""
    test: HeldOutScore | None
    """Where the project has a test set."""
    failures: list[Failure]
    """Computations that failed, and will be tried again."""


class Piece(Output):
    edges: int
    items: int
    """How many items those edges join."""
    pairs: list[list[str]]
    """The ids of the closest pairs across, in the order of the classes."""


class Contact(Output):
    classes: list[str]
    edges: int
    """Edges of the graph between the two classes, inferred labels included."""
    overlap: float
    """From 0 to 1: how far the classes lie among each other, or may."""
    overlapping: bool
    """False where the boundary is clean."""
    piece_count: int
    pieces: list[Piece]
    """The largest, largest first."""


class Island(Output):
    label: str
    inside: str
    """The class around it."""
    ids: list[str]
    cost: int
    """The answers that it takes to ask about its items."""
    sent: bool
    """Whether its items wait to be asked."""


class Boundary(Output):
    revision: int | None
    """The project's revision that it reflects."""
    computed_at: Timestamp | None
    """Null before the first result."""
    labels: int
    """How many labeled items it reflects."""
    class_sizes: dict[str, int]
    """Items by class, inferred labels included."""
    contact_count: int
    """How many pairs of classes touch."""
    contacts: list[Contact]
    """The hundred largest, largest first."""
    island_count: int
    islands: list[Island]
    """Up to twenty that are not ruled on."""


class OfClass(Input):
    positive_class: Omittable[str] = None
    """The class to set against the rest."""


class ByColumn(Input):
    by: Omittable[str] = None
    """The column whose values are the groups. Annotators need not see it."""


class HistoryOfClass(OfClass, Paging):
    pass


@section.operation("GET /projects/<name>/estimate", Estimates)
@viewers
def get_estimate(name: str, query: OfClass) -> Document:
    """Get the newest estimates and advice.

    Each is null before its first result. The verdict is always current; the rest may lag. With
    more than ten classes, a class gets its diagrams soon after it is first asked for.
    """
    published.ask_for_diagram(site(), actor(), name, query.positive_class)
    return published.current_estimates(site(), actor(), name, query.positive_class)


@section.operation("GET /projects/<name>/shares", Shares)
@viewers
def get_shares(name: str, query: ByColumn) -> Shares:
    """Get each class's share with its interval, overall and by group."""
    return shares(site(), actor(), name, query.by)


@section.operation("GET /projects/<name>/checkpoints", [Checkpoint])
@viewers
def list_checkpoints(name: str, query: HistoryOfClass) -> Document:
    """List the estimates as they stood at fixed label counts, oldest first."""
    return page_from(published.history(site(), actor(), name, query.positive_class), query)


@boundary.operation("GET /projects/<name>/boundary", Boundary)
@viewers
def get_boundary(name: str) -> Document:
    """Get the classes that touch, the closest pairs across each piece, and the islands.

    Nothing is computed in the request.
    """
    return examples.boundary_document(site(), actor(), name)
