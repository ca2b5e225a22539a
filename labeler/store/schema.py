"""Bringing a database to this release's schema."""

import sqlite3
import time

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, func, select

from labeler.errors import InputError
from labeler.store.database import BUSY_SECONDS, Database

_MIGRATION_LOCK = 0x6C6162656C6572


def alembic_config() -> Config:
    config = Config()
    config.set_main_option("script_location", "labeler.store:migrations")
    return config


def known_revisions() -> list[str]:
    """Every schema version that this release can open, newest first."""
    scripts = ScriptDirectory.from_config(alembic_config())
    return [script.revision for script in scripts.walk_revisions()]


def migrate(database: Database, revision: str = "head") -> None:
    """Create or upgrade the tables in one transaction. A newer database is refused untouched."""
    known = known_revisions()
    with database.read() as session:
        found = _stored_revision(session.connection())
    if found is not None and found not in known:
        raise InputError(
            f"The database was written by a newer release of labeler (schema {found}; this one "
            f"knows up to {known[0]}). Nothing was changed. Upgrade labeler to open it."
        )
    if database.is_sqlite:
        _use_write_ahead_log(database)
    if found == known[0]:
        return
    with database.write() as session:
        if not database.is_sqlite:
            # Several processes may start at once.
            session.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        config = alembic_config()
        config.attributes["connection"] = session.connection()
        command.upgrade(config, revision)


def _stored_revision(connection: Connection) -> str | None:
    return MigrationContext.configure(connection).get_current_revision()


def _use_write_ahead_log(database: Database) -> None:
    """Readers then never block writers. SQLite's busy timeout does not cover this switch."""
    deadline = time.monotonic() + BUSY_SECONDS
    with database.engine.connect() as connection:
        while True:
            try:
                connection.connection.cursor().execute("PRAGMA journal_mode = WAL").fetchall()
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise InputError(f"Cannot write to the database {database}: {error}.") from None
                time.sleep(0.05)
