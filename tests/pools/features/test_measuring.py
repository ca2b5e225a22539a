"""Word weights, mixed columns, rounding, copies, and what release 1 stored."""

import numpy as np
import pytest
from PIL import Image
from sklearn.feature_extraction.text import TfidfVectorizer

from labeler.errors import InputError
from labeler.model_file.archive import with_featurizers
from labeler.pools.features.choice import (
    default_features_note,
    describe,
    text_vectors,
)
from labeler.pools.features.encoders import models
from labeler.pools.features.featurizer import Source
from labeler.pools.features.fingerprints import content_groups
from labeler.pools.features.measuring import Measurer, measures_by
from labeler.pools.features.words import word_weights
from labeler.pools.items import settle_roles
from labeler.pools.opening import open_items
from labeler.pools.options import ReadOptions
from labeler.progress import silent
from tests.pools.features.stored import measured_again
from tests.pools.features.tiny_models import IMAGES, PHOTOS, TEXTS, unit
from tests.pools.files import delimited, noted, npz, picture, zipped

TEXT_POOL = delimited([["text"], *([text] for text in TEXTS)])
TWO_TEXTS = {"title": "text", "abstract": "text"}


@pytest.fixture
def opened(save):
    def opened(content, name="pool.csv", **chosen):
        options = ReadOptions(**chosen)
        items = open_items(save(content, name), options, silent)
        settle_roles(items, options)
        return items, [str(row) for row in range(len(items.table))], options

    return opened


@pytest.fixture
def fitted(opened):
    def fitted(*file, **chosen):
        items, ids, options = opened(*file, **chosen)
        measures = Measurer(items, ids, options, silent).fit()
        return items, measures.features, measures.transform

    return fitted


def test_word_weights_are_scikit_learns_tf_idf_of_words_pairs_and_pieces(fitted):
    texts = [*TEXTS, "now now now a prize"]
    items, _, transform = fitted(delimited([["text"], *([text] for text in texts)]))
    counter = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True, token_pattern=r"\w+")
    weights = word_weights(items, transform)
    assert weights.dtype == np.float32
    pieces = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4), min_df=2, sublinear_tf=True)
    both = np.hstack([each.fit_transform(texts).toarray() for each in (counter, pieces)])
    np.testing.assert_allclose(weights.toarray(), both / 2**0.5, atol=1e-6)
    fewer = word_weights(items, transform | {"terms_per_text": np.array(4)})
    assert fewer.toarray().astype(bool).sum(axis=1).tolist() == [4] * len(texts)


def test_pieces_weigh_as_much_of_a_text_as_they_are_taken_from(fitted):
    items, _, transform = fitted(
        delimited([["text"], *(["tea time " * 155 + end] for end in ("again", "later"))])
    )
    word_count = len(transform["word_idf"])
    words, pieces = np.split(word_weights(items, transform).toarray()[0], [word_count])
    assert np.linalg.norm(pieces) / np.linalg.norm(words) == pytest.approx(280 / 1400)


def test_the_vocabulary_keeps_the_commonest_terms_and_a_table_has_none(fitted, monkeypatch):
    monkeypatch.setattr("labeler.pools.features.words._MOST_TERMS", 3)
    assert fitted(TEXT_POOL)[2]["word_terms"].tobytes() == b"at\ndinner\nnow"
    items, _, transform = fitted("x,y\n1,2\n3,5\n")
    assert word_weights(items, transform) is None


def test_a_text_column_counts_behind_a_very_long_one_and_beside_an_empty_one(fitted):
    long = "and so on " * 3000
    rows = [list(TWO_TEXTS), [long, "rain"], [long, "gears"], ["soil", ""], ["", "bolts"]]
    items, features, transform = fitted(delimited(rows + rows[1:]), roles=TWO_TEXTS)
    assert len(np.unique(features.round(3), axis=0)) == 4
    assert len(np.unique(word_weights(items, transform).toarray(), axis=0)) == 4


