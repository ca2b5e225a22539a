import io
import multiprocessing
import tempfile

import pytest

from labeler.service.installation import Installation
from labeler.service.jobs import uploads


def read_forever(home, url, upload_id, pipe):
    with uploads.as_files(Installation(home, url), {"pool": upload_id}) as files:
        pipe.send(files["pool"])
        pipe.recv()


@pytest.mark.slow
def test_the_copy_of_an_upload_goes_once_its_reader_is_killed_and_no_sooner(
    site, manager, tmp_path, monkeypatch
):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setattr(tempfile, "tempdir", None)
    upload = uploads.save_upload(site, manager, "secret.csv", io.BytesIO(b"a,b\n1,2\n"))
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    reader = context.Process(
        target=read_forever, args=(site.home, site.database.url, upload.id, theirs), daemon=True
    )
    reader.start()
    theirs.close()
    copy = ours.recv()
    uploads.remove_old_uploads(site)
    assert copy.is_relative_to(temporary) and copy.read_bytes() == b"a,b\n1,2\n"
    reader.kill()
    reader.join()
    uploads.remove_old_uploads(site)
    assert not list(temporary.iterdir())
