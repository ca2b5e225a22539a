"""An export sends nothing for longer than nginx usually waits."""

import time

import pytest
import requests

from labeler.service.people import tokens
from labeler.service.projects import exports
from labeler.web import server
from labeler.web.settings import WebSettings
from tests.web.nginx import proxying


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Unverified HTTPS request")
def test_the_manuals_nginx_waits_for_it(site, manager, make_project, tmp_path, monkeypatch):
    make_project()
    monkeypatch.setattr(exports, "await_results", lambda *_: time.sleep(2))
    token = {"Authorization": f"Bearer {tokens.create_token(site, manager, manager.name)[1]}"}
    with (
        server.listen("127.0.0.1", 0) as listener,
        server.serving(site, listener, WebSettings(proxies=1)),
        proxying(server.local_address(listener), tmp_path / "nginx", usual_timeout=1) as public,
    ):
        url = f"{public}/api/v1/projects/disc/exports/labels?format=xlsx"
        reply = requests.get(url, headers=token, verify=False)
    assert reply.ok and reply.content.startswith(b"PK")
