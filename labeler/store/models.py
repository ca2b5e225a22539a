"""The tables. Times are seconds since the Unix epoch; a label is a class's code.

A set of tags stands in a column `tags`, in place of `label`: see `label_columns`.
"""

import secrets
import unicodedata
from typing import Any, ClassVar, cast

from sqlalchemy import (
    JSON,
    BigInteger,
    CheckConstraint,
    ColumnElement,
    Double,
    ForeignKey,
    Index,
    MetaData,
    Text,
    UniqueConstraint,
    event,
    false,
    text,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column, relationship

from labeler.errors import NotFoundError, QuestionNeededError
from labeler.wording import listing

FIRST_QUESTION, FIRST_QUESTION_NAME = 1, "label"


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "ck": "ck_%(table_name)s_%(constraint_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        str: Text,
        float: Double,
        dict[str, Any]: JSON,
        list[str]: JSON,
        list[int]: JSON,
        list[dict[str, Any]]: JSON,
    }


def _unique_where(name: str, condition: str, *columns: str) -> Index:
    where = text(condition)
    return Index(name, *columns, unique=True, sqlite_where=where, postgresql_where=where)


# Caches, cookies and clients remember ids, so SQLite must never hand one out twice.
_NEVER_REUSE_IDS = {"sqlite_autoincrement": True}


class User(Base):
    __tablename__ = "users"
    __table_args__ = (_NEVER_REUSE_IDS,)

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    key: Mapped[str] = mapped_column(unique=True)
    role: Mapped[str]
    password_hash: Mapped[str | None]
    active: Mapped[bool] = mapped_column(default=True)
    simulated: Mapped[bool] = mapped_column(default=False)
    # Part of every sign-in cookie: raising it ends them all.
    sign_in_epoch: Mapped[int] = mapped_column(default=0)
    # Only for an account with an `Identity`: when its access ends, unless the provider renews it.
    access_until: Mapped[float | None]
    created_at: Mapped[float]


class Identity(Base):
    """Who an account's owner is at the provider of single sign-on."""

    __tablename__ = "identities"
    __table_args__ = (UniqueConstraint("issuer", "subject"),)

    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), primary_key=True)
    issuer: Mapped[str]
    subject: Mapped[str]
    # It can change, or pass to someone else, so nobody is known by it.
    email: Mapped[str]
    encrypted_refresh_token: Mapped[str | None]
    # Those of the ID token that came with the refresh token, which a later one must match.
    claims: Mapped[dict[str, Any]]
    # When to ask the provider again. None without a refresh token.
    check_at: Mapped[float | None] = mapped_column(index=True)


class Token(Base):
    __tablename__ = "tokens"
    __table_args__ = (_NEVER_REUSE_IDS,)

    id: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"), index=True)
    name: Mapped[str] = mapped_column(default="")
    # An invitation's role and projects, or the provider's word on a newcomer.
    grants: Mapped[dict[str, Any]] = mapped_column(default=dict)
    # The ids of those who may hold the secret: its maker, and the makers of their way in.
    makers: Mapped[list[int]] = mapped_column(default=list)
    created_at: Mapped[float]
    expires_at: Mapped[float | None]


