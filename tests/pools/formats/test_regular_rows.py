"""Arrow's quick way through delimited text must give what Python's `csv` gives."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from labeler.errors import InputError
from labeler.pools.formats import delimited, files
from labeler.pools.formats.regular_rows import regular_rows, stretches
from labeler.pools.options import ReadOptions

CELLS = st.sampled_from(
    ["a", "1", "é", "", " ", " b", '5"', '"c,d"', '"e""f"', '"g\nh"', '"i\r\n\r"', '""', "\ufeffj"]
    + ["k"] * 9
    + ['"open', '"l"m', "\0", "\x1f", "\u2028"]
)
ENDS = st.sampled_from(["\n"] * 6 + ["\r\n", "\r", "\n\n", ",\n"])


@st.composite
def texts(draw):
    width = draw(st.integers(1, 3))
    rows = draw(st.lists(st.tuples(st.lists(CELLS, min_size=width, max_size=width), ENDS)))
    return "x\n"[: 2 * (not rows)] + "".join(",".join(cells) + end for cells, end in rows)


def outcome(path, separator):
    try:
        (grid,) = delimited.read(
            files.File(path, ReadOptions(separator=separator, encoding="utf8"))
        )
    except InputError as error:
        return str(error)
    numbers = (own.tolist() for own in (grid.lines, grid.row_numbers, grid.widths))
    return grid.rows(0, len(grid.lines)), *numbers, grid.row_span


@settings(max_examples=120, derandomize=True, deadline=None)
@given(texts(), st.sampled_from([",", "\t", " ", "none"]), st.sampled_from([1, 9, 10**6]))
def test_any_text_in_any_stretches_is_read_as_without_arrow(tmp_path_factory, text, mark, size):
    path = tmp_path_factory.getbasetemp() / "regular.csv"
    path.write_bytes(text.replace(",", mark[0]).encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "CHARACTERS_AT_ONCE", size)
        quick = outcome(path, mark)
        patch.setattr(files, "CHARACTERS_AT_ONCE", 10**6)
        patch.setattr(delimited, "regular_rows", lambda *_, **__: None)
        assert quick == outcome(path, mark)


def test_quoted_cells_of_several_lines_take_the_quick_way_wherever_the_text_was_cut():
    text = 'id,text\r\n1,"one\r\n""two"", three"\r\n2,5\r\n3,"four\n\nfive"\r\n4,six'
    lines = text.splitlines(keepends=True)
    for cut in range(1, len(lines)):
        parts = stretches(["".join(lines[:cut]), "".join(lines[cut:])])
        blocks = [regular_rows(part, ",", quoting=True) for part in parts]
        cells = [cell for block in blocks for cell in block.columns[1].to_pylist()]
        assert cells == [row[1] for row in csv.reader(io.StringIO(text, newline=""))]
        assert [line for block in blocks for line in block.lines] == [1, 2, 4, 5, 8]
