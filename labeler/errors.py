"""Mistakes that a user can put right. Each message names its cause in one line."""


class InputError(ValueError):
    """The request cannot be carried out as given."""


class NotFoundError(InputError):
    """What the request names does not exist, or the caller may not know that it does."""


class ForbiddenError(InputError):
    """The caller's role does not allow it."""


class ConflictError(InputError):
    """The request is well formed, but the present state rules it out."""


class BusyError(InputError):
    """The answer is still being worked out, so the same request will succeed later."""


class DiskFullError(BusyError):
    """There is no room for what was to be stored."""