class Project(Base):
    """One pool, a team and a budget, with what is asked about the items."""

    __tablename__ = "projects"
    __table_args__ = (
        CheckConstraint("spent >= 0 AND spent <= budget", name="within_budget"),
        _NEVER_REUSE_IDS,
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    key: Mapped[str] = mapped_column(unique=True)
    status: Mapped[str]
    created_at: Mapped[float]

    # One statement reads, and locks, the joined rows, so they are always of the same moment.
    pool: Mapped["Pool"] = relationship(lazy="joined", innerjoin=True, cascade="all")
    # A statement that waited for the lock would not see one that was added meanwhile.
    questions: Mapped[list["Question"]] = relationship(
        lazy="selectin",
        cascade="all",
        primaryjoin="and_(Project.id == Question.project_id, ~Question.is_removed)",
        order_by="Question.number",
    )
    batches: Mapped[list["Batch"]] = relationship(
        lazy="selectin",
        cascade="all, delete-orphan",
        primaryjoin="and_(Project.id == Batch.project_id, ~Batch.is_past)",
    )
    # Set only where the database is pinned, so that all that is read there is about this batch.
    named_batch = cast("Batch | None", None)

    guidelines: Mapped[str]
    guidelines_version: Mapped[int] = mapped_column(default=1, server_default="1")
    budget: Mapped[int]
    strategy: Mapped[str]
    seed: Mapped[int] = mapped_column(BigInteger)
    topology: Mapped[dict[str, Any]]
    answers_per_item: Mapped[int]
    gold_rate: Mapped[float]
    lease_seconds: Mapped[int]
    pause_when_stable: Mapped[bool]
    # How many are held out. The log says which.
    test_items: Mapped[int] = mapped_column(default=0, server_default="0")
    keywords: Mapped[str] = mapped_column(default="", server_default="")
    show_ids: Mapped[bool] = mapped_column(default=False)
    show_suggestions: Mapped[bool] = mapped_column(default=False, server_default=false())
    # The secret that turns rows into the handles that annotators get.
    handle_key: Mapped[str] = mapped_column(default=lambda: secrets.token_hex(16))

    spent: Mapped[int] = mapped_column(default=0)
    log_length: Mapped[int] = mapped_column(default=0)
    # Raised by every change to the project's `rows` or leases, so that a process can cache them.
    row_version: Mapped[int] = mapped_column(server_default="0", onupdate=text("row_version + 1"))
    # Raised by every change to an estimate's inputs.
    revision: Mapped[int] = mapped_column(default=0)
    # Raised by those changes that are not labels, which also outdate the history.
    inputs_version: Mapped[int] = mapped_column(default=0)

    # Set for as long as the project stays stable, so that a manager who resumes is not overruled.
    pause_has_fired: Mapped[bool] = mapped_column(default=False, server_default=false())
    # Set until someone changes the status.
    paused_itself_at: Mapped[float | None]

    @property
    def question(self) -> "Question":
        """The one that was named with `about`, or the only one."""
        if self.needs_question:
            raise QuestionNeededError(
                f"{self.name!r} asks several questions: {self.question_names}. "
                "Name the one that you mean (--question)."
            )
        return self.questions[0]

    @property
    def needs_question(self) -> bool:
        """Whether it has several, and none is named."""
        return len(self.questions) > 1

    @property
    def stem(self) -> str:
        """How the names of its files begin."""
        return self.name

    @property
    def batch(self) -> "Batch":
        """The oldest that is not finished, or else the one that was finished last."""
        if self.named_batch is not None or len(self.batches) == 1:
            return self.named_batch or self.batches[0]
        closed = [one for one in self.batches if one.first_row is not None]
        waiting = [one for one in closed if one.finished_at is None and one.item_count != 0]
        if waiting:
            return min(waiting, key=lambda one: one.first_row or 0)
        return max(closed, key=lambda one: (one.finished_at or 0, one.first_row))

    @property
    def question_names(self) -> str:
        return listing([one.name for one in self.questions], len(self.questions))

    @property
    def whole(self) -> "Project":
        """With no question named."""
        return self

    def about(self, question: str | int | None) -> "Project":
        """The same project, whose `question` is the one with this name or number."""
        if question is None:
            return self
        if (found := self.find_question(question)) is None:
            which = f"named {question!r}" if isinstance(question, str) else f"number {question}"
            raise NotFoundError(
                f"{self.name!r} has no question {which}. It asks {self.question_names}."
            )
        return self if len(self.questions) == 1 else cast(Project, _AboutQuestion(self, found))

    def find_question(self, question: str | int) -> "Question | None":
        return next((one for one in self.questions if one.is_called(question)), None)

    def each_question(self) -> list["Project"]:
        return [self.about(one.number) for one in self.questions]

    def row_with(self, column: str) -> Base:
        """The row that holds a setting of this name."""
        for row in (self.whole, self.pool, self.batch):
            if column in row.__table__.columns:
                return row
        return self.question

    def raise_inputs_version(self) -> None:
        """Outdate every estimate, the history and the strategy's fit, of every question."""
        self.inputs_version += 1
        self.revision += 1
        for question in self.questions:
            question.fit = None


class _AboutQuestion:
    """A project with one of its questions named. All else is read from it, and written to it.

    Threads share a cached project, so the name cannot be kept on the project itself.
    """

    def __init__(self, whole: Project, question: "Question") -> None:
        vars(self).update(whole=whole, question=question)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.whole, name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self.whole, name, value)

    @property
    def stem(self) -> str:
        return f"{self.name}-{self.question.name}"

    def about(self, question: str | int | None) -> Project:
        return cast(Project, self) if question is None else self.whole.about(question)

    needs_question = False
    row_with = Project.row_with


