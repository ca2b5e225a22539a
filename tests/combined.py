"""A project with a single-class question, a question with tags, and batches."""

import csv
import json
import random

from labeler.pools.options import ReadOptions
from labeler.service.access import OPERATOR
from labeler.service.batches import exports, reports
from labeler.service.dispatch import create_project, run_now
from labeler.service.jobs.work import Request
from labeler.service.projects import exports as project_exports
from labeler.service.projects import managing, questions
from labeler.service.projects.settings import ProjectSettings
from labeler.service.simulated.annotator import SimulatedAnnotator
from labeler.service.webhooks.managing import add_webhook, list_deliveries
from labeler.service.webhooks.watching import Watcher
from tests.weekly import work

TOPICS, TAGS = ["loan", "savings", "travel"], ["card", "fee", "late"]


class Combined:
    """An item's words give its answers away, but for one tag of every tenth item."""

    name = "desk"

    def __init__(self, site, folder, receiver, items, target=0.8, has_tags=True):
        self.site, self.folder, self.truth = site, folder, {}
        self._chance, self._watcher, self._target = random.Random(0), Watcher(site), target
        settings = ProjectSettings(
            TOPICS, 500, show_ids=True, target_accuracy=target, standard="one-answer"
        )
        request, first = Request("import", ReadOptions(id_column="id")), self.file("initial", items)
        create_project(site, OPERATOR, self.name, settings, request, {"pool": first})
        questions.rename_question(site, OPERATOR, self.name, "label", "topic")
        if has_tags:
            self.ask_tags()
        SimulatedAnnotator.join(site, OPERATOR, self.name, truths={1: {}, 2: {}})
        self.webhook = add_webhook(site, OPERATOR, self.name, receiver.url, [])

    def ask_tags(self):
        own = {"multilabel": True, "target_accuracy": self._target, "standard": "one-answer"}
        questions.add_question(self.site, OPERATOR, self.name, "tags", TAGS, **own)

    def file(self, batch, count):
        rows = [["id", "text"]]
        for at in range(count):
            topic = self._chance.choice(TOPICS)
            tags = [tag for tag in TAGS if self._chance.random() < 0.4]
            self.truth[f"{batch}-{at}"] = {"topic": topic, "tags": tags}
            words = tags[1:] if at % 10 == 9 else tags
            rows.append([f"{batch}-{at}", f"{topic} {' '.join(words)} no{len(self.truth)}"])
        with (path := self.folder / "items.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)
        return path

    def run(self, request, **files):
        run_now(self.site, OPERATOR, self.name, request, files)
        work(self.site)

    def add(self, batch, count):
        self.run(Request("add-items", options={"batch": batch}), pool=self.file(batch, count))

    @property
    def project(self):
        return managing.get_project(self.site, OPERATOR, self.name)

    def label(self, until=lambda: False):
        """Or until nothing is asked. Returns the ids."""
        said, asked = list(self.truth.values()), []
        truths = {
            1: dict(enumerate(TOPICS.index(one["topic"]) for one in said)),
            2: dict(enumerate(sum(1 << TAGS.index(tag) for tag in one["tags"]) for one in said)),
        }
        annotator = SimulatedAnnotator.join(self.site, OPERATOR, self.name, truths=truths)
        while not until() and (query := annotator.step().question):
            asked.append(query.item.id)
            if len(asked) % 8 == 0:
                work(self.site)
                self.events()
        work(self.site)
        return asked

    def events(self):
        """All so far, oldest first, each with its batch."""
        for project_id in self._watcher.changed_projects():
            self._watcher.report(project_id)
        logged = list_deliveries(self.site, OPERATOR, self.name).entries
        return [(one.event, one.body["data"].get("batch")) for one in reversed(logged)]

    @property
    def batches(self):
        return {one.name: one for one in reports.list_batches(self.site, OPERATOR, self.name)}

    def export(self, batch=None, content="labels", format="jsonl", question=None):
        site = self.site.about(question)
        if batch or content == "changes":
            file = exports.export_batch(site, OPERATOR, self.name, batch, content, format)
        else:
            file = project_exports.export(site, OPERATOR, self.name, content, format)
        return b"".join(file.chunks)

    def rows(self, batch=None, content="labels", question=None):
        lines = self.export(batch, content, question=question).splitlines()
        return [json.loads(line) for line in lines]
