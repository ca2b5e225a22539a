"""Backups. One is an SQLite database, so the migrations keep old backups readable."""

import shutil
import tempfile
import time
from contextlib import closing
from pathlib import Path

from sqlalchemy import (
    Connection,
    LargeBinary,
    MetaData,
    Table,
    delete,
    func,
    insert,
    inspect,
    select,
    update,
)
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from labeler.errors import ConflictError, InputError
from labeler.output_files import drafted
from labeler.progress import Progress, silent
from labeler.store.database import Database, sqlite_url
from labeler.store.models import Base, Delivery, Job, Project, Token, User
from labeler.store.schema import migrate, stored_revision, upgrade
from labeler.store.states import ASK_MODEL, DeliveryState, JobState

_ROWS_AT_ONCE = 5_000
_BINARY_ROWS_AT_ONCE = 32
_OLD_EVENT_SECONDS = 3 * 24 * 3600
"""By then, the installation that was backed up has delivered an event or given it up."""


def back_up(database: Database, path: Path, progress: Progress = silent) -> dict[str, int]:
    """Copy one moment of a database that may be in use, and count each table's rows.

    The database is only read, in whatever schema it has. The file appears once it is verified.
    """
    if path.exists():
        raise InputError(f"{path} exists. A backup never replaces a file: choose another name.")
    absent = database.file and not database.file.exists()  # connecting would create it
    revision = None if absent else stored_revision(database)
    if revision is None:
        raise InputError(
            f"There is no labeler database at {database}. "
            "Check LABELER_HOME and LABELER_DATABASE_URL."
        )
    with drafted(path) as draft:
        draft.touch(mode=0o600)  # it holds password hashes
        with closing(Database(sqlite_url(draft))) as copy:
            upgrade(copy, revision)
            with database.read() as source, copy.write() as target:
                tables = _tables_in(target.connection())
                _copy_tables(tables, source.connection(), target.connection(), progress)
                counts = _row_counts(tables, source.connection())
        progress("Verifying", 1)
        with closing(Database(sqlite_url(draft))) as copy, copy.read() as written:
            if not _is_sound(copy) or _row_counts(tables, written.connection()) != counts:
                raise InputError(f"The copy did not read back whole, so {path} was not written.")
    return counts


def restore(path: Path, database: Database, progress: Progress = silent) -> None:
    """Fill an empty database from a backup, in one transaction."""
    with tempfile.TemporaryDirectory(prefix="labeler-restore-") as folder:
        # An older backup is migrated, and the file itself must not change.
        copy = shutil.copyfile(path, Path(folder, "backup"))
        with closing(Database(sqlite_url(copy))) as backup:
            if not _is_sound(backup):
                raise InputError(f"{path} is not a labeler backup, or is damaged.")
            migrate(backup)
            with backup.read() as source, database.write() as target:
                if any(target.scalar(select(table.id).limit(1)) for table in (User, Project)):
                    raise ConflictError(
                        f"{database} already holds users or projects. Restore into an empty one."
                    )
                target.execute(delete(Token))  # the set-up link of a first start
                tables = Base.metadata.sorted_tables
                _copy_tables(tables, source.connection(), target.connection(), progress)
                # It would pay again for whatever it asked after the backup, with nobody's yes.
                asking = update(Job).filter_by(kind=ASK_MODEL, state=JobState.PENDING)
                why = "It was under way in a backup that has been restored."
                target.execute(asking.values(state=JobState.FAILED, claim=None, error=why))
                _give_up_old_events(target, time.time())


def _give_up_old_events(session: Session, now: float) -> None:
    """A receiver would take them for news. Recent ones still go, so that a move loses none."""
    why = "It was waiting in an old backup that has been restored."
    old = select(Delivery).where(Delivery.due_at < now - _OLD_EVENT_SECONDS)
    for delivery in session.scalars(old).all():
        delivery.state, delivery.due_at, delivery.claim = DeliveryState.FAILED, None, None
        delivery.attempts = [*delivery.attempts, {"at": now, "status": None, "error": why}]


def _is_sound(backup: Database) -> bool:
    try:
        with backup.read() as session:
            connection = session.connection()
            sound = connection.exec_driver_sql("PRAGMA quick_check").scalar() == "ok"
            ours = {"alembic_version", "entries"} <= set(inspect(connection).get_table_names())
    except DBAPIError:
        return False
    return sound and ours


def _tables_in(copy: Connection) -> list[Table]:
    """As they are in the copy, which may be older than the models, in types for any database."""
    metadata = MetaData()
    metadata.reflect(copy, only=lambda name, _: name != "alembic_version")
    for table in metadata.sorted_tables:
        for column in table.columns:
            column.type = column.type.as_generic()
    return metadata.sorted_tables


def _row_counts(tables: list[Table], connection: Connection) -> dict[str, int]:
    count = select(func.count())
    return {t.name: connection.execute(count.select_from(t)).scalar_one() for t in tables}


def _copy_tables(
    tables: list[Table], source: Connection, target: Connection, progress: Progress
) -> None:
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
