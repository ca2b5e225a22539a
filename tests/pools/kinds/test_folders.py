"""Which of a folder's files are its items, and which folders are tables."""

import json
import sys
import zipfile

import pyarrow as pa
import pytest

from labeler.errors import InputError
from tests.pools.files import IDS, TEXTS, column, delimited, noted, parquet, picture, zipped
from tests.pools.kinds.samples import sentence, tone, wav


def web_of_science(titles):
    return (
        "FN Clarivate\nVR 1.0\n"
        + "".join(f"PT J\nAU Li, A\nTI {one}\nPY 2020\nER\n\n" for one in titles)
        + "EF"
    )


def tabbed(titles):
    return "".join(
        f"{kind}\t{one}\n" for kind, one in [("type", "title"), *(("J", t) for t in titles)]
    )


@pytest.mark.parametrize("saved", [web_of_science, tabbed])
def test_an_export_in_several_text_files_is_one_table(read, saved):
    files = zipped({"recs1.txt": saved(TEXTS[:7]), "recs2.txt": saved(TEXTS[7:]), "q.docx": "x"})
    assert column(read(files, "z.zip"), "title") == TEXTS
    assert read(files, "z.zip", kind="document").ids == ["recs1.txt", "recs2.txt"]


def test_a_zip_of_one_text_file_gives_its_lines(read):
    pool = read(zipped({"messages": "\n".join(TEXTS), "readme": "About."}), "z.zip")
    assert column(pool, "column 1") == TEXTS


def test_a_figure_beside_a_table_is_no_pool(read):
    table = delimited([["id", "text"], *zip(IDS, TEXTS, strict=True)])
    assert read(zipped({"a.csv": table, "figure.png": picture((0, 0, 0))}), "z.zip").ids == IDS


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        ("document", sentence),
        ("image", lambda n: picture((90 * n, 0, 0))),
        ("sound", lambda n: wav(tone(300 + 200 * n))),
    ],
)
def test_files_without_extensions_are_told_by_their_contents(read, kind, content):
    pool = read(zipped({f"news/{5100 + n}": content(n) for n in range(3)}), "z.zip")
    assert (pool.kind, len(pool)) == (kind, 3)


def test_unknown_files_are_not_refused_as_pictures_or_sounds(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(InputError, match=r"in a format that labeler reads, only 'a\.docx'"):
        read(zipped({"a.docx": "x", "b.docx": "y"}), "z.zip")
    shapes = pa.array([bytes([1, 1, 0, 0, 0, at]) for at in range(len(TEXTS))])
    assert column(read(parquet(text=TEXTS, shape=shapes), "p.parquet"), "text") == TEXTS


def test_what_a_browser_saves_with_a_page_is_no_item(read):
    files = {f"{n}.html": f"<p>{sentence(n)}" for n in range(2)} | {"0_files/ad.html": "<p>Buy"}
    files |= {f"1_files/{n}.png": picture((50 * n, 0, 0)) for n in range(4)}
    pool = read(zipped(files), "z.zip")
    assert pool.ids == ["0.html", "1.html"] and noted(pool, "5 files that a browser saved")
    assert len(read(zipped(files), "z.zip", kind="image")) == 4


def test_a_file_for_each_conversation_is_read_in_one_pass(read, monkeypatch):
    chats = [
        [{"role": "user", "content": sentence(n % 29)}, {"role": "assistant", "content": "Yes."}]
        for n in range(30)
    ]
    files = zipped({f"chat{n}.json": json.dumps(chat) for n, chat in enumerate(chats)})
    opened, whole = [], zipfile.ZipFile
    monkeypatch.setattr(zipfile, "ZipFile", lambda path: opened.append(path) or whole(path))
    pool = read(files, "z.zip")
    assert pool.kind == "conversation"
    assert list(map(json.loads, column(pool, "messages"))) == chats
    assert len(opened) < 10