def test_neither_text_nor_numbers_drown_the_other(fitted):
    numbers = np.random.default_rng(0).normal(0, 1000, (4, 9)).round(1).tolist()
    header = ["text", "city", *"abcdefghi"]
    rows = [header, *([t, c, *n] for t, c, n in zip(TEXTS, "xyxy", numbers, strict=True))]
    roles = dict.fromkeys(header, "number") | {"text": "text", "city": "category"}
    _, features, transform = fitted(delimited(rows), roles=roles)
    assert features[:, :11].var(axis=0).sum() == pytest.approx(features[:, 11:].var(axis=0).sum())
    placed = text_vectors(transform, TEXTS[:1])
    assert not placed[0, :11].any()
    np.testing.assert_allclose(placed[0, 11:], features[0, 11:], atol=1e-6)
    assert describe(transform) == "word features, with 9 numbers and 1 category column"


def spread_of(read, values):
    rows = [["x", "v"], *([at / 2, str(value)] for at, value in enumerate(values))]
    return read(delimited(rows), roles={"v": "number"}).features[:, 1].std()


SHARES = np.random.default_rng(0).dirichlet(np.ones(7), 50)
NOISE = np.random.default_rng(1).random(50)


@pytest.mark.parametrize(
    "values",
    [
        SHARES.sum(axis=1),
        (SHARES * 1e18).sum(axis=1),
        SHARES.astype(np.float32).sum(axis=1),
        SHARES.sum(axis=1) - 1,
        [0.999999999999999, 1, 1.00000000000001],
    ],
)
def test_a_column_that_is_constant_but_for_rounding_stays_constant(read, values):
    assert len(set(values)) > 1
    assert spread_of(read, values) < 1e-6


@pytest.mark.parametrize(
    "values",
    [
        NOISE * 1e-9,
        (NOISE * 9).round() * 1e-19,
        1.8e9 + NOISE,
        10**15 + np.arange(50) % 7,
        52.52 + NOISE * 1e-5,
        [1e6, 1e6 + 0.5],
    ],
)
def test_tiny_readings_and_large_offsets_still_count(read, values):
    assert spread_of(read, values) == pytest.approx(1, rel=0.01)


def firsts(fingerprints):
    """For each item, the first one with its content."""
    return [fingerprints.tolist().index(own) for own in fingerprints.tolist()]


def test_texts_are_copies_only_if_they_are_the_same_column_by_column(fitted):
    long = "word " * 5000
    cells = [("call 5550101", ""), ("call 5550199", ""), (long + "a", ""), (long + "b", "")]
    cells += [("", "call 5550101"), ("call 5550101", "")]
    found = content_groups(*fitted(delimited([list(TWO_TEXTS), *cells]), roles=TWO_TEXTS))
    assert firsts(found) == [0, 1, 2, 3, 4, 0]


def test_rows_are_copies_by_value_with_rare_categories_and_gaps_told_apart(fitted):
    roles = {"x": "number", "kind": "category"}
    rows = [["x", "kind"], *([2, f"k{n}"] for n in range(60)), ["", "k0"], ["2.0", "K0"]]
    found = content_groups(*fitted(delimited(rows), roles=roles))
    assert firsts(found) == [*range(61), 0]
    later = content_groups(*fitted("x,kind\nNA,k0\n2,k59\n", roles=roles))
    assert later.tolist() == found[[60, 59]].tolist()


def test_pictures_are_copies_by_every_pixel_and_arrays_by_every_number(fitted):
    plain, dotted = (Image.new("RGB", (800, 800), "grey") for _ in range(2))
    dotted.putpixel((5, 5), (129, 128, 128))
    files = {"a.png": picture(plain), "b.png": picture(dotted), "c.bmp": picture(plain, form="bmp")}
    assert firsts(content_groups(*fitted(zipped(files), "pool.zip"))) == [0, 1, 0]
    assert firsts(content_groups(*fitted(npz(X=PHOTOS[[0, 1, 0]]), "pool.npz"))) == [0, 1, 0]
    signed = np.array([[0.0, 1], [-0.0, 1], [1e-300, 1]])
    assert firsts(content_groups(*fitted(npz(X=signed), "pool.npz"))) == [0, 0, 2]


def test_with_own_embeddings_both_vector_and_text_decide(fitted, save):
    vectors = save(npz(X=np.array([[1, 2], [1, 2], [1, 3], [1, 2]])), "vectors.npz")
    pool = fitted("text\nsome words\nother words\nsome words\nsome words\n", embeddings=vectors)
    assert firsts(content_groups(*pool)) == [0, 1, 2, 0]


