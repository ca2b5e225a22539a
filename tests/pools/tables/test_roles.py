"""What is hidden, what is measured, and that no row is lost on the way."""

import io
from itertools import compress

import numpy as np
import openpyxl
import pytest

from labeler.errors import InputError
from labeler.pools.options import ReadOptions
from labeler.pools.read import read_items
from labeler.pools.tables.roles import MEASURED
from labeler.progress import silent
from tests.pools.files import delimited, parquet, picture, workbook, zipped

CHANCE = np.random.default_rng(0)
SPAM = CHANCE.random(40) < 0.4
WORDS, CODES = np.where(SPAM, "spam", "ham").tolist(), SPAM.astype(int).tolist()
SIZES, COINS = CHANCE.random(40).round(3).tolist(), CHANCE.integers(0, 2, 40).tolist()
TEXTS = [f"a note about parcel number {n}" for n in range(40)]
CLASSES = ("ham", "spam")


@pytest.fixture
def items(save):
    def items(content=None, columns=None, **options):
        content = content or delimited([list(columns), *zip(*columns.values(), strict=True)])
        return read_items(save(content), ReadOptions(**options), silent)[0]

    return items


def having(items, *roles):
    return list(compress(items.table.header, (role in roles for role in items.roles)))


@pytest.mark.parametrize(
    ("columns", "options", "hidden"),
    [
        ({"label": CODES, "label_text": WORDS}, {}, ["label", "label_text"]),
        ({"verdict": [*WORDS[1:], "unsure"]}, {"classes": CLASSES}, ["verdict"]),
        ({"isSpam": CODES, "coin": COINS}, {"classes": CLASSES}, ["isSpam"]),
        ({"k": CODES, "kind": WORDS, "coin": COINS}, {"classes": CLASSES}, ["k", "kind"]),
        ({"k": CODES, "kind": WORDS, "coin": COINS}, {"label_column": "k"}, ["kind"]),
        ({"k": [2, *CODES[1:]], "kind": WORDS}, {"label_column": "kind"}, ["k"]),
        ({"bad": CODES}, {"classes": CLASSES}, ["bad"]),
        ({"coin": COINS, "bad": CODES}, {"classes": ("0", "1")}, ["bad"]),
        ({"kind": WORDS, "coin": COINS}, {"label_column": "kind"}, []),
        ({"kind": WORDS, "cabin class": COINS}, {"classes": CLASSES}, ["kind"]),
        ({"label": CODES}, {"classes": CLASSES, "roles": {"label": "shown"}}, []),
    ],
)
def test_what_looks_like_labels_is_hidden_and_the_manager_told(items, columns, options, hidden):
    found = items(columns={"size": SIZES} | columns, **options)
    assert having(found, "ignored") == hidden
    assert all(f"Column {name!r}" in " ".join(found.table.notes) for name in hidden)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["adult", "satimage", "letter", "mammography", "../banknote", "../two_circles"]
)
def test_no_real_feature_is_taken_for_labels(data, name):
    path = data / "pools" / f"{name}.csv"
    *features, label = path.read_text().partition("\n")[0].replace('"', "").split(",")
    found, _ = read_items(path, ReadOptions(label_column=label), silent)
    assert having(found, *MEASURED) == features
    classes = tuple(set(found.table.cells(len(features))))
    assert having(read_items(path, ReadOptions(classes=classes), silent)[0], *MEASURED) == features


def test_every_text_is_measured_with_the_numbers_and_categories_beside_it(items):
    columns = {
        "ticket": list(range(100, 140)),
        "author": [f"Ann {letter}{n}" for n, letter in enumerate("abcd" * 10)],
        "title": [f"parcel {n}" for n in range(40)],
        "abstract": [*TEXTS[:30], *[""] * 10],
        "size": SIZES,
        "channel": ["mail", "phone"] * 20,
        "sent": [f"2024-01-{n % 28 + 1:02}" for n in range(40)],
        "scan": [f"{n}.png" for n in range(40)],
    }
    found = items(columns=columns)
    assert having(found, "text") == ["title", "abstract"]
    assert having(found, "number", "category") == ["size", "channel"]
    assert having(items(columns=columns, text_column="title"), *MEASURED) == ["title"]


@pytest.mark.parametrize("last", ["T-1021,,", "\nT-1021,,"])
def test_a_last_row_with_only_its_number_is_an_item(items, last):
    rows = [["ticket", "subject", "body"], *([1000 + n, TEXTS[n], TEXTS[-n]] for n in range(20))]
    assert items(delimited(rows) + last).table.cells(0)[-2:] == ["1019", "T-1021"]


def test_sheets_with_the_same_columns_are_one_table_and_hidden_columns_stay_hidden(items):
    rows = [[None, text, size] for text, size in zip(TEXTS, SIZES, strict=True)]
    content = workbook(
        may=[[None, "text", "pay"], *rows[:15]],
        notes=[["Read me"], ["All of it"]],
        june=[["Pay", "text"], *(row[:0:-1] for row in rows[15:])],
    )
    book = openpyxl.load_workbook(io.BytesIO(content))
    book["may"].column_dimensions["C"].hidden = True
    book.save(file := io.BytesIO())
    found = items(file.getvalue())
    assert (found.table.cells(found.table.find("text")), having(found, "ignored")) == (
        TEXTS,
        ["Pay"],
    )
    assert found.table.place(15).endswith("sheet 'june', row 2")


def test_a_column_hidden_in_an_ods_file_stays_hidden(items):
    rows = "".join(
        "<table:table-row>"
        + "".join(
            '<table:table-cell office:value-type="string">'
            f"<text:p>{cell}</text:p></table:table-cell>"
            for cell in row
        )
        + "</table:table-row>"
        for row in [("x", "y", "pay"), (1.5, 2.5, 7), (3.5, 0.5, 9)]
    )
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    content = (
        f'<office:document-content {spaces}><table:table table:name="s">'
        '<table:table-column table:number-columns-repeated="2"/>'
        f'<table:table-column table:visibility="collapse"/>{rows}'
        "</table:table></office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    files = {"mimetype": kind, "META-INF/manifest.xml": "<manifest/>", "content.xml": content}
    assert having(items(zipped(files)), "ignored") == ["pay"]


def test_two_versions_of_one_sheet_need_a_choice(items):
    rows = [["text", "size"], *zip(TEXTS, SIZES, strict=True)]
    with pytest.raises(InputError, match="the same items"):
        items(workbook(raw=rows, cleaned=[rows[0], *([text, 1] for text in TEXTS[:-3])]))


def test_a_linked_folder_is_read_once(save, tmp_path):
    save(picture("red"), "photos/cat/1.png")
    save(picture("blue"), "elsewhere/2.png")
    for name, target in {"dog": "../elsewhere", "again": "cat", "cat/up": ".."}.items():
        (tmp_path / "photos" / name).symlink_to(target)
    assert read_items(tmp_path / "photos", ReadOptions(), silent)[1] == ["cat/1.png", "dog/2.png"]


def test_parquet_s_large_numbers_are_written_out(items):
    found = items(parquet(x=[12345678901.0, None, 0.5, 12345678901.25]))
    assert found.table.cells(0) == ["12345678901", "", "0.5", "12345678901.25"]
