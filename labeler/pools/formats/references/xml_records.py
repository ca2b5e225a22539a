"""The XML that EndNote and PubMed export."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError, XMLPullParser

from labeler.errors import InputError
from labeler.pools.formats.files import File
from labeler.pools.formats.grid import Grid
from labeler.pools.formats.references.columns import Columns, Reference, reference_grid

_ENDNOTE = {
    "title": ("titles/title",),
    "abstract": ("abstract",),
    "authors": ("contributors/authors/author",),
    "year": ("dates/year",),
    "journal": ("titles/secondary-title", "periodical/full-title"),
    "keywords": ("keywords/keyword",),
    "doi": ("electronic-resource-num",),
}
_PUBMED = {
    "pmid": ("*/PMID",),
    "title": (".//ArticleTitle", ".//BookTitle"),
    "abstract": (".//Abstract/AbstractText",),
    "authors": (".//Author/LastName",),
    "year": (".//PubDate/Year", ".//PubDate/MedlineDate"),
    "journal": (".//Journal/Title",),
    "keywords": (".//Keyword", ".//DescriptorName"),
    "doi": ("*/ArticleIdList/ArticleId[@IdType='doi']",),
}
_ROOTS = {r"<xml>\s*<records>": _ENDNOTE, r"<PubmedArticleSet>": _PUBMED}
_RECORDS = ("record", "PubmedArticle", "PubmedBookArticle")
_KEPT_HIDDEN = ("rec-number", "label", "notes", "research-notes")


def recognizes(file: File) -> Columns | None:
    start = "".join(file.first_lines)[:1000]
    prolog = r"(\s*<[?!][^>]*>)*\s*"
    return next((_ROOTS[root] for root in _ROOTS if re.match(prolog + root, start)), None)


def read(file: File) -> list[Grid]:
    columns = recognizes(file)
    assert columns is not None
    paths = [*(path for own in columns.values() for path in own), *_KEPT_HIDDEN]
    references = (_reference(record, paths) for record in _records(file))
    return [reference_grid(file, columns, enumerate(references, 1), "reference")]


def _records(file: File) -> Iterator[Element]:
    parser: XMLPullParser = XMLPullParser()
    try:
        for line in file.lines():
            parser.feed(line)
            for *_, element in parser.read_events():
                if isinstance(element, Element) and element.tag in _RECORDS:
                    yield element
                    element.clear()
        parser.close()
    except ParseError as error:
        raise InputError(f"{file.name} is not valid XML: {error}.") from None


def _reference(record: Element, paths: list[str]) -> Reference:
    def words(element: Element) -> str:
        return " ".join("".join(element.itertext()).split())

    return {path: list(filter(None, map(words, record.iterfind(path)))) for path in paths}
