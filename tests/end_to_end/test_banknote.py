"""The main job on real input, with nothing but the commands and a running server."""

import csv
import json
import os
import subprocess

import numpy as np
import pytest
import requests

import labeler
from tests.processes import LABELER, serving, wait_for


@pytest.mark.slow
def test_the_live_diagram_equals_the_one_computed_offline(data, tmp_path):
    env = os.environ | {"LABELER_HOME": str(tmp_path)}

    def run(*words):
        done = subprocess.run([*LABELER, *map(str, words)], env=env, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode("utf-8-sig")

    pool = data / "banknote.csv"
    with serving(env, stdout=subprocess.PIPE, text=True) as server:
        assert requests.get(server.stdout.readline().split()[-1]).ok
        run("user", "add", "lead", "--role", "manager")
        headers = {"Authorization": f"Bearer {run('user', 'token', 'lead').strip()}"}
        choices = "--classes", "0,1", "--budget", 200, "--ignore-column", "class"
        run("project", "create", "notes", pool, *choices)
        run("project", "simulate", "notes", "--label-column", "class", "--pace", 0.05)

        def caught_up():
            address = f"{server.address}/api/v1/projects/notes/estimate"
            found = requests.get(address, headers=headers).json()
            revisions = {(found[kind] or {}).get("revision") for kind in ("answered", "completed")}
            return revisions == {found["revision"]} and found

        live = wait_for(caught_up, "the estimates")
        rows = list(csv.DictReader(run("export", "notes").splitlines()))

    assert len(rows) == 1372
    assert json.loads(run("project", "list", "--json"))[0]["spent"] == 200
    answered = np.array([row["source"] == "simulated" for row in rows])
    labels = np.array([int(row["label"]) for row in rows])
    table = np.loadtxt(pool, delimiter=",", skiprows=1)
    points = (table[:, :4] - table[:, :4].mean(axis=0)) / table[:, :4].std(axis=0)
    assert np.array_equal(labels[answered], table[answered, 4])
    assert live["answered"]["labels"] == answered.sum()
    for kind, used in (("answered", answered), ("completed", slice(None))):
        offline = labeler.persistence(points[used], labels[used]).h1
        assert len(offline)
        assert labeler.bottleneck(np.array(live[kind]["h1"]), offline) < 1e-4
