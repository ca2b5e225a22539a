"""What the pages say of the standard and of the team's agreement."""

from collections import defaultdict
from itertools import cycle, islice

import numpy as np
import pytest
from click.testing import CliRunner

from labeler.cli.main import main
from labeler.service.access import OPERATOR
from labeler.service.dispatch import drain
from labeler.service.labeling import answers
from labeler.service.people import members
from labeler.service.projects.methods import methods
from tests.finishing import CLASSES, Campaign
from tests.web.manage.forms import Screen

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)

POOL = "/projects/pool"
NOT_TRUTH = "agreement with your annotators, not of truth"


@pytest.fixture
def label(site, tmp_path, make_annotator):
    """Three people give so many answers, of which a share are slips. `said` keeps them by row."""

    def label(count, slips=0.0, fit_every=40, **options):
        campaign, random = Campaign(site, tmp_path, noise=0, **options), np.random.default_rng(1)
        people = [make_annotator(f"person-{n}", "pool") for n in range(3)]
        campaign.said = defaultdict(list)
        for turn, person in enumerate(islice(cycle(people), count), 1):
            question = campaign.ask(person)
            true = CLASSES.index(campaign.truth[question.item.row])
            given = CLASSES[true ^ (random.random() < slips)]
            answers.answer(site, person, question.id, given)
            campaign.said[question.item.row].append(given)
            if turn % fit_every == 0:
                campaign.fit()
        drain(site)
        return campaign

    return label


@pytest.fixture
def show(client_for, manager):
    client = client_for(manager)
    return lambda path="": Screen.at(client, POOL + path)


def test_a_team_that_agrees_gets_one_quiet_line(site, label, show):
    campaign = label(40, items=60, target_accuracy=0.999)
    repeats, page = 40 - len(campaign.said), show()
    line = f"Two answers agreed on {repeats} of {repeats} items that were asked again."
    assert page.texts("#agreement") == page.texts("p#agreement") == [line]
    assert page.text.count("each item's first answer") == 1 and NOT_TRUTH in page.text
    assert not page.texts("#high-target")
    paragraph = methods(site, OPERATOR, "pool").paragraph
    assert f"{repeats} got the same answer" in paragraph
    assert "weighed" not in paragraph and "too few" not in paragraph


@pytest.mark.slow
def test_a_team_that_differs_is_told_where_and_what_follows(
    site, label, show, client_for, make_annotator, monkeypatch
):
    monkeypatch.setattr("labeler.loop.agreement.JUDGED_FROM", 10)
    campaign = label(280, slips=0.25, fit_every=70, items=260, target_accuracy=0.99)
    page, figures = show(), campaign.advice.agreement
    split = {row for row, said in campaign.said.items() if len({*said}) > 1}
    (card,) = page.texts("#agreement")
    assert f"{figures['agreed']} of {figures['repeats']} items" in card
    assert page.texts("#agreement h4") == [f"no or yes {len(split)} items"]
    assert "went over to the majority of three" in card and "answers in place of one" in card
    assert page.text.count("in place of one") == page.text.count("mostly buys") == 1
    assert " tied" in page.texts("#budget")[0] and not page.texts("#ties")
    assert page.texts("#meaning")[0].startswith("The labels are compared with the majority of")
    assert "to each item. A guarantee" in page.text

    rows = figures["confusions"][0]["rows"]
    assert len(page.texts("#agreement li a")) == 3 and {*rows} <= split
    assert not show("/settings").texts("details[open] #standard")
    assert page.follow("Choose for yourself").texts("details[open] #standard")

    status = CliRunner(env={"LABELER_HOME": str(site.home)}).invoke(main, "project status pool")
    assert f"Two answers agree: {figures['agreed'] / figures['repeats']:.0%} (" in status.stdout
    assert "differ most on 'no' and 'yes'" in status.stdout and "in place of one" in status.stdout

    viewer = make_annotator("reader", "pool")
    members.add_member(site, OPERATOR, "pool", viewer.name, "viewer")
    seen = Screen.at(client_for(viewer), POOL)
    assert len(seen.texts("#agreement li")) == 3 and seen.texts("#high-target")
    assert not seen.texts("#agreement a, #high-target button")

    exported = campaign.exported("labels")
    paragraph = methods(site, OPERATOR, "pool").paragraph
    for note, badge, why, done in [
        ("outweighed", "Answer outweighed", "likelier all the same", "outweighed the answers to"),
        ("tie", "Tied", "No answer won", "broke a tie on"),
    ]:
        noted = [at for at, row in enumerate(exported) if row["labeling_note"] == note]
        said, item = (
            f"People said {' , '.join(campaign.said[noted[0]])}",
            show(f"/items/{noted[0]}"),
        )
        (sentence,) = item.texts("#weighed")
        assert sentence.startswith(said) and why in sentence and badge in item.texts(".badge")
        assert f"{done} {len(noted)} item" in paragraph
    listed = show("/items?status=outweighed")
    assert len(listed.texts(".said")) == len(listed.texts("td.status")) > 0

    offered = figures["meaningful_target"]
    after = page.press(f"Aim for {offered:.0%}")
    assert campaign.project.question.target_accuracy == offered < 0.99
    assert f"target accuracy is now {offered:.0%}" in after.text and not after.texts("#high-target")


@pytest.mark.slow
def test_a_spent_budget_shows_the_guarantee_that_it_bought(label, show):
    campaign = label(100, fit_every=20, items=200, budget=100, target_accuracy=0.999)
    share = f"{int(1000 * campaign.advice.guarantee['accuracy_at_least']) / 10:g}%"
    page = show()
    (verdict,) = page.texts(".verdict")
    assert f"bought a guarantee that at least {share}" in verdict and "is spent" not in verdict
    assert "Export the labels" in verdict and "Raise the budget" in verdict
    assert page.texts("#guarantee")[0].startswith(f"Guaranteed to agree {share} or more")

    (certificate,) = show("/report").texts("#certificate")
    assert f"At least {share} of the 200 exported labels" in certificate
    assert "going by each item's first answer" in certificate
    version = show("/versions").press("Save version")
    assert f"bought a guarantee that at least {share}" in version.text and NOT_TRUTH in version.text

    campaign.change(budget=150)
    page = show()
    assert "bought" not in page.text and "as they stood when" in page.texts(".verdict")[0]
    (figure,) = page.texts("#guarantee")
    assert figure.startswith("Shown to agree so far") and "as they stood when" in figure
