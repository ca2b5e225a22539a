import io
from contextlib import closing

import jsonschema_rs
import pytest

from labeler.service.access import OPERATOR
from labeler.service.dispatch import drain
from labeler.service.installation import Installation
from labeler.service.people import tokens
from labeler.web.app import create_app


class Contract:
    """The OpenAPI document, against which every reply in these tests is checked."""

    def __init__(self, app):
        app.testing = True
        self.document = app.test_client().get("/api/v1/openapi.json").json
        self.routes, self.validators = app.url_map.bind("localhost"), {}
        self.operations = {
            operation["operationId"]: operation | {"request": f"{method.upper()} {path}"}
            for path, methods in self.document["paths"].items()
            for method, operation in methods.items()
        }

    def check(self, reply):
        if not self.routes.test(reply.request.path, reply.request.method):
            return
        endpoint, _ = self.routes.match(reply.request.path, reply.request.method)
        status, components = str(reply.status_code), self.document["components"]
        promised = self.operations[endpoint.rpartition(".")[2]]["responses"][status]
        promised = components["responses"].get(status, promised)
        schema = promised.get("content", {}).get(reply.mimetype, {}).get("schema", {})
        if reference := schema.get("$ref"):
            if reference not in self.validators:
                whole = schema | {"components": components}
                self.validators[reference] = jsonschema_rs.validator_for(whole)
            self.validators[reference].validate(reply.json)


class Caller:
    """One person's program. Each method checks the status, and returns the reply's JSON."""

    def __init__(self, app, site, contract, token):
        self.client, self.site, self.contract, self.token = app.test_client(), site, contract, token
        self.client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {token}"

    def send(self, method, path, json=None, **options):
        body = {} if json is None else {"json": json}
        reply = self.client.open(f"/api/v1{path}", method=method, buffered=True, **body, **options)
        self.contract.check(reply)
        return reply

    def __call__(self, request, json=None, expect=200, **query):
        reply = self.send(*request.split(" ", 1), json, query_string=query)
        assert reply.status_code == expect, reply.text
        return reply.json if reply.data else None

    def refused(self, request, json=None, expect=422, **query):
        return self(request, json, expect, **query)["error"]["message"]

    def column(self, path, field, **query):
        """One field of each result on a page."""
        return [result[field] for result in self(f"GET {path}", **query)["results"]]

    def upload(self, filename, content):
        data = content.encode() if isinstance(content, str) else content
        reply = self.send("POST", "/uploads", data={"file": (io.BytesIO(data), filename)})
        assert reply.status_code == 201, reply.text
        return reply.json["id"]

    def finish(self, request, json):
        """Ask for a job, let a worker do it, and return how it ended."""
        address = self(request, json, 202)["url"]
        drain(self.site)
        return self(f"GET {address.removeprefix('/api/v1')}")

    def label(self, truth, count, project="disc"):
        asked = []
        for _ in range(count):
            asked.append(query := self(f"POST /projects/{project}/queries"))
            self(f"PUT /queries/{query['id']}/answer", {"label": truth[query["item"]["id"]]})
        return asked


@pytest.fixture(scope="session")
def contract(tmp_path_factory):
    with closing(Installation(tmp_path_factory.mktemp("contract"))) as site:
        return Contract(create_app(site))


@pytest.fixture
def bearer(app, site, contract):
    return lambda token: Caller(app, site, contract, token)


@pytest.fixture
def caller(bearer, site):
    return lambda name: bearer(tokens.create_token(site, OPERATOR, name)[1])


@pytest.fixture
def boss(caller, manager):
    return caller(manager.name)


@pytest.fixture
def truth(make_project):
    return make_project(strategy="s2")


@pytest.fixture
def ann(caller, truth, make_annotator):
    return caller(make_annotator("ann", "disc").name)
