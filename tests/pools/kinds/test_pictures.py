import io

import numpy as np
import pytest
from PIL import ExifTags, Image

from labeler.errors import InputError
from labeler.pools.options import ReadOptions
from labeler.pools.preview import preview_pool
from labeler.pools.read import read_pool
from tests.pools.files import noted, npz, parts, picture, roles, zipped

COLOURS = {"2.png": picture("red"), "10.png": picture("blue"), "1.png": picture("darkred")}
SVG = '<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'


@pytest.fixture(params=["folder", "zip"])
def read_files(request, save, tmp_path):
    def read_files(files, **options):
        if request.param == "zip":
            return read_pool(save(zipped(files), "photos.zip"), ReadOptions(**options))
        for name, content in files.items():
            save(content, f"photos/{name}")
        return read_pool(tmp_path / "photos", ReadOptions(**options))

    return read_files


def shown(pool, row=0, size="screen"):
    return Image.open(io.BytesIO(parts(pool, size)[row]))


def test_pictures_go_by_name_and_like_ones_lie_close(read_files):
    pool = read_files(COLOURS)
    assert (pool.kind, pool.ids) == ("image", ["1.png", "2.png", "10.png"])
    dark, red, blue = pool.features
    assert np.linalg.norm(dark - red) < np.linalg.norm(dark - blue)
    assert shown(pool, 2).getpixel((0, 0)) == (0, 0, 255)


def test_unreadable_files_are_listed_and_clutter_is_not(read_files):
    noise = Image.effect_noise((64, 64), 50)
    bad = {"cut.jpg": picture(noise, form="jpeg")[:900], "logo.svg": SVG, "page.png": "<html>"}
    pool = read_files(COLOURS | bad | {".DS_Store": "x", "__MACOSX/._1.png": "x"})
    assert len(pool) == 3
    assert all(noted(pool, name) for name in bad)
    assert not noted(pool, "DS_Store") and not noted(pool, "MACOSX")


def test_a_photo_is_turned_by_its_exif_data_which_is_then_dropped(read_files):
    image = Image.new("RGB", (600, 300), "black")
    image.paste("white", (0, 0, 300, 300))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Artist] = 6, "somebody"
    upright = picture(image.transpose(Image.Transpose.ROTATE_270), form="jpeg")
    files = {"0.jpg": picture(image, form="jpeg", exif=exif), "00b.jpg": upright}
    pool = read_files(files | COLOURS)
    screen = shown(pool)
    assert screen.size == (300, 600)
    assert min(screen.getpixel((150, 50))) > 240 and max(screen.getpixel((150, 550))) < 15
    assert not screen.getexif()
    np.testing.assert_allclose(pool.features[0], pool.features[1], atol=0.3)


def test_a_large_photo_gets_a_screen_size_and_a_thumbnail(read_files):
    pool = read_files({"0.jpg": picture("red", (3200, 800), "jpeg")} | COLOURS)
    assert (shown(pool).size, shown(pool, size="thumbnail").size) == ((1600, 400), (160, 40))


def test_uploaded_bytes_are_never_passed_on(read_files):
    pool = read_files({name: content + SVG.encode() for name, content in COLOURS.items()})
    assert not any(b"script" in one for one in parts(pool, "screen") + parts(pool, "thumbnail"))


def test_transparent_deep_and_print_pictures_are_shown_as_they_look(read_files):
    deep = Image.fromarray(np.array([[0, 800, 4000]], np.uint16))
    files = {
        "1.png": picture(Image.new("RGBA", (4, 4), (0, 0, 0, 0))),
        "2.png": picture(deep),
        "3.tif": picture(Image.new("CMYK", (4, 4), (0, 255, 255, 0)), form="tiff"),
    }
    pool = read_files(files)
    assert shown(pool, 0).getpixel((0, 0)) == (255, 255, 255)
    assert np.asarray(shown(pool, 1)).tolist() == [[0, 51, 255]]
    assert shown(pool, 2).getpixel((0, 0)) == (255, 0, 0)


def test_subfolders_are_hidden_from_annotators_and_can_be_labels(read_files):
    files = {"cat/1.png": picture("red"), "dog/1.png": picture("blue")}
    assert roles(read_files(files)) == {"file": "image", "folder": "ignored"}
    assert read_files(files, label_column="folder").labels == ["cat", "dog"]


def test_a_table_beside_the_pictures_is_joined_by_name(read_files):
    table = "photo;kind\nC:\\old\\10.PNG;cold\n2;warm\ngone.png;warm\n"
    pool = read_files(COLOURS | {"about.csv": table}, label_column="kind")
    assert pool.labels == [None, "warm", "cold"]
    assert noted(pool, "'gone.png'") and noted(pool, "no row for 1 picture")


def test_a_table_that_names_no_picture_is_refused(read_files, save):
    with pytest.raises(InputError, match="no column that names the pictures"):
        read_files(COLOURS, table=save("name,x\np,5.5\nq,6.5\n"))


def test_without_any_picture_the_cause_is_given(read_files):
    with pytest.raises(InputError, match=r"no picture, .* that labeler reads, only .logo\.svg"):
        read_files({"logo.svg": SVG})


def test_no_archive_path_leaves_its_folder(read, tmp_path):
    outside = ["../up.png", f"{tmp_path}/absolute.png", "a\\..\\..\\back.png"]
    entries = COLOURS | dict.fromkeys(outside, picture("red")) | {"../t.csv": "f,x\n1.png,1\n"}
    pool = read(zipped(entries), "in/photos.zip")
    assert len(parts(pool, "screen")) == 3
    assert noted(pool, "3 unreadable files (its path leads out")
    assert {path.name for path in tmp_path.rglob("*")} == {"in", "photos.zip"}


@pytest.mark.parametrize("raw", ["cafe\u0301".encode(), "café".encode("cp437")])
def test_accents_in_names_from_mac_and_windows_zips(read, raw):
    stand_in = "z" * len(raw)
    content = zipped(COLOURS | {f"{stand_in}.png": picture("red")})
    assert read(content.replace(stand_in.encode(), raw), "photos.zip").ids[-1] == "café.png"


def test_a_zip_with_a_password_is_refused(read):
    content = bytearray(zipped(COLOURS))
    content[content.index(b"PK\x01\x02") + 8] |= 1
    with pytest.raises(InputError, match="password"):
        read(bytes(content), "photos.zip")


def test_an_array_of_pictures_is_shown_as_pictures(read):
    X = np.random.default_rng(0).integers(0, 256, (3, 784), np.uint8)
    pool = read(npz(X=X), "digits.npz")
    assert np.array_equal(shown(pool, 1), X[1].reshape(28, 28))
    assert np.array_equal(pool.features, X)


def test_the_preview_has_the_first_picture(save):
    preview = preview_pool(save(zipped(COLOURS | {"3.png": COLOURS["2.png"]})), ReadOptions())
    assert (preview.rows, preview.duplicates, preview.parts["screen"].mime) == (4, 1, "image/png")
