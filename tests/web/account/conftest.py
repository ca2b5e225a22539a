import pytest

from labeler.service.people import provider as client_module
from tests.web.account.stand_in_provider import stand_in


@pytest.fixture
def provider(monkeypatch):
    client_module._client.cache_clear()  # An earlier test's provider may have had the same port.
    with stand_in(monkeypatch) as started:
        yield started


@pytest.fixture
def operator_sets(monkeypatch):
    def set_(**settings):
        for name, value in settings.items():
            monkeypatch.setenv(f"LABELER_OIDC_{name.upper()}", value)

    return set_
