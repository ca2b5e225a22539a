"""A project whose items come in batches."""

import csv
import io

import numpy as np

from labeler.pools.options import ReadOptions
from labeler.service.access import OPERATOR
from labeler.service.batches import exports, reports
from labeler.service.dispatch import create_project, run_claimed, run_now
from labeler.service.jobs import claims, kinds
from labeler.service.jobs.work import Request
from labeler.service.labeling import answers, asking
from labeler.service.projects import exports as project_exports
from labeler.service.projects.settings import ProjectSettings

CENTRES = {"a": (0, 0, 0, 0), "b": (9, 0, 0, 0), "c": (0, 9, 0, 0), "new": (-9, -9, 9, 0)}


def work(site):
    """Do the worker's jobs, but for the diagrams."""
    slow = kinds.ANSWERED, kinds.COMPLETED, kinds.HISTORY
    while due := [job for job in claims.due_jobs(site) if job.kind not in slow]:
        run_claimed(site, claims.claim_job(site, due[0]))


class Weekly:
    """A project of points in three far groups, with a target that few answers prove."""

    name = "weekly"

    def __init__(self, site, folder, make_annotator, settings):
        self.site, self.folder, self.truth, self.asked = site, folder, {}, []
        self._random = np.random.default_rng(0)
        chosen = {"show_ids": True, "target_accuracy": 0.8, "standard": "one-answer"} | settings
        request, first = (
            Request("import", ReadOptions(id_column="id")),
            self.file(self.items("i", 60)),
        )
        create_project(
            site,
            OPERATOR,
            self.name,
            ProjectSettings(["a", "b", "c"], 500, **chosen),
            request,
            {"pool": first},
        )
        self.person = make_annotator("ann", self.name)

    def items(self, prefix, count, new=0):
        items = []
        for at in range(count):
            kind = "new" if at >= count - new else "abc"[at % 3]
            point = (CENTRES[kind] + self._random.normal(size=4)).round(3).tolist()
            items.append({"id": f"{prefix}{at}"} | dict(zip("wxyz", point, strict=True)))
            self.truth[f"{prefix}{at}"] = "c" if kind == "new" else kind
        return items

    def file(self, items):
        path = self.folder / "items.csv"
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, items[0])
            writer.writeheader()
            writer.writerows(items)
        return path

    def run(self, request, **files):
        return run_now(self.site, OPERATOR, self.name, request, files)

    def add(self, batch, items):
        return self.run(Request("add-items", options={"batch": batch}), pool=self.file(items))

    def work(self):
        work(self.site)

    def answer(self, most=500, given=None):
        """Until nothing is asked. Returns the ids."""
        first = len(self.asked)
        self.work()
        while len(self.asked) - first < most and (query := self.ask()):
            answers.answer(
                self.site, self.person, query.id, (given or self.truth.get)(query.item.id)
            )
            self.asked.append(query.item.id)
            if len(self.asked) % 8 == 0:
                self.work()
        self.work()
        return self.asked[first:]

    def ask(self, person=None):
        return asking.ask(self.site, person or self.person, self.name).question

    @property
    def batches(self):
        return {one.name: one for one in reports.list_batches(self.site, OPERATOR, self.name)}

    @property
    def states(self):
        return {name: str(one.state) for name, one in self.batches.items()}

    def export(self, batch=None, content="labels", format="csv", name=None):
        if batch or content == "changes":
            file = exports.export_batch(
                self.site, OPERATOR, name or self.name, batch, content, format
            )
        else:
            file = project_exports.export(self.site, OPERATOR, name or self.name, content, format)
        return b"".join(file.chunks)

    def rows(self, batch=None, content="labels", name=None):
        text = self.export(batch, content, name=name).decode("utf-8-sig")
        return {row["id"]: row for row in csv.DictReader(io.StringIO(text))}
