import os
import subprocess
import sys

import pytest

PROGRAM = """
from labeler.compiled import compiled

@compiled
def double(x):
    return 2 * x

print(double(21), "loaded" if double.stats.cache_hits else "compiled")
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("unwritable", "second_run"),
    [([], "loaded"), (["__pycache__"], "loaded"), (["__pycache__", "home"], "compiled")],
)
def test_code_is_compiled_once_wherever_it_can_be_kept(tmp_path, unwritable, second_run):
    (tmp_path / "program.py").write_text(PROGRAM)
    for folder in unwritable:
        (tmp_path / folder).touch()  # A file in a folder's place stops even root.
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("NUMBA_", "XDG_"))}
    environment["HOME"] = str(tmp_path / "home")
    command = [sys.executable, tmp_path / "program.py"]
    runs = [subprocess.check_output(command, env=environment, text=True).split() for _ in range(2)]
    assert runs == [["42", "compiled"], ["42", second_run]]
