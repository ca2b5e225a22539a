"""What a kind of item provides: how its items are read, stored, measured and shown.

Beside `kind.py`, which defines `KIND`, a kind's folder may hold `show.css`, `show.js` and
`show.html`. `templates/item.html` lists the macros that the last may define.
"""

import warnings
from abc import ABC, abstractmethod
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

from labeler.errors import InputError
from labeler.progress import Progress
from labeler.wording import quoted

if TYPE_CHECKING:
    import numpy as np

    from labeler.pools.features.featurizer import Choice, Featurizer
    from labeler.pools.features.sections import Section
    from labeler.pools.items import Items
    from labeler.pools.options import ReadOptions
    from labeler.pools.pool import Transform

SCREEN, THUMBNAIL = "screen", "thumbnail"
"""The two parts of an item that has a picture."""

LONG_TEXT = 400
"""From so many characters, a text is set as prose."""
_MIDDLE = " […] "

Details = Mapping[str, Any]
"""The little that a kind needs to know in order to show an item, such as its number of pages."""
Job = TypeVar("Job")
Result = TypeVar("Result")


class UnreadableError(Exception):
    """A file is no item that we can show. The message says why, in a few words."""


class Part(NamedTuple):
    """What is stored of an item beside its cells. We encode each: uploads are never passed on."""

    mime: str
    content: bytes

    @property
    def data_url(self) -> str:
        return f"data:{self.mime};base64,{b64encode(self.content).decode()}"


NO_PART = Part("application/octet-stream", b"")
"""What stands for a part that an item lacks, as a text file lacks a picture of its page."""


class ItemFile(NamedTuple):
    name: str
    content: bytes
    items: int = 1
    """How many items it was found to give."""
    encoding: str | None = None
    """The one that the user named."""
    first: int = 0
    """How many of its items are passed over."""


class Examined(NamedTuple):
    """One item of a file that can be read."""

    sketch: bytes
    """Equal for copies, and as long for every item of the kind."""
    cells: tuple[str, ...] = ()
    """One for each of the kind's `columns`."""
    details: Details | None = None


