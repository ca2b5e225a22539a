"""A small pool of each kind of item, in which items with odd numbers are of the class "b"."""

import io
import json
import wave

import numpy as np
from PIL import Image, ImageDraw

from tests.pools.files import delimited, picture, zipped

CLASSES = ["a", "b"]
_WORDS = [
    ["invoice", "payment", "amount", "due", "total", "tax", "account", "balance"],
    ["garden", "flower", "soil", "water", "seed", "summer", "leaf", "root"],
]


def sentence(number, length=24):
    return " ".join(np.random.default_rng(number).choice(_WORDS[number % 2], length)) + "."


def text_pdf(*pages):
    """Each page is a list of lines."""
    kids = " ".join(f"{4 + 2 * at} 0 R" for at in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
    ]
    for lines in pages:
        drawn = "".join(f"<{line.encode('cp1252', 'replace').hex()}> Tj T* " for line in lines)
        stream = f"BT /F 11 Tf 15 TL 60 780 Td {drawn}ET" if lines else ""
        objects += [
            "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] "
            f"/Resources << /Font << /F 3 0 R >> >> /Contents {len(objects) + 2} 0 R >>",
            f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream",
        ]
    file, places = "%PDF-1.4\n", ""
    for number, body in enumerate(objects, 1):
        places += f"{len(file):010} 00000 n \n"
        file += f"{number} 0 obj\n{body}\nendobj\n"
    size = len(objects) + 1
    table = f"xref\n0 {size}\n0000000000 65535 f \n{places}"
    trailer = f"trailer\n<< /Size {size} /Root 1 0 R >>\nstartxref\n{len(file)}\n%%EOF\n"
    return (file + table + trailer).encode()


def scanned_page(number):
    """A dark band at the top or at the foot, by class, and a mark that is the page's own."""
    page = Image.new("RGB", (300, 420), "white")
    draw, top = ImageDraw.Draw(page), 30 + 280 * (number % 2)
    draw.rectangle([30, top, 270, top + 70], "black")
    draw.rectangle([20 + 4 * number, 190, 50 + 4 * number, 220], "gray")
    return page


def scan(number):
    return picture(scanned_page(number), form="pdf")


def document(number):
    """Its extension and its bytes. Each form has both classes."""
    words = sentence(number)
    return [
        ("pdf", text_pdf([sentence(number, 12), sentence(number + 100, 12)], [words[:70]])),
        ("pdf", scan(number)),
        ("txt", words),
        ("md", f"# Note\n\n*{words}*"),
        ("html", f"<h1>Note</h1><p>{words}"),
    ][number // 2 % 5]


def tone(hertz, seconds=0.6):
    return np.sin(2 * np.pi * hertz * np.arange(seconds * 16_000) / 16_000).astype(np.float32) / 2


def wav(samples):
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, 16_000, 0, "NONE", ""))
        sound.writeframes((samples * 32_000).astype("<i2").tobytes())
    return file.getvalue()


def _rows(numbers):
    rows = ([f"item{n}", n % 2 + n / 200, n % 2 - n / 100] for n in numbers)
    return "pool.csv", delimited([["id", "x", "y"], *rows]).encode()


def _texts(numbers):
    rows = ([f"item{n}", sentence(n)] for n in numbers)
    return "pool.csv", delimited([["id", "text"], *rows]).encode()


def _conversations(numbers):
    def turns(number):
        said = [("user", sentence(number)), ("assistant", sentence(number + 100))]
        return [{"role": role, "content": words} for role, words in said]

    lines = (json.dumps({"id": f"item{n}", "messages": turns(n)}) + "\n" for n in numbers)
    return "pool.jsonl", "".join(lines).encode()


def _folder(file_of):
    """Each file lies in its class's folder, which annotators must not learn."""

    def sample(numbers):
        files = ((n, *file_of(n)) for n in numbers)
        named = {f"{CLASSES[n % 2]}/item{n}.{suffix}": content for n, suffix, content in files}
        return "pool.zip", zipped(named)

    return sample


SAMPLES = {
    "table": _rows,
    "text": _texts,
    "conversation": _conversations,
    "image": _folder(lambda n: ("png", picture((200 * (n % 2), 2 * n, 0)))),
    "document": _folder(document),
    "sound": _folder(lambda n: ("wav", wav(tone(300 + 1700 * (n % 2) + n)))),
}
"""By kind, a function from the items' numbers to a file's name and bytes."""
