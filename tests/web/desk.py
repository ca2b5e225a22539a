"""Driving the annotator's page in a browser."""

from playwright.sync_api import expect

LABEL = "/projects/disc/label"


def ready(page):
    """Wait until the page takes replies. Returns the id of the item that it shows, if any."""
    expect(page.locator("#desk")).to_have_attribute("aria-busy", "false")
    return next(iter(page.locator("#item-id").all_text_contents()), None)


def press(page, key):
    """Press a key on a page that is ready, and wait for its effect. Returns the item it was for."""
    item = ready(page)
    page.keyboard.press(key)
    ready(page)
    return item
