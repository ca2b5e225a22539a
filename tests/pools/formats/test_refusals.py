"""A file that no format reads is refused as what it is. Texts that resemble one are texts."""

import io
import pickle
import sys
import tarfile
import wave
from datetime import date

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import yaml

from labeler.errors import InputError
from labeler.pools.options import ReadOptions
from labeler.pools.tables.reader import read_table
from tests.pools.files import CLASSES, IDS, LABELS, TEXTS, column, rows_of, zipped

RECORDS = [{"id": id_, "text": text} for id_, text in zip(IDS, TEXTS, strict=True)]
NOISE = np.random.default_rng(0).bytes(3000)


def each(form, start=""):
    return start + "".join(form.format(n=n, text=text) + "\n" for n, text in enumerate(TEXTS, 1))


def tar():
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        archive.addfile(tarfile.TarInfo("pool.csv"))
    return file.getvalue()


def sound():
    with wave.open(file := io.BytesIO(), "w") as clip:
        clip.setparams((1, 2, 8000, 0, "NONE", ""))
        clip.writeframes(NOISE)
    return file.getvalue()


STRUCTURED = [
    ("XML", each("  <t><id>{n}</id>\n  <text>{text}</text></t>", "<tickets>\n") + "</tickets>"),
    ("XML", each('<row id="{n}" text="{text}"/>')),
    ("YAML", yaml.dump(RECORDS, explicit_start=True)),
    ("records of several lines, with 'id', 'text'", yaml.dump(RECORDS)),
    ("records of several lines", each("Sender: user {n}\nComplaint: {text}\n")),
    ("records of several lines", each("Record #{n}\nID: CN-{n}\nTI: {text}\nAB: More of it.")),
    ("records of several lines", each("<{n}>\nTitle\n  {text}\nSource\n  Farm Letters")),
    ("records of several lines", each("%A Oak\n%T {text}\n")),
    ("records of several lines", each('msgid "{text}"\nmsgstr "so"\n')),
    ("records of several lines", each("id={n}\ntext={text}")),
    ("TOML", each('[[tickets]]\nid = {n}\ntext = "{text}"')),
    ("SQL", each("INSERT INTO t VALUES ({n}, '{text}');")),
    ("SQL", each("{n}\t{text}", "--\n-- PostgreSQL database dump\n--\n\nCOPY t FROM stdin;\n")),
    ("ARFF", each("'{text}',{n}", "% Tickets\n@RELATION t\n@ATTRIBUTE text string\n@DATA\n")),
    ("LIBSVM", each("1 1:0.{n} 7:{n}")),
    ("fastText", each("__label__a {text}")),
    ("subtitles", each("{n}\n00:00:01,000 --> 00:00:02,000\n{text}\n")),
    ("vCard", each("BEGIN:VCARD\nNOTE:{text}\nEND:VCARD")),
    ("e-mail", each("From a@b.c Mon Jan 1 2024\nFrom: a@b.c\nSubject: {n}\n\n{text}\n")),
    ("FASTA", each(">gene{n}\n" + "ACGT" * 10)),
    ("FASTA", each(">peptide {n}, from milk\nMKV\n")),
    ("FASTA", each(">primer{n}\nacgtac\ngt") * 30),
    ("FASTQ", each("@read{n}\nACGT\n+\nII#I")),
    ("CoNLL", each("Ann B-PER\ncame O\n")),
    ("Python", "\n".join(map(str, RECORDS))),
    ("RTF", each("{text}\\par", "{\\rtf1\\ansi\n") + "}"),
]
BINARY = [
    ("SQLite", "a.db", b"SQLite format 3\0" + NOISE),
    ("HDF5", "a.h5", b"\x89HDF\r\n\x1a\n" + NOISE),
    ("R's own", "a.rds", b"\x1f\x8b" + NOISE),
    ("a tar archive", "a", tar()),
    ("a pickle", "a", pickle.dumps(RECORDS)),
    ("audio/wav", "a", sound()),
    ("binary data", "a.bin", NOISE),
    ("a document", "a.odt", zipped({"content.xml": "<a/>"})),
    ("a document", "a.docx", zipped({"[Content_Types].xml": "<a/>"})),
    ("one document", "a.md", each("- {text}", "# Notes\n\n")),
    ("without any readable reference", "a.ris", each("{text}")),
]


@pytest.mark.parametrize(("cause", "content"), STRUCTURED, ids=[cause for cause, _ in STRUCTURED])
def test_structured_text_is_not_one_text_a_line(read, save, cause, content):
    with pytest.raises(InputError, match=cause):
        read(content, "download.txt")
    lines = read_table(save(content, "download.txt"), ReadOptions(separator="none", header="none"))
    assert len(lines) == sum(bool(line.strip()) for line in content.splitlines())


@pytest.mark.parametrize(("cause", "name", "content"), BINARY, ids=[own[0] for own in BINARY])
def test_another_programs_file_is_named(read, cause, name, content):
    with pytest.raises(InputError, match=cause):
        read(content, name)


@pytest.mark.parametrize(
    "starts",
    [
        ["Ann: ", "Bob: "],
        ["INFO: ", "WARN: ", "ERROR: "],
        ["RT @ann: ", "PT is hard. ", "OK "],
        ["@ann ", "@shop {order} ", "% "],
        ["<user> <user> ", "<b>Hello</b> ", "<3 "],
        ["- ", "# ", "1. "],
        ["> ", ""],
        ["[ticket] ", "{name}: "],
        ["From: the shop. ", "Re: ", ""],
        ["SELECT it. ", "Create table space. ", "Insert into the slot. "],
    ],
)
@pytest.mark.parametrize("end", ["\n", "\n\n"])
def test_texts_that_resemble_a_structure_are_texts(read, starts, end):
    lines = [starts[at % len(starts)] + text for at, text in enumerate(TEXTS)]
    assert rows_of(read(end.join(lines), "texts.txt")) == [[line] for line in lines]


@pytest.mark.parametrize("write", [pyreadstat.write_dta, pyreadstat.write_sav])
def test_stata_and_spss_files_are_read_with_their_value_labels(read, tmp_path, write, monkeypatch):
    frame = pd.DataFrame(RECORDS).assign(topic=[None, 1, 2, *[0, 1, 2] * 3], day=date(2024, 1, 31))
    write(frame, tmp_path / "saved", variable_value_labels={"topic": dict(enumerate(CLASSES))})
    pool = read(content := (tmp_path / "saved").read_bytes(), "survey", label_column="topic")
    assert (pool.ids, column(pool, "text"), pool.labels) == (IDS, TEXTS, [None, *LABELS[1:]])
    assert column(pool, "day")[0] == "2024-01-31"
    with pytest.raises(InputError, match=r"cannot be read as an? (Stata|SPSS) file"):
        read(content[:400], "survey")
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(InputError, match=r"is an? (Stata|SPSS) file.*`stats` extra"):
        read(content, "survey")
