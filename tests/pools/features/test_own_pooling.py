"""Each family of models gives its own summary of an item, checked on tiny random ones."""

import json

import numpy as np
import pytest

from labeler.errors import InputError
from labeler.model_file.archive import with_featurizers
from labeler.pools.options import ReadOptions
from labeler.pools.read import read_more
from tests.pools.features.tiny_models import (
    PHOTOS,
    TEXTS,
    needs_embed,
    picture_model,
    text_model,
    unit,
)
from tests.pools.files import delimited, npz

pytestmark = [pytest.mark.slow, needs_embed]

POOL = delimited([["text"], *([text] for text in TEXTS)])
OWN_OUTPUT = {
    "ViT": lambda network, pixels: network(pixels).pooler_output,
    "ViT classifier": lambda network, pixels: network.vit(pixels).last_hidden_state[:, 0],
    "Swin": lambda network, pixels: network(pixels).pooler_output,
    "ResNet": lambda network, pixels: network(pixels).pooler_output,
    "CLIP": lambda network, pixels: network.visual_projection(network.vision_model(pixels)[1]),
    "SigLIP": lambda network, pixels: network.vision_model(pixels).pooler_output,
}


def states(network, tokenizer, texts=TEXTS):
    return [network(**tokenizer(text, return_tensors="pt"))[0][0].numpy() for text in texts]


@pytest.mark.parametrize("family", OWN_OUTPUT)
def test_pictures_are_pooled_as_their_model_does(read, tmp_path, family):
    expected = OWN_OUTPUT[family](*picture_model(tmp_path / "model", family))
    pool = read(npz(X=PHOTOS), "pool.npz", model=str(tmp_path / "model"))
    np.testing.assert_allclose(pool.features, unit(expected), atol=5e-4)


@pytest.mark.parametrize(
    ("settings", "pooled"),
    [
        (None, lambda own: own.mean(axis=0)),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda own: own[0]),
        ({"pooling_mode_lasttoken": True}, lambda own: own[-1]),
        ({"pooling_mode": "max"}, lambda own: own.max(axis=0)),
    ],
)
def test_texts_are_pooled_as_their_model_asks(read, tmp_path, settings, pooled):
    expected = [pooled(own) for own in states(*text_model(tmp_path / "model", settings))]
    pool = read(POOL, model=str(tmp_path / "model"))
    np.testing.assert_allclose(pool.features, unit(expected), atol=5e-4)


def test_a_layer_after_the_pooling_is_applied(read, tmp_path):
    from safetensors.numpy import save_file

    folder, weight = tmp_path / "model", np.random.default_rng(0).normal(0, 0.2, (5, 16))
    means = np.array([own.mean(axis=0) for own in states(*text_model(folder))])
    (folder / "modules.json").write_text(json.dumps([{"type": "models.Dense", "path": "2_Dense"}]))
    (folder / "2_Dense").mkdir()
    save_file({"linear.weight": weight}, folder / "2_Dense" / "model.safetensors")
    expected = unit(np.tanh(means @ weight.T))
    np.testing.assert_allclose(read(POOL, model=str(folder)).features, expected, atol=5e-4)


def test_release_1s_projects_keep_the_pooling_that_they_were_made_with(read, save, tmp_path):
    def added(content, name, folder, **options):
        stored = {"method": np.array("model"), "model": np.array(str(folder))}
        stored = with_featurizers(stored, of_pictures=name.endswith(".npz"))
        columns = read(content, name, **options).columns
        return read_more(save(content, name), ReadOptions(), columns, stored).features

    network, pixels = picture_model(tmp_path / "swin", "Swin")
    expected = unit(network(pixels).last_hidden_state[:, 0])
    np.testing.assert_allclose(
        added(npz(X=PHOTOS), "p.npz", tmp_path / "swin"), expected, atol=1e-5
    )

    model = text_model(tmp_path / "bert", {"pooling_mode_lasttoken": True})
    expected = unit([own.mean(axis=0) for own in states(*model, [f"{t}\nnow" for t in TEXTS])])
    content = delimited([["a", "b"], *([text, "now"] for text in TEXTS)])
    features = added(content, "p.csv", tmp_path / "bert", roles={"a": "text", "b": "text"})
    np.testing.assert_allclose(features, expected, atol=1e-5)


def test_a_folder_whose_model_has_changed_is_not_mixed_into_a_project(read, save, tmp_path):
    text_model(tmp_path / "model")
    pool = read(POOL, model=str(tmp_path / "model"))
    text_model(tmp_path / "model", seed=1)
    with pytest.raises(InputError, match="has changed since"):
        read_more(save(POOL), ReadOptions(), pool.columns, pool.transform)
