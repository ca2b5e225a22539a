"""From a column's cells to the labels that they give."""

from collections import Counter

import numpy as np

from labeler.pools.labels.class_names import (
    DASHES,
    NONE_OF_THESE,
    class_key,
    dash_is_class,
    tags_of,
    typed_label,
)
from labeler.pools.labels.typed import TypedLabels
from labeler.pools.tables.reviews import rejected_rows
from labeler.pools.tables.table import Table
from labeler.pools.tables.tag_columns import typed_tags
from labeler.wording import counted, quoted


def typed_labels(table: Table, at: int) -> tuple[TypedLabels, TypedLabels]:
    """A column's labels, and apart from them those that are inferred or simulated."""
    none = TypedLabels([NONE_OF_THESE], table.none_of_these_rows(at).astype(np.int32) - 1)
    labels = none.over(_mapped(table, standing_labels(table, at)))
    is_inferred = table.inferred_rows(at)
    return labels.only(~is_inferred), labels.only(is_inferred)


def standing_labels(table: Table, at: int) -> TypedLabels:
    """As the file spells them, without those that it marks as rejected or as not given yet."""
    if table.tag_options:
        labels = typed_tags(table, at, table.tag_options)
    else:
        typed, codes = table.encoded(at)
        blank = table.no_labels.get(table.header[at], set())
        if not dash_is_class(typed, table.options.classes):
            dashes = DASHES - table.options.label_map.keys()
            blank = blank | {name for name in typed if name.strip() in dashes}
        names = (name if name.strip() and name not in blank else None for name in typed)
        labels = TypedLabels.of(names).take(codes)
    return labels.only(~rejected_rows(table, at))


def _mapped(table: Table, labels: TypedLabels) -> TypedLabels:
    meant = {class_key(typed): name.strip() for typed, name in table.options.label_map.items()}
    if not meant:
        return labels
    uses, mapped = Counter[str](), dict[str, str | None]()
    for label, count in labels.counts().items():
        parts = tags_of(label) if table.tag_options else [label]
        if known := [part for part in parts if class_key(part) in meant]:
            uses.update(dict.fromkeys(known, count))
            names = list(filter(None, (meant.get(class_key(part), part) for part in parts)))
            mapped[label] = typed_label(names) if names else None
    for typed, count in uses.items():
        name = meant[class_key(typed)]
        what = quoted(name) if name else "no label"
        table.note(f"Read {quoted(typed)} as {what} in {counted(count, 'row')}.")
    return labels.renamed(lambda label: mapped.get(label, label))
