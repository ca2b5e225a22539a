"""Takes the text out of text, Markdown and HTML files, and sets it for reading.

No tag of a file ever reaches a page. HTML is reduced to plain text when it is read, and Markdown
is drawn with a few tags of our own, none of which has an address.
"""

import codecs
import re
from collections.abc import Callable
from functools import cache
from html import escape
from html.parser import HTMLParser
from typing import Any

import chardet

from labeler.errors import InputError
from labeler.pools.kinds.base import UnreadableError
from labeler.pools.kinds.documents.pdf import check_length

_BINARY = re.compile("[\0-\x08]")
_NOT_PLAIN = re.compile("[^\t-\r -~]")
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_CHARSET = re.compile(rb"<meta[^<>]*charset", re.IGNORECASE)
_MOST_STRAYS = 0.2
"""Of the characters outside ASCII. In an older encoding, most are no valid UTF-8."""
_FRONT_MATTER = re.compile(r"(---|\+\+\+)\n(\w[\w -]*[:=].*?)\n\1\n", re.DOTALL)
_TITLE = re.compile(r"^title *[:=] *[\"']?(.*?)[\"']?$", re.MULTILINE)
_EXCERPT = 1_000
_LINK = re.compile(r"!?\[([^][]*)\]\([^()]*\)")
_SIGNS = re.compile(r"^#+ |\*\*|`", re.MULTILINE)

_UNSEEN = {"script", "style", "template", "noscript", "svg", "iframe", "select", "nav"}
_HEADINGS = {"title", "h1", "h2", "h3", "h4", "h5", "h6"}
_PARAGRAPHS = {"p", "pre", "blockquote", "ul", "ol", "dl", "table", "hr", "figure", *_HEADINGS}
_LINES = {
    *("br", "div", "li", "tr", "dt", "dd", "caption", "figcaption", "address"),
    *("section", "article", "header", "footer", "main", "aside", "form", "summary"),
}
HEADING = "# "
"""What starts a heading's line in the text of an HTML file."""


def decoded(content: bytes, encoding: str | None = None) -> str:
    """A folder's files may differ, so `encoding` is for those that do not show their own."""
    if not content:
        raise UnreadableError("empty")
    # UTF-8 that was cut short, or has a stray byte, would be guessed to be in another script.
    text = content.decode(errors="replace")
    strays, whole = text.count("\ufffd"), len(text) - len(text.encode("ascii", "ignore"))
    is_open = not whole or strays > whole * _MOST_STRAYS
    if (
        is_open
        and encoding
        and _NOT_PLAIN.search(text)
        and not content.startswith(_BYTE_ORDER_MARKS)
    ):
        try:
            text = content.decode(encoding)
        except LookupError:
            raise InputError(f"There is no encoding called {encoding!r}.") from None
        except UnicodeError:
            raise UnreadableError(f"not in the encoding {encoding}") from None
    elif is_open:
        # Older encodings, such as ISO 8859-2, are not guessed, but a page may name one.
        eras, is_declared = chardet.EncodingEra, _CHARSET.search(content[:1024])
        found = chardet.detect(
            content,
            encoding_era=eras.ALL if is_declared else eras.MODERN_WEB,
            prefer_superset=True,
            max_bytes=len(content),
        )
        try:
            text = content.decode(found["encoding"] or "utf-8")
        except (UnicodeError, LookupError):
            raise UnreadableError("not text in any known encoding") from None
    if len(_BINARY.findall(text[:4000])) > 3:
        raise UnreadableError("binary data, not text")
    return re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))


def markdown_text(source: str) -> str:
    """Of the front matter only the title is kept, since its other fields may name the class."""
    if not (front := _FRONT_MATTER.match(source)):
        return source
    title = _TITLE.search(front[2])
    return (f"# {title[1]}\n\n" if title else "") + source[front.end() :].lstrip("\n")


def excerpt(text: str) -> str:
    """The start of a document in one line, without the signs of Markdown."""
    return " ".join(_SIGNS.sub("", _LINK.sub(r"\1", text[:_EXCERPT])).split())


