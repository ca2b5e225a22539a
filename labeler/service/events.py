"""What can stand in the audit trail, and how it reads. A new kind of event is one line here."""

from enum import StrEnum


class Action(StrEnum):
    """Each value follows a person's name. Programs filter by them, so none is ever reworded."""

    PROJECT_CREATED = "created the project"
    PROJECT_PAUSED = "paused the project"
    PROJECT_RESUMED = "resumed the project"
    PROJECT_ARCHIVED = "archived the project"
    PROJECT_BROUGHT_BACK = "brought the project back"
    PROJECT_DELETED = "deleted the project"
    PROJECT_COPIED = "copied the project"
    VERSION_SAVED = "saved a version"
    TEST_SET_RESERVED = "reserved a test set"
    QUESTION_ADDED = "added a question"
    QUESTION_RENAMED = "renamed a question"
    QUESTION_REMOVED = "removed a question"
    QUESTION_RESTORED = "restored a question"
    CLASS_ADDED = "added a class"
    CLASS_RENAMED = "renamed a class"
    CLASS_SPLIT = "split a class"
    CLASSES_MERGED = "merged classes"
    CLASS_MADE = "made a class of items that fit none"
    REGROUPING_UNDONE = "undid a split or merge"
    GUARANTEE_GIVEN = "gave the guarantee"
    GUARANTEE_JUDGED_AGAIN = "judged the guarantee again"
    GUARANTEE_WITHDRAWN = "withdrew the guarantee"

    ITEMS_ADDED = "added items"
    BATCH_ADDED = "added a batch"
    BATCH_SEALED = "sealed a batch"
    BATCH_DISCARDED = "discarded a batch"
    SOMETHING_NEW = "found something new in a batch"
    ITEMS_REMOVED = "removed items"
    ITEMS_RESTORED = "restored items"
    IMPORT_UNDONE = "undid an import"
    LABELS_IMPORTED = "imported labels"
    ANSWERS_IMPORTED = "imported answers"
    GOLD_IMPORTED = "imported gold labels"
    IMPORTS_VOUCHED_FOR = "vouched for imported labels"
    VOUCHING_STOPPED = "stopped vouching for imports"
    SUGGESTIONS_GIVEN = "imported suggestions"
    SUGGESTIONS_REMOVED = "removed suggestions"
    MODEL_ASKED = "asked a language model"
    MODEL_STOPPED = "stopped asking a language model"
    TRUTH_GIVEN = "gave a truth file"
    FEATURES_CHANGED = "changed features or graph"
    COLUMNS_CHANGED = "changed column roles"

    RULED = "ruled"
    GOLD_MADE = "made gold"
    GOLD_RETIRED = "retired gold"
    SKIPS_PUT_BACK = "put back skipped items"
    ITEMS_SETTLED = "settled items on the answers given"
    ITEMS_SENT = "sent to be asked"
    ANSWERS_SET_ASIDE = "set answers aside"
    ANSWERS_RESTORED = "restored answers"

    WEBHOOK_ADDED = "added a webhook"
    WEBHOOK_REMOVED = "removed a webhook"

    CLASSIFIERS_COMPARED = "compared classifiers"
    KERNEL_CHOSEN = "chose a kernel"
    BUDGET_PLANNED = "planned a budget"

    USER_ADDED = "added a user"
    SIMULATED_USER_ADDED = "added a simulated annotator"
    USER_JOINED = "joined"
    USER_DEACTIVATED = "deactivated a user"
    USER_REACTIVATED = "reactivated a user"
    ROLE_CHANGED = "changed a role"
    MEMBER_ADDED = "added a member"
    MEMBER_REMOVED = "removed a member"
    PASSWORD_CHANGED = "changed their password"
    PASSWORD_RESET = "reset a password"
    SIGN_ON_JOINED = "joined their account to single sign-on"
    ACCESS_ENDED = "ended the access"
    LINK_MADE = "made a sign-in link"
    INVITATION_MADE = "made an invitation"
    INVITATION_WITHDRAWN = "withdrew an invitation"
    TOKEN_MADE = "made an API token"
    TOKEN_REVOKED = "revoked an API token"


STRATEGY_CHANGED = "changed strategy"
"""As `settings.changes_in_words` words it."""
REDRAWING = {
    Action.ITEMS_ADDED: "items added",
    Action.ITEMS_REMOVED: "items removed",
    Action.ITEMS_RESTORED: "items restored",
    Action.IMPORT_UNDONE: "import undone",
    Action.CLASS_ADDED: "class added",
    Action.CLASS_SPLIT: "class split",
    Action.CLASSES_MERGED: "classes merged",
    Action.CLASS_MADE: "class added",
    Action.REGROUPING_UNDONE: "classes changed back",
    Action.FEATURES_CHANGED: "features or graph changed",
    Action.COLUMNS_CHANGED: "columns changed",
    Action.TEST_SET_RESERVED: "test set reserved",
}
"""The changes after which the whole history is drawn again, each with its mark on a chart."""
OF_A_QUESTION = {
    *(Action.CLASS_ADDED, Action.CLASS_RENAMED, Action.CLASS_SPLIT, Action.CLASSES_MERGED),
    *(Action.CLASS_MADE, Action.REGROUPING_UNDONE, Action.GUARANTEE_GIVEN),
    *(Action.GUARANTEE_WITHDRAWN, Action.LABELS_IMPORTED, Action.ANSWERS_IMPORTED),
    *(Action.GOLD_IMPORTED, Action.IMPORTS_VOUCHED_FOR, Action.VOUCHING_STOPPED),
    *(Action.SUGGESTIONS_GIVEN, Action.SUGGESTIONS_REMOVED, Action.MODEL_ASKED, Action.TRUTH_GIVEN),
    *(Action.RULED, Action.GOLD_MADE, Action.GOLD_RETIRED, Action.ITEMS_SENT),
    *(Action.CLASSIFIERS_COMPARED, Action.KERNEL_CHOSEN, Action.BUDGET_PLANNED),
}
"""Where a project has several, the trail names the one that these were about."""
