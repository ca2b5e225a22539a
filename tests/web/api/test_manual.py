"""docs/reference/api.md says what the API does."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

MANUAL = (Path(__file__).parents[3] / "docs/reference/api.md").read_text("utf-8")


@pytest.mark.slow
def test_the_oracle_script_spends_the_budget_on_true_labels(ann, boss, truth, address, tmp_path):
    script = re.search(r"```python\n(.*?)```", MANUAL, re.DOTALL)[1]
    assert len(script.splitlines()) <= 20
    labels = tmp_path / "labels.csv"
    labels.write_text("id,label\n" + "".join(f"{id_},{side}\n" for id_, side in truth.items()))
    command = [sys.executable, "-c", script, address, "disc", labels]
    refused = subprocess.run(command, env=os.environ | {"LABELER_TOKEN": "x"}, capture_output=True)
    assert refused.returncode == 1 and b"valid API token" in refused.stderr
    subprocess.run(command, env=os.environ | {"LABELER_TOKEN": ann.token}, check=True, timeout=180)
    answered = boss("GET /projects/disc/items", status="answered")["results"]
    assert len(answered) == 40
    assert all(item["label"] == truth[item["id"]] for item in answered)


def test_no_route_goes_away_or_opens_to_more_people_unnoticed(contract):
    """The manual promises that routes are kept. routes.txt has each, with its least role."""
    roles = {"signed in": "annotators", "public": "annotators", "viewers and managers": "viewers"}
    assert set(Path(__file__).with_name("routes.txt").read_text().splitlines()) == {
        f"{operation['request']} {roles.get(operation['x-access'], 'managers')}"
        for operation in contract.operations.values()
    }
