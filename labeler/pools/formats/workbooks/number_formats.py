"""The number formats that make a code of a whole number: `000` shows 7 as 007.

Other formats only round a quantity or give it a unit, and their cells keep their values.
"""

import operator
import re
from functools import lru_cache

_SECTION = re.compile(r'(?:"[^"]*"|\\.|[^;])+')
_TOKEN = re.compile(r'"([^"]*)"|\\(.)|\[[^\]]*\]|[_*].|(.)', re.DOTALL)
_CONDITION = re.compile(r"\[(<=|>=|<|>|=)(\d+)\]")
_TESTS = {
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
    "=": operator.eq,
}
_OF_QUANTITIES = re.compile(r"[.,%?@dmyhseg]", re.IGNORECASE)
_CURRENCY = re.compile(r"[$€£¥₹]")


def makes_codes(number_format: str) -> bool:
    return any(map(_template, _SECTION.findall(number_format)))


def as_code(number: str, number_format: str) -> str:
    if not number.isdecimal() or not (template := _template(_section(int(number), number_format))):
        return number
    digits, shown = list(number), []
    leftmost = next(at for at, (is_digit, _) in enumerate(template) if is_digit)
    for at, (is_digit, text) in reversed(list(enumerate(template))):
        if is_digit and digits:
            text = "".join(digits) if at == leftmost else digits.pop()
        shown.append("" if is_digit and text == "#" else text)
    return "".join(reversed(shown)).strip()


def _section(value: int, number_format: str) -> str:
    """The first whose condition holds, as in `[<=99999]00000;00000-0000`."""
    for section in _SECTION.findall(number_format):
        condition = _CONDITION.search(section)
        if not condition or _TESTS[condition[1]](value, int(condition[2])):
            return section
    return ""


@lru_cache(maxsize=256)
def _template(section: str) -> tuple[tuple[bool, str], ...]:
    """Its places for digits and the text around them, or nothing if it makes no code."""
    tokens = _TOKEN.findall(section)
    parts = [(bare in ("0", "#"), quoted + escaped + bare) for quoted, escaped, bare in tokens]
    places = [at for at, (is_digit, _) in enumerate(parts) if is_digit]
    # A point between several groups of digits is no decimal mark, as in a tax number.
    signs = "".join(bare for *_, bare in tokens)
    if not places or _OF_QUANTITIES.search(
        signs.replace(".", "") if signs.count(".") > 1 else signs
    ):
        return ()
    before = "".join(text for _, text in parts[: places[0]])
    between = "".join(text for is_digit, text in parts[places[0] : places[-1]] if not is_digit)
    is_padded = "00" in signs and "#" not in signs
    has_prefix = any(map(str.isalpha, before)) and not before.endswith(" ")  # Not "CHF 12".
    is_code = is_padded or has_prefix or between.strip()
    return tuple(parts) if is_code and not _CURRENCY.search(before) else ()
