"""A throwaway PostgreSQL server on loopback."""

import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest
from sqlalchemy import NullPool, create_engine, make_url

from tests.processes import free_port


def _programs():
    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), shutil.which("initdb")]
    if not found[0]:
        pytest.skip("PostgreSQL's server programs are not installed")
    return Path(found[0]).resolve().parent


class Postgres:
    def __init__(self, folder):
        self.folder, self.port, self.programs = folder, free_port(), _programs()
        self.url = f"postgresql+psycopg://labeler@127.0.0.1:{self.port}/postgres"
        # PostgreSQL refuses to run as root.
        self.user = "nobody" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(folder, self.user)

    @classmethod
    @contextmanager
    def started(cls, durable=False, parent=None):
        with tempfile.TemporaryDirectory(prefix="labeler-postgres-", dir=parent) as folder:
            server = cls(Path(folder))
            server._run("initdb", "-U", "labeler", "-A", "trust", "-E", "UTF8", "--no-sync")
            with (server.folder / "data" / "postgresql.conf").open("a") as settings:
                settings.write(
                    f"port = {server.port}\nlisten_addresses = '127.0.0.1'\n"
                    f"unix_socket_directories = ''\nfsync = {'on' if durable else 'off'}\n"
                )
            server.start()
            try:
                yield server
            finally:
                server.crash()

    @contextmanager
    def database(self, template=None):
        """The address of a new database, which is empty or a copy of that at `template`."""
        name = f"test_{uuid.uuid4().hex}"
        original = make_url(template).database if template else "DEFAULT"
        self._execute(f"CREATE DATABASE {name} TEMPLATE {original}")
        yield make_url(self.url).set(database=name).render_as_string()
        self._execute(f"DROP DATABASE {name} (FORCE)")

    def start(self):
        self._run("pg_ctl", "-w", "-l", "log", "start")

    def crash(self):
        """Stop with no checkpoint, so that the next start must recover."""
        self._run("pg_ctl", "-w", "-m", "immediate", "stop")

    def _execute(self, statement):
        engine = create_engine(self.url, isolation_level="AUTOCOMMIT", poolclass=NullPool)
        with engine.connect() as connection:
            connection.exec_driver_sql(statement)

    def _run(self, program, *arguments):
        command = [self.programs / program, "-D", "data", *arguments]
        subprocess.run(command, cwd=self.folder, user=self.user, check=True, capture_output=True)
