import io

import numpy as np
import pypdfium2
import pytest
from bs4 import BeautifulSoup
from markupsafe import escape

from labeler.errors import InputError
from labeler.pools import limits
from labeler.pools.kinds.documents import markup, pdf
from labeler.pools.options import ReadOptions
from labeler.pools.read import read_more
from tests.pools.features.stored import measured_again
from tests.pools.files import column, noted, picture, roles, zipped
from tests.pools.kinds.samples import scan, sentence, text_pdf

HOSTILE = (
    "<script>alert(1)</script><img src=x onerror=alert(1)> [a link](javascript:alert(1)) "
    "[another](https://example.org) ![a picture](https://example.org/p.png) <https://example.org>\n\n"
    '```" onclick="alert(1)\n<b>code</b>\n```\n\n&lt;iframe src=x&gt;'
)


@pytest.fixture
def documents(read):
    """With a second file, since a pool needs two."""
    return lambda files, **options: read(
        zipped(files | {"z.txt": "last words"}), "d.zip", **options
    )


def joined(*files):
    whole = pypdfium2.PdfDocument.new()
    for content in files:
        whole.import_pages(pypdfium2.PdfDocument(content))
    whole.save(file := io.BytesIO())
    return file.getvalue()


def test_each_form_gives_its_whole_text(documents):
    long_line = "A line that fills the whole width of the page, and therefore runs"
    pool = documents(
        {
            "a.pdf": text_pdf(["Café", long_line, "on."], [], ["Page three"]),
            "b.txt": "Привет, это обычный текст на русском языке.\r\n\r\nВторой абзац.".encode(
                "cp1251"
            ),
            "c.md": "---\ntitle: 'Notes'\ncategory: spam\n---\n\nSome *words*.",
            "d.html": "<title>Hi</title><style>p {}</style><nav><a>Home</a></nav><h1>Hi</h1>"
            "<p>One\n <b>two</b> &amp; three<ul><li>x<li>y</ul><script>evil()</script>"
            "<table><tr><td>1<td>2<tr><td>3<td>4</table>",
            "e.txt": "Wide".encode("utf-16"),
        }
    )
    assert column(pool, "text")[:-1] == [
        f"Café\n{long_line} on.\n\nPage three",
        "Привет, это обычный текст на русском языке.\n\nВторой абзац.",
        "# Notes\n\nSome *words*.",
        "# Hi\n\nOne two & three\n\n• x\n• y\n\n1 | 2\n3 | 4",
        "Wide",
    ]
    assert (pool.kind, roles(pool)) == ("document", {"file": "image", "text": "text"})
    assert "scans" not in pool.media.details[0]  # A blank page is no scan.


@pytest.mark.parametrize("form", ["markdown", "html", "text", "pdf"])
def test_markup_stays_inert(form):
    text = markup.html_text(HOSTILE) if form == "html" else HOSTILE
    page = BeautifulSoup(markup.as_html(text, form, escape), "html.parser")
    assert {tag.name for tag in page.find_all()} <= {"p", "u", "pre"}
    assert {name for tag in page.find_all() for name in tag.attrs} <= {"class"}
    assert "another" in page.text and "iframe" in page.text


def test_markdown_is_set_for_reading():
    page = BeautifulSoup(
        markup.as_html("# A\n\n- **b**\n\n|c|\n|-|\n|d|", "markdown", escape), "html.parser"
    )
    assert [page.select_one(own).text for own in (".heading", "li strong", "td")] == ["A", "b", "d"]


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("R&D", "R&D"),
        ("a<svg><svg></svg>hidden</svg> b<svg/> c", "a b c"),
        ("words" + "<a " * 2_000, "words"),
    ],
    ids=["ampersand", "nested", "unfinished"],
)
def test_damaged_html_reads_as_in_a_browser(source, text):
    assert markup.html_text(source) == text


def test_lists_show_the_start_as_plain_words():
    assert (
        markup.excerpt("# A title\n\nSee **[this](x.md)** and `that`.")
        == "A title See this and that."
    )


def test_what_cannot_be_read_is_named_with_its_cause(documents, monkeypatch):
    monkeypatch.setattr(pdf, "MOST_PAGES", 2)
    monkeypatch.setattr(limits, "MAX_CELL_CHARACTERS", 50)
    causes = {
        "cut.pdf": (text_pdf(["words"])[:100], "damaged or incomplete"),
        "pages.pdf": (text_pdf(["a"], ["b"], ["c"]), "more than the limit of 2 pages"),
        "long.txt": ("words " * 10, "more than the limit of 50 characters"),
        "blank.html": ("<p> </p>", "empty"),
        "zeros.txt": (bytes(range(9)) * 9, "binary data, not text"),
        "letter.docx": ("PK", "not a PDF, text, Markdown or HTML file"),
    }
    pool = documents({name: content for name, (content, _) in causes.items()} | {"a.md": "words"})
    assert pool.ids == ["a.md", "z.txt"]
    for name, (_, cause) in causes.items():
        assert noted(pool, f"({cause}): '{name}'"), pool.notes


