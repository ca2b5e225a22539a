import json
import logging

from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import text

from labeler.logs import configure_logs
from labeler.service.people import links
from labeler.service.simulated.annotator import SimulatedAnnotator


def test_metrics_count_answers_and_requests(site, manager, make_project, api_for, client):
    make_project('a "b"')
    SimulatedAnnotator.join(site, manager, 'a "b"').step()
    client.get("/healthz")
    families = text_string_to_metric_families(api_for(manager).get("/metrics").text)
    found = {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}
    assert found["labeler_spent", 'a "b"'] == 1
    assert found["labeler_revisions_behind", "answered", 'a "b"'] > 0
    assert found["labeler_request_seconds_count", "monitoring.healthz", "200"] == 1


def test_the_health_check_follows_the_database(site, client):
    assert client.get("/healthz").status_code == 200
    with site.database.write() as session:
        session.execute(text("ALTER TABLE projects RENAME TO gone"))
    assert client.get("/healthz").status_code == 503


def test_requests_are_logged_as_json_without_a_link_s_secret(site, client, capsys, monkeypatch):
    secret = links.setup_link(site)
    monkeypatch.setattr(logging.root, "handlers", [])
    configure_logs("debug")
    try:
        client.get(f"/link/{secret}")
    finally:
        logging.getLogger("labeler").setLevel(logging.NOTSET)
        logging.captureWarnings(False)
    logged = capsys.readouterr().err
    assert json.loads(logged).items() >= {"endpoint": "auth.link", "status": 200}.items()
    assert secret not in logged
