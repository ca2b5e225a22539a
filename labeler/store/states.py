"""The values that the tables' role, kind and state columns can hold."""

from enum import StrEnum


class Role(StrEnum):
    """Of an account, or of a member in one project."""

    MANAGER = "manager"
    ANNOTATOR = "annotator"
    VIEWER = "viewer"


class TokenKind(StrEnum):
    API = "api"
    BROWSER = "browser"
    SIGN_IN = "sign-in"
    INVITATION = "invitation"
    SETUP = "setup"
    # Someone whom the provider has signed in, and who has yet to choose an account.
    NEWCOMER = "newcomer"


class Status(StrEnum):
    IMPORTING = "importing"
    FAILED = "failed"
    ACTIVE = "active"
    PAUSED = "paused"
    ARCHIVED = "archived"
    DELETING = "deleting"


class QueryState(StrEnum):
    OPEN = "open"
    ANSWERED = "answered"
    SKIPPED = "skipped"
    UNDONE = "undone"
    EXPIRED = "expired"
    RELEASED = "released"


class EntryKind(StrEnum):
    ANSWER = "answer"
    GOLD_ANSWER = "gold-answer"
    SKIP = "skip"
    UNDO = "undo"
    CHANGE = "change"
    IMPORT = "import"
    RULING = "ruling"
    GOLD = "gold"
    RETIRE_GOLD = "retire-gold"
    PUT_BACK = "put-back"
    REQUEST = "request"
    SET_ASIDE = "set-aside"
    RESTORE = "restore"
    REQUIRE = "require"
    VOUCH = "vouch"
    UNVOUCH = "unvouch"
    FREEZE = "freeze"
    FREEZES_VOIDED = "void"
    FREEZES_FORGOTTEN = "thaw"
    DESIGN = "design"
    DRAW = "draw"
    HOLD_OUT = "hold-out"
    SETTLE = "settle"
    IMPORTED_ANSWER = "imported-answer"
    ANSWERS_IMPORTED = "answers-imported"
    FALLBACK_IMPORT = "fallback-import"
    IMPORT_BEGUN = "import-begun"
    IMPORT_ENDED = "import-ended"
    IMPORT_UNDONE = "import-undone"
    REMOVE = "remove"
    BRING_BACK = "bring-back"
    CLASSES_NAMED = "classes-named"
    CLASSES_REGROUPED = "classes-regrouped"
    LABELS_OUTDATED = "labels-outdated"
    GUIDELINES_REPLACED = "guidelines-replaced"


class JobState(StrEnum):
    STANDING = "standing"
    PENDING = "pending"
    # Run by the command that asked for it, on files that no worker can see.
    INLINE = "inline"
    DONE = "done"
    FAILED = "failed"


ASK_MODEL = "ask-model"
"""The kind of job that sends items to a language model."""


class ReplyState(StrEnum):
    """Of a request to a language model."""

    # It is under way, or its reply was lost. Either way it may be paid for.
    SENT = "sent"
    REPLIED = "replied"
    REFUSED = "refused"


class EventType(StrEnum):
    """What a webhook is told of. Programs go by these codes, so none is ever changed."""

    BATCH_DONE = "batch.done"
    SOMETHING_NEW = "batch.something_new"
    PROJECT_DONE = "project.done"
    GUARANTEE_WITHDRAWN = "guarantee.withdrawn"
    BUDGET_SPENT = "budget.spent"
    TEAM_STUCK = "team.stuck"
    IMPORT_FAILED = "import.failed"
    TEST = "webhook.test"


class DeliveryState(StrEnum):
    PENDING = "pending"
    DELIVERED = "delivered"
    FAILED = "failed"
