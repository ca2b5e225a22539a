"""Exports as pandas and a spreadsheet take them."""

import io

import pandas as pd
import pytest

from labeler.pools.options import ReadOptions
from labeler.service.dispatch import create_project
from labeler.service.jobs.work import Request
from labeler.service.projects import exports
from labeler.service.projects.settings import ProjectSettings
from labeler.service.quality import curation
from tests.web.manage.forms import Screen

AS_TEXT = {"dtype": str, "keep_default_na": False}
READERS = {
    "csv": lambda file: pd.read_csv(file, **AS_TEXT).replace(r"^'(?='*[=+\-@])", "", regex=True),
    "xlsx": lambda file: pd.read_excel(file, engine="openpyxl", **AS_TEXT),
    "jsonl": lambda file: pd.read_json(file, lines=True, dtype=False),
    "parquet": pd.read_parquet,
}
IDS = {
    "numbers": ["5", "-3", "12345678901", "999999999999999"],
    "codes": ["007", "7", "100", "12345678901234567890"],
    "words": ["=1+1", "NA", "'@é", "1.50"],
}


@pytest.fixture
def create(site, manager, tmp_path):
    def from_table(table, file="pool.csv"):
        path = tmp_path / file
        (table.to_csv if file.endswith("csv") else table.to_excel)(path, index=False)
        request = Request("import", ReadOptions(id_column="key", ignore_columns=["other"]))
        create_project(site, manager, "p", ProjectSettings(["a", "b"], 3), request, {"pool": path})

    return from_table


@pytest.fixture
def file_of(site, manager):
    return lambda *how: io.BytesIO(b"".join(exports.export(site, manager, "p", *how).chunks))


@pytest.mark.parametrize("ids", IDS.values(), ids=IDS)
def test_an_export_joins_onto_the_original_in_every_format(site, manager, create, file_of, ids):
    other = ["+cmd", "two\nlines", "😀", "12345678901.0"]
    original = pd.DataFrame({"key": ids, "x": ["1", "2.5", "3.10", "4"], "other": other})
    create(original)
    curation.rule(site, manager, "p", dict(zip(ids, "abba", strict=True)))
    for format, read in READERS.items():
        exported = read(file_of("labels", format))
        joined = original[::-1].merge(exported, left_on="key", right_on="id", validate="1:1")[::-1]
        assert "".join(joined["label"]) == "abba", format
        assert list(joined["other_y"]) == other, format
        assert list(joined["x_y"]) == list(original["x"]), format


def test_a_workbooks_types_come_back_in_what_the_page_offers_first(create, manager, client_for):
    days = pd.to_datetime(["2024-01-31 00:00", "2024-02-29 10:30", "1999-12-31 00:00"])
    original = pd.DataFrame({"key": [30, 10, 123456789012], "x": [0.1, 1 / 3, 7.0], "other": days})
    create(original, "pool.xlsx")
    client = client_for(manager)
    first = Screen.at(client, "/projects/p/data").soup.select_one(".export a")
    exported = pd.read_excel(
        io.BytesIO(client.get(first["href"]).data), dtype=object, engine="openpyxl"
    )
    assert list(exported["id"]) == list(original["key"])
    assert exported[original.columns].to_numpy().tolist() == original.to_numpy().tolist()


def test_the_logs_number_columns_are_numbers_whatever_comes_first(site, manager, create, file_of):
    create(pd.DataFrame({"key": list("pqr"), "x": [1, 2, 4], "other": "z"}))
    curation.rule(site, manager, "p", {"p": "a"})  # like an import, it has no query and no time
    log = pd.read_parquet(file_of("answers", "parquet"))
    assert list(log.select_dtypes("number")) == [
        "position",
        "query",
        "seconds",
        "guidelines",
        "import",
    ]
