import csv

import numpy as np
import pytest
from click.testing import CliRunner

from labeler.cli.main import main
from labeler.pools.options import ReadOptions
from labeler.pools.read import read_pool
from tests.pools.files import noted, rows_of


@pytest.mark.parametrize(
    ("name", "rows", "kind"),
    [
        ("two_circles.csv", 2000, "table"),
        ("banknote.csv", 1372, "table"),
        ("banknote_no_header.csv", 1372, "table"),
        ("haberman.csv", 306, "table"),
        ("esl_mixture.csv", 200, "table"),
        ("esl_mixture_means.csv", 20, "table"),
        ("mnist_1v8.npz", 4200, "image"),
        ("cifar10_automobile_ship.npz", 4200, "image"),
        ("sms.tsv", 5574, "text"),
        ("spam.csv", 5572, "text"),
    ],
)
def test_each_set_loads_whole_with_no_options(data, name, rows, kind):
    pool = read_pool(data / name, ReadOptions())
    assert (len(pool), len(pool.features), pool.kind) == (rows, rows, kind)
    assert np.isfinite(pool.features).all()
    if name == "sms.tsv":
        lines = (data / name).read_text(encoding="utf-8").rstrip("\n").split("\n")
        assert rows_of(pool) == [line.split("\t") for line in lines]
    if name == "spam.csv":
        with (data / name).open(encoding="cp1252", newline="") as file:
            assert rows_of(pool) == list(csv.reader(file))[1:]
        assert noted(pool, "50 rows, which may have spilled")


def test_banknote_has_the_same_diagram_without_its_header(data):
    def diagram(name, column):
        words = ["topology", str(data / name), "--label-column", column, "--json"]
        return CliRunner().invoke(main, words, catch_exceptions=False).stdout

    assert '"items": 1372' in diagram("banknote.csv", "class")
    assert diagram("banknote.csv", "class") == diagram("banknote_no_header.csv", "5")
