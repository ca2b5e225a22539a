"""The `embed` extra, on the two models that the docs name."""

import re
import shutil
from importlib.util import find_spec

import numpy as np
import pytest
from PIL import Image

from labeler.errors import InputError
from labeler.pools.options import ReadOptions
from labeler.pools.read import read_more
from tests.pools.features.stored import measured_again
from tests.pools.files import delimited, npz, picture, zipped

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not find_spec("transformers"), reason="the embed extra is not installed"),
]

MINILM, DINO = "sentence-transformers/all-MiniLM-L6-v2", "facebook/dinov2-small"
# No pair shares a word, so word features cannot match them.
TEXTS = [
    "My puppy barks loudly",
    "Shares fell on Wall Street",
    "That dog keeps howling",
    "The stock market dropped sharply after a long and nervous day of trading",
]
POOL = delimited([["text"], *([text] for text in TEXTS)])


def nearest(features):
    return np.linalg.norm(features[:, None] - features, axis=2).argsort(axis=1)[:, 1]


def test_texts_are_matched_by_meaning_and_later_ones_alike(read, save):
    pool = read(POOL, model=MINILM)
    assert pool.features.shape == (4, 384)
    assert nearest(pool.features).tolist() == [2, 3, 0, 1]
    alone = save(f"text\n{TEXTS[0]}\n", "more.csv")
    more = read_more(alone, ReadOptions(), pool.columns, pool.transform)
    np.testing.assert_allclose(more.features[0], pool.features[0], atol=5e-4)


def test_a_model_may_be_a_folder_but_not_a_pickle(read, tmp_path):
    import transformers

    folder = tmp_path / "model"
    for loader in (transformers.AutoModel, transformers.AutoTokenizer):
        loader.from_pretrained(MINILM).save_pretrained(folder)
    by_name = read(POOL, model=MINILM).features
    np.testing.assert_allclose(read(POOL, model=str(folder)).features, by_name, atol=1e-6)
    shutil.move(folder / "model.safetensors", folder / "pytorch_model.bin")
    with pytest.raises(InputError, match=r"no file named model\.safetensors"):
        read(POOL, model=str(folder))


def test_a_model_for_the_other_kind_of_item_is_refused(read):
    with pytest.raises(InputError, match="no model for texts"):
        read(POOL, model=DINO)


def test_the_revision_that_was_stored_is_the_one_loaded_later(read, save):
    pool = read(POOL, model=MINILM)
    assert re.fullmatch("[0-9a-f]{40}", str(pool.transform["revision"]))
    withdrawn = pool.transform | {"revision": np.array("0" * 40)}
    with pytest.raises(InputError, match="could not be fetched"):
        read_more(save(POOL), ReadOptions(), pool.columns, withdrawn)


def test_pictures_get_a_model_by_default_which_tells_cars_from_ships(read, data, real_models):
    with np.load(data / "cifar10_automobile_ship.npz") as cifar:
        X, y = cifar["X"][:40], cifar["y"][:40]
    files = zipped({f"{at}.png": picture(Image.fromarray(x)) for at, x in enumerate(X)})
    pool = read(files, model="pixels")
    features = measured_again(pool, ReadOptions(model="default")).features
    assert np.mean(y[nearest(features)] == y) >= 0.95 > np.mean(y[nearest(pool.features)] == y)
    np.testing.assert_array_equal(read(npz(X=X), "pool.npz").features, features)
