"""Projects that show suggestions, labeled up to their guarantee."""

from collections import defaultdict

import pytest
from sqlalchemy import select

from labeler.service.access import OPERATOR
from labeler.service.quality import curation
from labeler.store.models import Assignment
from tests.finishing import Campaign
from tests.suggesting import RubberStamping

pytestmark = pytest.mark.slow


def queries(site):
    with site.database.read() as session:
        return list(session.scalars(select(Assignment).order_by(Assignment.id)))


def test_someone_who_takes_every_suggestion_gets_no_false_guarantee(site, tmp_path, manager):
    """The model cannot reach the target, so taking its word for the answers would be false."""
    campaign = RubberStamping(site, tmp_path, items=300, noise=1.0, show_suggestions=True)
    campaign.finish(manager)
    log = [row for row in campaign.exported("answers") if row["suggested"] == "yes"]
    assert sum(row["label"] != campaign.truth[int(row["id"])] for row in log) >= 10
    assert campaign.accuracy() >= 0.9


def test_checks_are_blind_and_so_are_some_ordinary_questions(site, tmp_path, manager):
    campaign = Campaign(site, tmp_path, noise=0.5, show_suggestions=True, gold_rate=0.1)
    curation.make_gold(site, OPERATOR, "pool", {str(n): campaign.truth[n] for n in range(30)})
    campaign.fit()
    campaign.finish(manager)
    shown, seen = defaultdict(set), set()
    for query in queries(site):
        shown["again" if query.row in seen else query.phase].add(bool(query.suggested))
        seen.add(query.row)
    assert shown["gold"] == shown["random"] == shown["again"] == {False}
    assert shown["bisection"] == {True, False}