def test_scanned_pages_are_measured_as_pictures_beside_the_texts(documents):
    files = {f"{n}.pdf": scan(n) for n in range(4)}
    files["both.pdf"] = joined(text_pdf([sentence(0, 12)] * 2), scan(0))
    pool = documents(files | {"text.txt": sentence(0)})
    width = len(pool.transform["scans/mean"])
    pictures, texts = pool.features[:, :width], pool.features[:, width:]
    np.testing.assert_allclose(np.linalg.norm(pictures, axis=1), [1, 1, 1, 1, 0.5, 0, 0], atol=5e-4)
    assert pictures[0] @ pictures[2] > 0.5 > 0 > pictures[0] @ pictures[1]
    assert pictures[4] @ pictures[0] > 0.49 and texts[4] @ texts[5] > 0.5
    assert pool.media.details[4] == {"form": "pdf", "pages": 2, "pictured": [1, 2], "scans": [2]}
    np.testing.assert_allclose(measured_again(pool, ReadOptions()).features, pool.features)


def test_scans_that_are_added_to_texts_are_told_apart(documents, save):
    pool = documents({"a.txt": "first words"})
    more = save(zipped({f"{n}.pdf": scan(n) for n in range(3)}), "more.zip")
    first, other, alike = read_more(more, ReadOptions(), pool.columns, pool.transform).features
    assert np.linalg.norm(first - alike) < np.linalg.norm(first - other) / 2


def test_a_pool_of_scans_says_that_it_does_not_measure_added_texts(read, save):
    pool = read(zipped({f"{n}.pdf": scan(n) for n in range(3)}), "scans.zip")
    more = save(zipped({"a.txt": "words"}), "more.zip")
    assert noted(read_more(more, ReadOptions(), pool.columns, pool.transform), "only scanned pages")


def test_a_table_describes_them_and_keeps_its_own_texts(documents):
    table = "name,text\na,a remark\nz,another\n"
    pool = documents({"a.txt": "first words", "about.csv": table})
    assert column(pool, "text") == ["first words", "last words"]
    assert column(pool, "text (table)") == ["a remark", "another"]
    with pytest.raises(InputError, match="keeps that role"):
        documents({"a.txt": "first words"}, roles={"text": "ignored"})


def test_captions_beside_pictures_and_notes_beside_a_table_are_no_documents(read):
    files = {f"images/{n}.png": picture((n, 0, 0)) for n in range(3)}
    files |= {f"labels/{n}.txt": f"a caption {n}" for n in range(3)} | {"classes.txt": "a b"}
    assert read(zipped(files), "p.zip").kind == "image"
    assert len(read(zipped(files), "p.zip", kind="document")) == 4
    table = "x,y\n" + "".join(f"{n},{n * n % 7}\n" for n in range(40))
    beside = {"data.csv": table, "notes.txt": "some words", "codebook.pdf": text_pdf(["x and y"])}
    assert read(zipped(beside), "t.zip").kind == "table"


def test_an_empty_file_is_left_out_and_a_stray_byte_spoils_only_itself(documents):
    words = "Schöne Grüße aus Köln. " * 200
    files = {"a.txt": "", "b.txt": words.encode() + b"\x92", "c.txt": words + "end\0."}
    pool = documents(files)
    assert noted(pool, "(empty): 'a.txt'")
    assert column(pool, "text")[:2] == [words + "\ufffd", words + "end."]


@pytest.mark.parametrize(
    ("named", "saved", "words"),
    [
        ("iso-8859-2", "iso-8859-2", "Łódź"),
        ("iso-8859-1", "cp1252", "“Café”"),
        ("iso-8859-1", "utf-8", "Grüße"),
        ("utf-8", "cp1252", "Schöne Grüße aus Köln für alle"),
    ],
)
def test_a_page_is_read_in_the_encoding_that_it_names_unless_it_errs(named, saved, words):
    assert markup.decoded(f'<meta charset="{named}"><p>{words}'.encode(saved)).endswith(words)


def test_a_named_encoding_reads_the_files_that_do_not_show_their_own(documents):
    words = "Zażółć gęślą jaźń"
    saved = ("iso-8859-2", "utf-8", "utf-16")
    files = {f"{own}.txt": words.encode(own) for own in saved}
    assert column(documents(files), "text")[0] != words
    pool = documents(files, encoding="iso-8859-2")
    assert column(pool, "text") == [words] * 3 + ["last words"]
    pool = documents({"a.md": "Да".encode("utf-16-le"), "b.md": b"\xe9"}, encoding="utf-16-le")
    assert column(pool, "text") == ["Да", "last words"]
    assert noted(pool, "(not in the encoding utf-16-le): 'b.md'")
    with pytest.raises(InputError, match="no encoding called 'polish'"):
        documents(files, encoding="polish")
