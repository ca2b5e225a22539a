"""A new project's preview outlives its request, and the page that showed it."""

import threading

import pytest

from labeler.service.importing import previews

POOL = ("pool.csv", "a,b,c\n" + "".join(f"{n}.5,{n % 7}.25,{n % 3}.1\n" for n in range(30)))


def test_a_reload_keeps_the_corrections(show):
    first = show("/new").press("Upload and preview", {"pool": POOL})
    first.press("Update the preview", {"#role-2": "ignored", "name": "typed"})
    again = show(first.soup.select_one("#draft")["action"])
    assert (again.value("#role-2"), again.value("[name=name]")) == ("ignored", "typed")


def test_a_request_does_not_wait_for_a_large_file(show, monkeypatch):
    may_end = threading.Event()
    may_end.set()
    monkeypatch.setattr(previews, "_in_a_process", lambda site, read: may_end.wait() and read(site))
    monkeypatch.setattr(previews, "LARGE_BYTES", 0)
    monkeypatch.setattr(previews, "BRIEF_SECONDS", 60)
    page = show("/new").press("Upload and preview", {"pool": POOL})
    may_end.clear()
    monkeypatch.setattr(previews, "BRIEF_SECONDS", 0)
    page = page.press("Update the preview", {"#role-2": "ignored"})
    assert "Reading the file" in page.text
    may_end.set()
    monkeypatch.setattr(previews, "BRIEF_SECONDS", 60)
    assert page.press("Update the preview").value("#role-2") == "ignored"


def test_a_large_file_is_shown_before_it_is_read_again_with_its_classes(show, monkeypatch):
    may_end = threading.Event()

    def read_slowly_again(site, read):
        if read.keywords["reading"].classes:
            may_end.wait()
        return read(site)

    def look(*arguments, **options):
        monkeypatch.setattr(previews, "BRIEF_SECONDS", 0 if arguments[3].classes else 60)
        return previews.preview_upload(*arguments, **options)

    monkeypatch.setattr(previews, "_in_a_process", read_slowly_again)
    monkeypatch.setattr(previews, "LARGE_BYTES", 0)
    monkeypatch.setattr("labeler.web.manage.new_project.preview_upload", look)
    rows = "".join(f"{n}.5,{n * n}.25,{('oak', 'elm')[n % 2]}\n" for n in range(30))
    page = show("/new").press("Upload and preview", {"pool": ("pool.csv", "a,b,tree\n" + rows)})
    may_end.set()
    assert page.value("#role-3") == "ignored"
    assert page.value("[name=classes]").split() == ["elm", "oak"]


@pytest.mark.slow
@pytest.mark.parametrize(("content", "said"), [(POOL[1], "30 rows"), ("%PDF-1.4", "is a PDF")])
def test_a_large_file_is_read_by_a_process_of_its_own(show, monkeypatch, content, said):
    monkeypatch.setattr(previews, "LARGE_BYTES", 0)
    monkeypatch.setattr(previews, "BRIEF_SECONDS", 300)
    monkeypatch.setattr("labeler.pools.preview.preview_pool", None)  # Not in this one.
    assert said in show("/new").press("Upload and preview", {"pool": ("pool.csv", content)}).text