class Kind(ABC):
    """Items that lie in a table's cells."""

    name: str
    """As projects store it, and the API gives it."""
    noun: str
    layout: Literal["row", "text", "picture"]
    """How pages set its items: as lines of a table, as prose, or as tiles."""
    featurizers: "Mapping[str, Featurizer]" = {}
    """Those that it brings, by the names that projects store. It may use other kinds' too."""
    without_model: str | None = None
    """What to give as the model in order to use none. None if it never uses one."""
    has_texts = False
    """Whether it is measured by words, so that the classes' names say something of its items."""
    has_prose = True
    """Whether its text cells are plain words, in which boilerplate can be pointed out."""
    holds_json = False
    """Whether its text cells may hold JSON, which JSON Lines has as `exported` gives it."""
    has_grid = False
    """Whether nine of its items may be judged at a glance."""
    sent_part: str | None = None
    """The picture that a language model gets, of the items that have one."""
    exported_part: tuple[str, str] | None = None
    """The part that Label Studio's tasks hold, and the tag that shows it there."""

    @property
    def folder(self) -> str:
        return type(self).__module__.split(".")[-2]

    @abstractmethod
    def claims(self, items: "Items") -> bool:
        """Whether these items, which are no files and have their roles, are of this kind."""

    @abstractmethod
    def choose(
        self, items: "Items", options: "ReadOptions", progress: Progress, fetch: bool
    ) -> "Choice":
        """Its featurizers. `options.model` is None for the default, which `fetch` may download."""

    def prepared(self, items: "Items", options: "ReadOptions") -> "Items":
        """Before a table's roles are settled, it may name columns or leave damaged rows out."""
        return items

    def fit(self, items: "Items") -> "Transform":
        """What `sections` must know of the pool, in order to cut later items alike."""
        return {}

    def sections(self, items: "Items", transform: "Transform") -> "list[Section]":
        """The items' texts, in the parts that are measured apart."""
        from labeler.pools.features.sections import text_columns

        return text_columns(items, items.having("text"))

    def readable(self, text: str) -> str:
        """A text cell as plain words, for lists."""
        return text

    def for_a_model(self, text: str, room: int) -> tuple[str, bool]:
        """A text cell in at most `room` characters, and whether it lost its middle for that."""
        if len(text) <= room or (kept := room - len(_MIDDLE)) < 2:
            return text[:room], len(text) > room
        return text[: kept - kept // 2] + _MIDDLE + text[-(kept // 2) :], True

    def searched_as(self, text: str) -> list[str]:
        """The ways in which its cells may spell what someone looks for."""
        return [text]

    def exported(self, text: str) -> Any:
        """A text cell's value in JSON Lines."""
        return text

    def part_names(self, details: Details) -> Sequence[str]:
        """Those that are stored for an item."""
        return ()


class FileKind(Kind):
    """Items that are files. A table names each in the column with the role `image`."""

    suffixes: tuple[str, ...]
    most_bytes: int
    """Of one file."""
    columns: Mapping[str, str] = {}
    """The cells that are read from each file: their names and roles."""
    measured_part: str
    """The part that stands in for the file when a project is measured again."""

    def claims(self, items: "Items") -> bool:
        return False

    @abstractmethod
    def examine(self, file: ItemFile) -> list[Examined]:
        """The file's items, or `UnreadableError`. Several threads call it at once."""

    @abstractmethod
    def parts(self, media: "Media", thumbnails_only: bool) -> Iterator[dict[str, Part]]:
        """For each item, its parts by name. With `thumbnails_only`, the others may be missing."""

    def contents(self, media: "Media") -> Iterator[bytes]:
        """For each item, bytes that are equal only for copies."""
        return (file.content for file in media.files())


@dataclass
class Media:
    """A pool's files. They are read again for each use, so their source must stay in place."""

    kind: FileKind
    files: Callable[[], Iterable[ItemFile]]
    sketches: "np.ndarray | None" = None
    """A row for each item that was examined. None where the files are not the user's own."""
    details: Sequence[Details | None] = field(default_factory=list)
    files_at: "Callable[[np.ndarray], Iterable[ItemFile]] | None" = None
    """Those of some ascending rows, where they can be had without reading the others."""

    def take(self, rows: "np.ndarray") -> "Media":
        """Of these ascending rows."""

        def files() -> Iterable[ItemFile]:
            if self.files_at:
                return self.files_at(rows)
            wanted = set(rows.tolist())
            each = islice(enumerate(self._one_by_one()), int(rows[-1]) + 1)
            return (file for row, file in each if row in wanted)

        sketches = None if self.sketches is None else self.sketches[rows]
        details = [self.details[row] for row in rows.tolist()] if self.details else []
        return Media(self.kind, files, sketches, details)

    def _one_by_one(self) -> Iterator[ItemFile]:
        """A file of several items comes once for each."""
        for file in self.files():
            for at in range(file.items):
                yield file._replace(items=1, first=file.first + at)

    def parts(self, thumbnails_only: bool = False) -> Iterator[dict[str, Part]]:
        return self.kind.parts(self, thumbnails_only)

    def first(self) -> "Media":
        """Of which only the first item is wanted, so that no other file is read ahead."""
        first = copy(self)
        first.files = lambda: islice(self.files(), 1)
        return first

    def each(self, work: Callable[[ItemFile], Result]) -> Iterator[Result]:
        def attempt(file: ItemFile) -> Result:
            try:
                return work(file)
            except UnreadableError as error:
                raise changed(file.name, error) from None

        return in_threads(attempt, self.files())


def changed(name: str, error: UnreadableError) -> InputError:
    return InputError(f"{quoted(name)} changed during the import: {error}.")


def in_threads(work: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
    """Like `map`. Decoders free the interpreter while they work, so a few threads pay."""
    source = iter(jobs)
    with ThreadPoolExecutor(4) as threads:
        while batch := list(islice(source, 8)):
            with warnings.catch_warnings(action="ignore"):  # Odd EXIF data, and large pictures.
                results = list(threads.map(work, batch))
            yield from results
