"""Finding the columns that name an item, and so may tell its class as an id does."""

import json
import re
from collections.abc import Sequence

from sqlalchemy import Row, bindparam, select
from sqlalchemy.orm import Session

from labeler.store.models import Item, Project

_NAMING_ROLES = ("id", "image")
_SAMPLED = 8  # items, spread over the pool; few, since every question reads them
_SAMPLE = select(Item.row, Item.id, Item.cells).where(
    Item.project_id == bindparam("project"), Item.row.in_(bindparam("rows", expanding=True))
)
_FILE_NAME = re.compile(
    r"[^\n]{1,250}\.(jpe?g|png|gif|webp|bmp|tiff?|avif|hei[cf]|txt|eml|pdf|docx?|wav|mp[34]|flac)",
    re.IGNORECASE,
)
_ROW_NUMBER = re.compile(r"[0-9]{1,18}")


def identifying_columns(session: Session, project: Project) -> set[str]:
    """The id, the picture's file, and any unmeasured id's copy, file name or row number."""
    found = {column["name"] for column in project.columns if column["role"] in _NAMING_ROLES}
    shown = {at: c["name"] for at, c in enumerate(project.columns) if c["role"] == "shown"}
    if shown:
        rows = [step * (project.item_count - 1) // (_SAMPLED - 1) for step in range(_SAMPLED)]
        items = session.connection().execute(_SAMPLE, {"project": project.id, "rows": rows}).all()
        columns = list(zip(*(json.loads(item.cells) for item in items), strict=True))
        found |= {name for at, name in shown.items() if _identifies(items, columns[at])}
    return found


def _identifies(items: Sequence[Row[int, str, str]], cells: Sequence[str]) -> bool:
    filled = [(item, cell.strip()) for item, cell in zip(items, cells, strict=True) if cell.strip()]
    if all(_ROW_NUMBER.fullmatch(cell) for _, cell in filled):
        offsets = {int(cell) - item.row for item, cell in filled}
        if len(filled) > 1 and len(offsets) == 1:
            return True
    return bool(filled) and all(
        cell == item.id or _FILE_NAME.fullmatch(cell) for item, cell in filled
    )
