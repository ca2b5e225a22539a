"""The sample's project that holds everything which came after the first format."""

import numpy as np

from labeler.pools.labels.class_names import NONE_OF_THESE
from labeler.pools.options import ReadOptions
from labeler.service.access import OPERATOR
from labeler.service.changing import regrouping, taking_back
from labeler.service.dispatch import create_project, drain, run_now
from labeler.service.exports.download import Download
from labeler.service.jobs.work import Request
from labeler.service.labeling import answers, asking
from labeler.service.labeling.replies import Given
from labeler.service.people import accounts, members
from labeler.service.projects import managing
from labeler.service.projects.settings import ProjectSettings
from labeler.service.results.verdict import current_advice
from labeler.service.versions import reading, saving
from tests.pools.files import delimited

NAME, VERSION = "evolved", "before the split"
ROLES = {"ann": "annotator", "lea": "manager", "vic": "viewer"}
GUIDELINES = ["Birds and beasts.", "Birds, cats and dogs."]
KINDS = ("bird", "cat", "dog", "bird", "cat", "dog", "bird", NONE_OF_THESE)


def true_class(id_, classes):
    kind = KINDS[int(id_[1:]) % len(KINDS)]
    return "beast" if kind in ("cat", "dog") and "beast" in classes else kind


def answer(site, person, count, **marks):
    for _ in range(count):
        turn = asking.ask(site, person, NAME)
        label = true_class(turn.question.item.id, turn.project.question.classes)
        answers.give(site, person, Given(turn.question.id, label, **marks))


def answer_until_stable(site, person):
    project = managing.get_project(site, OPERATOR, NAME)
    while drain(site) or current_advice(site, project.id).verdict != "stable":
        answer(site, person, 10)


def saved_files(site):
    """The saved version's exports, in the formats that no library's release changes."""
    offered = reading.formats_in(reading.get_version(site, OPERATOR, NAME, VERSION))
    return {
        f"{content}.{format}": b"".join(
            reading.export_version(site, OPERATOR, NAME, VERSION, content, format).chunks
        )
        for content, formats in offered.items()
        for format in formats
        if format in ("csv", "json", "html", "labeler")
    }


def _pool(numbers):
    centers = dict(zip(dict.fromkeys(KINDS), 4 * np.eye(4), strict=True))
    points = {
        f"e{n}": centers[KINDS[n % len(KINDS)]] + np.random.default_rng(n).normal(size=4)
        for n in numbers
    }
    return [("id", *"abcd"), *((id_, *at.round(2)) for id_, at in points.items())]


def fill(site, manager, folder):
    who = site, manager, NAME

    def file(purpose, rows):
        (path := folder / f"{purpose}.csv").write_text(delimited(rows))
        return {purpose: path}

    def labeled(numbers):
        return [(f"e{n}", true_class(f"e{n}", ["beast"])) for n in numbers]

    settings = ProjectSettings(
        *(["bird", "beast"], 200, GUIDELINES[0]),
        **{"test_items": 12, "target_accuracy": 0.8, "target_recall": {"bird": 0.6}},
        **{"show_ids": True, "show_suggestions": True},
    )
    request = Request("import", ReadOptions(id_column="id"))
    create_project(*who, settings, request, file("pool", _pool(range(160))))
    people = {name: accounts.add_user(site, manager, name, "annotator") for name in ROLES}
    for name, role in ROLES.items():
        members.add_member(*who, name, role)
    ann = people["ann"]

    answer(site, ann, 20)
    answer(site, ann, 1, note="It may be a bat.", unsure=True)
    answers.skip(site, ann, asking.ask(site, ann, NAME).question.id, "Too blurred.")
    guesses = [("id", "label"), *labeled(n for n in range(80) if n % len(KINDS) < 7)]
    run_now(*who, Request("import-suggestions"), file("suggestions", guesses))
    crowd = [(id_, worker, label) for id_, label in labeled(range(3)) for worker in "uv"]
    run_now(*who, Request("import-answers"), file("answers", [("id", "worker", "answer"), *crowd]))
    drain(site)
    # The real report carries 1.6 MB of chart library.
    report = Download("report.html", "text/html", iter([b"<p>A report.</p>"]))
    saving.save_version(*who, VERSION, lambda *_: report)

    managing.update_settings(*who, guidelines=GUIDELINES[1])
    regrouping.split_class(*who, "beast", ["cat", "dog"])
    run_now(*who, Request("add-items"), file("pool", _pool(range(160, 168))))
    run_now(*who, taking_back.undoing(*who, None), {})
    run_now(*who, taking_back.removing(*who, ["e10", "e11"]), {})
    run_now(*who, Request("import-labels"), file("labels", [("id", "label"), ("e16", "bird")]))
    answer_until_stable(site, people["lea"])
