"""Tags, questions, batches, webhooks and files of items, from the third format on."""

import json
import zipfile
from pathlib import Path

import pytest

from labeler.service.access import OPERATOR
from labeler.service.webhooks.managing import list_webhooks
from labeler.store.backup import restore
from labeler.store.models import Webhook
from tests.store.releases import delivered
from tests.store.releases.test_samples import SAMPLES

pytestmark = pytest.mark.parametrize("database_url", ["sqlite", "postgres"], indirect=True)


@pytest.fixture(params=SAMPLES[2:], ids=lambda path: path.stem)
def restored(request, site, tmp_path, monkeypatch):
    """The project with batches, and what the release noted of it."""
    monkeypatch.setenv("LABELER_SECRET_KEY", delivered.SECRET_KEY)
    with zipfile.ZipFile(request.param) as archive:
        restore(Path(archive.extract("backup", tmp_path)), site.database)
        then = json.loads(archive.read("delivered.json"))
    return delivered.Reopened(site, tmp_path, then["truth"]), then


def test_sealed_batches_files_and_events_are_as_they_were(site, restored):
    desk, then = restored
    assert delivered.digests(desk) == then["digests"]
    assert [one.state for one in desk.batches.values()] == ["sealed", "sealed", "checking"]
    assert [list(event) for event in desk.events()] == then["events"]
    (webhook,) = list_webhooks(site, OPERATOR, desk.name)
    with site.database.read() as session:
        secret = site.decrypt(session.get_one(Webhook, webhook.id).encrypted_secret)
    assert {"address": webhook.address, "secret": secret} == then["webhook"]


@pytest.mark.slow
def test_the_open_batch_is_labeled_on_to_a_guarantee(restored):
    desk, then = restored
    desk.label()
    assert (desk.batches["w2"].state, desk.batches["w2"].is_guaranteed) == ("sealed", True)
    rows = desk.rows("w2")
    assert sum(desk.truth[row["id"]].items() <= row.items() for row in rows) >= 0.6 * len(rows)
    assert delivered.digests(desk) == then["digests"]
