"""Files that are easily misread, each imported by page, API and command.

python -m benchmarks.cases --data FOLDER [--only TEXT]
"""

import csv
import io
import json
import os
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import click
import numpy as np
from click.testing import CliRunner

from labeler import ActiveLabeler
from labeler.cli.main import main as command
from labeler.graph.geometry import Geometry
from labeler.pools.pool import HIDDEN_ROLES
from labeler.service import arrays
from labeler.service.access import OPERATOR
from labeler.service.installation import Installation
from labeler.service.items.stored import project_items
from labeler.service.jobs import claims
from labeler.service.people import accounts, links, tokens
from labeler.service.project_view import view
from labeler.service.projects import managing
from labeler.store.states import JobState
from labeler.web.app import create_app
from tests.web.manage.forms import Screen, run_imports

TICKETS = "billing,delivery,login"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


@dataclass
class Stored:
    """What a project holds after a case's imports."""

    kind: str
    ids: list[str]
    roles: dict[str, str]
    cells: dict[str, list[str]]
    labels: dict[int, str]
    answers: dict[tuple[int, int], int]
    vectors: int
    """How many different ones."""
    notes: str

    @property
    def visible(self) -> list[str]:
        return [name for name, role in self.roles.items() if role not in (*HIDDEN_ROLES, "id")]

    def texts(self) -> list[str]:
        """The last column of them."""
        return self.cells[[name for name, role in self.roles.items() if role == "text"][-1]]


@dataclass
class Case:
    pool: str
    is_right: Callable[[Stored], object]
    classes: str = TICKETS
    labels: str | None = None
    answers: str | None = None
    reading: dict[str, str] = field(default_factory=lambda: {"model": "words"})


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def tool_cases(folder: Path) -> list[Case]:
    texts = [row["text"] for row in _rows(folder / "tools/pool.csv")]
    truth = [row["label"] for row in _rows(folder / "tools/truth.csv")]

    def labeled(count: int) -> Callable[[Stored], bool]:
        return lambda got: (
            got.texts() == texts
            and len(got.visible) == 1
            and len(got.labels) == count
            and all(truth[row] == label for row, label in got.labels.items())
        )

    def answered(people: int | None) -> Callable[[Stored], bool]:
        return lambda got: (
            len(got.answers)
            == sum(truth[r] == TICKETS.split(",")[c] for (r, _), c in got.answers.items())
            == 60
            and people in (None, len({person for _, person in got.answers}))
        )

    def survey(first_id: str) -> Callable[[Stored], bool]:
        return lambda got: got.texts() == texts and got.ids[0] == first_id

    def pictures(got: Stored) -> bool:
        return got.kind == "image" and len(got.ids) == 60 and got.vectors > 50  # Some are copies.

    def ends_right(got: Stored) -> bool:
        return len(got.ids) == 24 and all(own.endswith("goes on here.") for own in got.texts())

    cases = [
        Case("prodigy_binary.jsonl", labeled(24)),
        Case("pool.csv", labeled(24), labels="prodigy_binary.jsonl"),
        Case("pool.csv", answered(None), answers="mturk.csv"),
        Case("prodigy_choice.jsonl", labeled(60)),
        Case("pool.csv", labeled(60), labels="prodigy_choice.jsonl"),
        Case("qualtrics.xlsx", survey("R_BW1UBLNWJX3PTG0")),
        Case("qualtrics.csv", survey("R_BW1UBLNWJX3PTG0")),
        Case("surveymonkey.csv", survey("118400753829")),
        *(
            Case(name, lambda got: got.cells["title"] == texts and all(got.cells["abstract"]))
            for name in ("wos.ciw", "refs.bib", "refs.enw")
        ),
        Case("wrap.ris", ends_right),
        Case("ls_taxonomy.csv", labeled(60)),
        Case("pool.csv", labeled(60), labels="ls_taxonomy.csv"),
        Case("ls_dupes.json", lambda got: (got.texts(), got.ids[-1]) == (texts[:24], "24")),
        Case("doccano_users.zip", labeled(60)),
        Case("doccano_users.zip", answered(2), answers="doccano_users.zip"),
        Case("doccano.csv", lambda got: labeled(36)(got) and "4 items have several" in got.notes),
        Case("pool.csv", labeled(36), labels="doccano.csv"),
        Case("chat.jsonl", lambda got: (got.kind, got.vectors) == ("conversation", 60), reading={}),
        Case("hf_classlabel.parquet", labeled(40)),
        Case("hf_images.parquet", pictures, reading={"model": "pixels"}),
        Case("hf_images_meta.parquet", pictures, reading={"model": "pixels"}),
        Case("zendesk_page.json", survey("900")),
        Case("pandas_columns.json", survey("T100")),
        Case("survey.dta", lambda got: got.texts() == texts),
        Case("russian.csv", lambda got: len(got.ids) == 20, reading={"model": MULTILINGUAL}),
        Case(
            "russian.csv", lambda got: "English" not in got.notes and len(got.ids) == 20, reading={}
        ),
    ]
    for case in cases:
        names = (case.pool, case.labels, case.answers)
        case.pool, case.labels, case.answers = (
            f"tools/{case.pool}",
            *(n and f"tools/{n}" for n in names[1:]),
        )
    return cases


