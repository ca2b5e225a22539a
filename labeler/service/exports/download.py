"""A file to hand back, in any of the formats for tables, references and documents."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass

from labeler.pools.export import FORMATS, LABEL_NUMBERS
from labeler.pools.formats import ris_export
from labeler.pools.formats.table_export import Batch, Decoders, as_batches, write_batches

RIS = "ris"
Row = Sequence[str | float | int | None]


@dataclass(frozen=True)
class Download:
    filename: str
    mime: str
    chunks: Iterator[bytes]
    columns: Mapping[str, type] | None = None
    """The type of each column, if it is a table."""


def table_download(
    stem: str,
    format: str,
    header: Sequence[str],
    rows: Iterable[Row],
    numbers: Mapping[str, type] = LABEL_NUMBERS,
) -> Download:
    return batches_download(stem, format, header, as_batches(header, rows, numbers), numbers)


def batches_download(
    stem: str,
    format: str,
    header: Sequence[str],
    batches: Iterable[Batch],
    numbers: Mapping[str, type],
    decoders: Decoders | None = None,
) -> Download:
    chunks = write_batches(format, header, batches, numbers, decoders)
    columns = {name: numbers.get(name, str) for name in header}
    return Download(f"{stem}.{format}", FORMATS[format], chunks, columns)


def references_download(stem: str, header: Sequence[str], rows: Iterable[Row]) -> Download:
    return Download(f"{stem}.{RIS}", ris_export.MIME, ris_export.write_references(header, rows))


def json_download(stem: str, document: object) -> Download:
    chunks = iter([json.dumps(document, default=asdict).encode() + b"\n"])
    return Download(f"{stem}.json", "application/json", chunks)
