"""Connections and transactions, alike on SQLite and PostgreSQL."""

import math
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from copy import copy
from pathlib import Path
from typing import Any, NoReturn, Self

from sqlalchemy import URL, Connection, Engine, Executable, create_engine, event, make_url, text
from sqlalchemy.exc import ArgumentError, InvalidatePoolError, OperationalError
from sqlalchemy.orm import Session
from sqlalchemy.pool import ConnectionPoolEntry, NullPool

from labeler.errors import BusyError, InputError
from labeler.extras import missing_extra
from labeler.store import prepared

BACKGROUND_SECONDS = 60.0
"""A command or a worker can sit out another's migration or restore."""
_BRIEF_SECONDS = 0.25  # many times what a round holds a lock for
STALLED_SECONDS = 20.0
"""PostgreSQL ends a writer that is silent for this long, which frees its locks."""
_TRUSTED_SECONDS = 1
_OLDEST_SQLITE = (3, 35)  # the first with RETURNING and DROP COLUMN
_WAL_BYTES_KEPT = 64 * 2**20
_QUESTION = "question"
_BEGIN_IMMEDIATE = text("BEGIN IMMEDIATE")
# The connection used last still has its pages, and its statements, ready.
_POSTGRES_POOL = {"pool_use_lifo": True, "pool_size": 8}
_SQLITE_POOL = {"pool_use_lifo": True, "pool_size": 10, "max_overflow": -1}


class LockWaits:
    """How long a process waits for a lock, in the database or among its own threads.

    Once a wait has run out, one thread at a time waits in full and the others only briefly.
    Otherwise the requests for one stalled project would occupy every thread of a server.
    """

    def __init__(self, seconds: float = BACKGROUND_SECONDS) -> None:
        self.seconds = seconds
        self._stalled_until = 0.0
        self._full_wait = threading.Lock()

    @contextmanager
    def waiting(self) -> Iterator[float]:
        """Yields the seconds that the block may wait before it raises `OperationalError`."""
        started = time.monotonic()
        stalled = started < self._stalled_until
        chosen = stalled and self._full_wait.acquire(blocking=False)
        try:
            yield _BRIEF_SECONDS if stalled and not chosen else self.seconds
        except OperationalError:
            if (now := time.monotonic()) - started >= self.seconds:
                # Long enough for the next full wait to run out too, if the stall lasts.
                self._stalled_until = now + 2 * self.seconds
            raise
        finally:
            if chosen:
                self._full_wait.release()


def acquire(lock: "threading.Lock | threading.RLock", seconds: float) -> None:
    """It fails as a wait in the database does, since the lock's holder is most often in one."""
    if not lock.acquire(timeout=seconds):
        cause = TimeoutError(f"other work held a lock for more than {seconds:g} seconds")
        raise OperationalError(None, None, cause)


class Database:
    def __init__(self, url: str) -> None:
        self.url = url
        address = _parse(url)
        self.is_sqlite = address.get_backend_name() == "sqlite"
        self.file = Path(str(address.database)) if self.is_sqlite else None
        make_engine = _sqlite_engine if self.is_sqlite else _postgres_engine
        self.engine = make_engine(address, **(_SQLITE_POOL if self.is_sqlite else _POSTGRES_POOL))
        self._autocommit_engine = make_engine(
            address, isolation_level="AUTOCOMMIT", poolclass=NullPool
        )
        # For `fetch_one`. Taking a connection from a pool costs several times a small read.
        self._idle_readers: deque[Connection] = deque()
        self.lock_waits = LockWaits()
        # SQLite makes a waiting writer sleep and poll; a lock hands over at once.
        self._writer_lock = threading.Lock()
        self._question: str | int | None = None

    def about(self, question: str | int | None) -> Self:
        """The same connections, with sessions whose `named_question` is this one."""
        named = copy(self)
        named._question = question
        return named

    def __str__(self) -> str:
        return str(self.file or self.engine.url.render_as_string(hide_password=True))

    def fetch_one(self, statement: Executable, given: Mapping[str, object]) -> Any:
        """The first row of one statement, or None, at a fraction of a transaction's cost."""
        while True:
            try:
                connection, is_new = self._idle_readers.pop(), False
            except IndexError:
                connection, is_new = self._autocommit_engine.connect(), True
            try:
                found = prepared.rows(connection, statement, given)
            except BaseException:
                was_stale = connection.invalidated and not is_new
                connection.close()
                if not was_stale:
                    raise
            else:
                self._idle_readers.append(connection)
                return found[0] if found else None

    @contextmanager
    def read(self) -> Iterator[Session]:
        """A transaction that sees one moment of the database and blocks no writer."""
        with Session(self.engine, info={_QUESTION: self._question}) as session:
            if self.is_sqlite:
                session.connection().exec_driver_sql("BEGIN")
            else:
                session.connection(execution_options={"isolation_level": "REPEATABLE READ"})
            yield session

    @contextmanager
    def write(self, *, durable: bool = True, wait: float | None = None) -> Iterator[Session]:
        """A transaction that is on disk when the block ends.

        On SQLite it excludes all other writers. On PostgreSQL the caller locks the rows it needs.

        What can be computed again need not be `durable`, which spares annotators a wait for the
        disk: SQLite loses it only in a power cut, with all that came after. PostgreSQL ignores
        this, because a writer can outlive its crash and would build on what was lost.

        A lock is awaited for `wait` seconds, by default as `LockWaits` says. Then this raises
        `OperationalError`, and nothing is written.
        """
        with self.lock_waits.waiting() as usual, ExitStack() as held:
            seconds = wait or usual
            if self.is_sqlite:
                acquire(self._writer_lock, seconds)
                held.callback(self._writer_lock.release)
            connection = held.enter_context(self.engine.connect())
            with connection.begin(), _Writing(connection) as session:
                session.info[_QUESTION] = self._question
                if self.is_sqlite:
                    _begin_writing_on_sqlite(connection, durable, seconds)
                else:
                    _begin_writing_on_postgres(connection, seconds)
                yield session
                if session.in_transaction():
                    session.commit()

    def empty_write_ahead_log(self) -> None:
        """SQLite's log holds old copies of pages. Behind a long read, later writes replace them."""
        if self.is_sqlite:
            with self._autocommit_engine.connect() as connection:
                # Writers wait for as long as this waits for readers.
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {_BRIEF_SECONDS * 1000:.0f}")
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self.engine.dispose()
        while self._idle_readers:
            self._idle_readers.pop().close()


