"""Rows that belong to the header are no items, and odd first items are no header."""

import csv
import json

import pandas as pd
import pytest

from tests.pools.files import IDS, TEXTS, delimited, noted, roles, rows_of, workbook

SHORT = ["StartDate", "Progress", "ResponseId", "Q1", "Q2"]
WORDED = ["Start Date", "Progress", "Response ID", "How old are you, in 2026?", "What went wrong?"]
KEYS = [json.dumps({"ImportId": f"QID{at}"}) for at in range(5)]
ANSWERS = [
    [f"2026-03-{at + 10} 10:31:06", "100", id_, str(20 + at), text]
    for at, (id_, text) in enumerate(zip(IDS, TEXTS, strict=True))
]
TICKS = [
    [str(9000 + at), row[0], "App" * (at % 3 > 0), "Web" * (at % 4 > 0), "Good", "Bad", row[4]]
    for at, row in enumerate(ANSWERS)
]


def only(columns, *rows):
    return [[row[at] for at in columns] for row in rows]


HEADED = {
    "worded": ([SHORT, WORDED], ANSWERS),
    "worded and keyed": ([SHORT, WORDED, KEYS], ANSWERS),
    "with a name that is its own wording": (
        [[*SHORT, "Finished"], [*WORDED, "Finished"], [*KEYS, KEYS[0]]],
        [[*row, str(at > 7)] for at, row in enumerate(ANSWERS)],
    ),
    "in nearly the same words": ([[*WORDED[:3], "Q1", "Q2"], WORDED, KEYS], ANSWERS),
    "with a column filled in all the way up": (
        [[*SHORT, "Remarks"], [*WORDED, "seen"], [*KEYS, "seen"]],
        [[*row, ["seen", "new"][at % 2]] for at, row in enumerate(ANSWERS)],
    ),
    "under names for groups": ([["Details", "Values"], ["text", "age"]], only([4, 3], *ANSWERS)),
    "under a title": ([["Survey of March"], SHORT, WORDED, KEYS], ANSWERS),
    "an id and a text": (only([2, 4], SHORT, WORDED), only([2, 4], *ANSWERS)),
    "two questions": (only([3, 4], SHORT, WORDED), only([3, 4], *ANSWERS)),
    "one question": (only([4], SHORT, WORDED), only([4], *ANSWERS)),
    "described": ([["id", "text"], ["Ticket number", "What was written"]], only([2, 4], *ANSWERS)),
    "types": ([SHORT, ["datetime", "int", "string", "int", "string"]], ANSWERS),
    "hashtags": ([SHORT, ["#date+start", "", "#meta+id", "#age", "#description"]], ANSWERS),
    "kinds of answer": (
        [["Respondent ID", "Why do you say so?"], ["", "Open-Ended Response"]],
        only([0, 6], *TICKS),
    ),
    "spanning": (
        [
            ["Respondent ID", "Start", "Which did you use?", "", "Rate us", "", "Why so low?"],
            ["", "", "App", "Web", "Speed", "Price", "Open-Ended Response"],
        ],
        TICKS,
    ),
}


@pytest.mark.parametrize("save_as", [delimited, lambda rows: workbook(a=rows)], ids=["csv", "xlsx"])
@pytest.mark.parametrize("name", HEADED)
def test_further_header_rows_are_no_items(read, name, save_as):
    header, rows = HEADED[name]
    pool = read(save_as(header + rows))
    assert rows_of(pool) == rows and noted(pool, "above the items")
    assert not any("ImportId" in name or name.startswith("column") for name in roles(pool))


def test_spanning_names_go_before_each_columns_own(read):
    pool = read(delimited(HEADED["spanning"][0] + TICKS))
    assert list(roles(pool))[2:5] == [
        "Which did you use? - App",
        "Which did you use? - Web",
        "Rate us - Speed",
    ]
    assert pool.ids == [row[0] for row in TICKS]


