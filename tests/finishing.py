"""A project labeled up to its guarantee, and checks of that guarantee from the exports alone."""

import csv
import io
import json
from functools import cached_property

import numpy as np

from labeler.loop.steps import compute_here
from labeler.service.access import OPERATOR
from labeler.service.dispatch import create_project, run_now
from labeler.service.jobs import claims, kinds
from labeler.service.jobs.work import Request
from labeler.service.labeling import answers, asking
from labeler.service.projects import exports, managing
from labeler.service.projects.settings import ProjectSettings
from labeler.service.results import refresh
from labeler.service.results.verdict import current_advice

CLASSES = ["no", "yes"]
FIT_EVERY = 20


class Campaign:
    """Five columns, of which the first decides the class, but for `noise`.

    The last `copies` items are copies of one another, and each has a class of its own.
    """

    def __init__(
        self, site, folder, name="pool", items=400, seed=0, cut=0, noise=0.1, copies=0, **chosen
    ):
        random = np.random.default_rng(seed)
        points = random.normal(size=(items, 5))
        is_yes = points[:, 0] + noise * random.normal(size=items) > cut
        points[items - copies :] = points[-1]
        self.is_hard = is_yes != (points[:, 0] > cut)
        self.site, self.folder, self.name = site, folder, name
        self.truth = [CLASSES[int(side)] for side in is_yes]
        np.save(pool := folder / f"{name}.npy", points)
        wanted = {"budget": 3 * items, "target_accuracy": 0.9, "seed": seed} | chosen
        settings = ProjectSettings(CLASSES, **wanted)
        create_project(site, OPERATOR, name, settings, Request("import"), {"pool": pool})

    @property
    def project(self):
        return managing.get_project(self.site, OPERATOR, self.name)

    @cached_property
    def _id(self):
        return self.project.id

    @property
    def advice(self):
        return current_advice(self.site, self._id)

    @property
    def is_stable(self):
        return bool(self.advice and self.advice.is_stable)

    @property
    def is_frozen(self):
        return bool(self.advice and self.advice.guarantee["freeze"])

    def add_items(self, points, truth):
        np.save(more := self.folder / "more.npy", points)
        run_now(self.site, OPERATOR, self.name, Request("add-items"), {"pool": more})
        self.truth += truth

    def change(self, **settings):
        managing.update_settings(self.site, OPERATOR, self.name, **settings)

    def ask(self, person):
        return asking.ask(self.site, person, self.name).question

    def reply(self, person):
        if question := self.ask(person):
            answers.answer(self.site, person, question.id, self.truth[question.item.row])
        return question

    def fit(self):
        """The fit's job alone: no diagram is drawn."""
        for job in claims.due_jobs(self.site):
            if job.kind == kinds.FIT and (claim := claims.claim_job(self.site, job)):
                refresh.run_standing(self.site, claim, compute_here)

    def label_until(self, done, *people):
        """Returns the last question answered."""
        last, turn = None, 0
        while not done():
            asked = [question for person in people if (question := self.reply(person))]
            assert asked or done(), "nothing is left to ask"
            last, turn = asked[-1] if asked else last, turn + 1
            if turn % FIT_EVERY == 0:
                self.fit()
        return last

    def finish(self, *people):
        return self.label_until(lambda: self.is_stable, *people)

    def exported(self, content):
        chunks = exports.export(self.site, OPERATOR, self.name, content).chunks
        text = b"".join(chunks).decode()
        return json.loads(text) if content == "guarantee" else records(text)

    def accuracy(self):
        return accuracy_of(self.exported("labels"), self.truth)


def records(text):
    return list(csv.DictReader(io.StringIO(text)))


def accuracy_of(rows, truth):
    return sum(row["label"] == true for row, true in zip(rows, truth, strict=True)) / len(truth)


def rules_out(check, still_wrong):
    """Whether a guarantee's export shows fewer wrong labels than this, by the manual's formula."""
    claim = next(claim for claim in check["claims"] if claim["class"] is None)
    wrong_left, weight_left = claim["loss_found"] + still_wrong, check["total_weight"]
    stakes = check["stakes"]
    for draw in check["draws"]:
        wrong, share = draw["answer"] != draw["frozen"], max(wrong_left, 0) / weight_left
        stakes = [
            stake * (1 - bet * wrong / draw["weight"]) / max(1 - bet * share, 1e-12)
            for bet, stake in zip(check["bets"], stakes, strict=True)
        ]
        if sum(stakes) >= 1 / claim["risk"]:
            return True
        wrong_left, weight_left = wrong_left - wrong, weight_left - draw["weight"]
    return False
