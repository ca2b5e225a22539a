"""`Client`, with a project that asks several questions."""

import pytest

from labeler import Client, InputError
from labeler.service.access import OPERATOR
from labeler.service.dispatch import drain
from labeler.service.people import tokens
from tests.questioned import make_questioned


def test_a_program_answers_every_question_and_names_the_one_that_it_reads(
    site, manager, address, tmp_path
):
    truth = make_questioned(site, tmp_path, items=4)
    with Client(address, tokens.create_token(site, OPERATOR, manager.name)[1]) as client:
        project = client.project("desk")
        project.tell_many({query: truth[query.item.id] for query in project.ask_many(4)})
        drain(site)
        for needs_one in (project.labels, project.advice):
            with pytest.raises(InputError) as refusal:
                needs_one()
            assert refusal.value.code == "question_needed"
        assert project.question("tags").labels() == {id_: truth[id_]["tags"] for id_ in truth}

        assert project.add_question("mood", ["glad", "sad"]).status().classes == ["glad", "sad"]
        project.rename_question("mood", "tone?")
        project.remove_question("topic")
        assert [(one.name, one.labeled) for one in project.questions()] == [
            ("tags", 4),
            ("urgency", 4),
            ("tone?", 0),
        ]
