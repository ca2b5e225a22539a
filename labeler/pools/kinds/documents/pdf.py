"""A PDF's text, and pictures of its pages. None of its scripts, links or attachments is used."""

import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

from PIL import Image

from labeler.pools import limits
from labeler.pools.kinds.base import UnreadableError

MOST_PAGES = 2_000
STAMP_LETTERS = 80
"""So few letters on a picture are a scanner's stamp or a page number, and not the page's text."""

_PDFIUM = threading.Lock()  # It allows one call at a time, even on different documents.
_JOINED_HYPHEN = re.compile("[\x02\ufffe]")
_FULL_LINE = 0.8


class Page(NamedTuple):
    text: str
    is_scan: bool
    """Whether it shows something, but has no text."""


def is_pdf(content: bytes) -> bool:
    return content[:1024].lstrip().startswith(b"%PDF-")


def letters(text: str) -> int:
    return sum(map(str.isalnum, text))


@contextmanager
def _opened(content: bytes) -> Iterator[Any]:
    import pypdfium2 as pdfium

    with _PDFIUM:
        try:
            with closing(pdfium.PdfDocument(content)) as document:
                if len(document) > MOST_PAGES:
                    raise UnreadableError(f"more than the limit of {MOST_PAGES:,} pages")
                document.init_forms()  # Or else what was typed into a form would not be drawn.
                yield document
        except pdfium.PdfiumError as error:
            if error.err_code == pdfium.raw.FPDF_ERR_PASSWORD:
                raise UnreadableError("protected by a password") from None
            raise UnreadableError("damaged or incomplete") from None


def read_pages(content: bytes) -> list[Page]:
    pages, characters = [], 0
    with _opened(content) as document:
        for page in document:
            with closing(page), closing(page.get_textpage()) as found:
                check_length(characters := characters + found.count_chars())
                text = _paragraphs(found.get_text_range())
                pages.append(Page(text, _is_scan(page, text)))
    return pages


def check_length(characters: int) -> None:
    if characters > limits.MAX_CELL_CHARACTERS:
        raise UnreadableError(f"more than the limit of {limits.MAX_CELL_CHARACTERS:,} characters")


def _is_scan(page: Any, text: str) -> bool:
    from pypdfium2 import PdfImage

    if not (count := letters(text)):
        return any(True for _ in page.get_objects())
    if count > STAMP_LETTERS:
        return False
    boxes = (one.get_bounds() for one in page.get_objects() if isinstance(one, PdfImage))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(covered > page.get_width() * page.get_height() / 4)


def _paragraphs(text: str) -> str:
    """A line that fills the page's width runs on into the next, so that a phone can wrap it."""
    lines = [line.strip() for line in _JOINED_HYPHEN.sub("", text).splitlines()]
    usual = sorted(map(len, lines))[len(lines) * 3 // 4] if lines else 0
    full = max(_FULL_LINE * usual, 50)
    return "".join(line + (" " if len(line) >= full else "\n") for line in lines).strip()


def page_pictures(content: bytes, numbers: Sequence[int], side: int) -> list[Image.Image]:
    """Of the pages with these numbers from 1, each with a longer side of `side` pixels."""
    pictures = []
    with _opened(content) as document:
        for number in numbers:
            with closing(document[number - 1]) as page:
                scale = side / max(*page.get_size(), 1)
                with closing(page.render(scale)) as bitmap:
                    pictures.append(bitmap.to_pil().convert("RGB"))
    return pictures
