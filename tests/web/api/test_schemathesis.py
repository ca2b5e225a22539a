"""Requests made up from the OpenAPI document, valid and not, never get a 5xx."""

import os
from collections import defaultdict

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import CHECKS, load_all_checks

from labeler.service.access import OPERATOR
from labeler.service.dispatch import drain
from labeler.service.webhooks.managing import send_test

pytestmark = pytest.mark.slow

EXAMPLES = int(os.environ.get("LABELER_TEST_EXAMPLES", "6"))
CHECKED = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]
SPOILING = [
    "POST /projects/{name}/questions",
    "DELETE /projects/{name}/webhooks/{id}",
    "PATCH /projects/{name}/settings",
    "PATCH /projects/{name}/classes",
    "PUT /projects/{name}/status",
    "PATCH /users/{user}",
    "DELETE /tokens/{id}",
]
"""These come last, or what they change would have the others refused."""


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    return request.getfixturevalue("postgres_url") if request.param == "postgresql" else None


def with_real_names(values, real, data):
    """Made-up names alone would end every request at its first 404."""
    if isinstance(values, dict):
        for field in sorted(values.keys() & real.keys()):
            if data.draw(st.integers(0, 4)) < 4:
                values[field] = data.draw(st.sampled_from(real[field]))
        if isinstance(values.get("reading"), dict):
            values["reading"].pop("model", None)  # a made-up name would be looked up online


# A chart's title quotes a class, whose made-up name may be in no font. That only warns.
@pytest.mark.filterwarnings("ignore:Glyph .* missing from font")
def test_no_request_gets_a_server_error(
    app, site, contract, boss, ann, truth, receiver, make_project
):
    boss.label(truth, 10)
    hook = boss("POST /projects/disc/webhooks", {"url": receiver.url}, 201)["id"]
    send_test(site, OPERATOR, "disc", hook)
    drain(site)
    table = boss.upload("pool.csv", "id,x,y,side\np0,1,2,in\nq,3,4,out\nr,5,1,in\n")
    uploads = ("pool", "table", "embeddings", "truth", "predictions")
    real = dict.fromkeys(uploads, (table,)) | {
        **dict.fromkeys(("label", "positive_class", "old"), ("in", "out")),
        **dict.fromkeys(("user", "annotator"), ("ann",)),
        "labels": [table, {"p1": "in"}],
        "classes": [["in", "out"]],
        "ids": [["p1"]],
        "id": ["p1"],
        "url": [receiver.url],
    }
    in_path = {"name": ["disc"], "user": ["ann"], "question": ["label"], "batch": ["w1"]}
    load_all_checks()
    schema = schemathesis.openapi.from_wsgi("/api/v1/openapi.json", app)
    statuses = defaultdict(set)

    def exercise(operation, mode):
        @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=HealthCheck)
        @given(operation.as_strategy(mode), st.data())
        def send(case, data):
            with_real_names(case.path_parameters, in_path, data)
            for part in (case.query, case.body):
                with_real_names(part, real, data)
            reply = case.call_and_validate(
                headers={"Authorization": f"Bearer {boss.token}"},
                checks=CHECKS.get_by_names(CHECKED),
            )
            statuses[operation.label].add(reply.status_code)

        send()

    operations = [result.ok() for result in schema.get_all_operations()]
    for operation in sorted(operations, key=lambda one: one.label in SPOILING):
        in_path["name"], in_path["id"] = ["disc"], [1, 4, 5]
        if operation.path.endswith(("/diagrams", "/report", "/convergence", "/versions")):
            drain(site)
        if "/batches/" in operation.path:
            # The first project's strategy takes no batches.
            make_project(name := f"weekly{len(statuses)}", items=12)
            items = [{"id": "sent", "x": 0, "y": 0}]
            boss(f"POST /projects/{name}/sent-items", {"batch": "w1", "items": items})
            in_path["name"] = [name]
        if "/webhooks/" in operation.path:
            in_path["id"] = [hook]
        if "/deliveries/" in operation.path:
            in_path["id"] = [1]
        if operation.path.startswith("/queries"):
            in_path["id"] = [
                boss.label(truth, 1)[0]["id"],
                boss("POST /projects/disc/queries")["id"],
            ]
        exercise(operation, GenerationMode.POSITIVE)
        if operation.body or operation.query:
            exercise(operation, GenerationMode.NEGATIVE)
    assert statuses.keys() == {operation["request"] for operation in contract.operations.values()}
    never_done = {label for label, seen in statuses.items() if min(seen) >= 300}
    assert len(never_done) < len(statuses) / 4, "\n".join(sorted(never_done))
    drain(site)
