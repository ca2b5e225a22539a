"""What labeler makes of uploaded files, before a project is created from them.

There is no project yet to give a job to. So a thread reads the files, and a request waits for it
only briefly and then asks again.
"""

import json
import multiprocessing
import re
import threading
from collections import Counter, OrderedDict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING

from labeler.errors import BusyError, InputError
from labeler.pools.labels.class_names import (
    UnknownLabel,
    class_key,
    closest_class,
    encode_labels,
    match_class,
    unknown_labels,
    without_none,
)
from labeler.pools.options import ReadOptions
from labeler.service.access import Person
from labeler.service.installation import Installation
from labeler.service.jobs import uploads
from labeler.service.jobs.requests import check_uploads
from labeler.service.projects.copies import mismatch

if TYPE_CHECKING:
    from labeler.pools.preview import ColumnPreview, Preview

LARGE_BYTES = 4 * 2**20
_MOST_CHECKED_BYTES = 32 * 2**20
BRIEF_SECONDS, _PATIENCE_SECONDS = 2.0, 30.0
_LIKELY_CLASSES = 10
_RARE, _COMMON = 2, 5
_GROUP_NAME = re.compile(
    r"(.*[ _.-])?(forum|board|subreddit|thread|group|source|origin|site|domain|channel|platform"
    r"|region|country|state|city|store|branch|lang|language|locale|author|user|annotator|team"
    r"|batch|split|fold|set|file|year|month|week|day)s?([ _.-]?(id|name))?",
    re.IGNORECASE,
)
"""Such a column tells where an item came from, and not what it is."""

_PREVIEWS_KEPT = 32
_previews: OrderedDict[str, Future["UploadPreview"]] = OrderedDict()
_previews_lock = threading.Lock()
# Two readers for large files and two for small ones, so that small ones never queue for long.
_readers = {False: threading.Semaphore(2), True: threading.Semaphore(2)}
Read = Callable[[Installation], "UploadPreview"]


class StillReadingError(BusyError):
    def __str__(self) -> str:
        return "The file is still being read. Ask again in a moment."


@dataclass(frozen=True)
class UploadPreview:
    pool: "Preview"
    classes: list[str]
    """Suggested from a label or truth column, or such a file. Empty without one."""
    label_like: str | None
    """The pool's column that seems to hold labels, where the options name none."""
    unknown_labels: list[UnknownLabel]
    """The labels that are none of the options' classes, or else of the suggested ones."""

    def role_for_labels(self) -> dict[str, str]:
        """What to do with `label_like`: start from it if it is plainly work begun, else hide it."""
        from labeler.pools.tables.label_columns import LABEL_NAME

        return {
            column.name: "label"
            if column.missing and (LABEL_NAME.fullmatch(column.name) or column.name == "folder")
            else "ignored"
            for column in self.pool.columns
            if column.name == self.label_like
        }


def preview_upload(
    site: Installation,
    actor: Person,
    uploaded: Mapping[str, str],
    reading: ReadOptions,
    truth_column: str | None = None,
    *,
    impatient: bool = False,
) -> UploadPreview:
    """`uploaded` is as for `lifecycle.submit_project`. See `pool.problem` before creating.

    It raises `StillReadingError` after half a minute, or soon if `impatient` with a large file.
    """
    check_uploads(site, actor, uploaded)
    is_large = _size(site, uploaded) > LARGE_BYTES
    key = json.dumps([dict(uploaded), reading.to_dict(), truth_column])
    read = partial(_preview, uploaded=dict(uploaded), reading=reading, truth_column=truth_column)
    patience = BRIEF_SECONDS if impatient and is_large else _PATIENCE_SECONDS
    with _previews_lock:
        if (future := _previews.get(key)) is None:
            future = _previews[key] = Future()
            arguments = (future, site, read, is_large)
            threading.Thread(target=_fulfil, args=arguments, daemon=True).start()
            if len(_previews) > _PREVIEWS_KEPT:
                _previews.popitem(last=False)
        _previews.move_to_end(key)
    try:
        error = future.exception(patience)
    except TimeoutError:
        raise StillReadingError from None
    if error is not None:  # It is not kept: its cause may pass, and its traceback holds the file.
        with _previews_lock:
            _previews.pop(key, None)
    return future.result()


def check_upload(
    site: Installation, actor: Person, uploaded: Mapping[str, str], reading: ReadOptions
) -> None:
    """Refuse files that cannot make a project. If reading takes long, that is left to the job."""
    check_uploads(site, actor, uploaded)
    if _size(site, uploaded) > _MOST_CHECKED_BYTES:
        return
    with suppress(StillReadingError):
        if problem := preview_upload(site, actor, uploaded, reading).pool.problem:
            raise InputError(problem)


def _size(site: Installation, uploaded: Mapping[str, str]) -> int:
    read = (id_ for purpose, id_ in uploaded.items() if purpose != "embeddings")
    return sum(uploads.find_upload(site, id_).size for id_ in read)