def _project_key() -> Mapped[int]:
    return mapped_column(ForeignKey("projects.id"), primary_key=True, sort_order=-2)


class Pool(Base):
    """What describes a project's items, their features and their graph."""

    __tablename__ = "pools"

    project_id: Mapped[int] = _project_key()
    kind: Mapped[str] = mapped_column(default="table")
    columns: Mapped[list[dict[str, Any]]] = mapped_column(default=list)
    # Rows are never renumbered, so it includes those that are removed.
    item_count: Mapped[int] = mapped_column(default=0)
    removed_count: Mapped[int] = mapped_column(default=0)
    dimensions: Mapped[int] = mapped_column(default=0)
    graph: Mapped[dict[str, Any]]
    # The graph report, and the reader's notes on the files.
    report: Mapped[dict[str, Any]] = mapped_column(default=dict)
    # Raised when items or features change; it names the stored arrays.
    pool_version: Mapped[int] = mapped_column(default=0)
    # How many of the latest versions only added a batch's rows to the graph.
    extensions: Mapped[int] = mapped_column(default=0, server_default="0")
    # The rows that a worker has yet to measure, while people label a sample.
    unmeasured_count: Mapped[int] = mapped_column(default=0, server_default="0")

    @property
    def is_prepared(self) -> bool:
        return not self.unmeasured_count

    @property
    def measured_count(self) -> int:
        return self.item_count - self.unmeasured_count

    @property
    def sample_count(self) -> int | None:
        """How many items the graph holds, if not all."""
        held = self.report.get("graph", {}).get("items", self.present_count)
        return held if held < self.present_count else None

    @property
    def present_count(self) -> int:
        return self.item_count - self.removed_count


