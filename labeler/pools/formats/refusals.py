"""Says what a file is where no format reads it, so that its lines are not taken for texts."""

import re
from collections import Counter
from itertools import pairwise
from typing import NoReturn

import chardet

from labeler.errors import InputError
from labeler.pools.formats.files import File
from labeler.pools.kinds.catalog import file_kinds
from labeler.wording import listing

_AS_TABLE = "Save its items as CSV, xlsx or JSON Lines"
_DOCUMENT = "a document, not a table. Give a folder of them as PDF, or save its table as CSV"
_SIGNATURES = {
    rb"\x80[\x02-\x05]": "a pickle, which could run code and is never loaded. Use .npz or CSV",
    rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd": (
        "compressed. Unpack it, or use a zip"
    ),
    rb"(?s).{257}ustar(\x00|  \x00)": "a tar archive. Unpack it, or use a zip",
    rb"%PDF-": "a PDF, not a table. Give a folder or a zip of them, or save its table as CSV",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "a single picture. Give a folder or a zip of pictures",
    rb"version https://git-lfs": "only Git LFS's pointer to the file. Fetch it with `git lfs pull`",
    rb"SQLite format 3\x00": f"an SQLite database. {_AS_TABLE}",
    rb"(?s).{8}DUCK[\x00-\x7f]\x00\x00": f"a DuckDB database. {_AS_TABLE}",
    rb"\x00\x01\x00\x00Standard (Jet|ACE)": f"an Access database. {_AS_TABLE}",
    rb"\x89HDF\r\n": f"an HDF5 file. {_AS_TABLE}",
    rb"MATLAB \d\.\d MAT-file": f"a MATLAB file. {_AS_TABLE}",
    rb"Obj\x01": f"an Avro file. {_AS_TABLE}",
}
_BY_SUFFIX = {
    **dict.fromkeys((".rds", ".rda", ".rdata"), f"R's own data file. {_AS_TABLE}"),
    ".orc": f"an ORC file. {_AS_TABLE}",
    ".dbf": f"a dBase file. {_AS_TABLE}",
    ".numbers": "an Apple Numbers file. Export it as xlsx or CSV",
    ".ipynb": f"a Jupyter notebook. {_AS_TABLE}",
    **dict.fromkeys((".odt", ".odp", ".doc", ".ppt", ".msg", ".epub"), _DOCUMENT),
}
_BINARY_SUFFIXES = (".npy", ".npz", ".parquet", ".feather", ".arrow", ".zip", ".xlsx")

_STARTS = {
    r"(?i)<(!doctype|!--|html|svg|\?xml|table)": "a web page or XML",
    r"<[\w:.-]+(\s[^<>]*)?>(\n\s*)?<(?s:.*)(</|/>)": "a web page or XML",
    r"\{\\rtf": "an RTF document",
    r"(%.*\s+)*\\documentclass": "a LaTeX document",
    r"(?i)(%.*\s+)*@relation\s": "an ARFF file",
    r"(?i)--\s+(\w+ )+dump\b|(--\s+)+-*\s*(\w+ )+dump\b|pragma \w+\s*=|create table .*\($": (
        "an SQL dump"
    ),
    r"WEBVTT|\d+\n\d\d:\d\d:\d\d[,.]\d+ -->": "a file of subtitles",
    r"BEGIN:V(CARD|CALENDAR)": "a vCard or iCalendar file",
    r"(From \S+ .*\n)?(?=(.+\n)*From: .*@)(?=(.+\n)*Subject:)[\w-]+: ": "e-mail with its headers",
    r">\S.*\n[A-Za-z*-]{20,}$": "a FASTA file of sequences",
    r"(>.*(\n+[A-Za-z*-]+$)+\n*)+(>.*\n*)?\Z": "a FASTA file of sequences",
    r"@\S.*\n[A-Za-z.]+\n\+.*\n[!-~]+$": "a FASTQ file of sequences",
    r"%YAML|---\n(- )?[\w-]+:": "YAML",
    r"(#.*\s+)*\[\[?[\w.\" -]+\]\]?\s+[\w.-]+ ?=": "a TOML or INI file",
    r"# (newdoc|sent_id|text = |global\.columns)|-DOCSTART-": "a CoNLL file, with a word a line",
}
_MOST_LINES = {
    r"\s*<[^<>]+>(.*>)?": "a web page or XML",
    r"(?i)insert into .*": "an SQL dump",
    r"\S+( (qid|\d+):[-+.\de]+)+( #.*)?": "a LIBSVM file",
    r"__label__\S+\s.*": "a fastText file",
    r"\s*\[?\{'.*|\s+'\w+': .*": "Python's own way to write dicts, which is no JSON",
    r"\S+( \S+){0,2} (O|[BI]-[\w-]+)": "a CoNLL file, with a word a line",
}
_TEXT_SUFFIXES = {
    **dict.fromkeys((".yaml", ".yml"), "YAML"),
    **dict.fromkeys((".toml", ".ini"), "a TOML or INI file"),
    **dict.fromkeys((".xml", ".html", ".htm"), "a web page or XML"),
    **dict.fromkeys((".conll", ".conllu"), "a CoNLL file, with a word a line"),
    **dict.fromkeys((".md", ".rst", ".tex"), "one document"),
    **dict.fromkeys((".ris", ".bib", ".enw", ".ciw", ".nbib"), "without any readable reference"),
    ".sql": "SQL",
}
# "title: ...", "- id: ...", "TI  - ...", "%T ...", or a short heading on a line of its own.
_FIELD = re.compile(
    r"[\s-]*([^\W\d][\w ./-]{0,24}?(?= ?:(?:\s|$)| ?=| \")"
    r"|%\w\b|=\w{3}\b|[A-Z][A-Z0-9]{1,3}(?= |$)|[A-Z][a-z ]{2,20}$)"
)
_RULE = re.compile(r"\W*|ER\W*|<?\d+[>.]?")
_FIELD_NAME = re.compile(r"id|text|title|abstract|label|authors?|body|ti|ab|%[tx]", re.IGNORECASE)


