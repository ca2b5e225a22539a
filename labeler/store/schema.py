"""Bringing a database to this release's schema."""

import sqlite3
import stat
import time
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import func, select

from labeler.errors import InputError
from labeler.store.database import Database

_MIGRATION_LOCK = 0x6C6162656C6572


def alembic_config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(files("labeler.migrations")))
    return config


@cache
def known_revisions() -> tuple[str, ...]:
    """Every schema version that this release can open, newest first."""
    scripts = ScriptDirectory.from_config(alembic_config())
    return tuple(script.revision for script in scripts.walk_revisions())


def migrate(database: Database) -> None:
    """Make a database ready for use. One from a newer release is refused untouched."""
    found = stored_revision(database)
    if database.file:
        _keep_private(database.file)
        _use_write_ahead_log(database)
    else:
        _require_unicode(database)
    if found != known_revisions()[0]:
        upgrade(database, "head")


def upgrade(database: Database, revision: str) -> None:
    """Create or change the tables in one transaction, so that a failure changes nothing."""
    with database.write() as session:
        if not database.is_sqlite:
            # Several processes may start at once.
            session.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        config = alembic_config()
        config.attributes["connection"] = session.connection()
        command.upgrade(config, revision)


def stored_revision(database: Database) -> str | None:
    """None for a database without our tables."""
    with database.read() as session:
        found = MigrationContext.configure(session.connection()).get_current_revision()
    if found is not None and found not in (known := known_revisions()):
        raise InputError(
            f"The database was written by a newer release of labeler (schema {found}; this one "
            f"knows up to {known[0]}). Nothing was changed. Upgrade labeler to open it."
        )
    return found


def _require_unicode(database: Database) -> None:
    with database.read() as session:
        encoding = session.scalar(select(func.current_setting("server_encoding")))
    if encoding != "UTF8":
        raise InputError(
            f"The database {database} is in the encoding {encoding}, and labeler needs UTF8 to "
            "keep any text. Make one with `createdb --encoding UTF8 --locale C --template "
            "template0 NAME`. `labeler backup` and `labeler restore` move existing work into it."
        )


def _keep_private(file: Path) -> None:
    """Close files that everyone can read. One that is shared with a group alone stays so."""
    for ending in ("", "-wal", "-shm"):  # SQLite gives new side files the database's mode
        path = Path(f"{file.resolve()}{ending}")
        with suppress(FileNotFoundError, PermissionError):  # only its owner can change it
            if (mode := path.stat().st_mode) & stat.S_IRWXO:
                path.chmod(mode & stat.S_IRWXU)


def _use_write_ahead_log(database: Database) -> None:
    """Readers then never block writers. SQLite's busy timeout does not cover this switch."""
    deadline = time.monotonic() + database.lock_waits.seconds
    with database.engine.connect() as connection:
        while True:
            try:
                cursor = connection.connection.cursor()
                if not cursor.execute("PRAGMA page_count").fetchall()[0][0]:
                    # Lets `disk_space.shrink_file` shrink the file. Only a new one can take it.
                    cursor.execute("PRAGMA auto_vacuum = INCREMENTAL")
                cursor.execute("PRAGMA journal_mode = WAL").fetchall()
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise InputError(f"Cannot write to the database {database}: {error}.") from None
                time.sleep(0.05)
