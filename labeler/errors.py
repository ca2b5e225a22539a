"""Mistakes that a user can put right. Each message names its cause in one line."""


class InputError(ValueError):
    """The request cannot be carried out as given. Programs tell the kinds apart by `code`."""

    code = "invalid"

    def __init__(self, message: str = "", code: str | None = None) -> None:
        super().__init__(message)
        if code:
            self.code = code


class QuestionNeededError(InputError):
    """The project asks several questions, and the request is about one of them."""

    code = "question_needed"


class NotFoundError(InputError):
    """What the request names does not exist, or the caller may not know that it does."""

    code = "not_found"


class ForbiddenError(InputError):
    """The caller's role does not allow it."""

    code = "forbidden"


class ConflictError(InputError):
    """The request is well formed, but the present state rules it out."""

    code = "conflict"


class BusyError(InputError):
    """The answer is still being worked out, so the same request will succeed later."""

    code = "busy"


class DiskFullError(BusyError):
    """There is no room for what was to be stored."""

    code = "disk_full"
