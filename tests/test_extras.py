"""What a plain install leaves out, and what it says then."""

import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import labeler
from labeler.cli.main import main
from labeler.errors import InputError
from labeler.extras import EXTRAS

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def test_each_message_names_the_packages_of_its_extra():
    declared = {
        extra: {(one.name, *one.extras) for one in map(Requirement, needed)}
        for extra, needed in PROJECT["optional-dependencies"].items()
        if extra not in ("test", "bench", "lint")
    }
    assert declared == {
        extra: {(one.name, *one.extras) for one in map(Requirement, packages.values())}
        for extra, packages in EXTRAS.items()
    }


def test_every_package_of_a_plain_install_is_imported():
    imported = set()
    for path in (*ROOT.glob("labeler/**/*.py"), *ROOT.glob("migrations/**/*.py")):
        for line in path.read_text().splitlines():
            if line.lstrip().startswith(("import ", "from ")):
                imported.add(line.split()[1].partition(".")[0])
    holders = packages_distributions()
    used = {canonicalize_name(name) for module in imported for name in holders.get(module, ())}
    assert {canonicalize_name(Requirement(one).name) for one in PROJECT["dependencies"]} <= used


@pytest.mark.parametrize("command", ["topology", "reproduce"])
def test_a_plot_is_refused_before_any_work(command, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    (empty := tmp_path / "empty.csv").touch()
    given = [empty, "--plot", tmp_path / "a.png"] if command == "topology" else [tmp_path]
    result = CliRunner().invoke(main, [command, *map(str, given)])
    assert result.exit_code == 2
    assert result.stderr.endswith("where labeler is installed: pip install matplotlib\n")


def test_voids_are_refused_only_where_there_could_be_some(monkeypatch):
    monkeypatch.setitem(sys.modules, "ripser", None)
    points = np.random.default_rng(0).normal(size=(30, 3))
    with pytest.raises(InputError, match=r"`voids` extra.*pip install ripser"):
        labeler.select_kernel(points, points[:, 0] > 0, max_dimension=2)
    assert labeler.select_kernel(points[:, :2], points[:, 0] > 0, max_dimension=2).betti[2] == 0
