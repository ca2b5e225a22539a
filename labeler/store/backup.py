"""Backups. One is an SQLite database, so the migrations keep old backups readable."""

import shutil
import tempfile
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, LargeBinary, delete, func, insert, inspect, select
from sqlalchemy.exc import DBAPIError

from labeler.errors import ConflictError, InputError
from labeler.progress import Progress, silent
from labeler.store.database import Database
from labeler.store.models import Base, Project, Token, User
from labeler.store.schema import migrate

_ROWS_AT_ONCE = 5_000
_BINARY_ROWS_AT_ONCE = 32


def back_up(database: Database, path: Path, progress: Progress = silent) -> None:
    """Copy one moment of a database that may be in use. The file appears whole or not at all."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".labeler-backup-") as folder:
        draft = Path(folder, "backup")
        draft.touch(mode=0o600)  # it holds password hashes
        with closing(Database(f"sqlite:///{draft}")) as copy:
            migrate(copy)
            with database.read() as source, copy.write() as target:
                _copy_tables(source.connection(), target.connection(), progress)
        draft.replace(path)


def restore(path: Path, database: Database, progress: Progress = silent) -> None:
    """Fill an empty database from a backup, in one transaction."""
    with tempfile.TemporaryDirectory(prefix="labeler-restore-") as folder:
        # An older backup is migrated, and the file itself must not change.
        copy = shutil.copyfile(path, Path(folder, "backup"))
        with closing(Database(f"sqlite:///{copy}")) as backup:
            _require_sound(backup, path)
            migrate(backup)
            with backup.read() as source, database.write() as target:
                if any(target.scalar(select(table.id).limit(1)) for table in (User, Project)):
                    raise ConflictError(
                        f"{database} already holds users or projects. Restore into an empty one."
                    )
                target.execute(delete(Token))  # the set-up link of a first start
                _copy_tables(source.connection(), target.connection(), progress)


def _require_sound(backup: Database, path: Path) -> None:
    try:
        with backup.read() as session:
            connection = session.connection()
            sound = connection.exec_driver_sql("PRAGMA quick_check").scalar() == "ok"
            ours = {"alembic_version", "entries"} <= set(inspect(connection).get_table_names())
    except DBAPIError:
        sound = ours = False
    if not (sound and ours):
        raise InputError(f"{path} is not a labeler backup, or is damaged.")


def _copy_tables(source: Connection, target: Connection, progress: Progress) -> None:
    tables = Base.metadata.sorted_tables
    for done, table in enumerate(tables):
        progress(f"Copying {table.name}", done / len(tables))
        binary = any(isinstance(column.type, LargeBinary) for column in table.columns)
        at_once = _BINARY_ROWS_AT_ONCE if binary else _ROWS_AT_ONCE
        rows = source.execute(select(table).execution_options(yield_per=at_once))
        for batch in rows.partitions():
            target.execute(insert(table), [row._asdict() for row in batch])
        counter = table.autoincrement_column
        if counter is not None and target.dialect.name == "postgresql":
            sequence = func.pg_get_serial_sequence(table.name, counter.name)
            target.execute(select(func.setval(sequence, func.max(counter))))
