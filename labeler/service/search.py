"""Finding typed words in stored text, whatever their letter case, accents and line breaks."""

import re
import unicodedata
from collections import defaultdict
from functools import cache

from sqlalchemy import ColumnElement, SQLColumnExpression, and_
from sqlalchemy.orm import Session

_ACCENT = "[\u0300-\u036f]"
_SPACE = "[ \t\r\n\f\u00a0\u2009\u202f\u2028\u3000]"
_STROKED = re.compile(r"LATIN (?:SMALL|CAPITAL) LETTER (?:DOTLESS )?([A-Z])(?: WITH .*)?")
_QUOTES = {"‘": "'", "’": "'", "“": '"', "”": '"'}
# The alphabets that have letter case or accents, and the ligatures.
_LETTERS = (range(0x20, 0x590), range(0x1E00, 0x2020), range(0xFB00, 0xFB07))


def holds(session: Session, text: SQLColumnExpression[str], search: str) -> ColumnElement[bool]:
    found = text.regexp_match(pattern(search))
    if session.get_bind().dialect.name != "sqlite":
        return found
    # SQLite calls Python for a regular expression, so it first rules out plain rows by itself.
    words = re.findall(r"[a-z0-9]+", _plain(search))[:8]
    likely = and_(True, *(text.like(f"%{word}%") for word in words))
    return (likely | text.bool_op("GLOB")("*[^ -~]*")) & found


def pattern(search: str) -> str:
    """A regular expression that Python, PostgreSQL and Arrow read alike, in any locale."""
    return f"{_SPACE}+".join([*map(_word, _plain(search).split())] or [re.escape(search)])


def _plain(text: str) -> str:
    return re.sub(_ACCENT, "", "".join(map(_plain_letter, unicodedata.normalize("NFC", text))))


def _plain_letter(letter: str) -> str:
    if stroked := _STROKED.fullmatch(unicodedata.name(letter, "")):
        return stroked[1].lower()
    parts = unicodedata.normalize("NFD", letter)
    bare = parts[0] if re.fullmatch(f"{_ACCENT}*", parts[1:]) else letter
    return _QUOTES.get(bare, bare.casefold())


@cache
def _spellings() -> dict[str, list[str]]:
    """For a plain letter, or a pair such as ss, the characters that stand for it."""
    found = defaultdict(list)
    for letter in (chr(code) for codes in _LETTERS for code in codes):
        found[_plain(letter)].append(letter)
    return dict(found)


def _word(word: str) -> str:
    def any_of(plain: str) -> str:
        letters = _spellings().get(plain) or sorted({plain, plain.upper()[0]})
        return f"[{''.join(map(re.escape, letters))}]{_ACCENT}*"

    pairs = [pair for pair in _spellings() if len(pair) == 2 and pair.isascii()]
    return "".join(
        f"(?:{any_of(part)}|{any_of(part[0])}{any_of(part[1])})" if part in pairs else any_of(part)
        for part in re.findall("|".join([*pairs, "."]), word)
    )