@pytest.mark.parametrize("stated", [{"header": 1}, {"header": 2}, {"text_column": WORDED[4]}])
def test_either_row_can_give_the_names(read, stated):
    pool = read(delimited([SHORT, WORDED, KEYS, *ANSWERS]), **stated)
    assert (pool.ids, list(roles(pool))) == (IDS, SHORT if stated == {"header": 1} else WORDED)


def test_pandas_two_levels_and_a_markdown_table(read):
    columns = pd.MultiIndex.from_tuples([("size", "x"), ("size", "y"), ("mass", "z")])
    frame = pd.DataFrame([[n / 2, n * 3, -n] for n in range(12)], pd.Index(IDS, name="id"), columns)
    assert read(frame.to_csv()).ids == IDS
    rows = [["id", "text"], ["---", "---"], *zip(IDS, TEXTS, strict=True)]
    pool = read("".join(f"|{'|'.join(row)}|\n" for row in rows), "pool.md")
    assert pool.ids == IDS


@pytest.mark.parametrize(
    "first",
    [
        ["", "", "T99", "", "What is this?"],
        ["unknown", "n/a", "test", "", "Text"],
        ["", "", "", "", "It came, but the box was open"],
        ["2026-03-01 10:00:00", "", "", "", "Response"],
    ],
)
def test_an_odd_first_item_is_an_item(read, first):
    assert len(read(delimited([SHORT, first, *ANSWERS]))) == len(ANSWERS) + 1


def test_questions_and_type_names_can_be_items(read):
    asked = [["Q1"], *([f"{text}?"] for text in TEXTS)]
    assert len(read(delimited(asked))) == len(TEXTS)
    types = [["from", "to"], *[["int", "string"], ["float", "text"], ["date", "bool"]] * 4]
    assert len(read(delimited(types))) == 12


FLOWERS = [[f"{n}.5", str(n * n), ["wild iris", "rose"][n % 2], IDS[n]] for n in range(12)]


@pytest.mark.parametrize("stated", [{}, {"header": 1}])
@pytest.mark.parametrize("flags", [["", "", "class", "meta"], ["", "i", "c", "m unit=cm"], []])
@pytest.mark.parametrize(
    "types",
    [
        ["continuous", "continuous", "discrete", "string"],
        ["c", "c", "d", "s"],
        ["continuous", "continuous", r"rose wild\ iris", "string"],
    ],
)
def test_oranges_types_and_flags_are_no_items(read, types, flags, stated):
    names = ["length", "width", "kind", "id"]
    pool = read(delimited([names, types, flags, *FLOWERS], delimiter="\t"), "a.tab", **stated)
    assert (list(roles(pool)), rows_of(pool)) == (names, FLOWERS)


def test_letters_that_are_categories_are_not_oranges(read):
    rows = [["cap", "gill"], *[["c", "d"], ["m", "w"], ["s", "c"]] * 4]
    assert len(read(delimited(rows))) == 12


@pytest.mark.parametrize("width", [4, 10])
def test_a_loggers_names_are_its_second_line(read, width):
    logger = ["TOA5", "Mast", "CR1000", "4711", "CR1000.Std.32", "CPU:mast.CR1", "2207", "Hourly"]
    names = ["TIMESTAMP", "RECORD", *(f"T{at}_Avg" for at in range(2, width))]
    units, processing = ["TS", "RN", *["Deg C"] * (width - 2)], ["", "", *["Avg"] * (width - 2)]
    rows = [[f"2026-03-01 {n + 10}:00:00", n, *[n + 0.5] * (width - 2)] for n in range(12)]
    content = delimited([logger, names, units, processing, *rows], quoting=csv.QUOTE_NONNUMERIC)
    pool = read(content, "Mast_Hourly.dat")
    assert list(roles(pool)) == names
    assert rows_of(pool) == [list(map(str, row)) for row in rows]
