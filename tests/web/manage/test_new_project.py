import io

import numpy as np
import pytest
from playwright.sync_api import expect

from labeler.pools.options import ReadOptions
from labeler.service.jobs import uploads
from labeler.service.jobs.work import Request
from labeler.service.lineage import named_classes
from labeler.service.projects import managing
from labeler.service.projects.lifecycle import submit_project
from labeler.service.projects.settings import ProjectSettings
from tests.pools.files import picture, zipped
from tests.web.manage.forms import run_imports

CLASSES = {"classes": "low\r\nhigh"}


def table(labels=lambda row: "high" if row > 5 else "low"):
    rows = (f"{row:03},{row * 1.5},{row * 7 % 12},{labels(row)}\n" for row in range(12))
    return "id,size,weight,label\n" + "".join(rows)


def roles(screen):
    selects = screen.soup.select("[name=role]")
    return [screen.value(f"#{select['id']}") for select in selects]


@pytest.fixture
def upload(show):
    def send(content, name="parts.csv", **more):
        return show("/new").press("Upload and preview", {"pool": (name, content), **more})

    return send


@pytest.fixture
def create(site, show):
    def submit(preview, fill=None):
        progress = preview.press("Create project", fill)
        assert "Waiting for a worker" in progress.text
        run_imports(site)
        return show(progress.path)

    return submit


def test_the_preview_says_what_was_understood_and_creates_nothing(site, manager, upload):
    lines = ["Parts in stock;;", "id;size;weight", "007;1,5;2", "b;NA;3", "c;2,5;4", "d;2,5;4"]
    preview = upload("\n".join(lines))
    assert preview.texts(".stat") == ["4 rows", "3 columns", "1 missing cell", "1 duplicate"]
    assert "Automatic: row 2" in preview.text
    assert "Automatic: semicolon" in preview.text
    assert roles(preview) == ["id", "number", "number"]
    assert preview.texts("#sample tr") == ["size 1,5", "weight 2"]
    assert "(--" not in preview.text
    assert not managing.list_projects(site, manager)


@pytest.mark.slow
def test_the_defaults_make_a_project_that_hides_a_full_label_column(
    site, manager, upload, create, exported
):
    preview = upload(table())
    assert "seems to hold labels" in preview.text
    assert "label" not in preview.texts("#sample")[0]
    assert "Ready to label" in create(preview).text
    project = managing.get_project(site, manager, "parts")
    assert (project.question.classes, project.budget, project.pool.dimensions) == (
        ["high", "low"],
        12,
        2,
    )
    assert (exported("parts")["007"]["label"], exported("parts")["007"]["pool_label"]) == (
        "",
        "high",
    )
    assert upload(table()).value("#name") == "parts 2"


def test_a_partly_filled_label_column_is_imported_for_free(site, manager, upload, create, exported):
    done = create(
        upload(table(lambda row: {0: "low", 1: "Low ", 2: "low", 11: "high"}.get(row, "")))
    )
    assert "4 labels imported" in done.text
    first = exported("parts")["000"]
    assert (first["label"], first["source"]) == ("low", "imported")
    assert managing.get_project(site, manager, "parts").spent == 0


def test_corrected_roles_last_through_further_previews_and_into_the_project(
    site, manager, upload, create
):
    preview = upload(table()).press("Update the preview", {"#role-3": "shown"})
    preview = preview.press("Update the preview", {"#role-4": "truth", "budget": "9"})
    assert roles(preview) == ["id", "number", "shown", "truth"]
    create(preview, {"gold_rate": "7", "graph": "knn:3", "guidelines": "One\r\nTwo"})
    project = managing.get_project(site, manager, "parts")
    assert [column["role"] for column in project.pool.columns] == [
        "id",
        "number",
        "shown",
        "ignored",
    ]
    assert (project.budget, project.gold_rate, project.guidelines) == (9, 0.07, "One\nTwo")
    assert project.question.truth
    assert project.pool.graph["neighbors"] == 3


def test_a_column_that_repeats_the_labels_is_hidden_whatever_the_classes_become(
    site, manager, upload, create
):
    rows = (f"{n},{n * n},{kind},{kind}" for n, kind in enumerate(["cat", "dog"] * 6))
    preview = upload("\n".join(["size,weight,copy,label", *rows]))
    assert roles(preview) == ["number", "number", "ignored", "ignored"]
    create(preview, CLASSES)
    assert managing.get_project(site, manager, "parts").pool.dimensions == 2


@pytest.mark.parametrize(
    ("name", "count", "classes"),
    [("spam.csv", "5,572 texts", "ham spam"), ("banknote_no_header.csv", "1,372 rows", "0 1")],
)
def test_public_data_needs_no_correction(upload, data, name, count, classes):
    preview = upload((data / name).read_bytes(), name)
    assert (preview.texts(".stat")[0], preview.value("#classes").split()) == (
        count,
        classes.split(),
    )
    assert roles(preview).count("ignored") == 1


