"""On PostgreSQL, with a worker in a process of its own that falls far behind the answers."""

import pytest
import requests

from labeler.service.jobs import claims
from tests.finishing import Campaign, accuracy_of, records
from tests.processes import wait_for

pytestmark = [
    pytest.mark.slow,
    pytest.mark.parametrize("database_url", ["postgres"], indirect=True),
]


def test_the_verdict_the_pause_and_the_export_do_not_wait_for_it(trial, tmp_path):
    campaign = Campaign(trial.site, tmp_path, "disc", pause_when_stable=True, show_ids=True)
    server, worker = trial.serve("--no-worker"), trial.worker()
    api, token = f"{server.address}/api/v1", {"Authorization": f"Bearer {trial.tokens[0]}"}

    def reply():
        asked = requests.post(f"{api}/projects/disc/queries", headers=token)
        if asked.status_code == 204:
            return False
        answer = {"label": campaign.truth[int(asked.json()["item"]["id"])]}
        return requests.put(
            f"{api}/queries/{asked.json()['id']}/answer", json=answer, headers=token
        )

    def is_idle():
        # An estimate that rests after quick answers is behind, and yet not due.
        completed = trial.get(server, "/estimate").json()["completed"]
        is_current = completed and completed["lag"] == 0
        return is_current and not claims.due_jobs(trial.site) and not trial.claims()

    while not campaign.is_frozen:
        assert all(reply() for _ in range(20))
        wait_for(is_idle, "the worker to catch up")
    worker.terminate()
    worker.wait()

    verdicts = []
    while reply():
        verdicts.append(trial.get(server, "/estimate").json()["advice"]["verdict"])
    assert verdicts == ["keep going"] * (len(verdicts) - 1) + ["stable"]
    assert trial.get(server, "").json()["paused_itself_at"]
    estimates = trial.get(server, "/estimate").json()
    assert estimates["completed"]["lag"] == len(verdicts)
    assert not estimates["advice"]["outlook_is_current"]
    labels = records(trial.get(server, "/exports/labels").text)
    assert accuracy_of(labels, campaign.truth) >= 0.9

    trial.worker()
    diagrams = wait_for(
        lambda: requests.get(f"{api}/projects/disc/exports/diagrams", headers=token), "diagrams"
    ).json()
    assert diagrams["completed"]["lag"] == 0 and diagrams["advice"]["outlook_is_current"]
    assert records(trial.get(server, "/exports/labels").text) == labels
