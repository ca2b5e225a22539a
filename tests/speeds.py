"""Leaves to `make test-slow` whatever needs a browser, a database server or the public data."""

import pytest

SLOW_FIXTURES = {"browser", "data", "postgres"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        if SLOW_FIXTURES & {*item.fixturenames, parameters.get("database_url")}:
            item.add_marker(pytest.mark.slow)