def other_cases(folder: Path) -> list[Case]:
    by_id = {r["Customer ID"]: r["label"] for r in _rows(folder / "customers_labels_by_id.csv")}
    by_cells = {
        (r["age"], r["monthly"]): r["label"]
        for r in _rows(folder / "customers_labels_resorted.csv")
    }

    def typed(name: str) -> Callable[[Stored], bool]:
        lines = (folder / f"{name}.csv").read_text(name).splitlines()[1:]
        return lambda got: got.texts() == [line.strip('"') for line in lines]

    def resorted(got: Stored) -> bool:
        keys = zip(got.cells["age"], got.cells["monthly"], strict=True)
        return got.labels == {row: by_cells[key] for row, key in enumerate(keys)}

    def shows_text(got: Stored) -> bool:
        return got.visible == ["text"]

    pixels = {"model": "pixels"}
    return [
        Case(
            "customers.csv",
            lambda got: {got.ids[row]: label for row, label in got.labels.items()} == by_id,
            "stay,leave",
            "customers_labels_by_id.csv",
            reading={},
        ),
        Case("customers.csv", resorted, "stay,leave", "customers_labels_resorted.csv", reading={}),
        Case("status_lines.csv", lambda got: got.vectors == 144, "error,ok", reading={}),
        Case("same_rows.csv", lambda got: "apart" in got.notes, "a,b", reading={}),
        Case("label_twin.csv", shows_text, "ham,spam"),
        Case("label_with_stray.csv", shows_text, "ham,spam"),
        Case(
            "is_fraud.csv",
            lambda got: "is_fraud" not in got.visible and "is_fraud" in got.notes,
            "fraud,fine",
            reading={},
        ),
        Case(
            "two_sheets_hidden_column.xlsx",
            lambda got: len(got.ids) == 55 and "salary" not in got.visible,
            reading={},
        ),
        Case("short_last_row.csv", lambda got: len(got.ids) == 21),
        Case("cp1250.csv", typed("cp1250")),
        Case("cp1251.csv", typed("cp1251")),
        Case("missing_abstracts.csv", lambda got: got.vectors == 4),
        Case("references.ris", lambda got: len(got.ids) == 3 and all(got.cells["abstract"])),
        Case("list_labels.jsonl", lambda got: got.labels == {0: "farm", 1: "car"}, "farm,car"),
        Case("one_comma_a_line.txt", lambda got: len(got.ids) == 4 and len(got.roles) == 1),
        Case(
            "gbk_names.zip",
            lambda got: set(got.cells["folder"]) == {"猫", "狗"},
            reading=pixels | {"encoding": "gbk"},
        ),
        Case("odd_pictures", lambda got: got.ids[5:] == ["pages.tif#page=3"], reading=pixels),
    ]


