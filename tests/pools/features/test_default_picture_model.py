"""The real picture encoder of a plain install, from the model hub."""

import shutil

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_sample_images

import labeler
from labeler.errors import InputError
from labeler.pools.features.encoders import dinov2, models, torch_models
from labeler.pools.options import ReadOptions
from labeler.pools.read import read_more
from labeler.progress import silent
from tests.pools.features.tiny_models import needs_embed
from tests.pools.files import npz

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("real_models")]

TEMPLE, FLOWER = load_sample_images().images
PHOTOS = np.stack([TEMPLE, FLOWER])


@pytest.fixture(autouse=True)
def _own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("LABELER_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def no_torch(monkeypatch):
    for module in (models, torch_models):
        monkeypatch.setattr(module, "has_torch", lambda: False)


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(models.find(models.PICTURE_MODEL, silent).folder, tmp_path / "copy")


@needs_embed
def test_the_vectors_are_those_of_transformers_for_any_shape_of_picture():
    arrays = TEMPLE, FLOWER[:, 100:401], FLOWER[::13, ::20], TEMPLE[..., 0], TEMPLE[200:209]
    images = [Image.fromarray(array) for array in arrays]
    model = models.find(models.PICTURE_MODEL, silent)
    theirs = torch_models.picture_encoder(model, own_pooling=True)(images)
    ours = dinov2.picture_encoder(model)(images)
    assert (ours * theirs).sum(axis=1).min() > 0.9999
    for_a_card = torch_models.default_picture_encoder(model)(images)
    assert (ours * for_a_card).sum(axis=1).min() > 0.999


@needs_embed
def test_a_project_that_torch_measured_takes_more_pictures_without_it(
    read, save, monkeypatch, request, tmp_path
):
    with monkeypatch.context() as patch:
        patch.setattr(torch_models, "has_graphics_card", lambda: True)
        patch.setattr(dinov2, "picture_encoder", None)
        pool = read(npz(X=PHOTOS), "pool.npz")
    request.getfixturevalue("no_torch")
    monkeypatch.setenv("LABELER_CACHE", str(tmp_path / "empty"))
    more = read_more(save(npz(X=PHOTOS), "more.npz"), ReadOptions(), pool.columns, pool.transform)
    assert (more.features * pool.features).sum(axis=1).min() > 0.99


def test_a_model_file_predicts_from_a_copy_of_the_weights_with_no_hub(
    no_torch, copy, monkeypatch, tmp_path
):
    crops = [photo[60:360, at : at + 300] for at in (120, 160, 200) for photo in PHOTOS]
    loop = labeler.ActiveLabeler(np.stack(crops[:4]), ["temple", "flower"])
    for row in range(4):
        loop.tell(row, ["temple", "flower"][row % 2])
    loop.model().save(tmp_path / "model")
    monkeypatch.setenv("LABELER_PICTURE_MODEL", str(copy))
    monkeypatch.setattr(models, "_default_model", None)
    predicted = labeler.load_model(tmp_path / "model").predict(np.stack(crops[4:]))
    assert list(predicted) == ["temple", "flower"]


def test_only_an_unchanged_copy_is_run_as_the_default_model(no_torch, copy, read):
    by_name = read(npz(X=PHOTOS), "pool.npz").features
    np.testing.assert_array_equal(read(npz(X=PHOTOS), "p.npz", model=str(copy)).features, by_name)
    (copy / "preprocessor_config.json").write_text("{}")
    with pytest.raises(InputError, match="needs labeler's `embed` extra"):
        read(npz(X=PHOTOS), "pool.npz", model=str(copy))
