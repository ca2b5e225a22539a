"""The demo runs from an installed package, away from the checkout."""

import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import requests

from tests.processes import running, wait_for

CHECKOUT = Path(__file__).parents[2]


def wheel(folder):
    build = [sys.executable, "-m", "pip", "wheel", "--no-deps", "-q", "-w", folder, CHECKOUT]
    subprocess.run(build, check=True)
    return next(folder.glob("*.whl"))


def git_url(folder):
    if not (CHECKOUT / ".git").exists():
        pytest.skip("this copy is not a git checkout")
    return f"git+{CHECKOUT.as_uri()}"


@pytest.mark.slow
@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_demo_prints_one_link_to_its_projects_and_one_is_moving(source, tmp_path):
    venv = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin" / "python"]
    subprocess.run([*pip, "install", "-q", "--no-deps", source(tmp_path)], check=True)
    # This lends the dependencies, but not the editable labeler: nested .pth files are not read.
    packages = next(venv.glob("lib/python*/site-packages"))
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    where = [venv / "bin" / "python", "-c", "import labeler; print(labeler.__file__)"]
    assert subprocess.check_output(where, cwd=tmp_path, text=True).startswith(str(packages))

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

        def completed():
            reply = browser.get(f"{address}/projects/circles/data/export?content=diagrams")
            # A new installation compiles first, which can take longer than an export waits.
            if reply.status_code == 503 and "Location" in reply.headers:
                return False
            reply.raise_for_status()
            diagrams = reply.json()
            return diagrams["completed"] and diagrams["completed"]["labels"] > 45

        wait_for(completed, "the simulated annotator's answers in an estimate")
        demo.terminate()
        assert (demo.wait(60), demo.stdout.read()) == (0, "")
