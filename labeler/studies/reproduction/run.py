"""Running every experiment, keeping each finished trial so that a run can resume."""

import hashlib
import json
from concurrent.futures import Executor
from importlib.metadata import version
from pathlib import Path

from labeler.errors import InputError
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
    saved, tasks = {}, {}
    for paper, (files, tasks_of, _) in chosen.items():
        folder = output / "trials" / f"{paper}-{_fingerprint(data, files)}"
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot write to {output}: {error.strerror}.") from None
        own = tasks_of(data.resolve(), trials)
        saved[paper] = {key: folder / f"{key}.json" for key in own}
        tasks |= {path: own[key] for key, path in saved[paper].items() if not path.exists()}
    for path, result in run_tasks(tasks, executor, progress, f"Running {len(tasks)} trials"):
        partial = path.with_suffix(".part")  # An interrupted write must not pass for a result.
        partial.write_text(json.dumps(result))
        partial.replace(path)
    progress("Writing the report", 0)
    sections = [
        section({key: json.loads(path.read_text()) for key, path in saved[paper].items()}, output)
        for paper, (_, _, section) in chosen.items()
    ]
    report = output / "report.md"
    report.write_text("\n\n".join(["# The papers, reproduced", *sections]) + "\n", encoding="utf-8")
    return report


def _fingerprint(data: Path, files: tuple[str, ...]) -> str:
    """Trials from other data, or from another release, are not resumed."""
    digest = hashlib.sha256(version("labeler").encode())
    for name in files:
        digest.update((data / name).read_bytes())
    return digest.hexdigest()[:12]
