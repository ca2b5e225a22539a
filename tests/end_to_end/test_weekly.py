"""The program of the guide "Run weekly", against a real server that is killed twice."""

import csv
import json
import subprocess
import sys
from contextlib import ExitStack

import pytest

import labeler
from labeler.service.access import OPERATOR
from labeler.service.people import tokens
from tests.docs.examples import ROOT, blocks
from tests.processes import environment, free_port, running, serving, wait_for

TOPICS = {"billing": "invoice charge refund", "login": "password account locked"}


def ticket(number):
    words = TOPICS[topic := [*TOPICS][number % 2]].split()
    return {
        "id": f"T-{number}",
        "text": f"{words[number % 3]} {words[number // 2 % 3]} help no{number}",
    }, topic


@pytest.mark.slow
@pytest.mark.parametrize("database_url", ["sqlite", "postgres"], indirect=True)
def test_the_program_sends_is_called_back_and_fetches(site, manager, tmp_path):
    (program,) = blocks(ROOT / "docs/guides/weekly.md", "py")
    first, week = ([ticket(number) for number in own] for own in (range(40), range(40, 100)))
    truth = {item["id"]: topic for item, topic in first + week}
    port, own_port = free_port(), free_port()
    hook, token = f"http://127.0.0.1:{own_port}/", tokens.create_token(site, OPERATOR, "manager")[1]
    env = environment(site, LABELER_WEBHOOK_URLS=hook, LABELER_SECRET_KEY=site.secret_key())
    with ExitStack() as stack:
        server = stack.enter_context(serving(env, port=port))
        client = labeler.Client(server.address, token, patience=180)
        pool = {column: [item[column] for item, _ in first] for column in ("id", "text")}
        chosen = {"target_accuracy": 0.8, "standard": "one-answer", "reading": {"id_column": "id"}}
        project = client.create_project("tickets", pool, TOPICS, 200, **chosen)
        secret = project.add_webhook(hook, ["batch.done"]).secret
        own = {"LABELER_URL": server.address, "LABELER_TOKEN": token, "WEBHOOK_SECRET": secret}
        sender = stack.enter_context(
            running(
                [sys.executable, "-c", program, "week-2"],
                env | own | {"PORT": str(own_port), "PYTHONPATH": str(ROOT)},
                cwd=tmp_path,
                stdin=subprocess.PIPE,
                text=True,
            )
        )

        def send(tickets):
            sender.stdin.writelines(json.dumps(item) + "\n" for item, _ in tickets)
            sender.stdin.flush()

        def restarted(server, meanwhile=lambda: None):
            server.kill()
            server.wait()
            meanwhile()
            return stack.enter_context(serving(env, port=port))

        def states():
            return [one.state for one in project.batches()]

        send(week[:20])
        wait_for(lambda: [one.items for one in project.batches()] == [20], "the first items")
        server = restarted(server, lambda: send(week[10:]))
        sender.stdin.close()
        wait_for(lambda: states() == ["checking", "waiting"], "the import")
        while query := project.ask():
            project.tell(query, truth[query.item.id])

        # The receiver fails for as long as it has no folder to write to.
        def attempts():
            return [
                x for x in project.deliveries() if x.attempts and "week-2" in json.dumps(x.body)
            ]

        assert wait_for(attempts, "a first attempt")[0].state == "pending"
        server = restarted(server, (tmp_path / "labels").mkdir)
        assert sender.wait(300) == 0
        assert wait_for(lambda: attempts()[0].state == "delivered", "the delivery")
        assert [(one.state, one.is_guaranteed) for one in project.batches()] == [
            ("sealed", True)
        ] * 2
    with (tmp_path / "labels/week-2.csv").open(encoding="utf-8-sig") as file:
        fetched = [(row["id"], row["label"]) for row in csv.DictReader(file)]
    assert fetched == [(item["id"], topic) for item, topic in week]
    assert (tmp_path / "labels/changes.csv").read_text().count("\n") == 1
