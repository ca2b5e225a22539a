"""Runs the encoder of a Whisper model on onnxruntime, which a plain install has.

Its maker publishes the weights but no ONNX graph, so the graph is built here. Whisper pads each
clip to 30 seconds. This graph takes a clip as long as it is, which costs that much less.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from labeler.errors import InputError
from labeler.pools.features.encoders.models import Model
from labeler.pools.features.encoders.onnx_session import Graph, open_session, read_weights
from labeler.pools.kinds.sound.spectra import BANDS


def _network(weights: dict[str, np.ndarray], config: dict[str, Any]) -> bytes:
    """From a spectrogram, (1, BANDS, frames), to the states before each layer and after all."""
    node = Graph()

    def linear(tokens: str, name: str) -> str:
        product = node("MatMul", tokens, weights[f"{name}.weight"].T)
        bias = weights.get(f"{name}.bias")
        return product if bias is None else node("Add", product, bias)

    def normalized(tokens: str, name: str) -> str:
        own = weights[f"{name}.weight"], weights[f"{name}.bias"]
        return node("LayerNormalization", tokens, *own, epsilon=1e-5)

    tokens = "spectrogram"
    for stride in (1, 2):
        kernel = weights[f"conv{stride}.weight"], weights[f"conv{stride}.bias"]
        tokens = node("Gelu", node("Conv", tokens, *kernel, pads=[1, 1], strides=[stride]))
    states = [tokens := node("Transpose", tokens, perm=[0, 2, 1])]
    count = node("Shape", tokens, start=1, end=2)
    tokens = node("Add", tokens, node("Slice", weights["embed_positions.weight"], [0], count))

    for number in range(config["encoder_layers"]):
        layer = f"layers.{number}"
        seen = normalized(tokens, f"{layer}.self_attn_layer_norm")
        attended = node(
            "MultiHeadAttention",
            *(linear(seen, f"{layer}.self_attn.{part}_proj") for part in "qkv"),
            domain="com.microsoft",
            num_heads=config["encoder_attention_heads"],
        )
        tokens = node("Add", tokens, linear(attended, f"{layer}.self_attn.out_proj"))
        hidden = linear(normalized(tokens, f"{layer}.final_layer_norm"), f"{layer}.fc1")
        tokens = node("Add", tokens, linear(node("Gelu", hidden), f"{layer}.fc2"))
        states.append(tokens)
    states[-1] = normalized(tokens, "layer_norm")
    return node.serialized("spectrogram", [1, BANDS, "frames"], states)


def layer_states(model: Model) -> Callable[[np.ndarray], np.ndarray]:
    """A function from `log_mel` to (layers + 1, half as many frames, width)."""
    config = model.settings("config.json")
    if (config.get("model_type"), config.get("num_mel_bins")) != ("whisper", BANDS):
        raise InputError(f"{model.name!r} is no Whisper model of {BANDS} bands, which sound needs.")
    stored = read_weights(model, "model.encoder.") or read_weights(model, "encoder.")
    weights = {name: values.astype(np.float32) for name, values in stored.items()}
    session = open_session(_network(weights, config), model.folder)

    def run(bels: np.ndarray) -> np.ndarray:
        return np.concatenate(session.run(None, {"spectrogram": (bels[None] + 4) / 4}))

    return run