class Question(Base):
    """What is asked about each item: its classes, its targets and its model."""

    __tablename__ = "questions"

    project_id: Mapped[int] = _project_key()
    number: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    name: Mapped[str] = mapped_column(
        default=FIRST_QUESTION_NAME, server_default=FIRST_QUESTION_NAME
    )
    # It is no longer asked. Its row stays, with its entries in the log, so that it can come back.
    is_removed: Mapped[bool] = mapped_column(default=False, server_default=false())
    classes: Mapped[list[str]]
    # Whether a label is any number of the classes, and not just one. It never changes.
    multilabel: Mapped[bool] = mapped_column(default=False, server_default=false())
    # By class name. Empty until the classes first change.
    class_keys: Mapped[dict[str, Any]] = mapped_column(default=dict)
    # How the codes of stored labels lead to `classes`. Empty while they are the places in it.
    lineage: Mapped[dict[str, Any]] = mapped_column(default=dict)
    # A name from `targets.choice.GOAL_NAMES`.
    goal: Mapped[str] = mapped_column(default="labels", server_default="labels")
    # A name from `voting.standard.STANDARDS`.
    standard: Mapped[str] = mapped_column(default="auto", server_default="auto")
    target_accuracy: Mapped[float]
    target_margin: Mapped[float] = mapped_column(default=0.02, server_default="0.02")
    # By class name.
    target_recall: Mapped[dict[str, Any]] = mapped_column(default=dict)
    # The name of the class that diagrams set against the rest, if a manager chose one.
    positive_class: Mapped[str | None]
    # With many classes, those whose diagrams someone has asked for lately.
    drawn_classes: Mapped[list[int]] = mapped_column(default=list)
    # The versions of the stored fit that guides the strategy, and of the true labels if known.
    fit: Mapped[str | None]
    truth: Mapped[str | None]
    # Each source of guesses: its name, its arrays' version, its count of items, and how many of
    # `shown_rows` there were when it was made.
    guesses: Mapped[list[dict[str, Any]]] = mapped_column(default=list)
    # The items that a prompt may have been mended on, in the order in which they were shown.
    shown_rows: Mapped[list[int]] = mapped_column(default=list, server_default="[]")
    # What was last noted of the guarantee, and when it was last given. The log alone decides it.
    is_guaranteed: Mapped[bool] = mapped_column(default=False)
    guaranteed_at: Mapped[float | None]

    def is_called(self, name: str | int) -> bool:
        """By its number, or by its name in any letter case."""
        if isinstance(name, int):
            return name == self.number
        ours, theirs = (unicodedata.normalize("NFC", x).casefold() for x in (self.name, name))
        return ours == theirs.strip()


class Batch(Base):
    """The rows that a guarantee is about. Until a second comes, one with no name has them all."""

    __tablename__ = "batches"

    project_id: Mapped[int] = _project_key()
    number: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    name: Mapped[str | None]
    # Both are set once it is closed and imported.
    first_row: Mapped[int | None]
    stop_row: Mapped[int | None]
    # Without those that were removed before it was sealed.
    item_count: Mapped[int | None]
    # While it is open, the number of items at which it closes. Then the job that imports it.
    closes_at: Mapped[int | None]
    job_id: Mapped[int | None]
    added_at: Mapped[float | None]
    # Nothing more is asked once it is finished. A job then seals it.
    finished_at: Mapped[float | None]
    sealed_at: Mapped[float | None]
    # Another was sealed after it, so it need not be read with its project.
    is_past: Mapped[bool] = mapped_column(default=False, server_default=false())
    # Its alerts and, once it is sealed, its verdicts and the names of what it was delivered with.
    about: Mapped[dict[str, Any]] = mapped_column(default=dict, server_default="{}")

    @property
    def rows(self) -> range:
        assert self.first_row is not None
        assert self.stop_row is not None
        return range(self.first_row, self.stop_row)

    @property
    def is_open(self) -> bool:
        return self.first_row is None and self.job_id is None


class SentItem(Base):
    """An item that a program sent as JSON. Its row stays, so that it is known if it comes again."""

    __tablename__ = "sent_items"
    __table_args__ = (Index(None, "project_id", "batch", "place"),)

    project_id: Mapped[int] = _project_key()
    id: Mapped[str] = mapped_column(primary_key=True)
    batch: Mapped[int]
    place: Mapped[int]
    digest: Mapped[str]
    # Until its batch is imported.
    content: Mapped[str | None]


@event.listens_for(Session, "before_flush")
def _raise_row_versions(session: Session, *_: object) -> None:
    """A change to a pool, a question or a batch is a change to its project."""
    for row in session.dirty:
        if isinstance(row, Pool | Question | Batch) and session.is_modified(row):
            session.get_one(Project, row.project_id).row_version = Project.row_version + 1


class Member(Base):
    __tablename__ = "members"

    project_id: Mapped[int] = _project_key()
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), primary_key=True)
    # In this project. A manager's account manages every project, whatever this says.
    role: Mapped[str] = mapped_column(default="annotator", server_default="annotator")