class Ways:
    """Each way makes a project of a case, or raises an error that says why not."""

    def __init__(self, site: Installation, folder: Path, scratch: Path) -> None:
        self.site, self.folder, self.scratch = site, folder, scratch
        self.previews: dict[str, list[str]] = {}
        app = create_app(site)
        accounts.add_user(site, OPERATOR, "boss", "manager")
        self.program, self.browser = app.test_client(), app.test_client()
        token = tokens.create_token(site, OPERATOR, "boss")[1]
        self.program.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {token}"
        link = f"/link/{links.sign_in_link(site, OPERATOR, 'boss')}"
        csrf = re.findall(
            r'name="csrf.token" (?:value|content)="([^"]+)"', self.browser.get(link).text
        )
        self.browser.post(link, data={"csrf_token": csrf[0]})

    def _file(self, name: str) -> tuple[str, bytes]:
        path = self.folder / name
        if path.is_dir():
            path = Path(shutil.make_archive(str(self.scratch / name), "zip", path))
        return path.name, path.read_bytes()

    def _seconds(self, case: Case) -> Iterator[tuple[str, str]]:
        files = {"labels": case.labels, "answers": case.answers}
        return ((what, name) for what, name in files.items() if name)

    def command(self, case: Case, name: str) -> None:
        flags = [f"--{option}={value}" for option, value in case.reading.items()]
        pool = str(self.folder / case.pool)
        steps = [["create", name, pool, "--classes", case.classes, "--budget=50", *flags]]
        steps += [
            [f"import-{what}", name, str(self.folder / file)] for what, file in self._seconds(case)
        ]
        for step in steps:
            if (result := CliRunner().invoke(command, ["project", *step])).exit_code:
                raise RuntimeError(result.output or repr(result.exception))

    def api(self, case: Case, name: str) -> None:
        def upload(file: str) -> str:
            own, content = self._file(file)
            data = {"file": (io.BytesIO(content), own)}
            return str(json.loads(self.program.post("/api/v1/uploads", data=data).text)["id"])

        def ask(path: str, **body: Any) -> None:
            if (
                reply := self.program.post(f"/api/v1/projects{path}", json=body)
            ).status_code != 202:
                raise RuntimeError(reply.text)
            run_imports(self.site)

        classes = case.classes.split(",")
        ask("", name=name, pool=upload(case.pool), classes=classes, budget=50, reading=case.reading)
        for what, file in self._seconds(case):
            route = "labels" if what == "labels" else "imported-answers"
            ask(f"/{name}/{route}", **{what: upload(file)})

    def page(self, case: Case, name: str) -> None:
        page = Screen.at(self.browser, "/new").press(
            "Upload and preview", {"pool": self._file(case.pool)}
        )
        fields = {"name": name, "classes": case.classes, "budget": "50", **case.reading}
        page = page.press("Update the preview", fields)
        self.previews[name] = page.texts(".notes li")
        page = page.press("Create project")
        if page.status != 200:
            raise RuntimeError(page.texts(".notice.error"))
        run_imports(self.site)
        for what, file in self._seconds(case):
            page = Screen.at(self.browser, f"/projects/{name}/data")
            page = page.press(f"Preview the {what}", {what: self._file(file)})
            run_imports(self.site)
            page = Screen.at(self.browser, page.path)
            page.press(page.texts("[name=start]")[0])
            run_imports(self.site)

    def stored(self, name: str) -> Stored:
        site, jobs = self.site, claims.requested_jobs(self.site, OPERATOR, name)
        if failed := [job.error for job in jobs if job.state != JobState.DONE]:
            raise RuntimeError(failed)
        project = managing.get_project(site, OPERATOR, name)
        known, classes = project_items(site, project), project.question.classes
        with view(site, project.id) as seen:
            tally = seen.ledger.tally
            labels, answers = (
                {row: classes[own] for row, own in tally.labels.items()},
                tally.imported_answers(),
            )
            geometry = arrays.load(
                seen.session, project.id, arrays.GEOMETRY, project.pool.pool_version
            )
        return Stored(
            project.pool.kind,
            list(known.ids),
            dict(known.columns),
            {own.name: known.table.cells(at) for at, own in enumerate(known.columns)},
            labels,
            answers,
            len(np.unique(Geometry.from_arrays(geometry).features, axis=0)),
            " ".join(chain(self.previews.get(name, ()), *(job.result["notes"] for job in jobs))),
        )


