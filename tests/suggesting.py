"""Projects of texts, and projects that show suggestions."""

import numpy as np

from labeler.pools.options import ReadOptions
from labeler.service.access import OPERATOR
from labeler.service.dispatch import create_project
from labeler.service.jobs.work import Request
from labeler.service.labeling import answers
from labeler.service.projects.settings import ProjectSettings
from labeler.service.quality import curation
from tests.finishing import CLASSES, Campaign


class RubberStamping(Campaign):
    """People take the first suggestion, and tell the truth only where there is none."""

    def reply(self, person):
        if question := self.ask(person):
            taken = [CLASSES[index] for index in question.suggested]
            label = taken[0] if taken else self.truth[question.item.row]
            answers.answer(self.site, person, question.id, label)
        return question


class TextCampaign(Campaign):
    """Short texts, with enough of them ruled on for a fit to suggest classes."""

    def __init__(self, site, folder, manager, name="pool", classes=CLASSES):
        random = np.random.default_rng(0)
        self.site, self.name = site, name
        self.truth = [classes[row % 2] for row in range(120)]
        words = random.integers(0, 12, (120, 6)) + 8 * (np.arange(120) % 2)[:, None]
        lines = (f"number {row} " + " ".join(f"w{w}" for w in own) for row, own in enumerate(words))
        settings = ProjectSettings(classes, 100, show_suggestions=True, target_accuracy=0.999)
        _create(site, folder, name, settings, lines)
        curation.rule(site, manager, name, {str(row): self.truth[row] for row in range(10)})
        self.fit()


def next_with_suggestion(campaign, person):
    while not (question := campaign.ask(person)).suggested:
        campaign.reply(person)
    return question


def make_texts(site, folder, classes, text="A short text", **chosen):
    """The project `disc`."""
    lines = (f"{text} w{row % 3} w{row}" for row in range(20))
    _create(site, folder, "disc", ProjectSettings(classes, 20, **chosen), lines)


def _create(site, folder, name, settings, lines):
    (pool := folder / "texts.csv").write_text("text\n" + "\n".join(lines))
    request = Request("import", ReadOptions(text_column="text"))
    create_project(site, OPERATOR, name, settings, request, {"pool": pool})
