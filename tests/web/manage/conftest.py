import pytest

from labeler.service.labeling import answers
from labeler.service.labeling.asking import ask
from labeler.service.projects import exports
from tests.web.manage.forms import Screen, rows_of


@pytest.fixture
def show(client_for, manager):
    """The page at a path, as the manager sees it."""
    client = client_for(manager)
    return lambda path: Screen.at(client, path)


@pytest.fixture
def exported(site, manager):
    def rows_by_id(name="disc"):
        rows = rows_of(b"".join(exports.export(site, manager, name).chunks))
        return {row["id"]: row for row in rows}

    return rows_by_id


@pytest.fixture
def reply(site):
    """Answer the person's next question in `disc`, or skip it with a note. Returns its item."""

    def give(person, label=None, note=""):
        question = ask(site, person, "disc").question
        if label is None:
            answers.skip(site, person, question.id, note)
        else:
            chosen = label if isinstance(label, str) else label[question.item.id]
            answers.answer(site, person, question.id, chosen)
        return question.item

    return give