def _label(path: Path, column: str, budget: int) -> tuple[ActiveLabeler, list[str]]:
    """By the column's truth, until it is stable."""
    truth = [row[column] for row in _rows(path)]
    loop = ActiveLabeler(path, sorted(set(truth)), ignore_columns=[column])
    for step in range(budget):
        if (step % 10 == 0 and loop.advice().verdict == "stable") or not (query := loop.ask()):
            break
        loop.tell(query.item, truth[query.item])
    return loop, truth


def labeling_cases(folder: Path) -> Iterator[tuple[str, bool, str]]:
    """Those whose right result shows only once they are labeled."""
    for name, column in (("status_lines.csv", "truth"), ("same_rows.csv", "label")):
        loop, truth = _label(folder / name, column, 100)
        right, verdict = float(np.mean(loop.labels() == np.array(truth))), loop.advice().verdict
        yield name, verdict != "stable" or right >= 0.95, f"{verdict}, {right:.0%} right"
    loop, _ = _label(folder / "near_copies.csv", "truth", 150)
    points = [
        (round(float(r["x"]), 2), round(float(r["y"]), 2))
        for r in _rows(folder / "near_copies.csv")
    ]
    spot = np.array(Counter(points).most_common(1)[0][0])
    copies = np.argsort(np.linalg.norm(np.array(points) - spot, axis=1))[:100]
    asked = len(set(copies.tolist()) & set(loop.answers))
    yield "near_copies.csv", asked <= 15, f"{asked} of {len(loop.answers)} answers"
    for name in ("total_exact.csv", "total_rounding.csv"):
        arguments = ["topology", str(folder / name), "--label-column=label", "--json"]
        loops = json.loads(CliRunner().invoke(command, arguments).stdout)["confirmed_loops"]
        yield name, loops == 1, f"{loops} loop"


@click.command(help=__doc__)
@click.option("--data", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--only", default="", help="A pattern for the files' names, or `labeling`.")
def main(data: Path, only: str) -> None:
    folder, wrong = data / "cases", 0
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["LABELER_HOME"] = str(home := Path(scratch, "home"))
        with closing(Installation(home)) as site:
            ways = Ways(site, folder, Path(scratch))
            for at, case in enumerate([*tool_cases(folder), *other_cases(folder)]):
                title = ", then ".join(filter(None, (case.pool, case.labels, case.answers)))
                if not re.search(only, title):
                    continue
                results = []
                for way in (ways.page, ways.api, ways.command):
                    try:
                        way(case, name := f"{way.__name__}{at}")
                        results.append("right" if case.is_right(ways.stored(name)) else "WRONG")
                    except RuntimeError as error:
                        results.append(f"REFUSED: {error}")
                wrong += results != ["right"] * 3
                click.echo(f"| {title} | {' | '.join(results)} |")
        for name, is_right, found in labeling_cases(folder) if re.search(only, "labeling") else ():
            wrong += not is_right
            click.echo(f"| {name} | {'right' if is_right else 'WRONG'}: {found} |")
    if wrong:
        raise click.ClickException(f"{wrong} cases are not right.")


if __name__ == "__main__":
    main()
