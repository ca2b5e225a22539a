"""Files as people save them."""

import csv
import io
import json
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from labeler.pools.ids import Ids
from labeler.pools.labels.known_items import KnownItems

PEOPLE = [
    ["id", "weight", "income", "city", "note", "label"],
    ["007", "61.5", "1200.5", "Zürich", "a café by the lake", "yes"],
    ["008", "-2.25", "980", "Oslo", 'a, "b"', "no"],
    ["009", "70", "15300.25", "Oslo", "NA", "yes"],
    ["010", "83.75", "2100", "Zürich", "# no comment at all", "no"],
    ["011", "55.1", "1750.75", "Oslo", "it's fine; thanks", "yes"],
    ["012", "90.4", "3300", "Zürich", "left at the door", "no"],
]
TEXTS = [
    f"The {thing} {fault} and nobody has answered me"
    for thing in ("lamp", "desk", "tent", "rug")
    for fault in ("came late", "was billed twice", "is not in my account")
]
CLASSES = ("delivery", "billing", "login")
LABELS = [*CLASSES] * 4
IDS = [f"T{100 + at}" for at in range(len(TEXTS))]


def delimited(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def json_lines(rows):
    return "".join(json.dumps(dict(zip(rows[0], row, strict=True))) + "\n" for row in rows[1:])


def _saved(save):
    file = io.BytesIO()
    save(file)
    return file.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return _saved(book.save)


def parquet(**columns):
    return _saved(lambda file: pq.write_table(pa.table(columns), file))


def npz(**arrays):
    return _saved(lambda file: np.savez(file, **arrays))


def zipped(entries):
    def save(file):
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in entries.items():
                archive.writestr(name, content)

    return _saved(save)


def picture(colour, size=(12, 8), form="png", **settings):
    image = colour if isinstance(colour, Image.Image) else Image.new("RGB", size, colour)
    return _saved(lambda file: image.save(file, form, **settings))


def column(pool, name):
    return pool.cells[[own.name for own in pool.columns].index(name)].to_pylist()


def roles(pool):
    return dict(pool.columns)


def noted(pool, words):
    return any(words in note for note in pool.notes)


def parts(pool, name):
    """Each item's part of this name, as a project would store it."""
    return [own[name].content if name in own else b"" for own in pool.media.parts()]


def known_items(ids, columns, rows):
    cells = [pa.chunked_array([own]) for own in zip(*rows, strict=True)]
    return KnownItems(Ids(ids), columns, lambda: cells)


def by_row(found):
    return {int(row): label for row, label in zip(found.rows, found.typed, strict=True) if label}


def rows_of(pool):
    """Each item's cells as typed."""
    columns = (cells.cast("string").to_pylist() for cells in pool.cells)
    return list(map(list, zip(*columns, strict=True)))
