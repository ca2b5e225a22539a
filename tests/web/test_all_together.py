"""Tags, several questions and batches in one project, from the first answer to every page."""

import html
import json
import re
from urllib.parse import parse_qsl, urlsplit

import pytest

from labeler.service.access import OPERATOR
from labeler.service.changing import regrouping, taking_back
from labeler.service.dispatch import drain
from labeler.service.quality import curation
from labeler.service.webhooks import sending
from tests.combined import Combined

pytestmark = pytest.mark.slow

PAGE, SIZES = "/projects/desk", {"initial": 150, "w1": 120}
CLAIM = re.compile(r"[Aa]t least \d+(?:\.\d+)?%|Guaranteed (?:accuracy|mean F1)")


def f1(one, other):
    return 2 * len({*one} & {*other}) / (len(one) + len(other)) if one or other else 1


def check_delivery(desk, batch, asked):
    """Returns its rows. They are people's answers, and otherwise the labels that were checked."""
    rows = {row["id"]: row for row in desk.rows(batch)}
    assert [*rows] == [f"{batch}-{at}" for at in range(SIZES[batch])]
    assert desk.batches[batch].answers == len(asked & rows.keys()) < 0.7 * len(rows)
    for question, score in [("topic", str.__eq__), ("tags", f1)]:
        scores = {id_: score(row[question], desk.truth[id_][question]) for id_, row in rows.items()}
        answered = {id_ for id_, row in rows.items() if row[f"{question}_source"] != "inferred"}
        assert answered == asked & rows.keys()
        assert {scores[id_] for id_ in answered} == {1}
        proof = json.loads(desk.export(batch, "guarantee", question=question))
        shown, (claim,) = proof["guarantee"], proof["check"]["claims"]
        assert (shown["batch"], shown["holds"], proof["items"]) == (batch, True, len(rows))
        assert proof["freezes"][0]["risk"] == pytest.approx(0.045)
        assert {draw["id"] for draw in proof["check"]["draws"]} <= rows.keys()
        most = min(shown["wrong_at_most"] + proof["changed"], proof["unanswered"])
        assert len(rows) - sum(scores.values()) <= most <= 0.2 * len(rows) + 1e-9
        # That rule counts whole mistakes, and a set of tags can be partly right.
        assert (claim["exact_rule"] is None) == (question == "tags")
    return rows


def check_changes(desk, delivered):
    """Applied to what was delivered, they give the whole project's export."""

    def cells(rows):
        each = ((row["id"], one, row[one]) for row in rows for one in ("topic", "tags"))
        return {(id_, one): "|".join(own) if one == "tags" else own for id_, one, own in each}

    labels, changes = cells(delivered.values()), desk.rows(content="changes")
    for one in changes:
        assert labels.pop((one["id"], one["question"])) == one["delivered"]
        if one["change"] != "removed":
            labels[one["id"], one["question"]] = one["label"]
    assert labels == cells(desk.rows())
    return {(one["id"], one["question"]): one["change"] for one in changes}


def addresses(app):
    """Of every route that takes a GET, for the whole project and for each question."""
    values = {"name": "desk", "batch": "w1", "version": "v1", "row": 1, "id": 1, "job": 1}
    values |= {"user": "simulated", "key": "none", "part": "none"}
    for rule in app.url_map.iter_rules():
        if "GET" in rule.methods and "name" in rule.arguments:
            path = rule.build({key: values[key] for key in rule.arguments})[1]
            yield path
            for number, question in enumerate(("topic", "tags"), 1):
                is_page = path.startswith(PAGE)
                on_page = path.replace(PAGE, f"{PAGE}/questions/{number}")
                yield on_page if is_page else f"{path}?question={question}"
    yield from ("/", "/api/v1/projects")


def kind_of(link):
    """Links that differ only in an item, a class or a format lead to the same code."""
    parts = urlsplit(link)
    query = [pair for pair in parse_qsl(parts.query) if pair[0] in ("content", "batch", "queue")]
    return re.sub(r"items/\d+", "items/1", parts.path), *query


