import io
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import VotingClassifier
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import labeler
from labeler.model_file import archive
from labeler.pools.formats.bundles import bundle_bytes, read_bundle
from tests.model_file.samples import CASES, disc, learnt, learnt_tags, records, tagged, texts

FORMATS = Path(__file__).with_name("formats")


@pytest.fixture(scope="module", params=CASES)
def case(request):
    items, labels = CASES[request.param](400)
    return learnt(items[:300], labels[:300], 100), items[300:], labels[300:]


@pytest.fixture(scope="module")
def table_model():
    items, labels = records(200)
    return learnt(items, labels, 80)


def test_a_saved_model_labels_new_items_as_it_did(case, tmp_path):
    model, items, labels = case
    model.save(tmp_path / "model")
    loaded = labeler.load_model(tmp_path / "model")
    assert (loaded.predict_proba(items) == model.predict_proba(items)).all()
    assert loaded.score(items, labels) > 0.9
    assert loaded.predict(items).dtype.kind == labels.dtype.kind


def test_an_item_s_result_does_not_depend_on_the_others(case):
    model, items, _ = case
    assert model.predict_proba(items[3:4])[0] == pytest.approx(
        model.predict_proba(items)[3], abs=1e-4
    )


def test_scikit_learn_takes_it_for_a_classifier(case):
    model, items, labels = case
    assert is_classifier(model)
    assert log_loss(labels, model.predict_proba(items), labels=model.classes_) < 0.4
    pipeline = make_pipeline(FunctionTransformer(), clone(model)).fit(items, labels)
    assert (pipeline.predict(items) == pickle.loads(pickle.dumps(model)).predict(items)).all()


@pytest.mark.parametrize("voting", ["hard", "soft"])
def test_it_votes_beside_other_classifiers(case, voting):
    model, items, labels = case
    voters = [("ours", model), ("other", DummyClassifier())]
    vote = VotingClassifier(voters, voting=voting, weights=[1, 1e-9]).fit(items, labels)
    assert vote.predict(items).tolist() == model.predict(items).tolist()
    assert vote.n_features_in_ == pd.DataFrame(items).shape[1]


def test_a_vote_on_fewer_classes_than_the_model_s_is_refused(table_model):
    with pytest.raises(labeler.InputError, match="has 3 classes, and y has 2"):
        VotingClassifier([("ours", table_model)]).fit(records(2)[0], ["hot", "small"])


def test_the_model_of_a_project_from_release_1_names_no_featurizers_and_still_predicts(tmp_path):
    sample, items = FORMATS / "1-records.labeler", records(30)[0]
    document, arrays = read_bundle(sample, "model", 1)
    del arrays["features/featurizers"], arrays["features/versions"]
    (tmp_path / "model").write_bytes(bundle_bytes("model", 1, document, arrays))
    found = labeler.load_model(tmp_path / "model").predict_proba(items)
    np.testing.assert_array_equal(found, labeler.load_model(sample).predict_proba(items))


@pytest.mark.parametrize("part", ["roots", "left", "right", "column"])
def test_a_forest_that_points_outside_itself_is_refused(tmp_path, part):
    document, arrays = read_bundle(FORMATS / "1-records.labeler", "model", 1)
    arrays[f"predictor/own/forest/{part}"] += 10**6
    (tmp_path / "model").write_bytes(bundle_bytes("model", 1, document, arrays))
    with pytest.raises(labeler.InputError, match="broken tree"):
        labeler.load_model(tmp_path / "model")


def test_it_says_which_items_are_unlike_the_pool(table_model):
    items = records(900)[0][200:]
    assert table_model.assess(items).unfamiliar.mean() < 0.05
    assert table_model.assess([item | {"a": 40} for item in items]).unfamiliar.all()


def test_a_copy_of_an_answered_item_gets_its_answer():
    points, labels = disc(200)
    odd = np.hypot(*points[:80].T).argmin()
    labels[odd] = 0
    assert learnt(points, labels, 80).predict(points[:80]).tolist() == labels[:80].tolist()


def test_a_table_may_come_in_any_form_with_its_columns_in_any_order(table_model, tmp_path):
    items = records(220)[0][200:]
    frame = pd.DataFrame(items)
    frame.iloc[:, ::-1].assign(remark="none").to_csv(tmp_path / "new.csv", index=False)
    expected = table_model.predict_proba(items)
    for form in (
        frame.set_axis(frame.index + 7),
        frame.to_numpy(),
        pd.DataFrame(frame.to_numpy()),
        frame.to_dict("list"),
    ):
        assert table_model.predict_proba(form) == pytest.approx(expected)
    assert table_model.predict_proba(tmp_path / "new.csv") == pytest.approx(expected)