def binary_cause(file: File) -> str | None:
    """It completes "The file is"."""
    if "[Content_Types].xml" in file.entries:
        return _DOCUMENT
    for pattern, cause in _SIGNATURES.items():
        if re.match(pattern, file.start):
            return cause
    for own in file_kinds():
        if file.suffix in own.suffixes and not own.has_texts:
            return f"a single {own.noun}. Give a folder or a zip of {own.noun}s"
    if file.suffix in _BINARY_SUFFIXES:
        return f"damaged, or is not the {file.suffix} file that its name says"
    start, named = "".join(file.first_lines)[:4000], file.options.encoding
    is_padded = start.count("\0") > len(start) / 4
    if named and is_padded:
        return (
            f"full of NUL characters when it is read as {named}. "
            "It is in another encoding, such as utf-16 (--encoding), or it is binary data"
        )
    # Whoever names an encoding says that the file is text, control characters and all.
    if not named and (is_padded or len(re.findall("[\x01-\x08]", start)) > 3):
        kind = chardet.detect(file.start)["mime_type"] or ""
        if not re.fullmatch("|text/.*|.*/octet-stream", kind):
            return f"a single file of the type {kind}, not a table"
        return (
            "no table that labeler knows: it holds control characters, as binary data does. "
            "If it is text after all, name its encoding (--encoding)"
        )
    return None


def named_cause(file: File) -> str | None:
    """For files that would pass for a workbook, a zip or JSON."""
    return None if file.path.is_dir() else _BY_SUFFIX.get(file.suffix)


def text_cause(file: File) -> str | None:
    """Whoever names a separator says that the lines are the items."""
    if file.options.separator or not (structure := _structure(file)):
        return None
    return (
        f"{structure}, not a table or a list of texts. {_AS_TABLE}. "
        "If each line is an item after all, say that nothing separates cells (--separator none)"
    )


def refuse(file: File) -> NoReturn:
    cause = named_cause(file) or binary_cause(file) or text_cause(file)
    raise InputError(f"{file.name} is {cause}.")


def _structure(file: File) -> str | None:
    lines = [line.rstrip()[:2000] for line in file.first_lines]
    filled, start = list(filter(None, lines)), "\n".join(lines).lstrip()[:4000]
    if all(line.startswith("|") for line in filled):  # A Markdown table.
        return None
    for pattern, structure in _STARTS.items():
        if re.match(pattern, start, re.MULTILINE):
            return structure
    # A table's cells may hold lines of any kind.
    if file.suffix in (".csv", ".tsv") and (re.search("[,;\t]", filled[0]) or '"' in start):
        return None
    for pattern, structure in _MOST_LINES.items():
        if sum(bool(re.fullmatch(pattern, line)) for line in filled) > 0.8 * len(filled):
            return structure
    if file.suffix in _TEXT_SUFFIXES:
        return _TEXT_SUFFIXES[file.suffix]
    fields = _record_fields(lines)
    return f"made of records of several lines, with {listing(fields, 4)}" if fields else None


def _record_fields(lines: list[str]) -> list[str]:
    """The names that come round in each record. Speakers and log levels keep no such order."""
    names = [found[1] if (found := _FIELD.match(line)) else None for line in lines]
    counts = Counter(filter(None, names))
    for opening in [name for name in counts if counts[name] > 1][:3]:
        starts = [at for at, name in enumerate(names) if name == opening]
        records = [names[start:stop] for start, stop in pairwise([*starts, len(names)])]
        fields = [
            name for name in counts if sum(name in own for own in records) >= 0.9 * len(records)
        ]
        is_dense = sum(map(counts.__getitem__, fields)) >= sum(map(bool, lines)) / 2
        if len(fields) < 2 or (len(records) < 4 and not is_dense):
            continue
        ends = [bool(_RULE.fullmatch(line)) for line in lines]
        rules = [sum(ends[start:stop]) for start, stop in pairwise(starts)]
        is_spaced = all(ends[1::2])  # A blank line after every line sets nothing apart.
        is_nested = any(line[:1] in " \t-" for line, name in zip(lines, names, strict=True) if name)
        if (all(rules) and not is_spaced) or is_nested or any(map(_FIELD_NAME.fullmatch, fields)):
            return fields
    return []