def test_another_way_of_reading_shows_no_hidden_column_in_silence(upload):
    def update(screen, fill):
        return screen.press("Update the preview", fill)

    hidden = update(upload(table()), {"#role-3": "ignored"})
    assert roles(hidden) == ["id", "number", "ignored", "ignored"]
    same = update(hidden, {"header": "1"})
    assert roles(same) == roles(hidden)
    assert not same.texts("#were-hidden")
    nameless = update(same, {"header": "none"})
    assert "weight" in nameless.texts("#were-hidden")[0]
    assert roles(update(nameless, {"header": "1"})) == roles(hidden)


def test_another_header_is_previewed_before_it_is_imported(site, manager, upload):
    preview = upload("2020,2021\n" + "".join(f"{n}.5,{n * n}.5\n" for n in range(6)))
    again = preview.press("Create project", {"header": "1"} | CLASSES)
    assert (again.texts(".stat")[0], again.texts(".columns bdi")) == ("6 rows", ["2020", "2021"])
    assert not managing.list_projects(site, manager)
    assert again.value("#classes") == CLASSES["classes"]
    assert again.press("Update the preview", {"header": "none"}).texts(".stat")[0] == "7 rows"


@pytest.mark.parametrize(
    ("fill", "cause"),
    [
        ({"classes": "low"}, "at least two classes"),
        ({"budget": "0"}, "budget must be from 1"),
        ({"budget": "2.5"}, "whole number"),
        ({"name": "a/b"}, "slash"),
        ({"#role-4": "number"}, "is not a number"),
        ({"#role-4": "label", "classes": "low, medium"}, "include 'high'"),
        ({"#role-3": "truth", "#role-4": "truth"}, "Only one column"),
    ],
)
def test_a_refusal_names_its_cause_and_keeps_what_was_typed(site, manager, upload, fill, cause):
    refused = upload(table()).press("Create project", fill | {"guidelines": "Mind the gap"})
    assert refused.status == 422
    assert cause in " ".join(refused.texts("[role=alert]"))
    assert refused.value("#guidelines") == "Mind the gap"
    assert not managing.list_projects(site, manager)


def test_files_that_cannot_be_read_are_refused_by_name(show, upload, site, clock):
    assert "parts.csv is empty" in upload("").text
    assert "is a pickle" in upload(b"\x80\x04K\x01.", "pool.pkl").text
    assert "Choose a file" in show("/new").press("Upload and preview").text
    preview = upload(table())
    clock.advance(uploads.KEPT_SECONDS + 1)
    uploads.remove_old_uploads(site)
    assert "Upload it again" in preview.press("Create project").text


def test_an_array_with_embeddings_labels_and_truth_beside_it(site, manager, upload, create):
    def saved(array):
        np.save(content := io.BytesIO(), array)
        return content.getvalue()

    random = np.random.default_rng(0)
    preview = upload(
        saved(random.normal(size=(12, 90))),
        "vectors.npy",
        embeddings=("own.npy", saved(random.normal(size=(12, 3)))),
        labels=("done.csv", "id,label\n4,cat\n5,cat\n"),
        truth=("truth.csv", "label\n" + "cat\n" * 6 + "dog\n" * 6),
    )
    assert preview.value("#classes") == "cat\r\ndog"
    assert len(roles(preview)) == 41
    assert len(roles(preview.press("Update the preview", {"every_column": "on"}))) == 90
    assert "2 labels imported" in create(preview).text
    project = managing.get_project(site, manager, "vectors")
    assert (project.pool.dimensions, bool(project.question.truth)) == (3, True)


def test_a_failed_import_can_be_corrected_without_another_upload(show, upload, create):
    preview = upload(table(), labels=("done.csv", "id,label\n001,low\n"))
    chosen = {"#role-3": "shown", "guidelines": "Mind the gap", "test_items": "12"}
    failed = create(preview, chosen | CLASSES)
    assert "test" in failed.texts("[role=alert]")[0]
    assert show("/projects/parts/items").path == failed.path
    again = failed.follow("Correct and try again")
    assert (roles(again)[2], again.value("#guidelines")) == ("shown", "Mind the gap")
    assert "Ready to label" in create(again, {"test_items": "0"}).text


def test_another_try_keeps_the_columns_that_a_program_named(site, manager, show):
    saved = [("pool", table()), ("labels", "id,label\n001,medium\n")]
    files = {
        purpose: uploads.save_upload(site, manager, "parts.csv", io.BytesIO(text.encode())).id
        for purpose, text in saved
    }
    request = Request("import", ReadOptions(ignore_columns=("weight",)))
    submit_project(site, manager, "parts", ProjectSettings(["low", "high"], 5), request, files)
    run_imports(site)
    assert roles(show("/projects/parts/import/again"))[2] == "ignored"


