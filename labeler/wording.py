"""Users' values inside one-line messages."""

from collections.abc import Sequence


def quoted(value: str) -> str:
    return repr(value if len(value) <= 60 else value[:57] + "...")


def listing(values: Sequence[str], most: int = 12) -> str:
    shown = ", ".join(quoted(value) for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"
