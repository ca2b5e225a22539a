"""The tags in a cell, which holds them as a list or joins them."""

import json
import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress

from labeler.label_space import TAG_SEPARATOR
from labeler.pools.labels.class_names import DASHES, MISSING_MARKS, NONE_OF_THESE, class_key
from labeler.wording import listing

_OTHER_JOINERS = (",", ";", "#", "\n")
_ANY_JOINER = re.compile(r"[|,;#\n]")
# As Python, NumPy, R and PostgreSQL print a list.
_BRACKETED = re.compile(r"\[(.*)\]|(?:c|set|character)?\((.*)\)|\{(.*)\}", re.DOTALL)
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[‘“][^’”]*[’”]"""
_ALL_QUOTED = re.compile(rf"\s*+(?:(?:{_QUOTED})[\s,]*+)++")
_ELEMENT = re.compile(rf"\s*({_QUOTED})\s*(?:,|$)|([^,]+)")
_NO_TAGS = "holds spans or the like, which are no tags."
_FLAGS = {"0", "1", "true", "false"}


class UnclearCellError(ValueError):
    def __init__(self, cell: str, why: str) -> None:
        super().__init__(why)
        self.cell, self.why = cell, why


def read_cells(
    cells: Collection[str], known: Collection[str]
) -> tuple[dict[str, list[str] | None], str]:
    """Each of a column's distinct cells as tags, or None if it is blank; and what joined them.

    Where the tags are `known`, they tell how a cell is joined. Otherwise the column has to.
    """
    keys = set(map(class_key, known))
    found: dict[str, list[str] | None] = {}
    lists = {}
    for cell in cells:
        if (key := class_key(cell)) in keys:
            found[cell] = [cell.strip()]
        elif key in MISSING_MARKS | DASHES or key == NONE_OF_THESE:
            found[cell] = [] if key == NONE_OF_THESE else None
        elif (listed := _listed(cell)) is not None:
            lists[cell] = listed
    _refuse_flags(lists)
    plain = [cell for cell in cells if cell not in found and cell not in lists]
    joiner = TAG_SEPARATOR if keys else _joiner_of(plain)
    found |= {cell: _known_parts(cell, keys) or _parts(cell, joiner) for cell in plain}
    return found | lists, joiner


def _listed(cell: str) -> list[str] | None:
    if not (bracketed := _BRACKETED.fullmatch(text := cell.strip())):
        return None
    with suppress(json.JSONDecodeError, RecursionError):
        parsed = json.loads(text, parse_float=str, parse_int=str)
        if isinstance(parsed, dict) and set(parsed) <= {"choices"}:  # As Label Studio writes them.
            parsed = parsed.get("choices", [])
        if not isinstance(parsed, list) or any(isinstance(one, list | dict) for one in parsed):
            raise UnclearCellError(cell, _NO_TAGS)
        return [str(one) for one in parsed if one is not None and str(one).strip()]
    inner = "" if text == "character(0)" else next(filter(None, bracketed.groups()), "")
    if re.match(r"\s*[\[{(]", inner):
        raise UnclearCellError(cell, _NO_TAGS)
    if _ALL_QUOTED.fullmatch(inner):  # NumPy puts no commas between them.
        return [_unquoted(one) for one in re.findall(_QUOTED, inner) if one[1:-1].strip()]
    if re.fullmatch(r"[\d\s.]+", inner):
        return inner.split()
    elements = (_unquoted(quoted) or bare.strip() for quoted, bare in _ELEMENT.findall(inner))
    return list(filter(None, elements))


def _unquoted(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text[1:-1])


def _refuse_flags(lists: dict[str, list[str]]) -> None:
    """`[0, 1, 0]` is not the tags 0 and 1."""
    for cell, listed in lists.items():
        keys = set(map(class_key, listed))
        if len(keys) < len(listed) and keys <= _FLAGS:
            raise UnclearCellError(
                cell,
                "seems to hold a 0 or 1 for each tag, in an order that the file does not give. "
                "Give the tags by name, or each in a column of its own.",
            )


def _parts(cell: str, joiner: str) -> list[str]:
    return [part.strip() for part in cell.split(joiner) if part.strip()]


def _known_parts(cell: str, keys: set[str]) -> list[str] | None:
    """Failing a joiner that leaves only known tags, the one that leaves the largest share."""
    ways = [_parts(cell, joiner) for joiner in (TAG_SEPARATOR, *_OTHER_JOINERS, " ")]
    ways.append(_parts(_ANY_JOINER.sub(TAG_SEPARATOR, cell), TAG_SEPARATOR))

    def known_share(parts: list[str]) -> float:
        return sum(class_key(part) in keys for part in parts) / max(len(parts), 1)

    best = max(ways, key=known_share)
    return best if known_share(best) else None


def _joiner_of(cells: Collection[str]) -> str:
    """Another joiner than ours must be the only one, and give tags that recur."""
    used = [joiner for joiner in _OTHER_JOINERS if any(joiner in cell.strip() for cell in cells)]
    if not used or any(TAG_SEPARATOR in cell for cell in cells):
        return TAG_SEPARATOR

    def gives_repeats(joiner: str) -> bool:
        uses = Counter(class_key(part) for cell in cells for part in set(_parts(cell, joiner)))
        joined = (_parts(cell, joiner) for cell in cells if joiner in cell)
        recurs = [uses[class_key(part)] > 1 for parts in joined for part in parts]
        return 2 * sum(recurs) > len(recurs)

    if len(fitting := list(filter(gives_repeats, used))) == 1:
        return fitting[0]
    raise UnclearCellError(
        next(cell for cell in cells if (fitting or used)[0] in cell.strip()),
        f"may be one tag, or several that are joined by {listing(fitting or used)}. "
        f"Say what the tags are, or join them with {TAG_SEPARATOR!r}.",
    )
