"""One process's handle on an installation: its database, its clock and its caches."""

import base64
import hmac
import os
import secrets
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from pathlib import Path

from cryptography.fernet import Fernet, InvalidToken
from sqlalchemy.exc import DBAPIError

from labeler.errors import InputError
from labeler.output_files import SECRET_KEY_FILE
from labeler.service.answer_log.cache import ProjectCaches
from labeler.store.database import Database, PinnedDatabase, sqlite_url
from labeler.store.schema import migrate


class OtherKeyError(InputError):
    def __str__(self) -> str:
        return (
            "A stored secret was encrypted with another key than this process has. Every web "
            "process and worker needs the same LABELER_SECRET_KEY."
        )


class Installation:
    """The first argument of every use case. Opening one creates and migrates the database."""

    def __init__(
        self, home: Path, database_url: str | None = None, clock: Callable[[], float] = time.time
    ) -> None:
        self.home = home.absolute()
        self.now = clock
        self.computes = True
        """Whether this process makes a fit that it needs. A server leaves it to another."""
        if not database_url:
            self._make_home()
        self.database = _database(self.home, database_url)
        self.caches = ProjectCaches(self.database.lock_waits)
        try:
            migrate(self.database)
        except DBAPIError as error:
            self.close()
            cause = str(error.orig).splitlines()[0]
            raise InputError(f"Cannot open the database {self.database}: {cause}") from None
        except InputError:
            self.close()
            raise

    @classmethod
    def from_environment(cls) -> "Installation":
        return cls(default_home(), os.environ.get("LABELER_DATABASE_URL"))

    def about(self, question: str | int | None) -> "Installation":
        """The same installation, in which use cases are about this question of their project.

        It is a name or a number. With None, those that need a question take the only one.
        """
        named = copy(self)
        named.database = self.database.about(question)
        return named

    # Whatever is cached for an installation holds for it whichever question is named.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, Installation) and self.caches is other.caches

    def __hash__(self) -> int:
        return id(self.caches)

    @contextmanager
    def pinned(self) -> Iterator["Installation"]:
        """The installation as it is now, for any use case that reads, while people work on."""
        with self.database.read() as session:
            pinned, now = copy(self), self.now()
            pinned.database, pinned.now = PinnedDatabase(self.database, session), lambda: now
            pinned.caches = ProjectCaches(self.database.lock_waits)
            yield pinned

    def secret_key(self) -> str:
        """It signs cookies and encrypts. Several machines need one `LABELER_SECRET_KEY`."""
        if given := os.environ.get("LABELER_SECRET_KEY"):
            return given
        path = self.home / SECRET_KEY_FILE
        if not path.exists():
            self._make_home()
            try:
                _write_secret(path)
            except OSError as error:
                raise InputError(f"Cannot write {path}: {error.strerror}.") from None
        return path.read_text().strip()

    def encrypt(self, secret: str) -> str:
        """For a secret that must be used again. The key is in no database, and in no backup."""
        return self._cipher().encrypt(secret.encode()).decode()

    def decrypt(self, stored: str) -> str:
        try:
            return self._cipher().decrypt(stored).decode()
        except InvalidToken:
            raise OtherKeyError from None

    def _cipher(self) -> Fernet:
        key = hmac.digest(self.secret_key().encode(), b"stored secrets", "sha256")
        return Fernet(base64.urlsafe_b64encode(key))

    def close(self) -> None:
        self.database.close()

    def _make_home(self) -> None:
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot use {self.home} as LABELER_HOME: {error.strerror}.") from None


def default_home() -> Path:
    return Path(os.environ.get("LABELER_HOME") or "~/.labeler").expanduser()


def database_as_it_is() -> Database:
    """The one that the environment names, neither created nor migrated."""
    return _database(default_home().absolute(), os.environ.get("LABELER_DATABASE_URL"))


def _write_secret(path: Path) -> None:
    """Linking a finished file lets the first of several starting processes win whole."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
        draft.write(secrets.token_hex(32))
        draft.flush()
        with suppress(FileExistsError):
            path.hardlink_to(draft.name)


def _database(home: Path, url: str | None) -> Database:
    return Database(url or sqlite_url(home / "labeler.db"))
