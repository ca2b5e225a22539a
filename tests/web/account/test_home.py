from labeler.service.dispatch import drain
from labeler.service.projects import managing
from labeler.service.simulated.annotator import SimulatedAnnotator


def test_a_first_manager_is_told_how_to_start(client_for, manager):
    assert "No projects yet" in client_for(manager).get("/").text


def test_managers_see_progress_and_verdicts_and_annotators_only_their_projects(
    site, client_for, manager, make_project, make_annotator
):
    make_project("disc")
    make_project("secret")
    annotator = SimulatedAnnotator.join(site, manager, "disc")
    for _ in range(5):
        annotator.step()
    drain(site)

    page = client_for(manager).get("/").text
    assert "<strong>5</strong> of 40 answers" in page
    assert all(text in page for text in ("secret", "Keep going", "Simulated annotator"))

    managing.update_settings(site, manager, "disc", budget=5)
    assert "Needs more budget" in client_for(manager).get("/").text

    page = client_for(make_annotator("ann", "disc")).get("/").text
    assert "disc" in page
    assert not any(text in page for text in ("secret", "Needs more budget", "New project"))


def test_archived_projects_are_folded_away(site, client_for, manager, make_project, make_annotator):
    make_project()
    annotator = make_annotator("ann", "disc")
    managing.set_status(site, manager, "disc", "archived")
    assert "1 archived project" in client_for(manager).get("/").text
    assert "Nothing to label yet" in client_for(annotator).get("/").text