class _Reader(HTMLParser):
    """Gathers what a browser would show, less menus: paragraphs, lists' items and tables' rows."""

    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self.breaks = 0
        """How many line ends are due before the next words."""
        self.prefix = ""
        self.characters = 0
        self.unseen, self.depth = "", 0
        """The tag whose contents are being passed over, and how many of it are open."""
        self.is_preformatted = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if not self.depth and tag in _UNSEEN:
            self.unseen = tag
        self.depth += tag == self.unseen
        if self.depth:
            return
        self._break_at(tag)
        self.is_preformatted |= tag == "pre"
        if tag in _HEADINGS or tag == "li":
            self.prefix = "• " if tag == "li" else HEADING
        elif tag in ("td", "th") and not self.breaks:
            self.prefix = " | "
        elif tag == "img" and (description := dict(attrs).get("alt")):
            self.handle_data(f" [{description}] ")

    def handle_endtag(self, tag: str) -> None:
        if self.depth:
            self.depth -= tag == self.unseen
        else:
            self._break_at(tag)
            self.is_preformatted &= tag != "pre"
            self.prefix = "" if tag in _HEADINGS else self.prefix

    def handle_data(self, data: str) -> None:
        words = data if self.is_preformatted else re.sub(r"[ \t\n\f]+", " ", data)
        if not self.is_preformatted and (self.breaks or self.prefix):
            words = words.lstrip()
        if words and not self.depth:
            self.characters += len(words)
            check_length(self.characters)
            self.pieces += ["\n" * self.breaks, self.prefix, words]
            self.breaks, self.prefix = 0, ""

    def _break_at(self, tag: str) -> None:
        self.breaks = max(self.breaks, 2 if tag in _PARAGRAPHS else int(tag in _LINES))


def html_text(source: str) -> str:
    reader = _Reader()
    try:
        # The line end brings out the last words. `close` would too, but it takes minutes over tags
        # that never end, which a browser drops.
        reader.feed(source + "\n")
    except AssertionError:  # How the parser meets a declaration that it does not know.
        raise UnreadableError("damaged or incomplete") from None
    lines = (line.rstrip() for line in "".join(reader.pieces).strip().split("\n"))
    first, *rest = "\n".join(lines).split("\n\n")
    # A page's title is often its first heading again, perhaps with the name of its site.
    is_twice = rest and rest[0].startswith(HEADING) and first.startswith(rest[0])
    return "\n\n".join(rest if is_twice else [first, *rest])


@cache
def _markdown() -> Any:
    from markdown_it import MarkdownIt

    def words(renderer: Any, tokens: Any, at: int, options: Any, env: Any) -> str:
        return str(env["marked"](tokens[at].content))

    def description(renderer: Any, tokens: Any, at: int, options: Any, env: Any) -> str:
        return f"[{words(renderer, tokens, at, options, env)}]"

    def heading(renderer: Any, tokens: Any, at: int, *_: Any) -> str:
        """The page has headings of its own, among which a document's would be out of order."""
        return '<p class="heading">' if tokens[at].nesting > 0 else "</p>"

    def code(renderer: Any, tokens: Any, at: int, *_: Any) -> str:
        return f"<pre>{escape(tokens[at].content)}</pre>"

    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    rules = {"text": words, "image": description, "fence": code}
    rules |= {"heading_open": heading, "heading_close": heading}
    rules |= {"link_open": lambda *_: "<u>", "link_close": lambda *_: "</u>"}
    for name, rule in rules.items():
        parser.add_render_rule(name, rule)
    return parser


def as_html(text: str, form: str, marked: Callable[[str], str]) -> str:
    """`marked` escapes some words, and may highlight them."""
    if form == "markdown":
        return str(_markdown().render(text, {"marked": marked}))
    drawn = []
    for block in re.split(r"\n\s*\n", text):
        is_heading = form == "html" and block.startswith(HEADING)
        words = marked(block.removeprefix(HEADING) if is_heading else block)
        drawn.append(f'<p class="{"heading" if is_heading else "typed"}">{words}</p>')
    return "".join(drawn)
