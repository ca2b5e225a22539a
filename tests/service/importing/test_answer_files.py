import pytest

from labeler.errors import InputError
from labeler.service.dispatch import run_now
from labeler.service.items.item_history import item_history
from labeler.service.jobs.work import Request
from labeler.service.quality import curation, effects, measures, review

CROWD = """\
Item,Worker ID,answer
p0,ann,in
p0,bo,in
p0,cy,out
p1,ann,OUT
p2,ann,in
p2,bo,out
p3,ann,
p4,cy,in
p4,CY,out
"""


@pytest.fixture
def bring(site, manager, tmp_path):
    def bring(text):
        (path := tmp_path / "answers.csv").write_text(text)
        return run_now(site, manager, "disc", Request("import-answers"), {"answers": path})

    return bring


def test_any_number_of_answers_label_an_item_for_free_and_only_once(
    site, manager, open_desk, bring
):
    desk = open_desk(answers_per_item=3)
    result = bring(CROWD)
    assert (result["imported_answers"], result["workers"], len(result["notes"])) == (7, 3, 2)
    assert bring(CROWD)["imported_answers"] == 0
    assert (desk.labels, desk.spent) == ({"p0": "in", "p1": "out", "p4": "out"}, 0)
    (tie,) = review.review_queue(site, manager, "disc").entries
    assert [said.person for said in tie.replies] == ["ann (imported)", "bo (imported)"]
    history = item_history(site, manager, "disc", "p0")
    assert (history.standing.source, history.standing.confidence) == ("imported", 0.6667)
    assert history.happenings[2].person == "cy (imported)"

    bring("item,worker,answer\np2,Bo,in\np5,di,in\n")
    assert (desk.labels["p2"], desk.labels["p5"]) == ("in", "in")
    found = measures.quality(site, manager, "disc").annotators
    assert [one.answers for one in found] == [3, 2, 2, 1]


def test_setting_a_worker_aside_does_what_was_shown_first(site, manager, open_desk, bring):
    desk = open_desk()
    bring(CROWD)
    before = desk.labels
    shown = effects.effect_of_setting_aside(site, manager, "disc", "ann (imported)")
    assert desk.labels == before
    assert (shown.answers, shown.labeled_after, shown.lost, shown.tied_after) == (3, 2, 2, 1)
    curation.set_aside(site, manager, "disc", "ann (imported)")
    assert desk.labels == {"p2": "out", "p4": "out"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("item,answer\np0,in\np1,in\n", "a column named 'worker'"),
        ("item,worker,answer\np0,a,in\nq1,a,in\n", "no item with the id 'q1'"),
        ("item,worker,answer\np0,a,in\np1,a,maybe\n", "'maybe'"),
        ("item,worker,answer\np0,a,in\np1,,in\n", "has no worker"),
    ],
)
def test_a_faulty_file_is_refused_whole(open_desk, bring, text, cause):
    desk = open_desk()
    with pytest.raises(InputError, match=cause):
        bring(text)
    assert not desk.labels
