"""A plain install, away from the checkout: with what the package requires, and nothing else."""

import os
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
import requests
from packaging.requirements import Requirement
from sklearn.datasets import load_sample_images

from tests.docs.examples import blocks
from tests.processes import running, wait_for

CHECKOUT = Path(__file__).parents[2]
ENCODE = """
from importlib.util import find_spec
from labeler.pools.features.choice import describe
from labeler.pools.options import ReadOptions
from labeler.pools.read import read_pool
assert not any(map(find_spec, ["torch", "transformers", "matplotlib", "plotly", "ripser"]))
for file in ("texts.csv", "photos.npz"):
    pool = read_pool(file, ReadOptions(), lambda step, share: None)
    nearest = (pool.features @ pool.features.T).argsort(axis=1)[:, -2].tolist()
    print(describe(pool.transform), pool.features.shape, pool.layers is not None, nearest)
"""


def wheel(folder):
    build = [sys.executable, "-m", "pip", "wheel", "--no-deps", "-q", "-w", folder, CHECKOUT]
    subprocess.run(build, check=True)
    return next(folder.glob("*.whl"))


def git_url(folder):
    if not (CHECKOUT / ".git").exists():
        pytest.skip("this copy is not a git checkout")
    return f"git+{CHECKOUT.as_uri()}"


def required_by(distribution, extras, found):
    """Adds all that pip would install with it to `found`, by name and extras."""
    for needed in map(Requirement, distribution.requires or ()):
        key = needed.name, frozenset(needed.extras)
        applies = (not needed.marker or needed.marker.evaluate({"extra": e}) for e in ("", *extras))
        if any(applies) and key not in found:
            found[key] = metadata.distribution(needed.name)
            required_by(found[key], needed.extras, found)
    return found


def install(source, folder):
    """A new virtual environment. It borrows its dependencies from this one, to save a download."""
    venv = folder / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin" / "python"]
    subprocess.run([*pip, "install", "-q", "--no-deps", source(folder)], check=True)
    packages = next(venv.glob("lib/python*/site-packages"))
    (installed,) = metadata.distributions(name="labeler", path=[str(packages)])
    for dependency in required_by(installed, (), {}).values():
        for name in {file.parts[0] for file in dependency.files} - {"..", "__pycache__"}:
            if not (packages / name).exists():
                (packages / name).symlink_to(dependency.locate_file(name))
    where = [venv / "bin" / "python", "-c", "import labeler; print(labeler.__file__)"]
    assert subprocess.check_output(where, cwd=folder, text=True).startswith(str(packages))
    return venv


@pytest.mark.slow
def test_the_default_models_encode_texts_and_pictures_without_torch(real_models, tmp_path):
    # No pair shares a word, and each photo's halves show different parts of it.
    texts = "My puppy barks loudly", "Shares fell on Wall Street", "That dog keeps howling"
    (tmp_path / "texts.csv").write_text("\n".join(["text", *texts, "The stock market dropped"]))
    photos = np.stack(load_sample_images().images)
    np.savez(tmp_path / "photos.npz", X=np.vstack([photos[:, :, :320], photos[:, :, 320:]]))
    command = [install(wheel, tmp_path) / "bin" / "python", "-c", ENCODE]
    empty_cache = os.environ | {"LABELER_CACHE": str(tmp_path / "cache")}
    said = subprocess.check_output(command, cwd=tmp_path, env=empty_cache, text=True).splitlines()
    assert said[0].startswith("sentence vectors") and "all-MiniLM-L6-v2" in said[0]
    assert said[0].endswith("(4, 384) True [2, 3, 0, 1]")
    assert said[1] == "picture vectors from dinov2-small (4, 384) False [2, 3, 0, 1]"


@pytest.mark.slow
@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_readme_s_example_and_the_demo_run(source, tmp_path):
    venv = install(source, tmp_path)
    check = "assert loop.advice().verdict == 'stable' and (loop.labels() == truth).mean() >= 0.95"
    example = "\n".join([*blocks(CHECKOUT / "README.md", "python"), check])
    subprocess.run([venv / "bin" / "python", "-c", example], cwd=tmp_path, check=True)

    command = [venv / "bin" / "labeler", "demo", "--port", 0]
    with running(command, os.environ, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as demo:
        link = demo.stdout.readline().strip()
        address, browser = link.partition("/link/")[0], requests.Session()
        token = re.search(r'name="csrf_token" value="(.+?)"', browser.get(link).text)[1]
        home = browser.post(link, {"csrf_token": token})
        assert home.ok
        assert "digits" in home.text
        assert "circles" in home.text
        assert "messages" in home.text
        assert "<img" in browser.get(f"{address}/projects/digits/label").text
        assert browser.get(f"{address}/projects/circles").ok
        assert browser.get(f"{address}/static/styles/base.css").ok
        assert "plotly.js v" in browser.get(f"{address}/plotly.js").text[:100]

        def completed():
            # As they stand: on a busy machine, the history never catches up with the annotator.
            as_they_stand = {"content": "diagrams", "revision": 0}
            reply = browser.get(f"{address}/projects/circles/data/export", params=as_they_stand)
            reply.raise_for_status()
            diagrams = reply.json()
            return diagrams["completed"] and diagrams["completed"]["labels"] > 45

        wait_for(completed, "the simulated annotator's answers in an estimate")
        demo.terminate()
        assert (demo.wait(60), demo.stdout.read()) == (0, "")
