import errno
import os
import stat

import pytest

from labeler.errors import InputError
from labeler.output_files import write_file


@pytest.mark.parametrize("failure", [InputError("refused"), OSError(errno.ENOSPC, "disk full")])
def test_a_write_that_fails_leaves_the_previous_file(tmp_path, failure):
    def chunks():
        yield b"half"
        raise failure

    (path := tmp_path / "labels.csv").write_text("yesterday's")
    with pytest.raises(InputError, match=r"refused|disk full"):
        write_file(path, chunks())
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "yesterday's")


def test_a_replaced_file_keeps_its_mode_and_the_links_to_it(tmp_path):
    (path := tmp_path / "labels.csv").touch(0o600)
    (link := tmp_path / "latest.csv").symlink_to(path)
    write_file(link, [b"new"])
    assert link.is_symlink()
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("new", 0o600)


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_file(pipe, [b"through"])
        assert reader.read() == b"through"


@pytest.mark.parametrize("name", ["labeler.db", "labeler.db-wal", "secret_key", "link.csv"])
def test_an_installations_own_files_are_never_replaced(site, name):
    site.secret_key()
    (site.home / "link.csv").symlink_to(site.home / "labeler.db")
    before = (site.home / name).read_bytes()
    with pytest.raises(InputError, match="Choose another name"):
        write_file(site.home / name, [b"labels"])
    assert (site.home / name).read_bytes() == before
