import json

import numpy as np
import pytest

from labeler.errors import InputError
from tests.pools.files import column, noted, parquet, roles, rows_of

RIS = """Provider: a publisher

TY  - JOUR
TI  - Rain on wheat, again
AU  - Oak, A.
AU  - Elm, B.
AB  - It rained
for a week.
KW  - rain
wheat
N1  - verdict: include
ER  -

TY  - BOOK
T1  - Worn gears
N2  - Teeth wear.
ER  -
TY  - JOUR
TI  - The last has no end
"""
PUBMED = """
PMID- 11
TI  - Rain on wheat, and
      RNA - based tests.
LID - 10.1/a [doi]
AB  - It rained.
FAU - Oak, Ann
AU  - Oak A

PMID- 12
TI  - Worn gears.
"""


@pytest.mark.parametrize("saved", [str.encode, lambda s: s.replace("\n", "\r\n").encode("utf-16")])
def test_ris_gives_a_reference_an_item(read, saved):
    pool = read(saved(RIS), "search.txt")
    assert column(pool, "title") == ["Rain on wheat, again", "Worn gears", "The last has no end"]
    assert column(pool, "abstract") == ["It rained for a week.", "Teeth wear.", ""]
    first = dict(zip(roles(pool), rows_of(pool)[0], strict=True))
    assert (first["authors"], first["keywords"]) == ("Oak, A.; Elm, B.", "rain; wheat")
    assert [name for name, role in pool.columns if role == "text"] == ["title", "abstract"]
    assert roles(pool)["N1"] == "ignored"


def test_pubmed_references_go_by_their_pmid(read):
    pool = read(PUBMED, "search.nbib")
    assert pool.ids == ["11", "12"]
    assert column(pool, "title")[0] == "Rain on wheat, and RNA - based tests."
    assert (column(pool, "doi")[0], column(pool, "authors")[0]) == ("10.1/a", "Oak, Ann")


@pytest.mark.parametrize(
    "lines",
    [
        ["well, it came late", "sadly, it broke", "yes, it is dry", "no, it is worn"],
        ["so short", '"Quoted" at the start of a long line', '"All of this line is quoted"'],
        ["one; two, and three", "it cost 1,200 pounds", "nothing to split here"],
    ],
)
def test_each_line_of_plain_text_is_an_item(read, lines):
    pool = read("\n".join(lines), "texts.txt")
    assert (pool.kind, rows_of(pool)) == ("text", [[line] for line in lines])


@pytest.mark.parametrize(
    "content",
    [
        "who, text\nAnn, it came late\nBob, it broke down\n",
        "ham, see you soon\nspam, buy it now\nham, on my way\nspam, win a prize\n",
        "1, it came late\n2, it broke down\n3, it is dry\n",
        "Ann,it came late\nBob,it broke down\nCy,it is dry\n",
    ],
)
def test_a_table_in_a_txt_file_stays_one_unless_told(read, content):
    assert len(read(content, "texts.txt").columns) == 2
    assert len(read(content, "texts.txt", separator="none").columns) == 1


@pytest.mark.parametrize("form", ["jsonl", "parquet", "csv"])
def test_listed_labels_are_labels(read, form):
    texts = ["rain on wheat", "worn gear teeth", "soil and seed", "a tractor's gear"]
    labels = [["farm"], ["car"], [], ["farm", "car"]]
    pairs = list(zip(texts, labels, strict=True))
    content = {
        "jsonl": "\n".join(
            json.dumps({"text": t, "label": own, "Comments": []}) for t, own in pairs
        ),
        "parquet": parquet(text=texts, label=labels),
        "csv": "text,label\n" + "".join(f'{text},"{own}"\n' for text, own in pairs),
    }[form]
    pool = read(content, f"done.{form}")
    assert pool.labels == ["farm", "car", None, None]
    assert [own.name for own in pool.columns if own.visible] == ["text"]
    assert noted(pool, "1 item has several labels")


def test_spans_are_hidden_and_no_labels(read):
    pool = read(
        '{"text":"Ann came","label":[[0,3,"P"]]}\n{"text":"it broke","label":[]}', "a.jsonl"
    )
    assert (pool.labels, roles(pool)["label"]) == (None, "ignored")


def test_tiny_numbers_are_standardized_like_any_others(read):
    plain, tiny = (
        "x,y\n" + "".join(f"{n}.3{e},{n % 2}.7{e}\n" for n in range(5)) for e in ("", "e-200")
    )
    np.testing.assert_allclose(read(tiny).features, read(plain).features, atol=1e-12)


def test_identical_texts_are_refused_for_being_identical(read):
    with pytest.raises(InputError, match="every row has the same in 'text'"):
        read("text\n" + "the very same words\n" * 200)


def test_control_characters_are_text_once_the_encoding_is_named(read):
    content = "text\n" + "".join(f"line \x01 number\x02 {word}\n" for word in ("one", "two", "six"))
    with pytest.raises(InputError, match="control characters"):
        read(content)
    assert len(read(content, encoding="utf-8")) == 3
