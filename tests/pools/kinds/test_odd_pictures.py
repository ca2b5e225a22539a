import io
import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image

from labeler.errors import InputError
from tests.pools.files import noted, parts, picture, zipped

RED, BLUE = picture("red"), picture("blue")


@pytest.fixture
def shown(read):
    def shown(name, content):
        pool = read(zipped({name: content, "z.png": RED}), "photos.zip")
        return [Image.open(io.BytesIO(one)) for one in parts(pool, "screen")][:-1]

    return shown


def test_a_phones_heic_is_turned_once(shown):
    (image,) = shown("a.heic", Path(__file__).with_name("turned.heic").read_bytes())
    assert image.size == (32, 64)
    assert np.argmax(image.getpixel((16, 8))) == 0 and np.argmax(image.getpixel((16, 56))) == 2


def test_a_mistyped_exif_tag_leaves_a_photo_whole_and_upright(shown):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Make] = 6, "ab"
    right = picture("red", (40, 20), "jpeg", exif=exif)
    make, resolution = (struct.pack(">HH", tag, 2) for tag in (0x010F, 0x011A))
    assert make in right
    assert [image.size for image in shown("a.jpg", right.replace(make, resolution))] == [(20, 40)]


@pytest.mark.parametrize(("base", "hot"), [(60_000, 60_000), (0, 65_535), (30_000, 0)])
def test_a_deep_picture_shows_its_detail(shown, base, hot):
    values = np.tile(np.arange(0, 128, 2, dtype=np.uint16), (64, 1)) + base
    values[0, 0] = hot
    row = np.asarray(shown("a.png", picture(Image.fromarray(values)))[0])[5]
    assert row[0] < 5 and row[-1] > 250 and len(set(row)) == 64


@pytest.mark.parametrize("ink", ["white", "black"])
def test_a_drawing_on_transparency_stands_out(shown, ink):
    drawing = Image.new("RGBA", (20, 20))
    drawing.paste(ink, (5, 5, 15, 15))
    assert np.ptp(np.asarray(shown("a.png", picture(drawing))[0])) > 128


def test_each_page_of_a_tiff_is_an_item(read):
    rest = [Image.new("L", (9, 5), level) for level in (100, 200)]
    pages = picture(Image.new("L", (8, 8)), form="tiff", save_all=True, append_images=rest)
    pool = read(zipped({"a.tif": pages, "b.png": RED}), "photos.zip")
    assert pool.ids == ["a.tif", "a.tif#page=2", "a.tif#page=3", "b.png"]
    corners = [Image.open(io.BytesIO(one)).getpixel((0, 0)) for one in parts(pool, "screen")]
    assert corners == [0, 100, 200, (255, 0, 0)]


def zipped_in(encoding, names):
    raw = [name.encode(encoding) for name in names]
    stand_ins = [chr(ord("q") + at) * len(name) for at, name in enumerate(raw)]
    content = zipped(dict.fromkeys(stand_ins, RED))
    for stand_in, name in zip(stand_ins, raw, strict=True):
        content = content.replace(stand_in.encode(), name)
    return content


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("gbk", ["猫/小猫的照片1.png", "狗/我们家的狗.png"]),
        ("cp932", ["ねこ/写真の表.png", "いぬ/公園で散歩.png"]),
        ("cp866", ["кошки/фото дома.png", "собаки/прогулка.png"]),
        ("cp437", ["Bäume/größer.png", "Häuser/Tür.png"]),
    ],
)
@pytest.mark.parametrize("named", [True, False])
def test_names_in_a_windows_zip(read, encoding, names, named):
    pool = read(zipped_in(encoding, names), "photos.zip", encoding=encoding if named else None)
    assert sorted(pool.ids) == sorted(names)
    assert noted(pool, "name their encoding") != named


def test_a_named_encoding_beats_names_that_look_like_utf8(read):
    content = zipped_in("gbk", ["猫/1.png", "猫/2.png"])
    assert read(content, "photos.zip", encoding="gbk").ids == ["猫/1.png", "猫/2.png"]
    with pytest.raises(InputError, match="not in the encoding ascii"):
        read(content, "photos.zip", encoding="ascii")


@pytest.mark.parametrize("classes", [(), ("cat", "dog")])
def test_a_partly_sorted_zip_labels_only_what_is_sorted(read, classes):
    files = {"all/1.png": RED, "all/cat/2.png": RED, "all/dog/3.png": BLUE}
    content = zipped(files | {"all/Unsorted/4.png": BLUE})
    pool = read(content, "photos.zip", label_column="folder", classes=classes)
    assert {id_[-5]: label for id_, label in zip(pool.ids, pool.labels, strict=True)} == {
        "1": None,
        "2": "cat",
        "3": "dog",
        "4": None,
    }


@pytest.mark.parametrize(("name", "folder"), [("more.zip", "cat/"), ("cat.zip", "")])
def test_one_class_folder_is_a_label_too(read, name, folder):
    content = zipped({f"{folder}1.png": RED, f"{folder}2.png": BLUE})
    assert read(content, name, label_column="folder", classes=("cat", "dog")).labels == ["cat"] * 2
