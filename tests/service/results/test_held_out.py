import io
import json

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.stats import binomtest

from labeler.cli.main import main
from labeler.errors import ConflictError, InputError
from labeler.pools.options import ReadOptions
from labeler.pools.read import read_pool
from labeler.service.access import OPERATOR
from labeler.service.dispatch import create_project, drain
from labeler.service.items import browsing
from labeler.service.jobs import claims, uploads
from labeler.service.jobs.work import Request
from labeler.service.labeling import answers, asking
from labeler.service.projects import exports, predictions
from labeler.service.projects.methods import methods
from labeler.service.projects.settings import ProjectSettings
from labeler.service.results.published import held_out_score
from labeler.service.studies import ordering
from tests.finishing import CLASSES, Campaign, records
from tests.pools.files import rows_of


def held_out(campaign):
    return [row for row, own in enumerate(campaign.exported("labels")) if own["split"] == "test"]


def asked(campaign):
    return [(own["id"], own["phase"]) for own in campaign.exported("answers") if own["query"]]


def score_of(campaign):
    campaign.fit()
    return held_out_score(campaign.site, campaign.project.id)


@pytest.mark.slow
@pytest.mark.parametrize(("strategy", "after"), [("s2-guided", 0), ("s2", 20)])
def test_changing_every_test_answer_changes_no_inferred_label_and_no_query(
    site, tmp_path, manager, strategy, after
):
    runs = []
    for name in ("honest", "flipped"):
        campaign = Campaign(site, tmp_path, name, items=150, strategy=strategy)
        campaign.label_until(lambda own=campaign: own.project.spent >= after, manager)
        campaign.change(test_items=30)
        for row in held_out(campaign):
            campaign.truth[row] = CLASSES[(campaign.truth[row] == "yes") == (name == "honest")]
        campaign.finish(manager)
        others = [row for row in campaign.exported("labels") if row["split"] == "train"]
        model = predictions.current_model(site, OPERATOR, name)
        chances = model.predict_proba(np.load(tmp_path / f"{name}.npy")).tolist()
        runs.append((asked(campaign), others, chances, score_of(campaign), model.about["test"]))
    honest, flipped = runs
    assert honest[:3] == flipped[:3]
    assert any(row["source"] == "inferred" for row in honest[1])
    for good, bad in zip(honest[3:], flipped[3:], strict=True):
        assert good["scored"] == 30 and good["correct"] > 20 and bad["correct"] < 15


def test_the_test_set_is_answered_among_other_questions_within_the_budget(site, tmp_path, manager):
    campaign = Campaign(site, tmp_path, items=200, budget=60, test_items=40, target_accuracy=0.99)
    campaign.label_until(lambda: campaign.project.spent == 30, manager)
    assert "test set still needs" in campaign.advice.reasons[-1]["text"]
    test = [row for row in campaign.exported("labels") if row["split"] == "test"]
    assert len(test) == 40 and {row["source"] for row in test} == {"answered", ""}
    inferred = browsing.least_sure(site, OPERATOR, "pool", limit=200).entries
    assert not {row["id"] for row in test} & {status.item.id for status in inferred}
    for question in asking.ask(site, manager, "pool", hold=30).questions:
        answers.answer(site, manager, question.id, campaign.truth[question.item.row])
    log = [row for row in campaign.exported("answers") if row["event"] == "answer"]
    assert [row["uniform_draw"] for row in log if row["phase"] == "test"] == ["yes"] * 40
    assert {row["uniform_draw"] for row in log if row["phase"] == "bisection"} == {"no"}
    assert len({row["phase"] for row in log[:10]}) > 1

    score = score_of(campaign)
    reference = binomtest(score["correct"], 40).proportion_ci(method="exact")
    assert [score["accuracy"]["low"], score["accuracy"]["high"]] == pytest.approx(list(reference))
    assert sum(one["items"] for one in score["classes"]) == score["scored"] == 40
    assert "A test set of 40 items" in methods(site, OPERATOR, "pool").paragraph


def test_a_later_draw_takes_answered_items_too_and_the_model_forgets_them(site, tmp_path, manager):
    early, late = (Campaign(site, tmp_path, name, items=100) for name in ("early", "late"))
    early.change(test_items=40)
    late.label_until(lambda: late.project.spent == 30, manager)
    late.change(test_items=10)
    late.change(test_items=40)
    assert held_out(late) == held_out(early)
    answered = {int(id_) for id_, _ in asked(late)}
    assert predictions.current_model(site, OPERATOR, "late").about["labels"] == len(
        answered - {*held_out(late)}
    )
    score = score_of(late)
    assert score["scored"] < score["answered"] == len(answered & {*held_out(late)})
    with pytest.raises(ConflictError, match="can only grow"):
        late.change(test_items=39)
    with pytest.raises(InputError, match="at most half"):
        late.change(test_items=51)
    with pytest.raises(InputError, match="at most half"):
        Campaign(site, tmp_path, "small", items=20, test_items=11)


def test_a_pools_own_split_column_survives_an_export(site, tmp_path):
    (pool := tmp_path / "pool.csv").write_text(
        "x,split\n" + "".join(f"{at},fold {at % 2}\n" for at in range(8))
    )
    settings = ProjectSettings(CLASSES, 5, test_items=3)
    create_project(site, OPERATOR, "p", settings, Request("import"), {"pool": pool})
    (export := tmp_path / "export.csv").write_bytes(
        b"".join(exports.export(site, OPERATOR, "p").chunks)
    )
    assert [*records(export.read_text())[0]][3:] == ["x", "pool_split", "confidence", "split"]
    again = read_pool(export, ReadOptions())
    assert [column.name for column in again.columns] == ["x", "split"]
    assert rows_of(again)[0] == ["0", "fold 0"] and again.test_rows.sum() == 3


@pytest.mark.slow
def test_select_model_scores_on_the_test_set_and_picks_without_it(site, tmp_path, manager):
    campaign = Campaign(site, tmp_path, items=80, budget=45, test_items=20, target_accuracy=0.99)
    campaign.label_until(lambda: campaign.project.spent == 45, manager)
    test, truth = held_out(campaign), campaign.truth
    # One is right only on the test set, and the other everywhere else.
    lines = [
        ",".join(
            [
                str(row),
                *(CLASSES[(true == "yes") == right] for right in (row in test, row not in test)),
            ]
        )
        for row, true in enumerate(truth)
    ]
    (file := tmp_path / "predictions.csv").write_text("\n".join(["id,cheat,sound", *lines]))
    (export := tmp_path / "export.csv").write_bytes(
        b"".join(exports.export(site, OPERATOR, "pool").chunks)
    )
    command = ["select-model", str(export), "--predictions", str(file)]
    printed = CliRunner().invoke(main, command, catch_exceptions=False).stdout
    assert "100.0% (83.2% to 100.0%)" in printed
    from_file = json.loads(CliRunner().invoke(main, [*command, "--json"]).stdout)
    upload = uploads.save_upload(site, OPERATOR, file.name, io.BytesIO(file.read_bytes()))
    job = ordering.choose_classifier(site, OPERATOR, "pool", upload.id)
    drain(site)
    for result in (from_file, claims.get_job(site, OPERATOR, "pool", job.id).result):
        scores = [
            (one["name"], one["answered_error"], one["test"]["correct"])
            for one in result["candidates"]
        ]
        assert scores == [("sound", 0, 0), ("cheat", 1, 20)]
