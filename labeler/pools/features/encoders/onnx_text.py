"""Encodes texts with onnxruntime and tokenizers, which a plain install has."""

import json
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from joblib import cpu_count

from labeler.errors import InputError
from labeler.pools.features.encoders.inner_layers import (
    EncodedTexts,
    evenly_spaced,
    layer_inputs,
    summary,
)
from labeler.pools.features.encoders.models import Model, TextPooling, unit
from labeler.pools.features.encoders.onnx_session import open_session
from labeler.pools.limits import MAX_WINDOW_CHARACTERS

_LETTERS = re.compile(r"[^\W\d_]+")
_ADDRESS = re.compile(r"\S*(?:://|@)\S*")
_CHARACTERS_TO_JUDGE_BY = 300


def _tokenizer(model: Model, most_tokens: int) -> Any:
    from tokenizers import Tokenizer

    # Set in its JSON, which is the same in every version of the library.
    cut = {"max_length": most_tokens, "stride": 0, "strategy": "LongestFirst", "direction": "Right"}
    settings = model.settings("tokenizer.json") | {"truncation": cut, "padding": None}
    try:
        return Tokenizer.from_str(json.dumps(settings))
    except Exception as error:  # The library raises nothing narrower.
        raise InputError(f"The tokenizer of {model.name!r} cannot be read: {error}") from None


def token_counter(model: Model) -> Callable[[str], int]:
    # No token is shorter than a byte, so this cuts no text that could be a window.
    tokenizer = _tokenizer(model, 4 * MAX_WINDOW_CHARACTERS)
    return lambda text: len(tokenizer.encode(text))


def letters_per_token(model: Model, texts: list[str]) -> float | None:
    """How well the model knows the texts' language: it cuts foreign words into short pieces.

    0 for texts without letters, and None for a model that has no tokenizer.json to ask.
    """
    if not (model.folder / "tokenizer.json").is_file():
        return None
    tokenizer = _tokenizer(model, _CHARACTERS_TO_JUDGE_BY)
    letters = tokens = 0
    for text in texts:
        words = " ".join(_LETTERS.findall(_ADDRESS.sub(" ", text[:_CHARACTERS_TO_JUDGE_BY])))
        found = tokenizer.encode(words, add_special_tokens=False)
        letters += len(words) - words.count(" ")
        for token, (start, end) in zip(found.tokens, found.offsets, strict=True):
            tokens += end - start if token in ("[UNK]", "<unk>") else 1
    return letters / tokens if tokens else 0


def _session(model: Model) -> tuple[Any, list[str]]:
    """The model with its inner layers declared as further outputs, and their names."""
    import onnx

    path = model.folder / model.onnx
    try:
        network = onnx.load(path, load_external_data=False)
        layers = evenly_spaced(layer_inputs(network.graph))
        network.graph.output.extend(onnx.ValueInfoProto(name=name) for name in layers)
        return open_session(network.SerializeToString(), path.parent), layers
    except Exception as error:  # Its errors share no narrower base.
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"{model.name!r} is no usable model for texts: {cause}") from None


def text_encoder(model: Model, pooling: TextPooling) -> Callable[[list[str]], EncodedTexts]:
    tokenizer, (session, layers) = _tokenizer(model, pooling.most_tokens), _session(model)
    wanted = [given.name for given in session.get_inputs()]
    own = (made for made in session.get_outputs() if made.name not in layers)
    tokens_out = [made.name for made in own if len(made.shape) == 3][:1]
    if not tokens_out or set(wanted) - {"input_ids", "attention_mask", "token_type_ids"}:
        raise InputError(f"{model.name!r} is no model for texts.")

    def encode_one(text: str) -> tuple[np.ndarray, np.ndarray]:
        # Never in batches: a quantized model rounds by the range of its whole input, so that a
        # text's neighbours move its vector by an eighth of its length. Nor are batches faster.
        found = tokenizer.encode(text[:MAX_WINDOW_CHARACTERS]).ids
        ids = np.array([found or [0]], np.int64)  # Some tokenizers make no token of nothing.
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        last, *inner = session.run(tokens_out + layers, {name: inputs[name] for name in wanted})
        return pooling(last[0]), summary([layer.reshape(ids.size, -1) for layer in inner])

    def encode(texts: list[str]) -> EncodedTexts:
        with ThreadPoolExecutor(cpu_count()) as threads:
            sentences, summaries = zip(*threads.map(encode_one, texts), strict=True)
        return EncodedTexts(unit(np.stack(sentences)), np.stack(summaries))

    return encode