class ItemBlock(Base):
    """Consecutive items, from `row` on. `item_blocks.py` packs them.

    Rows from the pool's `item_count` on belong to an import that has not finished.
    """

    __tablename__ = "item_blocks"

    project_id: Mapped[int] = _project_key()
    row: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    rows: Mapped[int]
    # In bytes, before compression.
    size: Mapped[int] = mapped_column(BigInteger)
    ids: Mapped[bytes]
    details: Mapped[bytes]
    cells: Mapped[bytes]


class ItemKeys(Base):
    """What one import added to one bucket of the index of ids. See `item_keys.py`."""

    __tablename__ = "item_keys"

    project_id: Mapped[int] = _project_key()
    bucket: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    # The first that it has a key for.
    row: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    packed: Mapped[bytes]


class MediaPart(Base):
    """What a kind stores of an item beside its cells: a picture, a thumbnail, a page or a clip."""

    __tablename__ = "media"

    project_id: Mapped[int] = _project_key()
    row: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    name: Mapped[str] = mapped_column(primary_key=True)
    mime: Mapped[str]
    content: Mapped[bytes]


class Chunk(Base):
    """One part of an array bundle or an uploaded file."""

    __tablename__ = "chunks"

    owner: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    part: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    data: Mapped[bytes]


class Upload(Base):
    __tablename__ = "uploads"

    id: Mapped[str] = mapped_column(primary_key=True)
    filename: Mapped[str]
    size: Mapped[int] = mapped_column(BigInteger)
    created_at: Mapped[float]


