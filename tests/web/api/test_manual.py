"""docs/reference/api.md says what the API does."""

import os
import re
import subprocess
import sys
from pathlib import Path

MANUAL = (Path(__file__).parents[3] / "docs/reference/api.md").read_text("utf-8")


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


def test_every_route_is_listed_with_who_may_use_it(contract):
    marks = {"signed in": "●", "public": "●", "viewers and managers": "○"}
    listed = dict(re.findall(r"^\| `([A-Z]+ /\S+)` \| ([●○]?) ?\|", MANUAL, re.MULTILINE))
    assert listed == {
        operation["request"]: marks.get(operation["x-access"], "")
        for operation in contract.operations.values()
    }