def claims_in(page):
    """Each with the words around it."""
    text = html.unescape(re.sub(r"(?s)<(script|style)\b.*?</\1>|<[^>]*>", " ", page))
    text = " ".join(text.split())
    return [text[max(one.start() - 40, 0) : one.end() + 10] for one in CLAIM.finditer(text)]


def crawl(app, pages, api):
    """Returns the faults and the claims. A route may refuse these values, but no link may."""
    waiting, faults, claims = [(None, path) for path in addresses(app)], [], []
    seen = {kind_of(path) for _, path in waiting}
    for linked_from, path in waiting:
        reply = (api if path.startswith("/api") else pages).get(path, follow_redirects=True)
        if reply.status_code >= (400 if linked_from else 500):
            faults.append(f"{path} gave {reply.status_code}, from {linked_from}")
        if reply.mimetype not in ("text/html", "application/json"):
            reply.get_data()  # An export is made as it is read, and may fail then.
            continue
        claims += [(path, one) for one in claims_in(reply.text)]
        for link in map(html.unescape, re.findall(rf'href="({PAGE}[^"#]*)', reply.text)):
            if kind_of(link) not in seen:
                seen.add(kind_of(link))
                waiting.append((path, link))
    return faults, claims


def test_a_project_with_all_of_them(site, tmp_path, receiver, app, manager, client_for, api_for):
    desk = Combined(site, tmp_path, receiver, SIZES["initial"])
    desk.add("w1", SIZES["w1"])
    asked = desk.label()
    assert len(asked) == len({*asked}) == desk.project.spent
    assert asked == sorted(asked, key=lambda id_: id_.startswith("w1"))
    delivered = check_delivery(desk, "initial", {*asked}) | check_delivery(desk, "w1", {*asked})
    logged = [(row["id"], row["question"]) for row in desk.rows(content="answers")]
    assert [one for one in logged if one[0]] == [(x, q) for x in asked for q in ("topic", "tags")]
    assert check_changes(desk, delivered) == {}

    other = [] if delivered["w1-0"]["tags"] else ["fee"]
    curation.rule(site.about("tags"), OPERATOR, "desk", {"w1-0": other})
    desk.run(taking_back.removing(site, OPERATOR, "desk", ["initial-0"]))
    removed = {("initial-0", question): "removed" for question in ("topic", "tags")}
    assert check_changes(desk, delivered) == removed | {("w1-0", "tags"): "corrected"}

    drain(site)
    pages = client_for(manager)
    assert pages.post(f"{PAGE}/versions", data={"version": "v1"}).status_code == 303
    faults, claims = crawl(app, pages, api_for(manager))
    assert faults == []
    assert {PAGE, f"{PAGE}/questions/2/report"} <= {path for path, _ in claims}
    assert [(path, claim) for path, claim in claims if not re.search("initial|w1", claim)] == []
    assert "promise nothing of the whole project" in pages.get(PAGE).text

    regrouping.split_class(site.about("tags"), OPERATOR, "desk", "card", ["debit", "credit"])
    regrouping.merge_classes(site.about("topic"), OPERATOR, "desk", ["loan", "savings"], "money")
    assert "classes changed" in check_changes(desk, delivered).values()
    assert desk.rows("initial") + desk.rows("w1") == [*delivered.values()]
    assert desk.label() == []

    desk.run(taking_back.undoing(site, OPERATOR, "desk", None))
    assert check_changes(desk, delivered)["w1-1", "tags"] == "removed"
    drain(site)
    for path in ("", "/batches", "/batches/w1", "/questions/1", "/questions/2/report"):
        assert pages.get(PAGE + path).status_code == 200

    desk.events()
    for webhook in sending.due_webhooks(site):
        sending.send_due(site, webhook)
    told = [(one.event["type"], one.event["data"]) for one in receiver.requests]
    assert [(event, data["batch"], data["guaranteed"]) for event, data in told] == [
        ("batch.done", batch, True) for batch in SIZES
    ]