class Assignment(Base):
    """An item put to one person. While open, it is a lease on the item and on the budget."""

    __tablename__ = "queries"
    __table_args__ = (
        _unique_where("one_lease_per_item", "state = 'open'", "project_id", "row"),
        Index(None, "project_id", "user_id", "id"),
        Index(None, "project_id", "row"),
        _NEVER_REUSE_IDS,
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    row: Mapped[int]
    # The reply answers every question. This is the number of the one that the item was chosen for.
    question: Mapped[int] = mapped_column(server_default="1")
    phase: Mapped[str]
    reason: Mapped[str]
    uniform_draw: Mapped[bool]
    # The classes that were suggested with it, and whether as one of a page to confirm.
    suggested: Mapped[list[int]] = mapped_column(server_default="[]")
    in_grid: Mapped[bool] = mapped_column(server_default=false())
    state: Mapped[str]
    asked_at: Mapped[float]
    expires_at: Mapped[float]


def label_columns(label: int | None, multilabel: bool) -> dict[str, Any]:
    """A set of tags is a bit mask of codes, too wide for SQL. So it is stored as "3,17", or ""."""
    if label is None or not multilabel:
        return {"label": label, "tags": None}
    codes = (code for code in range(label.bit_length()) if label >> code & 1)
    return {"label": None, "tags": ",".join(map(str, codes))}


def stored_label(row: Any) -> int | None:
    """The reverse of `label_columns`."""
    if row.tags is None:
        return cast(int | None, row.label)
    return sum(1 << int(code) for code in row.tags.split(",") if code)


class Entry(Base):
    """One line of a project's append-only log, from which every label is derived."""

    __tablename__ = "entries"
    __table_args__ = (
        _unique_where(
            "one_reply_per_query",
            "kind IN ('answer', 'gold-answer', 'skip') AND NOT incidental",
            "query_id",
        ),
        Index(None, "query_id"),
        Index(None, "project_id", "row"),
    )

    project_id: Mapped[int] = _project_key()
    position: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    kind: Mapped[str]
    # The question's number. None for an entry about the pool or the team.
    question: Mapped[int | None]
    at: Mapped[float]
    # None for the command line.
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    query_id: Mapped[int | None] = mapped_column(ForeignKey("queries.id"))
    row: Mapped[int | None]
    label: Mapped[int | None]
    tags: Mapped[str | None]
    # This and `note` mean what the kind's type in `service.answer_log.entries` says.
    subject: Mapped[int | None]
    uniform_draw: Mapped[bool] = mapped_column(default=False)
    # Whether the answer took a suggestion, and whether any was shown.
    suggested: Mapped[bool] = mapped_column(server_default=false())
    saw_suggestions: Mapped[bool] = mapped_column(server_default=false())
    unsure: Mapped[bool] = mapped_column(server_default=false())
    # Whether the answer came with one to another question, for which the item was chosen.
    incidental: Mapped[bool] = mapped_column(server_default=false())
    seconds: Mapped[float | None]
    # The version of the guidelines that a reply was given under, where it is known.
    guidelines: Mapped[int | None]
    # The id of the job that imported it.
    import_id: Mapped[int | None]
    # The number of the batch that a freeze is about.
    batch: Mapped[int | None]
    note: Mapped[str] = mapped_column(default="")


class _OfQuestion(Base):
    """Something that is computed for each question."""

    __abstract__ = True

    project_id: Mapped[int] = _project_key()
    question: Mapped[int] = mapped_column(primary_key=True, autoincrement=False, sort_order=-1)

    @classmethod
    def of(cls, question: Question) -> ColumnElement[bool]:
        return (cls.project_id == question.project_id) & (cls.question == question.number)


class Result(_OfQuestion):
    """The newest result of one kind: answered, completed, truth or advice."""

    __tablename__ = "estimates"

    kind: Mapped[str] = mapped_column(primary_key=True)
    revision: Mapped[int]
    inputs_version: Mapped[int]
    log_length: Mapped[int]
    computed_at: Mapped[float]
    result: Mapped[dict[str, Any]]

    @classmethod
    def find(cls, session: Session, question: Question, kind: str) -> "Result | None":
        return session.get(cls, (question.project_id, question.number, kind))


class Checkpoint(_OfQuestion):
    """The estimates as they stood at one fixed label count."""

    __tablename__ = "snapshots"

    count: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    # Of everything that the snapshot depends on, so that an undo outdates only later ones.
    digest: Mapped[str]
    result: Mapped[dict[str, Any]]


class Version(Base):
    """A project's results at one position of its log. Neither the row nor its files ever change."""

    __tablename__ = "versions"

    project_id: Mapped[int] = _project_key()
    key: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    note: Mapped[str]
    saved_at: Mapped[float]
    saved_by: Mapped[str]
    # Its settings, counts, verdict and methods.
    about: Mapped[dict[str, Any]]
    # For each export: its content, its format, and the name of its chunks.
    files: Mapped[list[dict[str, Any]]]


class Prompt(Base):
    """One version of what a language model is asked, and the source that its guesses go to."""

    __tablename__ = "prompts"

    project_id: Mapped[int] = _project_key()
    number: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    question: Mapped[int] = mapped_column(server_default="1")
    source: Mapped[str]
    # A digest of all that is sent beside the items. Sources that send the same share their replies.
    version: Mapped[str]
    model: Mapped[str]
    text: Mapped[str]
    # As the model is told them, and the code of each.
    classes: Mapped[list[str]]
    codes: Mapped[list[int]]
    multilabel: Mapped[bool] = mapped_column(default=False, server_default=false())
    columns: Mapped[list[str]]
    # The parameters that the server refuses. None until it has replied.
    rejected: Mapped[list[str] | None]
    # How many of the question's `shown_rows` had been shown when it was written.
    shown: Mapped[int]
    created_at: Mapped[float]


class ModelReply(Base):
    """What a version of a prompt got for one item. The row is written before the request leaves."""

    __tablename__ = "model_replies"
    __table_args__ = (Index(None, "project_id", "digest"),)

    project_id: Mapped[int] = _project_key()
    row: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    version: Mapped[str] = mapped_column(primary_key=True)
    # Of what is sent of the item. Duplicates share one request.
    digest: Mapped[str]
    state: Mapped[str]
    label: Mapped[int | None]
    tags: Mapped[str | None]
    confidence: Mapped[float | None]
    # The start of the reply, or why there is none.
    text: Mapped[str]
    estimated_tokens: Mapped[int]
    # As the server counted them.
    input_tokens: Mapped[int | None]
    output_tokens: Mapped[int | None]


class Job(Base):
    """Background work. A standing job is due while its project's revision is ahead of it."""

    __tablename__ = "jobs"
    __table_args__ = (_NEVER_REUSE_IDS,)

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    kind: Mapped[str]
    state: Mapped[str] = mapped_column(index=True)
    revision: Mapped[int] = mapped_column(default=0)
    arguments: Mapped[dict[str, Any]] = mapped_column(default=dict)
    result: Mapped[dict[str, Any]] = mapped_column(default=dict)
    claim: Mapped[str | None]
    # When the claim lapses or, after a failure or a rest, when to run again.
    held_until: Mapped[float] = mapped_column(default=0.0)
    started_at: Mapped[float] = mapped_column(default=0.0)
    attempts: Mapped[int] = mapped_column(default=0)
    step: Mapped[str] = mapped_column(default="")
    share: Mapped[float] = mapped_column(default=0.0)
    error: Mapped[str | None]


class Event(Base):
    """The audit trail. It names people and projects as text, so that it outlives them."""

    __tablename__ = "events"
    __table_args__ = (_NEVER_REUSE_IDS,)

    id: Mapped[int] = mapped_column(primary_key=True)
    at: Mapped[float]
    actor: Mapped[str]
    project_id: Mapped[int | None] = mapped_column(index=True)
    project_name: Mapped[str | None]
    action: Mapped[str]
    detail: Mapped[str]
    # The number of the question that it is about, if it is about one.
    question: Mapped[int | None]
    # How long the project's log then was.
    log_position: Mapped[int | None]
    # It happened in the project that this one was copied from. It explains the log, and is no part
    # of this project's trail.
    inherited: Mapped[bool] = mapped_column(default=False, server_default=false())


class Webhook(Base):
    """An address that is told of a project's events."""

    __tablename__ = "webhooks"
    __table_args__ = (_NEVER_REUSE_IDS,)

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    # The scheme, host and port. The rest of an address may be a secret.
    origin: Mapped[str]
    encrypted_url: Mapped[str]
    encrypted_secret: Mapped[str]
    # Empty for all, those of later releases included.
    events: Mapped[list[str]]
    # For each event about a lasting state, the occurrence that it was last told of.
    reported: Mapped[dict[str, Any]] = mapped_column(default=dict)
    created_at: Mapped[float]

    def wants(self, event: str) -> bool:
        return not self.events or event in self.events


class Delivery(Base):
    """One event for one webhook, and what became of it."""

    __tablename__ = "deliveries"
    __table_args__ = (_NEVER_REUSE_IDS,)

    id: Mapped[int] = mapped_column(primary_key=True)
    webhook_id: Mapped[int] = mapped_column(
        ForeignKey("webhooks.id", ondelete="CASCADE"), index=True
    )
    # Every attempt sends this id and this body, so that a receiver can tell a repeat.
    message_id: Mapped[str]
    event: Mapped[str]
    body: Mapped[str]
    state: Mapped[str]
    created_at: Mapped[float]
    # While it is pending: when to try next or, during an attempt, when the claim lapses.
    due_at: Mapped[float | None] = mapped_column(index=True)
    claim: Mapped[str | None]
    # Since it was stored, or since a manager last had it sent again.
    failures: Mapped[int] = mapped_column(default=0)
    # Each has its time `at`, the receiver's `status`, and an `error` unless it succeeded.
    attempts: Mapped[list[dict[str, Any]]] = mapped_column(default=list)
