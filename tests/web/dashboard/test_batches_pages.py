import io
import re

import pytest
from playwright.sync_api import expect

from labeler.service.access import OPERATOR
from labeler.service.batches import sending
from labeler.service.dispatch import drain
from labeler.service.people import links
from labeler.service.projects import managing
from labeler.service.quality import curation
from tests.weekly import Weekly

PAGE = "/projects/weekly"


@pytest.fixture
def weekly(site, tmp_path, make_annotator):
    return Weekly(site, tmp_path, make_annotator, {})


def words(reply):
    assert reply.status_code == 200
    return " ".join(re.sub(r"(?s)<(script|style)\b.*?</\1>|<[^>]*>", " ", reply.text).split())


@pytest.mark.slow
def test_a_batch_is_added_by_page_and_no_page_claims_more_than_it(
    site, weekly, client_for, manager
):
    pages = client_for(manager)
    weekly.answer(most=30)
    assert "batch" not in words(pages.get(PAGE)).lower()
    file = io.BytesIO(weekly.file(weekly.items("m", 45, new=15)).read_bytes())
    preview = pages.post(
        f"{PAGE}/data/items", data={"pool": (file, "w1.csv"), "batch": "w1"}
    ).location
    weekly.work()
    assert "form the batch &#39;w1&#39;" in pages.get(preview).text
    pages.post(preview, data={"start": "yes"})
    weekly.work()
    assert "Something new in w1" in words(pages.get(PAGE))
    assert "Checking w1" in words(pages.get(PAGE))
    weekly.answer()
    drain(site)
    for path in ("", "/report", "/batches/w1"):
        claims = re.findall(r".{0,20}[Aa]t least 80%", words(pages.get(PAGE + path)))
        assert claims, path
        assert all("w1" in claim for claim in claims), claims
    assert "promise nothing of the whole project" in words(pages.get(f"{PAGE}/batches"))
    assert pages.get(f"{PAGE}/data/export?batch=w1").data == weekly.export("w1")
    assert pages.post(f"{PAGE}/versions", data={"version": "v1"}).status_code == 303
    assert "In the batch &#39;w1&#39;" in pages.get(f"{PAGE}/versions/v1").text


@pytest.mark.slow
@pytest.mark.parametrize("screen", ["desktop", "phone"])
def test_the_pages_fit_the_screen_and_their_buttons_work(
    site, weekly, manager, address, visit, screen
):
    weekly.add("w1", weekly.items("m", 45, new=15))
    weekly.answer()
    curation.rule(site, OPERATOR, "weekly", {"m0": "b"})
    managing.rename_class(site, OPERATOR, "weekly", "c", "<b>sea</b>")
    sending.send_items(site, OPERATOR, "weekly", weekly.items("n", 5), batch="w2")
    page = visit(f"{address}/link/{links.sign_in_link(site, OPERATOR, manager.name)}", screen)
    page.locator("button.primary").click()
    page.goto(f"{address}{PAGE}/items")

    def follow(name, role="link"):
        page.get_by_role(role, name=name, exact=True).click()
        page.wait_for_load_state()
        assert page.evaluate("() => document.documentElement.scrollWidth <= innerWidth")

    follow("Batches")
    follow("See examples")
    expect(page.locator(".something-new li")).to_have_count(6)
    expect(page.locator("#changes")).to_contain_text("<b>sea</b>")
    follow("All batches")
    follow("w2")
    follow("Close it", "button")
    expect(page.get_by_text("Importing", exact=True)).to_be_visible()
