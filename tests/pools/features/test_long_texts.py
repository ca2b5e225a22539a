"""The whole of a long text counts, and what many items share weighs little."""

import random
from string import ascii_lowercase

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import labeler
from labeler.pools.features.boilerplate import MOST_SENTENCES, Boilerplate
from labeler.pools.features.encoders import onnx_text
from labeler.pools.features.windows import MOST_WINDOWS, Windows
from labeler.pools.options import ReadOptions
from labeler.pools.read import read_more
from tests.pools.features.tiny_models import TEXTS, needs_embed, onnx_text_model, text_model, unit
from tests.pools.files import delimited

RANDOM = random.Random(0)
WORDS = ["".join(RANDOM.choices(ascii_lowercase, k=6)) for _ in range(900)]
FILLING, TELLING = WORDS[:300], WORDS[300:]
STOCK = [" ".join(RANDOM.choices(FILLING, k=RANDOM.randint(3, 20))) + "." for _ in range(40)]
FILLER = " ".join(STOCK)
OWN = [f"What is {' '.join(RANDOM.sample(TELLING, 6))}?" for _ in range(30)]
OWN += [f"Name {' '.join(RANDOM.sample(TELLING, 6))}?" for _ in range(30)]


def shuffled(at):
    return " ".join(random.Random(at).sample(STOCK, 32))


BURIED = {
    "end": lambda at, own: f"{FILLER} {own}",
    "start": lambda at, own: f"{own} {FILLER}",
    "middle": lambda at, own: " ".join([*STOCK[: at % 40], own, *STOCK[at % 40 :]]),
    "stock": lambda at, own: f"{shuffled(at)} {own}",
    "no breaks": lambda at, own: f"{FILLER.replace('.', '')} {own}",
    "blanks": lambda at, own: f"Order {at * 7919} of {WORDS[-at]} {FILLER} {own}",
    "wrapped": lambda at, own: FILLER.replace(f"{FILLING[at]} ", f"{FILLING[at]}\n") + f" {own}",
}


def pool_of(texts):
    return delimited([["text"], *([text] for text in texts)])


def fitted(texts):
    return Boilerplate.fit([[text] for text in texts])


@pytest.fixture
def model(tmp_path, monkeypatch):
    """A tiny model's folder, its vector of a text, and all that it is given to encode."""
    monkeypatch.setenv("LABELER_CACHE", str(tmp_path / "cache"))
    states = onnx_text_model(tmp_path / "tiny", [*WORDS, "What", "is", "Name"], depth=1)
    seen, load = [], onnx_text.text_encoder

    def watched(*settings):
        encode = load(*settings)
        return lambda texts: seen.extend(texts) or encode(texts)

    monkeypatch.setattr(onnx_text, "text_encoder", watched)
    return str(tmp_path / "tiny"), lambda text: unit([states(text)[-1].mean(0)])[0], seen


@pytest.mark.parametrize("way", BURIED)
def test_the_own_part_is_found_wherever_it_lies(way):
    texts = [BURIED[way](at, own) for at, own in enumerate(OWN)]
    boilerplate = Boilerplate.stored(fitted(texts[:50]).to_arrays())
    splits = list(map(boilerplate.split, texts))
    assert [one.own for one in splits] == OWN
    assert [text[slice(*one.spans[0])] for text, one in zip(texts, splits, strict=True)] == OWN
    assert max(one.rest_weight for one in splits) <= 0.61


def test_filler_in_no_order_and_a_script_with_no_spaces_are_seen_through():
    texts = [" ".join([*random.Random(own).choices(FILLING[:50], k=400), own]) for own in OWN]
    assert all(
        one.own.endswith(own) and len(one.own.split()) < 12
        for one, own in zip(map(fitted(texts).split, texts), OWN, strict=True)
    )
    signs = [chr(0x4E00 + at) for at in range(2000)]
    owns = ["".join(random.Random(at).sample(signs[400:], 12)) + "。" for at in range(20)]
    texts = ["".join(signs[:400]) + "。" + own for own in owns]
    assert [one.own for one in map(fitted(texts).split, texts)] == owns


def test_ordinary_texts_stay_whole_though_they_share_a_phrase_or_have_copies():
    texts = [f"The aim of this study is {' '.join(RANDOM.choices(WORDS, k=200))}." for _ in OWN]
    boilerplate = fitted(texts + texts[:1] * 30)
    assert [(one.own, one.rest) for one in map(boilerplate.split, texts)] == [
        (text, "") for text in texts
    ]


def test_where_all_is_shared_the_rarest_part_leads_and_a_form_goes_by_its_blanks():
    texts = [f"{shuffled(at)} {OWN[at % 6]}" for at in range(60)]
    assert [one.own for one in map(fitted(texts).split, texts)] == OWN[:6] * 10
    forms = [f"{FILLER} The verdict is {word} for now. {FILLER}" for word in TELLING[:20]]
    for word, one in zip(TELLING, map(fitted(forms).split, forms), strict=False):
        assert one.is_in_passages and len(one.passages) <= MOST_SENTENCES + 1
        assert [weight for text, weight in one.passages.items() if word in text] == [
            pytest.approx(0.3)
        ]


