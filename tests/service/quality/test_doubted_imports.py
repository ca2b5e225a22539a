from labeler.service.dispatch import drain
from labeler.service.quality import curation, review
from tests.web.boards import import_labels


def test_a_wrong_imported_label_is_offered_for_review_until_ruled_on(
    site, manager, make_project, tmp_path
):
    truth = make_project(items=100, strategy="s2")
    assert truth["p1"] == "out"
    import_labels(site, tmp_path, truth | {"p1": "in"})
    drain(site)
    worst = review.review_queue(site, manager, "disc", "doubted").entries[0]
    assert (worst.standing.item.id, worst.standing.label, worst.likelier) == ("p1", "in", "out")
    before = review.queue_sizes(site, manager, "disc")["doubted"]
    curation.rule(site, manager, "disc", {"p1": "in"})
    assert review.queue_sizes(site, manager, "disc")["doubted"] == before - 1
