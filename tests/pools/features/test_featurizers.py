"""The contract that every featurizer keeps."""

import io

import numpy as np
import pytest

from labeler.errors import InputError
from labeler.pools.features.choice import describe, featurizers, text_vectors, versions
from labeler.pools.options import ReadOptions
from labeler.pools.read import read_more, read_pool
from tests.pools.features import tiny_models
from tests.pools.features.tiny_models import IMAGES, TEXTS, needs_embed
from tests.pools.files import delimited, picture, zipped
from tests.pools.kinds.samples import scan, tone, wav

MODELS = {
    "sentences": tiny_models.text_model,
    "vision": tiny_models.picture_model,
    "whisper": tiny_models.sound_model,
}
ROWS = [0, 1, 2, 3]


def pool_file(name, rows):
    if name in ("pixels", "vision"):
        return zipped({f"{at}.png": picture(IMAGES[row]) for at, row in enumerate(rows)}), "p.zip"
    if name in ("spectra", "whisper"):
        sounds = {f"{at}.wav": wav(tone(300 * (row + 1))) for at, row in enumerate(rows)}
        return zipped(sounds), "p.zip"
    if name == "scans":
        return zipped({f"{at}.pdf": scan(row) for at, row in enumerate(rows)}), "p.zip"
    if name in ("words", "sentences"):
        return delimited([["text"], *([TEXTS[row]] for row in rows)]), "p.csv"
    return delimited([["id", "x", "y"], *([f"p{r}", r / 2, r**2 / 4] for r in rows)]), "p.csv"


@pytest.fixture(
    params=[
        pytest.param(name, marks=[pytest.mark.slow, needs_embed] if name in MODELS else [])
        for name in featurizers()
    ]
)
def name(request):
    return request.param


@pytest.fixture
def options(name, save, tmp_path):
    if name in MODELS:
        MODELS[name](tmp_path / "model")
        return ReadOptions(model=str(tmp_path / "model"))
    if name == "embeddings":
        return ReadOptions(embeddings=save("id,e,f\np0,1,2\np1,3,1\np2,0,5\np3,4,4\n", "e.csv"))
    return ReadOptions()


@pytest.fixture
def pool(name, options, save):
    return read_pool(save(*pool_file(name, ROWS)), options)


def test_fitting_gives_the_same_finite_row_for_each_item_every_time(
    name, options, pool, save, tmp_path, monkeypatch
):
    assert versions(pool.transform)[name] == featurizers()[name].version
    assert np.isfinite(pool.features).all() and len(np.unique(pool.features, axis=0)) == len(ROWS)
    monkeypatch.setenv("LABELER_CACHE", str(tmp_path / "empty"))
    again = read_pool(save(*pool_file(name, ROWS)), options)
    np.testing.assert_array_equal(again.features, pool.features)


def test_a_saved_transform_measures_an_item_alike_in_other_company(
    name, options, pool, save, tmp_path, monkeypatch
):
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **pool.transform)
    transform = dict(np.load(io.BytesIO(file.getvalue()), allow_pickle=False))
    monkeypatch.setenv("LABELER_CACHE", str(tmp_path / "empty"))
    later = ReadOptions(embeddings=options.embeddings)
    more = read_more(save(*pool_file(name, [3, 1])), later, pool.columns, transform)
    np.testing.assert_allclose(more.features, pool.features[[3, 1]], atol=5e-4)
    assert describe(transform) == describe(pool.transform) != ""


def test_short_texts_are_placed_as_items_are_where_the_features_are_of_text(name, pool):
    placed = text_vectors(pool.transform, TEXTS[:2])
    if pool.kind == "text":
        np.testing.assert_allclose(placed, pool.features[:2], atol=1e-5)
    else:
        assert placed is None


def test_a_later_version_is_refused(name, options, pool, save):
    later = pool.transform | {"versions": pool.transform["versions"] + 1}
    with pytest.raises(InputError, match="newer labeler"):
        read_more(save(*pool_file(name, [1])), options, pool.columns, later)
