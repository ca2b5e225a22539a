import io

import pytest

from labeler.service import tokens
from labeler.service.access import OPERATOR
from labeler.worker.drain import drain


class Caller:
    """One person's program. Each method checks the status, and returns the reply's JSON."""

    def __init__(self, app, site, name):
        self.client, self.site = app.test_client(), site
        self.token = tokens.create_token(site, OPERATOR, name)[1]
        self.client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {self.token}"

    def send(self, method, path, json=None, **options):
        body = {} if json is None else {"json": json}
        return self.client.open(f"/api/v1{path}", method=method, buffered=True, **body, **options)

    def __call__(self, request, json=None, expect=200, **query):
        reply = self.send(*request.split(" ", 1), json, query_string=query)
        assert reply.status_code == expect, reply.text
        return reply.json if reply.data else None

    def refused(self, request, json=None, expect=422, **query):
        return self(request, json, expect, **query)["error"]["message"]

    def upload(self, filename, content):
        data = content.encode() if isinstance(content, str) else content
        reply = self.send("POST", "/uploads", data={"file": (io.BytesIO(data), filename)})
        assert reply.status_code == 201, reply.text
        return reply.json["id"]

    def finish(self, request, json):
        """Ask for a job, let a worker do it, and return how it ended."""
        address = self(request, json, 202)["url"]
        drain(self.site)
        return self.client.get(address).json

    def label(self, truth, count, project="disc"):
        asked = []
        for _ in range(count):
            asked.append(query := self(f"POST /projects/{project}/queries"))
            self(f"PUT /queries/{query['id']}/answer", {"label": truth[query["item"]["id"]]})
        return asked


@pytest.fixture
def caller(app, site):
    return lambda name: Caller(app, site, name)


@pytest.fixture
def boss(caller, manager):
    return caller(manager.name)


@pytest.fixture
def truth(make_project):
    return make_project(strategy="s2")


@pytest.fixture
def ann(caller, truth, make_annotator):
    return caller(make_annotator("ann", "disc").name)