@pytest.mark.slow
def test_an_import_can_be_discarded_only_until_it_has_finished(site, manager, upload):
    assert "parts is deleted" in upload(table()).press("Create project").press("Discard").text
    old_page = upload(table()).press("Create project")
    run_imports(site)
    assert old_page.press("Discard").status == 409
    assert len(managing.list_projects(site, manager)) == 1


def test_the_sample_shows_file_names_only_if_the_project_will(site, manager, upload, create):
    rows = (f"{n * n},{n % 5}.5,cats/{n}.png" for n in range(12))
    preview = upload("\n".join(["size,weight,photo", *rows]))
    assert preview.texts("#sample th") == ["size", "weight"]
    preview = preview.press("Update the preview", {"show_ids": "yes"} | CLASSES)
    assert preview.texts("#sample th") == ["size", "weight", "photo"]
    create(preview)
    assert managing.get_project(site, manager, "parts").show_ids


def test_a_column_of_labels_is_shown_only_by_choice(upload):
    preview = upload(table()).press("Update the preview", {"#role-4": "shown"})
    assert "You chose to show" in preview.text
    assert roles(preview.press("Update the preview"))[3] == "shown"


def test_preview_and_import_say_when_the_items_cannot_be_told_apart(upload, create):
    preview = upload("size,weight\n" + "1.5,2\n" * 30)
    for screen in (preview, create(preview, CLASSES)):
        assert "cannot tell the items apart: the 30 items all measure the same" in screen.text
    assert "cannot tell" not in upload(table()).text


def test_a_partly_sorted_zip_starts_from_its_folders_and_so_do_later_ones(site, show, exported):
    files = {"cat/1.png": "red", "dog/2.png": "blue", "unsorted/3.png": "green"}
    photos = zipped({name: picture(colour) for name, colour in files.items()})
    preview = show("/new").press("Upload and preview", {"pool": ("pets.zip", photos)})
    assert preview.value("[name=classes]").split() == ["cat", "dog"]
    preview.press("Create project")
    run_imports(site)
    more = {"pool": ("more.zip", zipped({"dog/4.png": picture("navy")}))}
    waiting = show("/projects/pets/data").press("Preview the items", more)
    run_imports(site)
    show(waiting.path).press("Add 1 item and 1 label")
    run_imports(site)
    labels = {id_: r["label"] for id_, r in exported("pets").items() if r["source"] == "imported"}
    assert labels == {"cat/1.png": "cat", "dog/2.png": "dog", "dog/4.png": "dog"}


def posts(column, values):
    rows = (f"post number {n} is about this and that,{values[n % len(values)]}" for n in range(24))
    return "\n".join([f"text,{column}", *rows])


def test_a_column_that_groups_the_items_is_not_taken_for_labels(upload):
    preview = upload(posts("forum", ["cars", "cooking", "chess"]))
    assert "seems to hold labels" not in preview.text
    assert (preview.value("#classes"), roles(preview)[1]) == ("", "category")


@pytest.mark.slow
def test_the_preview_follows_the_classes_that_are_typed(manager, page_for):
    page, content = page_for(manager, "/new"), posts("forum", ["cars", "chess"]).encode()
    file = {"name": "posts.csv", "mimeType": "text/csv", "buffer": content}
    page.get_by_label("The items to label").set_input_files(file)
    page.get_by_role("button", name="Upload and preview").click()
    expect(page.locator("#sample")).to_contain_text("cars")
    page.get_by_label("Classes").fill("cars\nchess")
    page.get_by_label("Classes").blur()
    expect(page.get_by_label("Role of forum")).to_have_value("ignored")
    expect(page.get_by_text("seems to hold labels")).to_be_visible()
    expect(page.locator("#sample")).not_to_contain_text("cars")


@pytest.mark.parametrize("typed", [{}, {"classes": "high, low, None of these"}])
def test_none_of_these_is_no_ordinary_class(site, manager, upload, create, exported, typed):
    preview = upload(table(lambda row: {0: "low", 1: "None of these", 11: "high"}.get(row, "")))
    assert preview.value("#classes").split() == ["high", "low"]
    assert "3 labels imported" in create(preview, typed).text
    assert named_classes(managing.get_project(site, manager, "parts")) == ["high", "low"]
    unfit = exported("parts")["001"]
    assert (unfit["label"], unfit["labeling_note"]) == ("", "none of these")


def test_the_encoding_of_documents_can_be_named(show):
    texts = {"a.txt": "Prix: 5 ¤, très cher".encode("latin-1"), "b.txt": b"Second letter"}
    preview = show("/new").press("Upload and preview", {"pool": ("letters.zip", zipped(texts))})
    assert not preview.soup.select("[name=separator], [name=header]")
    for encoding, sign in (("iso-8859-15", "€"), ("latin-1", "¤")):
        preview = preview.press("Update the preview", {"encoding": encoding})
        assert f"5 {sign}, très" in preview.texts("#sample")[0]
