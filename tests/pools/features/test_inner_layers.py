"""The inner layers, from the encoder to a pool's measures."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.preprocessing import scale

from labeler.graph.spec import GraphSpec
from labeler.pools.features import texts
from labeler.pools.features.encoders import models, onnx_text, torch_models
from labeler.pools.options import ReadOptions
from labeler.pools.read import read_more
from labeler.progress import silent
from tests.pools.features.tiny_models import TEXTS, needs_embed, onnx_text_model, text_model, unit
from tests.pools.files import delimited

WORDS = " ".join(TEXTS).split()
MANY = [" ".join(row) for row in np.random.default_rng(0).choice(WORDS, (30, 6))]
MEAN = models.TextPooling(["mean"], 16)


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LABELER_CACHE", str(tmp_path / "cache"))


def pool_of(cells):
    return delimited([["text"], *([cell] for cell in cells)])


def summary(layers, extremes_of):
    two = [layers[at] for at in extremes_of]
    parts = [h.mean(0) for h in layers] + [h.max(0) for h in two] + [h.min(0) for h in two]
    return np.concatenate(parts)


@pytest.mark.parametrize(("depth", "kept", "two"), [(3, 1, (1, 2)), (12, 2, (2, 4))])
def test_an_onnx_model_gives_what_enters_its_layers(tmp_path, depth, kept, two):
    states = onnx_text_model(tmp_path, WORDS, depth)
    found = onnx_text.text_encoder(models.find(str(tmp_path), silent), MEAN)(TEXTS)
    expected = [summary(states(text)[:-1:kept], two) for text in TEXTS]
    np.testing.assert_allclose(found.layers, expected, atol=1e-4)
    np.testing.assert_allclose(
        found.sentences, unit([states(t)[-1].mean(0) for t in TEXTS]), 0, 1e-4
    )


@pytest.mark.slow
@needs_embed
def test_a_torch_model_gives_the_same_whatever_the_padding(tmp_path):
    network, tokenizer = text_model(tmp_path)
    found = torch_models.text_encoder(models.find(str(tmp_path), silent), MEAN)(TEXTS)
    entering = [network.embeddings(tokenizer(t, return_tensors="pt").input_ids) for t in TEXTS]
    expected = [summary([states[0].numpy()], (0, 0)) for states in entering]
    np.testing.assert_allclose(found.layers, expected, atol=1e-4)


def test_a_pool_s_layers_are_standardized_and_new_items_get_the_same(read, save, tmp_path):
    states = onnx_text_model(tmp_path / "tiny", WORDS)
    pool = read(pool_of(MANY), model=str(tmp_path / "tiny"), text_column="text")
    expected = unit(scale([summary(states(text)[:-1], (1, 2)) for text in MANY]))
    np.testing.assert_allclose(pdist(pool.layers), pdist(expected), atol=0.02)
    more = read_more(save(pool_of(MANY[3:5])), ReadOptions(), pool.columns, pool.transform)
    joined = pool.followed_by(more.take(slice(1, None)))
    np.testing.assert_allclose(joined.layers[-1], pool.layers[4], atol=1e-3)
    assert joined.geometry(GraphSpec())[0].layers.shape == (31, 30)


def test_a_large_pool_is_encoded_once_and_reduced(read, tmp_path, monkeypatch):
    onnx_text_model(tmp_path / "tiny", WORDS)
    seen, load = [], onnx_text.text_encoder
    monkeypatch.setattr(texts, "_LAYERS_FITTED_ON", 20)
    monkeypatch.setattr(texts, "_LAYER_COMPONENTS", 8)
    monkeypatch.setattr(
        onnx_text, "text_encoder", lambda *model: lambda t: seen.extend(t) or load(*model)(t)
    )
    pool = read(pool_of(MANY), model=str(tmp_path / "tiny"), text_column="text")
    assert (pool.layers.shape, sorted(seen)) == ((30, 8), sorted(MANY))


def test_a_project_from_before_the_layers_keeps_its_features(read, save, tmp_path):
    onnx_text_model(tmp_path / "tiny", WORDS)
    pool = read(pool_of(MANY), model=str(tmp_path / "tiny"), text_column="text")
    stored = {name: array for name, array in pool.transform.items() if "layer" not in name}
    stored["versions"] = np.array([1, 2])
    more = read_more(save(pool_of(MANY[:2])), ReadOptions(), pool.columns, stored)
    np.testing.assert_array_equal(more.features, pool.features[:2])
    assert more.layers is None
