"""Pictures without a table: the folder that each lies in is often its class."""

import re
from collections import Counter
from pathlib import Path, PurePosixPath

import numpy as np
import pyarrow as pa

from labeler.pools.formats.grid import text_array
from labeler.pools.items import Items
from labeler.pools.labels.class_names import class_key
from labeler.pools.options import ReadOptions
from labeler.pools.tables.table import Table
from labeler.wording import counted, listing

FOLDER = "folder"
_UNSORTED = re.compile(
    r"[_\W]*(un(sorted|labell?ed|classified|categori[sz]ed|assigned)|not?[ _-]?(sorted|label\w*)"
    r"|to[ _-]?(do|sort|label)|inbox|incoming)([ _-].*)?",
    re.IGNORECASE,
)


def plain_items(root: Path, names: list[str], options: ReadOptions) -> Items:
    classes = set(map(class_key, options.classes))
    parents = [PurePosixPath(name).parent.parts for name in names]
    own_name = root.resolve().name if root.is_dir() else root.stem
    folder_of = {parts: _folder(parts, own_name, classes) for parts in set(parents)}
    folders = [folder_of[parts] for parts in parents]
    counts = Counter(folders)
    sorted_ones = {folder for folder in counts if class_key(folder) in classes}

    columns, known = {"file": names}, {0: "image"}
    if len(counts) > 1 or sorted_ones or FOLDER in options.named_columns():
        columns[FOLDER], known[1] = folders, "ignored"
    cells = [pa.chunked_array([text_array(column)]) for column in columns.values()]
    table = Table(root.name, list(columns), cells, np.arange(1, len(names) + 1), "picture")
    if sorted_ones:
        unsorted = counts.keys() - sorted_ones
    else:  # Pictures beside the subfolders have not been sorted into one.
        outer = {parts[-2] for parts in folder_of if len(parts) > 1}
        unsorted = {one for one in counts if not one or one in outer or _UNSORTED.fullmatch(one)}
    if unsorted and len(unsorted) < len(counts):
        table.no_labels[FOLDER] = unsorted
        where = [folder or own_name for folder in sorted(unsorted)]
        table.notes.append(
            f"No class is named like {listing(where, 5)}, so the folder gives no label to "
            f"{counted(sum(counts[folder] for folder in unsorted), 'picture')}."
        )
    return Items(table, known=known)


def _folder(parents: tuple[str, ...], own_name: str, classes: set[str]) -> str:
    """The nearest folder that is a class, or else the nearest.

    The pool's own name counts only for pictures in no subfolder: `cat.zip` may hold `unsorted/`.
    """
    nearest = parents[::-1] or (own_name,)
    return next((one for one in nearest if class_key(one) in classes), "".join(parents[-1:]))
