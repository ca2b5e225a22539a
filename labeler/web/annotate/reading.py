"""An item's texts laid out for reading: the title apart, and the manager's keywords marked."""

import re
from functools import lru_cache
from itertools import chain, pairwise, repeat

from markupsafe import Markup, escape

from labeler.pools.kinds.base import LONG_TEXT
from labeler.service.items.views import Cell

_TITLE = re.compile(r"(.*[\s_])?(title|headline|subject)", re.IGNORECASE)
_SECTION = re.compile(r"(?:^|(?<=[.)] ))([A-Z]{3}[A-Z ,/&]{0,40}:)(?= )")
"""As in a structured abstract: "METHODS: We ..."."""


def is_title(cell: Cell) -> bool:
    return bool(_TITLE.fullmatch(cell.column))


def for_reading(text: str, keywords: str = "") -> Markup:
    """The same text, escaped, with its sections' headings and the keywords in tags."""
    first, *rest = _SECTION.split(text) if len(text) >= LONG_TEXT else [text]
    sections = (
        Markup('<span class="section"><b>{}</b>{}</span>').format(heading, _marked(body, keywords))
        for heading, body in zip(rest[::2], rest[1::2], strict=True)
    )
    return _marked(first, keywords) + Markup().join(sections)


def cell_for_reading(cell: Cell, keywords: str = "") -> Markup:
    """What many items share stands back. A page opens where the text's own part starts."""
    if not cell.own:
        return for_reading(cell.value, keywords)
    edges = [0, *chain(*cell.own), len(cell.value)]
    tags = chain(["<span data-start>{}</span>"], repeat("{}"))
    return Markup().join(
        Markup(next(tags) if at % 2 else '<span class="shared">{}</span>').format(
            for_reading(cell.value[start:end], keywords)
        )
        for at, (start, end) in enumerate(pairwise(edges))
    )


def _marked(text: str, keywords: str) -> Markup:
    parts, end = [], 0
    pattern, against = _pattern(keywords)
    for found in pattern.finditer(text) if against else ():
        assert found.lastindex
        tag = (
            '<mark class="against">{}</mark>' if against[found.lastindex - 1] else "<mark>{}</mark>"
        )
        parts += [escape(text[end : found.start()]), Markup(tag).format(found[0])]
        end = found.end()
    return Markup().join([*parts, escape(text[end:])])


@lru_cache(maxsize=64)
def _pattern(keywords: str) -> tuple[re.Pattern[str], list[bool]]:
    """With a group for each keyword, the longest first, and whether each speaks against an item."""
    typed = {one.strip() for one in re.split(r"[,;\n，、]", keywords)}
    terms = sorted((one for one in typed if one.strip("-* ")), key=lambda one: (-len(one), one))
    groups = "|".join(f"({_expression(term.removeprefix('-').strip())})" for term in terms)
    return re.compile(groups, re.IGNORECASE), [term.startswith("-") for term in terms]


def _expression(term: str) -> str:
    """Whole words, in any case. A final * stands for any ending."""
    stem = term.strip("* ")
    start, end = (r"\b" * _ends_a_word(stem[at]) for at in (0, -1))
    return start + r"\s+".join(map(re.escape, stem.split())) + (r"\w*" if term[-1] == "*" else end)


def _ends_a_word(character: str) -> bool:
    """Scripts with no capitals may have no spaces either."""
    return character.isdigit() or character.lower() != character.upper()
