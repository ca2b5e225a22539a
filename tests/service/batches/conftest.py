import pytest

from tests.weekly import Weekly


@pytest.fixture
def open_weekly(site, tmp_path, make_annotator):
    return lambda **settings: Weekly(site, tmp_path, make_annotator, settings)


@pytest.fixture
def weekly(open_weekly):
    """With its first items and the batch w1 sealed."""
    weekly = open_weekly()
    weekly.add("w1", weekly.items("m", 45))
    weekly.answer()
    return weekly
