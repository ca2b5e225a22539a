"""The names of files as people typed them. A zip need not say how its names are encoded."""

import re
import unicodedata
import zipfile
from pathlib import Path

import chardet

from labeler.errors import InputError

_SAYS_UTF8 = 0x800
# What Windows writes into a zip, by its language. The format's own, cp437, is the fallback.
_CODE_PAGES = ["cp437", "cp866", "gb18030", "cp932", "cp949", "big5hkscs"]


def shown_names(
    root: Path, names: list[str], encoding: str | None, has_table: bool
) -> tuple[dict[str, str], str | None]:
    """Each stored name as shown, and the code page that was needed for that, if one was."""
    raw = {} if root.is_dir() else _undeclared(root, names)
    every = b"\n".join(raw.values())
    # macOS writes UTF-8 without saying so. A named encoding is then meant for the table.
    if not raw or (_is_utf8(every) and (has_table or not encoding)):
        encoding = None
    elif not encoding:
        encoding = _code_page(every)
    try:
        typed = {name: raw[name].decode(encoding or "utf-8") for name in raw}
    except LookupError:
        raise InputError(f"There is no encoding called {encoding!r}.") from None
    except UnicodeError:
        raise InputError(
            f"The names in {root.name} are not in the encoding {encoding}. "
            "Name their own (--encoding)."
        ) from None
    # macOS also stores accents apart from their letters.
    plain = (unicodedata.normalize("NFC", typed.get(n, n).replace("\\", "/")) for n in names)
    return dict(zip(names, plain, strict=True)), encoding


def _code_page(raw: bytes) -> str:
    """Names are short, so an accent or two would pass for a letter of another script."""
    western = raw.decode("cp437")
    accents = re.findall(r"[^\0-\x7f]", western)
    in_words = re.findall(r"(?<=[a-z]{2})[^\0-\x7f]|[^\0-\x7f](?=[a-z]{2})", western)
    if all(map(str.isalpha, accents)) and 2 * len(in_words) >= len(accents):
        return "cp437"
    found = chardet.detect(raw, include_encodings=_CODE_PAGES, no_match_encoding="cp437")
    return found["encoding"] or "cp437"


def _undeclared(root: Path, names: list[str]) -> dict[str, bytes]:
    with zipfile.ZipFile(root) as archive:
        entries = map(archive.getinfo, names)
        return {
            entry.filename: entry.filename.encode("cp437")
            for entry in entries
            if not (entry.flag_bits & _SAYS_UTF8 or entry.filename.isascii())
            if entry.filename == entry.orig_filename  # Otherwise an extra field gave the name.
        }


def _is_utf8(raw: bytes) -> bool:
    return raw.decode(errors="replace").encode() == raw
