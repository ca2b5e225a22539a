"""Sorts the tests into quick and slow ones, and spares them all the costs that test nothing.

pytest loads this before it imports NumPy or chooses its temporary folder.
"""

import gc
import os
import shutil
import tempfile

import pytest

SLOW_FIXTURES = {"browser", "data", "postgres"}
_MEMORY, _ROOM = "/dev/shm", 2**32

# Tests run side by side on small arrays, where a second thread only spins.
for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(name, "1")

# Python's default walks every object of the libraries hundreds of times in a run.
gc.set_threshold(50_000, 10, 10)


def _memory_holds_files():
    """Some tests install programs, so it must let them run."""
    return (
        os.access(_MEMORY, os.W_OK)
        and shutil.disk_usage(_MEMORY).free > _ROOM
        and not os.statvfs(_MEMORY).f_flag & os.ST_NOEXEC
    )


# On a disk, each answer waits some milliseconds until it is safe from a power cut.
if "TMPDIR" not in os.environ and _memory_holds_files():
    os.environ["TMPDIR"] = tempfile.tempdir = _MEMORY


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Whatever needs a browser, a database server or the public data is slow."""
    for item in items:
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        if SLOW_FIXTURES & {*item.fixturenames, parameters.get("database_url")}:
            item.add_marker(pytest.mark.slow)


def pytest_collection_finish():
    gc.freeze()