def test_release_1s_word_features_are_applied_as_they_were(opened):
    axes, idf = np.float32([[1, 0], [0, 1], [1, 1]]), np.float32([1, 2, 3])
    stored = {"method": "columns", "fill": [1], "center": [1.0], "scale": [2.0], "levels": "[]"}
    stored |= {"terms": list(b"0000\ncall\nnow"), "idf": idf, "axes": axes, "width": 3}
    transform = {key: np.array(value) for key, value in stored.items()}
    transform["terms"] = transform["terms"].astype(np.uint8)
    transform = with_featurizers(transform, of_pictures=False)
    rows = [[*TWO_TEXTS, "x"], ["Call 1234", "call", 5], ["now" + " so" * 7000, "call", 1]]
    items, ids, options = opened(delimited(rows), roles=TWO_TEXTS | {"x": "number"})
    words = unit(np.array([[1, 1 + np.log(2), 0], [0, 0, 1]]) * idf @ axes)
    features = measures_by(Source(items, ids, options, silent), transform).features
    np.testing.assert_allclose(features, np.column_stack([[2, 0], words]), atol=1e-6)
    assert word_weights(items, transform) is None


def test_release_1s_pixel_features_are_applied_as_they_were(opened):
    axes, mean = np.random.default_rng(0).random((3072, 2)), np.full(3072, 0.5)
    transform = {"method": np.array("pixels"), "axes": axes, "mean": mean, "width": np.array(2)}
    transform = with_featurizers(transform, of_pictures=True)
    files = zipped({f"{at}.png": picture(image) for at, image in enumerate(IMAGES)})
    items, ids, options = opened(files, "pool.zip")
    features = measures_by(Source(items, ids, options, silent), transform).features
    np.testing.assert_allclose(features, (PHOTOS.reshape(4, -1) / 255 - mean) @ axes, atol=1e-4)


def test_without_the_model_photos_get_pixels_and_a_note_and_grey_stacks_no_note(
    read, opened, real_models, monkeypatch
):
    monkeypatch.setattr(models, "_cached", lambda *wanted: None)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    pool = read(npz(X=PHOTOS), "pool.npz")
    assert pool.features.tolist() == PHOTOS.reshape(4, -1).tolist()
    assert noted(pool, "dinov2-small could not be fetched")
    items, _, options = opened(npz(X=PHOTOS), "pool.npz")
    assert "dinov2-small will be fetched" in default_features_note(items, options)
    assert not noted(read(npz(X=PHOTOS[..., 0]), "pool.npz"), "dinov2")


@pytest.mark.parametrize("model", ["pixels", "default"])
def test_stored_grey_digits_can_be_switched_to_pixels(read, real_models, model):
    pool = read(npz(X=PHOTOS[..., 0]), "pool.npz")
    assert pool.features.shape == (4, 1024)
    measures = measured_again(pool, ReadOptions(model=model))
    features, transform = measures.features, measures.transform
    assert (len(features), describe(transform)) == (4, "the pictures' pixels")


def test_words_can_be_chosen_and_a_wrong_choice_is_named(read, real_models, tmp_path):
    assert describe(read(TEXT_POOL, model="words").transform) == "word features"
    with pytest.raises(InputError, match="Texts have no pixels"):
        read(TEXT_POOL, model="pixels")
    with pytest.raises(InputError, match="There is no folder"):
        read(TEXT_POOL, model=str(tmp_path / "absent"))
    with pytest.raises(InputError, match="neither a folder nor the name of a model"):
        read(TEXT_POOL, model="the best one")


def test_a_large_table_is_kept_in_single_precision_unless_an_outlier_needs_more(read, monkeypatch):
    monkeypatch.setattr("labeler.pools.features.tables._ROWS_IN_FULL", 100)
    values = np.random.default_rng(0).normal(size=(200, 2)).round(6)
    plain = read(delimited([["x", "y"], *values.tolist()])).features
    assert plain.dtype == np.float32
    np.testing.assert_allclose(plain, (values - values.mean(0)) / values.std(0), atol=1e-6)
    values[7, 1] = 1e9
    assert len(np.unique(read(delimited([["x", "y"], *values.tolist()])).features[:, 1])) == 200
