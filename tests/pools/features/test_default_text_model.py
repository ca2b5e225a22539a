"""The real encoder of a plain install, from the model hub."""

import os
import shutil
import socket
import subprocess
import sys

import numpy as np
import pytest

from labeler.pools.features.choice import describe, text_vectors
from labeler.pools.features.encoders import models, onnx_text
from labeler.pools.options import ReadOptions
from labeler.pools.read import read_more
from labeler.progress import silent
from tests.pools.features.stored import measured_again
from tests.pools.features.tiny_models import needs_embed, text_model
from tests.pools.files import delimited, noted

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("real_models")]

# No pair shares a word, so word features cannot match them.
TEXTS = [
    "My puppy barks loudly",
    "Shares fell on Wall Street",
    "That dog keeps howling",
    "The stock market dropped sharply after a long and nervous day of trading",
]
GERMAN = ["Meine neue Karte ist noch nicht angekommen", "Wie kann ich die Überweisung stornieren"]
RUSSIAN = ["Я не получил новую карту", "Как отменить перевод"]
CHINESE = ["我还没有收到新的银行卡", "如何取消转账"]
MINILM = "sentence vectors from all-MiniLM-L6-v2"
READ_AND_REPORT = """
import sys
from labeler.pools.options import ReadOptions
from labeler.pools.read import read_pool
pool = read_pool(sys.argv[1], ReadOptions(), lambda step, share: print(step, share))
print(pool.features.shape, pool.notes, "torch" in sys.modules)
"""


def pool_of(texts):
    return delimited([["text"], *([text] for text in texts)])


def test_texts_and_class_names_are_matched_by_meaning(read):
    pool = read(pool_of(TEXTS))
    assert describe(pool.transform) == MINILM
    np.testing.assert_allclose(np.linalg.norm(pool.features, axis=1), 1, atol=5e-4)
    assert (pool.features @ pool.features.T).argsort(axis=1)[:, -2].tolist() == [2, 3, 0, 1]
    names = text_vectors(pool.transform, ["pets", "finance"])
    assert (pool.features @ names.T).argmax(axis=1).tolist() == [0, 1, 0, 1]
    sharing_a_word = read(pool_of([*TEXTS, "My dog sleeps"]))
    assert describe(sharing_a_word.transform) == f"{MINILM}, with word features"


@needs_embed
def test_the_quantized_model_is_close_to_the_original(read):
    original = read(pool_of(TEXTS), model="sentence-transformers/all-MiniLM-L6-v2")
    assert (original.features * read(pool_of(TEXTS)).features).sum(axis=1).min() > 0.98


def test_a_second_reading_encodes_nothing(read, monkeypatch):
    first = read(pool_of(TEXTS))
    monkeypatch.setattr(onnx_text, "text_encoder", None)
    np.testing.assert_array_equal(read(pool_of(TEXTS[::-1])).features, first.features[::-1])


def test_a_copy_in_a_folder_gives_a_text_the_very_same_vector_alone(
    read, save, tmp_path, monkeypatch
):
    pool = read(pool_of(TEXTS))
    shutil.copytree(models.find(models.TEXT_MODEL, silent).folder, tmp_path / "copy")
    monkeypatch.setenv("LABELER_TEXT_MODEL", str(tmp_path / "copy"))
    monkeypatch.setenv("LABELER_CACHE", str(tmp_path / "empty"))
    monkeypatch.setattr(models, "_default_model", None)
    more = read_more(save(pool_of(TEXTS[:1])), ReadOptions(), pool.columns, pool.transform)
    np.testing.assert_array_equal(more.features, pool.features[:1])
    np.testing.assert_array_equal(read(pool_of(TEXTS)).features, pool.features)


def test_every_text_column_counts(read):
    long = "This study reports on many things. " * 200
    rows = [["a", "b"], *([long, text] for text in TEXTS), [TEXTS[0], ""], ["", TEXTS[1]]]
    features = read(delimited(rows), roles={"a": "text", "b": "text"}).features
    assert (features[:4] @ features[4:].T).argmax(axis=1).tolist() == [0, 1, 0, 1]


def test_a_project_can_switch_to_words_and_back(read):
    pool = read(pool_of(TEXTS))
    for model, features in {"words": "word features", "default": MINILM}.items():
        options = ReadOptions(model=model)
        measures = measured_again(pool, options)
        transform = measures.transform
        assert describe(transform) == features


@pytest.mark.parametrize(
    ("texts", "features"),
    [(GERMAN, MINILM), (RUSSIAN, "word features"), (CHINESE, "word features")],
)
def test_other_languages_keep_the_english_model_only_in_its_script(
    read, monkeypatch, texts, features
):
    monkeypatch.setattr(models, "installed", lambda name: False)
    pool = read(pool_of(texts), text_column="text")
    assert describe(pool.transform) == features
    assert noted(pool, "do not look like English")


@needs_embed
def test_other_languages_get_a_multilingual_model_that_is_installed(read, tmp_path, monkeypatch):
    text_model(tmp_path / "polyglot")
    monkeypatch.setenv("LABELER_MULTILINGUAL_MODEL", str(tmp_path / "polyglot"))
    assert "polyglot" in describe(read(pool_of(GERMAN)).transform)
    assert describe(read(pool_of(TEXTS)).transform) == MINILM


def test_the_model_is_fetched_once_and_without_a_network_words_stand_in(save, tmp_path):
    def run(**settings):
        command = [sys.executable, "-c", READ_AND_REPORT, save(pool_of(TEXTS))]
        env = os.environ | {"HF_HUB_CACHE": str(tmp_path / "hub")} | settings
        return subprocess.run(command, env=env, check=True, capture_output=True, text=True).stdout

    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        cut_off = {"HF_ENDPOINT": f"http://127.0.0.1:{deaf.getsockname()[1]}", "no_proxy": "*"}
        assert "(4, 4) ['The model all-MiniLM-L6-v2 could not be fetched" in run(**cut_off)
        fetching = run()
        assert "Fetching the model all-MiniLM-L6-v2 1" in fetching
        assert "(4, 384) [] False" in fetching
        assert "(4, 384) [] False" in run(**cut_off)
