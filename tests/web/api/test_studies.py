import json

import pytest

STUDIES = "POST /projects/disc/studies"


def test_the_classifier_that_is_right_is_chosen_and_its_predictions_exported(boss, truth):
    lines = "".join(f"{id_},{label},out\n" for id_, label in truth.items())
    study = {"predictions": boss.upload("models.csv", "id,right,lazy\n" + lines)}
    assert "two classes" in boss.refused(f"{STUDIES}/select-model", study, 409)
    boss.label(truth, 20)
    job = boss.finish(f"{STUDIES}/select-model", study)
    assert job["state"] == "done"
    chosen = boss.send("GET", f"/projects/disc/jobs/{job['id']}/predictions?format=jsonl")
    assert {row["id"]: row["label"] for row in map(json.loads, chosen.text.splitlines())} == truth
    again = boss.finish(
        "POST /projects/disc/labels", {"labels": boss.upload("best.jsonl", chosen.text)}
    )
    assert again["result"]["imported_labels"] == 0


@pytest.mark.slow
def test_a_kernel_is_chosen_from_the_answers(boss, truth):
    boss.label(truth, 30)
    result = boss.finish(f"{STUDIES}/select-kernel", {"estimate": "answered"})["result"]
    assert result["rbf_scale"] > 0
    assert (result["estimate"], result["answered"]) == ("answered", 30)


def test_a_plan_is_the_one_that_the_library_makes(boss, truth):
    from labeler.studies.bounds import plan_budget

    assert "Assumption 2" in boss.refused(f"{STUDIES}/plan", {"tau": 0.5, "w": 1})
    job = boss.finish(f"{STUDIES}/plan", {"tau": 0.5, "delta": 0.1})
    assert job["result"] == json.loads(json.dumps(plan_budget(0.5, delta=0.1).to_dict()))
    boss(f"GET /projects/disc/jobs/{job['id']}/predictions", expect=404)
