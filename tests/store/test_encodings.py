from contextlib import closing

import pytest
from sqlalchemy import make_url, text

from labeler.errors import InputError
from labeler.service.installation import Installation
from labeler.store.backup import back_up
from labeler.store.database import Database
from labeler.store.schema import stored_revision, upgrade


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_a_database_not_in_unicode_is_refused_and_can_be_backed_up(postgres, encoding, tmp_path):
    name = encoding.lower()
    with closing(Database(postgres.url)) as server, server.engine.connect() as connection:
        connection.execution_options(isolation_level="AUTOCOMMIT").execute(
            text(f"CREATE DATABASE {name} ENCODING {encoding!r} LOCALE 'C' TEMPLATE template0")
        )
    url = make_url(postgres.url).set(database=name).render_as_string()
    with pytest.raises(InputError, match=f"encoding {encoding}.*createdb --encoding UTF8"):
        Installation(tmp_path, url)
    with closing(Database(url)) as database:
        assert stored_revision(database) is None
        upgrade(database, "0001")
        assert back_up(database, tmp_path / "backup")["users"] == 0