@pytest.mark.parametrize(
    ("items", "cause"),
    [
        ([{"size": 1}], "has no column 'shade'"),
        (np.zeros((2, 3)), "has 3 values, and the model needs 5"),
        ([], "no items"),
        ("a text", "Texts go in a list"),
        ({"size": 1}, "A single item goes in a list"),
        ([[1, 2], [3]], "same number of values"),
        ([{"size": "big", "shade": "red", "a": 0, "b": 0, "c": 0}], "is not a number"),
    ],
)
def test_items_that_do_not_fit_are_refused(table_model, items, cause):
    with pytest.raises(labeler.InputError, match=cause):
        table_model.predict(items)


def test_the_file_holds_nothing_of_an_ignored_column(tmp_path):
    items, labels = texts(100)
    frame = pd.DataFrame({"text": items, "owner_of_it": "zebulon quist"})
    learnt(frame, labels, 30, ignore_columns=["owner_of_it"]).save(tmp_path / "model")
    held = (tmp_path / "model").read_bytes()
    assert b"cheese" in held
    for secret in ("owner_of_it", "zebulon"):
        assert secret.encode() not in held and secret.encode("utf-32-le") not in held


@pytest.mark.parametrize("sample", sorted(FORMATS.glob("*.labeler")), ids=lambda path: path.stem)
def test_every_released_format_still_gives_its_results(sample):
    expected = json.loads(sample.with_suffix(".json").read_text())
    found = labeler.load_model(sample).predict_proba(expected["items"])
    assert found == pytest.approx(np.array(expected["probabilities"]), abs=1e-3)


def test_a_saved_model_of_tags_gives_each_item_a_list(tmp_path):
    items, tags = tagged(400)
    learnt_tags(items[:300], tags, 150).save(tmp_path / "model")
    model = labeler.load_model(tmp_path / "model")
    found = model.assess(items[300:])
    assert model.multilabel and np.mean([*map(list.__eq__, found.labels, tags[300:])]) > 0.85
    assert model.score(items[300:], tags[300:]) == pytest.approx(found.confidence.mean(), abs=0.07)
    warm = found.probabilities[:, model.classes_.tolist().index("warm")]
    assert ((warm > 0.5) == ["warm" in own for own in tags[300:]]).all()


def test_the_present_format_has_samples():
    found = {path.stem for path in FORMATS.glob(f"{archive.VERSION}-*.labeler")}
    assert found == {f"{archive.VERSION}-{name}" for name in (*CASES, "encoded", "tags")}


def test_other_newer_and_damaged_files_are_refused(tmp_path):
    sample, path = FORMATS / "1-disc.labeler", tmp_path / "model"
    document, arrays = read_bundle(sample, "model", 1)
    with zipfile.ZipFile(pickled := io.BytesIO(sample.read_bytes()), "a") as archive:
        np.save(entry := io.BytesIO(), np.array([{}]), allow_pickle=True)
        archive.writestr("more.npy", entry.getvalue())
    del arrays["predictor/own/weights"]
    for content, cause in [
        (pickle.dumps({}), "no model file"),
        (bundle_bytes("model", 1, {"version": 99}, {}), "newer labeler"),
        (sample.read_bytes()[:5000], "damaged"),
        (bundle_bytes("model", 1, document, arrays), "damaged"),
        (pickled.getvalue(), "need pickle and are never loaded"),
    ]:
        path.write_bytes(content)
        with pytest.raises(labeler.InputError, match=cause):
            labeler.load_model(path)


def test_there_is_no_model_until_two_classes_are_answered():
    with pytest.raises(labeler.InputError, match="two classes"):
        learnt(*disc(50), answers=1)


@pytest.mark.slow
def test_the_text_encoder_travels_in_the_file(real_models, tmp_path, monkeypatch):
    learnt(*texts(60), 20).save(tmp_path / "model")
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", None)
    monkeypatch.setattr("huggingface_hub.model_info", None)
    found = labeler.load_model(tmp_path / "model").assess(["the pizza and pasta", "Tax law"])
    assert (found.labels[0], found.unfamiliar[1]) == ("food", True)
