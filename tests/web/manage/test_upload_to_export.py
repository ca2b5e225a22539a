"""In Chromium: a project is created from an upload, labeled by keyboard and exported."""

import io
import zipfile
from itertools import combinations

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from sklearn.datasets import load_digits, load_iris

from tests.web.desk import ready
from tests.web.manage.forms import rows_of, run_imports

ANSWERS = 6


def texts():
    """Each sample is a file's name, its content, and every item's class by id."""
    phrases = {"offer": "Win a free prize now, call", "chat": "See you at the café, with"}
    truth = {f"{n:03}": "offer" if n % 2 else "chat" for n in range(30)}
    endings = map(" ".join, combinations(["Ann", "Bo", "Cy", "Di", "Ed", "Flo", "Gus"], 3))
    lines = [f'{id_};"{phrases[kind]} {next(endings)}";{kind}' for id_, kind in truth.items()]
    return "messages.csv", "\r\n".join(["id;message;kind", *lines]).encode("cp1252"), truth


def pictures():
    digits, content, truth = load_digits(n_class=2), io.BytesIO(), {}
    with zipfile.ZipFile(content, "w") as archive:
        for n in range(30):
            kind = ["zero", "one"][digits.target[n]]
            truth[name := f"{kind}/{n}.png"] = kind
            with archive.open(name, "w") as file:
                Image.fromarray((digits.images[n] * 15).astype(np.uint8)).save(file, "PNG")
    return "digits.zip", content.getvalue(), truth


def three_classes():
    iris = load_iris()
    names = iris.target_names[iris.target].tolist()
    lines = [",".join([*map(str, row), name]) for row, name in zip(iris.data, names, strict=True)]
    content = "\n".join([",".join([*iris.feature_names, "species"]), *lines]).encode()
    return "iris.csv", content, {str(row): name for row, name in enumerate(names)}


def upload(page, name, content):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    page.get_by_label("The items to label").set_input_files(file)
    page.get_by_role("button", name="Upload and preview").click()


@pytest.mark.parametrize(
    ("sample", "shown"),
    [
        pytest.param(texts, ".item-text", marks=pytest.mark.slow),
        pytest.param(pictures, "img.picture", marks=pytest.mark.slow),
        (three_classes, ".cells"),
    ],
)
def test_from_upload_to_export(site, manager, page_for, sample, shown):
    name, content, truth = sample()
    classes = sorted(set(truth.values()))
    page = page_for(manager, "/new")
    upload(page, name, content)
    expect(page.locator(f"#sample {shown}")).to_be_visible()
    expect(page.get_by_label("Classes")).to_have_value("\n".join(classes))
    page.get_by_label("Budget").fill(str(ANSWERS))
    page.get_by_role("button", name="Create project").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    run_imports(site)
    page.get_by_role("link", name="Start labeling").click()

    asked = []
    for _ in range(ANSWERS):
        shown_id = ready(page)
        expect(page.locator(f"#stage {shown}")).to_be_visible()
        asked += [id_ for id_ in truth if shown_id in (id_, id_.rpartition("/")[2])]
        page.keyboard.press(str(classes.index(truth[asked[-1]]) + 1))
    assert ready(page) is None

    page.get_by_role("link", name="Data", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Labels as CSV").click()
    rows = rows_of(download.value.path().read_bytes())
    assert {row["id"] for row in rows} == set(truth)
    answered = {row["id"]: row["label"] for row in rows if row["source"] == "answered"}
    assert answered == {id_: truth[id_] for id_ in asked}


@pytest.mark.slow
def test_the_preview_follows_corrections_in_place_and_keeps_what_is_typed(manager, page_for):
    page = page_for(manager, "/new")
    upload(page, "empty.csv", b"")
    expect(page.get_by_role("alert")).to_have_text("empty.csv is empty.")
    upload(page, *three_classes()[:2])
    page.get_by_label("Classes").fill("short\ntall")
    page.evaluate("window.sameLoad = true")
    role = page.get_by_label("Role of petal width (cm)")
    role.focus()
    role.select_option("Hidden")
    expect(page.locator("#sample tr")).to_have_count(3)
    expect(role).to_be_focused()
    page.get_by_text("Correct how the file is read").click()
    page.get_by_label("Separator").select_option("Semicolon")
    expect(page.get_by_role("combobox", name="Role of")).to_have_count(1)
    expect(page.get_by_label("Classes")).to_have_value("short\ntall")
    assert page.evaluate("window.sameLoad")
