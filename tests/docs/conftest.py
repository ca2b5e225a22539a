import shutil

import pytest


@pytest.fixture
def folder(tmp_path, monkeypatch, new_home):
    """The folder in which a reader types the commands, with a new installation."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LABELER_HOME", str(shutil.copytree(new_home, tmp_path / "home")))
    return tmp_path
