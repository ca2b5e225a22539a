"""The guide for each job, as typed. Where it has people answer, a simulated annotator does."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rispy

from labeler.service.simulated.messages import messages
from tests.docs.examples import ROOT, blocks, run
from tests.language_model import completion, item_of

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("folder")]


def steps(job):
    return iter(blocks(ROOT / f"docs/guides/{job}.md", "sh"))


def follow(step):
    return "".join(run(line) for line in step.splitlines())


def answer(project, truth, at_most):
    """The project must be stable within so many further answers. Returns all that it has had."""
    truth.to_csv("truth.csv", index=False)
    run(f"labeler project change {project} --pause-when-stable")
    run(f"labeler project simulate {project} --truth truth.csv --answers {at_most}")
    status = json.loads(run(f"labeler project status {project} --json"))
    assert status["advice"]["verdict"] == "stable"
    return status["spent"]


def test_label_everything():
    create, export = steps("label-everything")
    follow(create)
    pool = pd.read_excel("messages.xlsx", engine="openpyxl")
    truth = pool["Message"].map(messages())
    answer("shop", pool[["Ticket ID"]].assign(label=truth), at_most=300)
    follow(export)
    for labels in (pd.read_excel("labels.xlsx", engine="openpyxl"), pd.read_csv("predicted.csv")):
        assert (labels["label"] == truth).mean() >= 0.95


def test_count_with_a_language_model(model_server):
    random, rows = np.random.default_rng(0), np.arange(400)
    outlets = np.where(rows % 2, "north", "south")
    agrees = random.random(400) < np.where(outlets == "north", 0.6, 0.2)
    truth = np.where(agrees, "agrees", "disagrees")
    # The model takes every doubtful post for agreement, so counting its guesses would mislead.
    words = np.where(agrees, "fully support", random.choice(["reject"] * 3 + ["doubt"], 400))
    texts = [f"We {word} the plan in item {row} of today" for row, word in enumerate(words)]
    posts = pd.DataFrame({"id": [f"p{row}" for row in rows], "text": texts, "outlet": outlets})
    posts.to_csv("posts.csv", index=False)
    model_server.respond = lambda body: completion(
        "disagrees" if "reject" in str(item_of(body)) else "agrees"
    )
    create, report = steps("count")
    follow(create)
    assert len(model_server.bodies) == 400
    answer("posts", posts[["id"]].assign(label=truth), at_most=300)
    follow(report)

    share = pd.read_csv("shares.csv", index_col="class").loc["agrees"]
    assert share["low"] <= agrees.mean() <= share["high"] < np.mean(words != "reject")
    assert share["high"] - share["low"] <= 0.1
    groups = pd.read_csv("by-outlet.csv", index_col=["group", "class"])["share"]
    assert groups["north", "agrees"] > groups["south", "agrees"]
    assert pd.read_csv("labels.csv")["weight"].notna().any()


def test_screen_papers():
    wanted = np.arange(200) % 4 == 1
    topics = np.where(wanted, "Randomized placebo trial of tea for sleep", "Soil survey with rats")
    titles = [f"{topic} in cohort {row}" for row, topic in enumerate(topics)]
    with Path("search.ris").open("w") as file:
        rispy.dump([{"type_of_reference": "JOUR", "title": title} for title in titles], file)
    truth = pd.DataFrame({"title": titles, "label": np.where(wanted, "include", "exclude")})
    truth[wanted][:2].to_csv("known.csv", index=False)
    create, report = steps("screen-papers")
    follow(create)
    answer("review", truth, at_most=190)
    follow(report)

    with Path("screened.ris").open() as file:
        found = {one["title"] for one in rispy.load(file) if one.get("label") == "include"}
    assert found <= set(truth["title"][wanted]) and len(found) >= 0.95 * wanted.sum()
    counts = json.loads(Path("prisma.json").read_text())
    assert counts["identified"] == 200 and counts["included"] == len(found)
    assert len(pd.read_excel("decided.xlsx", engine="openpyxl")) == counts["screened"]


def test_map_a_shape():
    spots = pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (800, 2)), columns=["x", "y"])
    spots.to_csv("spots.csv", index=False)
    truth = np.where(np.hypot(spots["x"], spots["y"]) < 0.6, "tumor", "healthy")
    create, export = steps("map-a-shape")
    follow(create)
    answer("section", spots.assign(label=truth), at_most=200)
    follow(export)
    assert (pd.read_csv("labels.csv")["label"] == truth).mean() >= 0.98
    assert json.loads(Path("diagrams.json").read_text())["completed"]["confirmed_loops"] == 1


def test_run_weekly():
    """tests/end_to_end/test_weekly.py runs the guide's program."""
    rows = np.arange(300)
    topics = np.where(rows % 2, "The invoice has a wrong charge", "My password is locked")
    texts = [f"{topic} since day {row}" for row, topic in enumerate(topics)]
    tickets = pd.DataFrame({"id": [f"T-{row}" for row in rows], "text": texts})
    truth = tickets[["id"]].assign(label=np.where(rows % 2, "billing", "login"))
    tickets[:150].to_csv("week-1.csv", index=False)
    tickets[150:].to_csv("week-2.csv", index=False)
    start, add, fetch = steps("weekly")
    follow(start)
    first = answer("tickets", truth[:150], at_most=150)
    follow(add)
    answer("tickets", truth, at_most=first - 1)
    assert "week-2" in follow(fetch)
    assert pd.read_csv("week-2-labels.csv")[["id", "label"]].equals(
        truth[150:].reset_index(drop=True)
    )
    assert pd.read_csv("changes.csv").empty
