"""Documents: the whole text is a cell, and a PDF's pages are stored as pictures too."""

from collections.abc import Callable, Iterator, Sequence
from hashlib import blake2b
from pathlib import PurePosixPath

from labeler.errors import InputError
from labeler.pools.features.featurizer import Choice
from labeler.pools.items import Items
from labeler.pools.kinds.base import (
    SCREEN,
    THUMBNAIL,
    Details,
    Examined,
    FileKind,
    ItemFile,
    Media,
    Part,
    UnreadableError,
    changed,
)
from labeler.pools.kinds.documents import markup, pdf, scans
from labeler.pools.kinds.pictures.images import SCREEN_SIDE, encoded, picture_parts
from labeler.pools.kinds.pictures.kind import default_model
from labeler.pools.kinds.texts.kind import KIND as TEXTS
from labeler.pools.kinds.texts.kind import WORDS
from labeler.pools.options import ReadOptions
from labeler.progress import Progress

_FORMS = {
    ".pdf": "pdf",
    ".txt": "text",
    ".md": "markdown",
    ".markdown": "markdown",
    ".html": "html",
    ".htm": "html",
}
_MOST_MARKUP_BYTES = 20 * 2**20
_FIRST_PAGES, _MOST_PICTURES = 5, 30
_SCANS = "scans"
_BY_PIXELS = "scanned pages are compared by their pixels, which takes more answers"


class Documents(FileKind):
    name, noun, layout = "document", "document", "text"
    suffixes = tuple(_FORMS)
    most_bytes = 200 * 2**20
    columns = {"text": "text"}
    featurizers = {"scans": scans.ScanFeatures()}
    without_model = WORDS
    has_texts = True
    measured_part, sent_part = _SCANS, SCREEN
    exported_part = SCREEN, "Image"
    shown_characters = 200_000

    def examine(self, file: ItemFile) -> list[Examined]:
        text, details = _read(file)
        pdf.check_length(len(text := text.replace("\0", "")))  # PostgreSQL cannot store a NUL.
        if not text.strip() and _SCANS not in details:
            raise UnreadableError("empty")
        return [Examined(blake2b(file.content, digest_size=16).digest(), (text,), details)]

    def parts(self, media: Media, thumbnails_only: bool) -> Iterator[dict[str, Part]]:
        for file, details in zip(media.files(), media.details, strict=False):
            try:
                yield _parts(file.content, details or {}, thumbnails_only)
            except UnreadableError as error:
                raise changed(file.name, error) from None

    def part_names(self, details: Details) -> Sequence[str]:
        if details.get("form") != "pdf":
            return ()
        pages = map(self.page_part, details["pictured"])
        return [THUMBNAIL, *pages, *([_SCANS] if _SCANS in details else [])]

    def readable(self, text: str) -> str:
        return markup.excerpt(text)

    def page_part(self, number: int) -> str:
        return SCREEN if number == 1 else f"page-{number}"

    def as_html(self, text: str, details: Details, marked: Callable[[str], str]) -> str:
        return markup.as_html(text[: self.shown_characters], details["form"], marked)

    def choose(self, items: Items, options: ReadOptions, progress: Progress, fetch: bool) -> Choice:
        assert items.media is not None
        if (at := items.table.named("text")) is None or items.roles[at] != "text":
            raise InputError("Documents are measured by the column 'text', so it keeps that role.")
        scanned, scans_note = scans.scanned_rows(items.media), None
        if scanned and options.model != WORDS:
            _, scans_note = default_model(progress, fetch, _BY_PIXELS)
        if len(scanned) == len(items.table) and not scans.with_text(items).any():
            return Choice((_SCANS,), note=scans_note)
        texts = TEXTS.choose(items, options, progress, fetch)
        note = " ".join(filter(None, [texts.note, scans_note])) or None
        return Choice((_SCANS, texts.featurizers[-1]), texts.model, note, is_balanced=False)


def _read(file: ItemFile) -> tuple[str, Details]:
    suffix = PurePosixPath(file.name).suffix.lower()
    # Collections of messages often have no extensions, or numbers in their place.
    form = _FORMS.get(suffix if suffix[1:].strip("0123456789") else ".txt")
    if form == "pdf" or (form and pdf.is_pdf(file.content)):
        return _read_pdf(file.content)
    if form is None:
        raise UnreadableError("not a PDF, text, Markdown or HTML file")
    if len(file.content) > _MOST_MARKUP_BYTES:
        raise UnreadableError(f"more than the limit of {_MOST_MARKUP_BYTES:,} bytes")
    source = markup.decoded(file.content, file.encoding)
    as_text = {"html": markup.html_text, "markdown": markup.markdown_text}.get(form, str)
    return as_text(source).strip("\n"), {"form": form}


def _read_pdf(content: bytes) -> tuple[str, Details]:
    """`pictured` numbers the pages that are stored: the first, and those with no text."""
    pages = pdf.read_pages(content)
    scanned = [number for number, page in enumerate(pages, 1) if page.is_scan]
    first = range(1, min(len(pages), _FIRST_PAGES) + 1)
    pictured = sorted({*first, *scanned[:_MOST_PICTURES]})[:_MOST_PICTURES]
    details = {"form": "pdf", "pages": len(pages), "pictured": pictured}
    text = "\n\n".join(page.text for page in pages if page.text)
    return text, details | ({_SCANS: scanned[:_MOST_PICTURES]} if scanned else {})


def _parts(content: bytes, details: Details, thumbnails_only: bool) -> dict[str, Part]:
    if not (numbers := details.get("pictured", [])[: 1 if thumbnails_only else None]):
        return {}
    first, *others = pdf.page_pictures(content, numbers, SCREEN_SIDE)
    parts = picture_parts(first)
    for number, page in zip(numbers[1:], others, strict=True):
        parts[KIND.page_part(number)] = encoded(page, "jpeg")
    if _SCANS in details and not thumbnails_only:
        parts[_SCANS] = scans.as_part(scans.measured_pages(content, details))
    return parts


KIND = Documents()