def _fulfil(future: Future[UploadPreview], site: Installation, read: Read, is_large: bool) -> None:
    with _readers[is_large]:
        try:
            future.set_result(_in_a_process(site, read) if is_large else read(site))
        except BaseException as error:
            future.set_exception(error)


def _in_a_process(site: Installation, read: Read) -> UploadPreview:
    """The memory that a large file took is given back when its process ends."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe(duplex=False)
    arguments = (site.home, site.database.url, read, theirs)
    process = context.Process(target=_child, args=arguments, daemon=True)
    with ours:
        with theirs:
            process.start()
        try:
            outcome = ours.recv()
        except EOFError:
            outcome = InputError("Reading the file ended unexpectedly, perhaps for want of memory.")
    process.join()
    uploads.remove_abandoned_copies()
    if isinstance(outcome, InputError):
        raise outcome
    return outcome


def _child(home: Path, url: str, read: Read, pipe: Connection) -> None:
    try:
        with closing(Installation(home, url)) as site:
            pipe.send(read(site))
    except InputError as error:
        pipe.send(error)


def _preview(
    site: Installation, uploaded: Mapping[str, str], reading: ReadOptions, truth_column: str | None
) -> UploadPreview:
    from labeler.pools.preview import preview_pool

    copied = {purpose: id_ for purpose, id_ in uploaded.items() if purpose != "embeddings"}
    with uploads.as_files(site, copied) as files:
        # A preview only needs to know that embeddings are coming, and they may be very large.
        embeddings = Path("embeddings") if "embeddings" in uploaded else None
        reading = replace(reading, table=files.get("table"), embeddings=embeddings)
        pool = preview_pool(files["pool"], reading)
        names = [column.name for column in pool.columns]
        pool.problem = mismatch(reading, files["pool"].name, pool.kind, names) or pool.problem
        stated = [c for c in pool.columns if c.role == "label" or c.name == truth_column]
        others = []
        for path in (files[purpose] for purpose in ("labels", "truth") if purpose in files):
            beside = ReadOptions(multilabel=reading.multilabel, label_map=reading.label_map)
            beside = replace(beside, classes=reading.classes)
            others += _labels_beside(path, beside)
    likely = None if stated else _label_like(pool, reading)
    sources = [column for column in (*stated, *others) if column.values]
    suggested = _suggested_classes(sources or ([likely] if likely else []))
    given = sum((Counter(column.labels) for column in (*stated, *others)), Counter[str]())
    classes = reading.classes or suggested
    unknown = unknown_labels(given, classes) if classes else []
    return UploadPreview(pool, suggested, likely.name if likely else None, unknown)


def _suggested_classes(columns: Sequence["ColumnPreview"]) -> list[str]:
    """A value that is given once or twice, and is nearly a common one, is taken for a slip."""
    names, _ = encode_labels([value for column in columns for value in column.values or ()])
    counts = Counter[str]()
    for label, count in (pair for column in columns for pair in column.labels.items()):
        counts[class_key(label)] += count
    common = [name for name in names if counts[class_key(name)] >= _COMMON]
    slips = [n for n in names if 0 < counts[class_key(n)] <= _RARE and closest_class(n, common)]
    return without_none(name for name in names if name not in slips)


def _labels_beside(path: Path, reading: ReadOptions) -> list["ColumnPreview"]:
    """The column of a second file that seems to hold its labels, if one does."""
    from labeler.pools.preview import preview_pool

    labels = preview_pool(path, reading)
    few = [column for column in labels.columns if column.values and column.role != "id"]
    stated = [column for column in few if column.role == "label"]
    column = next(iter(stated), None) or _label_like(labels, reading) or (few[-1] if few else None)
    return [column] if column else []


def _label_like(preview: "Preview", reading: ReadOptions) -> "ColumnPreview | None":
    """A column of few values that holds the classes or is named like labels.

    Until the classes are known, one that stands where labels usually do counts too.
    """
    from labeler.pools.tables.label_columns import is_label_name

    classes = reading.classes
    few = [
        column
        for column in preview.columns
        if column.role not in ("id", "text", "image") and not column.is_implied
        if 0 < len(column.values or ()) < preview.rows
    ]
    if any(column.name.lower() == "x" for column in preview.columns):
        few = [column for column in few if column.name.lower() != "y"]  # a coordinate
    holding = [
        column
        for column in few
        if column.role == "ignored"
        if any(match_class(value, classes) is not None for value in column.values or ())
    ]
    if named := [column for column in holding or few if is_label_name(column.name, reading)]:
        # Of a class's number and its name, the name makes the better class.
        return min(named, key=lambda column: all(map(str.isdecimal, column.values or ())))
    if classes:
        return next(iter(holding), None)
    few = [column for column in few if not _GROUP_NAME.fullmatch(column.name)]
    likely = [column for column in few if 1 < len(column.values or ()) <= _LIKELY_CLASSES]
    if len(likely) > 1:
        likely = [column for column in likely if column.missing < preview.rows / 2]
    if len(likely) != 1:
        return None
    last_of_several = len(preview.columns) > 2 and likely[0] is preview.columns[-1]
    return likely[0] if preview.kind != "table" or last_of_several else None
