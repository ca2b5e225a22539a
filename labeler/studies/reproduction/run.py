"""Running every experiment, keeping each finished trial so that a run can resume."""

import hashlib
import json
from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from labeler.errors import InputError
from labeler.output_files import write_file
from labeler.progress import Progress, silent
from labeler.studies.reproduction import li, li_report, varshney
from labeler.studies.tasks import run_tasks

PAPERS = {
    "li": (li.FILES, li.tasks, li_report.section),
    "varshney": (varshney.FILES, varshney.tasks, varshney.section),
}


def reproduce(
    data: Path,
    output: Path,
    papers: list[str],
    trials: int,
    executor: Executor | None = None,
    progress: Progress = silent,
) -> Path:
    """Write `report.md` and its figures into `output`, and return the report's path."""
    chosen = {paper: PAPERS[paper] for paper in papers}
    needed = [name for files, _, _ in chosen.values() for name in files]
    if missing := [name for name in needed if not (data / name).is_file()]:
        raise InputError(f"{data} lacks {', '.join(missing)}.")
    saved = {}
    tasks: dict[Path, Callable[[], dict[str, Any]]] = {}
    for paper, (files, tasks_of, _) in chosen.items():
        folder = output / "trials" / f"{paper}-{_fingerprint(data, files)}"
        own = tasks_of(data.resolve(), trials)
        saved[paper] = {key: folder / f"{key}.json" for key in own}
        tasks |= {
            path: partial(_trial, own[key], data.resolve()) for key, path in saved[paper].items()
        }
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot write to {output}: {error.strerror}.") from None

    left = {path: task for path, task in tasks.items() if not path.exists()}
    kept = len(tasks) - len(left)
    progress(f"{kept} of {len(tasks)} trials done", kept / len(tasks))
    for done, (path, result) in enumerate(run_tasks(left, executor), start=kept + 1):
        write_file(path, [json.dumps(result).encode()])
        progress(f"{done} of {len(tasks)} trials done: {path.stem}", done / len(tasks))

    progress("Writing the report", 1)
    sections = [
        section({key: _saved(path) for key, path in saved[paper].items()}, output)
        for paper, (_, _, section) in chosen.items()
    ]
    report = output / "report.md"
    write_file(report, ["\n\n".join(["# The papers, reproduced", *sections]).encode(), b"\n"])
    return report


def _trial(task: Callable[[], dict[str, Any]], data: Path) -> dict[str, Any]:
    if not data.is_dir():
        raise InputError(f"A worker cannot see {data}. Every worker needs the data at that path.")
    return task()


def _saved(path: Path) -> Any:
    try:
        return json.loads(path.read_text())
    except ValueError:
        raise InputError(f"{path} is damaged. Delete it, and that trial runs again.") from None


def _fingerprint(data: Path, files: tuple[str, ...]) -> str:
    """Trials from other data, or from another release, are not resumed."""
    digest = hashlib.sha256(version("labeler").encode())
    for name in files:
        digest.update((data / name).read_bytes())
    return digest.hexdigest()[:12]
