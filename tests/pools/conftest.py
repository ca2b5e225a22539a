import pytest

from labeler.pools.options import ReadOptions
from labeler.pools.read import read_pool


@pytest.fixture
def save(tmp_path):
    def save(content, name="pool.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(save):
    return lambda content, name="pool.csv", **options: read_pool(
        save(content, name), ReadOptions(**options)
    )
