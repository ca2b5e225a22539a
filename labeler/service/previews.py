"""What labeler makes of uploaded files, before a project is created from them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from labeler.pools.labels import encode_labels
from labeler.pools.options import ReadOptions
from labeler.service import uploads
from labeler.service.access import Person
from labeler.service.installation import Installation
from labeler.service.requests import check_uploads

if TYPE_CHECKING:
    from labeler.pools.preview import ColumnPreview, Preview


@dataclass(frozen=True)
class UploadPreview:
    pool: "Preview"
    classes: list[str]
    """Suggested from a label column, or from a labels or truth file. Empty without one."""
    classes_from: str | None
    """The column or file that suggested them."""
    label_like: str | None
    """The pool's column that seems to hold labels, where the options name none."""


def preview_upload(
    site: Installation, actor: Person, uploaded: Mapping[str, str], reading: ReadOptions
) -> UploadPreview:
    """`uploaded` is as for `lifecycle.submit_project`. See `pool.problem` before creating."""
    from labeler.pools.preview import preview_pool

    check_uploads(site, actor, uploaded)
    copied = {purpose: id_ for purpose, id_ in uploaded.items() if purpose != "embeddings"}
    with uploads.as_files(site, copied) as files:
        # A preview only needs to know that embeddings are coming, and they may be very large.
        embeddings = Path("embeddings") if "embeddings" in uploaded else None
        reading = replace(reading, table=files.get("table"), embeddings=embeddings)
        pool = preview_pool(files["pool"], reading)
        stated = next((column for column in pool.columns if column.role == "label"), None)
        likely = None if stated else _label_like(pool)
        found = [(column.name, column) for column in (stated, likely) if column]
        for path in (files[purpose] for purpose in ("labels", "truth") if purpose in files):
            beside = preview_pool(path, ReadOptions())
            few = [column for column in beside.columns if column.values and column.role != "id"]
            if column := _label_like(beside) or (few[-1] if few else None):
                found.insert(len(found) - bool(likely), (path.name, column))
    sources = found[:-1] if likely and len(found) > 1 else found
    classes, _ = encode_labels([value for _, column in sources for value in column.values or ()])
    return UploadPreview(
        pool, classes, sources[0][0] if classes else None, likely.name if likely else None
    )


def _label_like(preview: "Preview") -> "ColumnPreview | None":
    """A column of few values that is named like labels, or is the only such one beside a text."""
    from labeler.pools.roles import LABEL_NAME

    few = [c for c in preview.columns if c.role != "id" and 1 < len(c.values or ()) < preview.rows]
    if named := [column for column in few if LABEL_NAME.fullmatch(column.name)]:
        return named[0]
    if preview.kind == "text" and len(few) == 1 and few[0].role != "text":
        return few[0]
    return None