@given(st.lists(st.sampled_from([*STOCK[:4], *"a1.?\n \x1c猫😀", "\n\n", FILLER]), max_size=12))
def test_any_text_is_split_into_something_to_measure(pieces):
    split = ANY.split(text := "".join(pieces))
    assert bool(split.own.strip()) == bool(text.strip())
    assert 0 <= split.rarity <= 1 and np.isfinite(split.rest_weight)
    assert all(0 < weight < np.inf for weight in split.passages.values())
    assert split.passages or not split.is_in_passages


ANY = fitted([f"{shuffled(at)} {own} {STOCK[0]}" for at, own in enumerate(OWN[:12])])


@pytest.mark.parametrize("count", [256, 257, 1500, 100_000])
def test_windows_fit_and_cover_a_text_from_end_to_end(count):
    words = [f"w{at}" for at in range(count)]
    windows = Windows(lambda text: len(text.split()), 256).of(" ".join(words))
    read = " ".join(windows).split()
    assert max(len(window.split()) for window in windows) <= 256
    assert len(windows) <= MOST_WINDOWS and (len(windows) == 1) == (count == 256)
    assert read == words if count <= 1500 else (read[0], read[-1]) == (words[0], words[-1])


def test_a_buried_text_measures_as_it_does_alone_and_filler_costs_nothing(read, model):
    folder, vector, seen = model
    pool = read(pool_of(f"{FILLER} {own}" for own in OWN), model=folder)
    assert sorted(seen) == sorted(OWN)
    np.testing.assert_allclose(pool.features, list(map(vector, OWN)), atol=5e-4)
    plain = read(pool_of(OWN), model=folder)
    np.testing.assert_allclose(pool.words.toarray(), plain.words.toarray(), atol=1e-6)


def test_stock_sentences_are_encoded_once_and_new_items_measure_alike(read, save, model):
    folder, vector, seen = model
    texts = [f"{shuffled(at)} {own}" for at, own in enumerate(OWN)]
    pool = read(pool_of(texts), model=folder)
    assert len(seen) == len(set(seen)) and set(seen) <= {*OWN, *STOCK}
    assert (pool.features * list(map(vector, OWN))).sum(axis=1).min() > 0.97
    more = read_more(save(pool_of(texts[7:8])), ReadOptions(), pool.columns, pool.transform)
    np.testing.assert_array_equal(more.features, pool.features[7:8])
    np.testing.assert_allclose(more.words.toarray(), pool.words[7:8].toarray())


def test_a_text_that_fits_is_encoded_as_it_is_and_a_longer_one_in_halves(read, model):
    folder, vector, seen = model
    fitting = [f"{' '.join(STOCK[:10])} {own}" for own in OWN]
    pool = read(pool_of([*fitting, long := " ".join(TELLING[:400])]), model=folder)
    halves = sorted(set(seen) - set(fitting), key=long.index)
    assert set(fitting) < set(seen) and (len(halves), "".join(halves)) == (2, long)
    np.testing.assert_allclose(pool.features[-1], unit([sum(map(vector, halves))])[0], atol=5e-4)


@pytest.mark.slow
@needs_embed
def test_a_torch_model_reads_past_its_window_too(read, tmp_path):
    text_model(tmp_path / "bert")
    pool = read(pool_of("call " * 600 + text for text in TEXTS[2:]), model=str(tmp_path / "bert"))
    assert np.abs(pool.features[0] - pool.features[1]).max() > 1e-3


def test_words_count_to_the_very_end(read):
    ends = ["alpha", "omega"] * 2
    texts = [" ".join([*random.Random(at).choices(WORDS, k=4000), ends[at]]) for at in range(4)]
    pool = read(pool_of(texts))
    terms = pool.transform["word_terms"].tobytes().decode().split("\n")
    assert (pool.words.toarray()[:, terms.index("omega")] > 0).tolist() == [0, 1, 0, 1]


def test_features_from_release_2_still_read_only_the_start(read, save, model):
    folder, vector, _ = model
    pool = read(pool_of(OWN), model=folder)
    stored = {name: own for name, own in pool.transform.items() if not name.startswith("shared_")}
    del stored["half_precision"]
    stored["versions"] = np.array([1, 3])
    start = " ".join(TELLING * 5)
    file = save(pool_of(f"{start} {own}" for own in OWN[29:31]))
    more = read_more(file, ReadOptions(), pool.columns, stored)
    np.testing.assert_allclose(more.features, [vector(" ".join(TELLING[:256]))] * 2, atol=1e-4)
    np.testing.assert_allclose(*more.words.toarray(), atol=1e-4)


def test_a_model_file_reads_the_end_of_a_new_text(model, tmp_path):
    texts, truth = [f"{shuffled(at)} {own}" for at, own in enumerate(OWN)], [0] * 30 + [1] * 30
    loop = labeler.ActiveLabeler(texts[5:55], classes=[0, 1], model=model[0])
    for item in range(0, 50, 2):
        loop.tell(item, truth[5 + item])
    loop.model().save(tmp_path / "shipped")
    shipped = labeler.load_model(tmp_path / "shipped")
    assert shipped.predict(texts[:5] + texts[55:]).tolist() == [0] * 5 + [1] * 5
