"""The same two papers, as each search engine and reference manager exports them."""

import pytest

from labeler.errors import InputError
from tests.pools.files import column, roles, rows_of

TITLES = ["Rain on wheat in Zürich", "Worn gears"]
ABSTRACTS = ["It rained on 95% of days. CI - 1 to 2, ER - none & more.", "Teeth wear."]
WRAPPED = "It rained on 95% of days.\n{0}CI - 1 to 2,\n{0}ER - none & more."
RIS = f"""TY  - JOUR
TI  - Rain on wheat in Zürich
AU  - Oak, A.
AU  - Elm, B.
AB  - {WRAPPED.format("")}
ER  - 

TY  - JOUR
TI  - Worn gears
AB  - Teeth wear.
ER -
"""  # noqa: W291
WOS = "\ufeffFN Clarivate Analytics Web of Science\nVR 1.0\nPT J\n{}\nER\n\nEF\n"
BIBTEX = rf"""% Exported today
@string{{farm = "Farm Letters"}}
@Article{{oak2020,
  Title = {{{{Rain}} on wheat in Z{{\"u}}rich}},
  author = {{Oak, A. and Elm, B.}}, journal = farm, year = 2020,
  abstract = {{{WRAPPED.format("    ").replace("rained", "EMPH")}}},
  keywords = {{rain}}, keywords = {{wheat}},
}}
@comment{{nothing}}
@book{{oak2020, title = "Worn gears", abstract = {{Teeth wear.}}, note = {{verdict: exclude}}}}
""".replace("EMPH", r"\emph{rained}")
EXPORTS = {
    "RIS": RIS,
    "RIS with one space": RIS.replace("  -", " -"),
    "EndNote": f"%0 Journal Article\n%A Oak, A.\n%A Elm, B.\n%T {TITLES[0]}\n"
    f"%X {WRAPPED.format('')}\n\n%0 Book\n%T Worn gears\n%X Teeth wear.\n",
    "two of Web of Science": WOS.format(
        f"AU Oak, A.\n   Elm, B.\nTI Rain on wheat\n   in Zürich\nAB {WRAPPED.format('   ')}"
    )
    + WOS.format("TI Worn gears\nAB Teeth wear."),
    "RefWorks": f"RT Journal Article\nA1 Oak, A.\nA1 Elm, B.\nT1 {TITLES[0]}\nAB {ABSTRACTS[0]}\n\n"
    "RT Book\nT1 Worn gears\nAB Teeth wear.\n",
    "BibTeX": BIBTEX,
    "EndNote's XML": '<?xml version="1.0" encoding="UTF-8"?><xml><records>'
    + "".join(
        "<record><contributors><authors><author>Oak, A.</author><author>Elm, B.</author></authors>"
        f"</contributors><titles><title><style>{title}</style></title></titles>"
        f"<abstract>{abstract.replace('&', '&amp;')}</abstract></record>"
        for title, abstract in zip(TITLES, ABSTRACTS, strict=True)
    )
    + "</records></xml>",
}


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("name", EXPORTS)
def test_each_gives_whole_references(read, name, end):
    pool = read(EXPORTS[name].replace("\n", end), "search.txt")
    assert (column(pool, "title"), column(pool, "abstract")) == (TITLES, ABSTRACTS)
    assert column(pool, "authors")[0] == "Oak, A.; Elm, B."
    assert [name for name, role in pool.columns if role == "text"] == ["title", "abstract"]


def test_bibtex_goes_by_its_keys_and_hides_its_notes(read):
    pool = read(BIBTEX.replace("book{oak2020", "book{elm"), "refs.bib")
    assert (pool.ids, roles(pool)["note"]) == (["oak2020", "elm"], "ignored")
    first = dict(zip(roles(pool), rows_of(pool)[0], strict=True))
    assert (first["journal"], first["year"]) == ("Farm Letters", "2020")
    assert first["keywords"] == "rain; wheat"


def test_a_broken_bibtex_entry_is_not_passed_over(read):
    with pytest.raises(InputError, match="line 2: this BibTeX entry"):
        read("@book{a, title = {One}}\n@book{b, title = {Two,\n@book{c, title = {Six}}\n", "a.bib")


def test_pubmeds_xml_goes_by_its_pmids(read):
    articles = "".join(
        f"<PubmedArticle><MedlineCitation><PMID>{at}</PMID><Article><ArticleTitle>{title}"
        "</ArticleTitle><Abstract><AbstractText>It <i>is</i></AbstractText><AbstractText>so."
        "</AbstractText></Abstract></Article></MedlineCitation></PubmedArticle>\n"
        for at, title in enumerate(TITLES, 11)
    )
    start = '<?xml version="1.0" ?>\n<!DOCTYPE PubmedArticleSet>\n<PubmedArticleSet>\n'
    pool = read(f"{start}{articles}</PubmedArticleSet>", "pubmed.xml")
    assert (pool.ids, column(pool, "title")) == (["11", "12"], TITLES)
    assert column(pool, "abstract") == ["It is so."] * 2