class PinnedDatabase(Database):
    """A database as it was at one moment, for many reads that must agree with each other.

    They share one open transaction, which holds up no writer. Use it in one thread.
    """

    def __init__(self, database: Database, session: Session) -> None:
        vars(self).update(vars(database))
        self._session = session

    def fetch_one(self, statement: Executable, given: Mapping[str, object]) -> Any:
        return next(iter(prepared.rows(self._session.connection(), statement, given)), None)

    @contextmanager
    def read(self) -> Iterator[Session]:
        info = self._session.info
        outer, info[_QUESTION] = info[_QUESTION], self._question
        try:
            yield self._session
        finally:
            info[_QUESTION] = outer

    def write(self, *, durable: bool = True, wait: float | None = None) -> NoReturn:
        raise BusyError("Something that this needs was not ready yet. Try again shortly.")


class _Writing(Session):
    """Inside a transaction of the connection's. It costs little until it is given objects."""

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection, expire_on_commit=False, join_transaction_mode="rollback_only")
        self._own = connection

    def connection(self, *_: Any, **__: Any) -> Connection:
        return self._own


def named_question(session: Session) -> str | int | None:
    return session.info.get(_QUESTION)


def sqlite_url(file: Path) -> str:
    """A path may hold `?` or `%`, so it is never pasted into a URL."""
    return URL.create("sqlite", database=str(file)).render_as_string()


def _parse(url: str) -> URL:
    try:
        address = make_url(url)
    except (ArgumentError, ValueError):
        raise InputError(
            "The database URL should look like sqlite:///labeler.db or postgresql://user@host/name."
        ) from None
    backend = address.get_backend_name()
    if backend in ("postgres", "postgresql"):
        return address.set(drivername="postgresql+psycopg")
    if backend != "sqlite":
        raise InputError(f"labeler runs on SQLite and PostgreSQL, not on {backend}.")
    if address.database in (None, "", ":memory:"):
        raise InputError("An SQLite database in memory would lose every answer: name a file.")
    return address


def _postgres_engine(address: URL, **options: Any) -> Engine:
    try:
        # In the server's own encoding, SQL_ASCII, the driver could not even read its version.
        connecting = {"connect_timeout": 10, "client_encoding": "utf8"}
        engine = create_engine(address, connect_args=connecting, **options)
    except ImportError:
        raise missing_extra("postgres", "PostgreSQL") from None

    @event.listens_for(engine, "connect")
    def bound_readers(connection: Any, _: object) -> None:
        connection.execute(f"SET lock_timeout = '{BACKGROUND_SECONDS}s'")
        connection.commit()

    # `pool_pre_ping` would also test a connection used a moment ago: a tenth of a round's cost.
    @event.listens_for(engine, "checkout")
    def test_if_idle(connection: Any, record: ConnectionPoolEntry, _: object) -> None:
        now = time.monotonic()
        idle, record.info["used_at"] = now - record.info.get("used_at", now), now
        if idle > _TRUSTED_SECONDS:
            try:
                engine.dialect.do_ping(connection)
            except engine.dialect.loaded_dbapi.Error as error:
                raise InvalidatePoolError from error

    return engine


def _sqlite_engine(address: URL, **options: Any) -> Engine:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise InputError(
            f"labeler needs SQLite {'.'.join(map(str, _OLDEST_SQLITE))} or newer, and this Python "
            f"has {sqlite3.sqlite_version}. Install a newer Python, or upgrade its SQLite library."
        )
    connecting = {"timeout": BACKGROUND_SECONDS}
    engine = create_engine(address, connect_args=connecting, **options)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.isolation_level = None  # `read` and `write` open each transaction
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA secure_delete = ON")  # Or free pages keep what was deleted.
        connection.execute(f"PRAGMA journal_size_limit = {_WAL_BYTES_KEPT}")

    return engine


def _begin_writing_on_sqlite(connection: Connection, durable: bool, wait: float) -> None:
    cursor = connection.connection.cursor()
    cursor.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
    cursor.execute(f"PRAGMA busy_timeout = {math.ceil(wait * 1000)}")
    prepared.write(connection, _BEGIN_IMMEDIATE, {})


def _begin_writing_on_postgres(connection: Connection, wait: float) -> None:
    """Readers hold up nobody and may compute for long, so only writers are ended when idle."""
    connection.exec_driver_sql(
        f"SET LOCAL lock_timeout = {math.ceil(wait * 1000)}; "
        f"SET LOCAL idle_in_transaction_session_timeout = {math.ceil(STALLED_SECONDS * 1000)}"
    )
