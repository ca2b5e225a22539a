"""Encodes pictures with the default model, DINOv2, on onnxruntime, which a plain install has.

Its maker publishes the weights but no ONNX graph, so the graph is built here. The vectors are
those that transformers gives, but for rounding.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from joblib import cpu_count
from PIL import Image

from labeler.pools.features.encoders.models import Model, unit
from labeler.pools.features.encoders.onnx_session import Graph, open_session, read_weights


def _network(weights: dict[str, np.ndarray], config: dict[str, Any], side: int) -> bytes:
    """From one picture's pixels, (1, 3, side, side), to its class token."""
    node, width, patch = Graph(), config["hidden_size"], config["patch_size"]

    def linear(tokens: str, name: str, scale: np.ndarray | int = 1) -> str:
        product = node("MatMul", tokens, weights[f"{name}.weight"].T * scale)
        return node("Add", product, weights[f"{name}.bias"] * scale)

    def normalized(tokens: str, name: str) -> str:
        own = weights[f"{name}.weight"], weights[f"{name}.bias"]
        return node("LayerNormalization", tokens, *own, epsilon=config["layer_norm_eps"])

    def class_token(tokens: str) -> str:
        return node("Gather", tokens, [0], axis=1)

    # The positions were learnt on a finer grid of patches, and are resampled as torch does it.
    positions = weights["embeddings.position_embeddings"]
    learnt, across = config["image_size"] // patch, side // patch
    grid = positions[:, 1:].reshape(1, learnt, learnt, width).transpose(0, 3, 1, 2)
    resampled = node("Resize", grid, "", "", [1, width, across, across], mode="cubic")
    projection = "embeddings.patch_embeddings.projection"
    kernel = weights[f"{projection}.weight"], weights[f"{projection}.bias"]
    patches = node("Add", node("Conv", "pixels", *kernel, strides=[patch, patch]), resampled)
    tokens = node("Transpose", node("Reshape", patches, [1, width, -1]), perm=[0, 2, 1])
    tokens = node("Concat", weights["embeddings.cls_token"] + positions[:, :1], tokens, axis=1)

    for number in range(config["num_hidden_layers"]):
        layer = f"encoder.layer.{number}"
        asking = seen = normalized(tokens, f"{layer}.norm1")
        if number == config["num_hidden_layers"] - 1:  # Nothing reads this layer's other tokens.
            tokens, asking = class_token(tokens), class_token(seen)
        attended = node(
            "MultiHeadAttention",
            linear(asking, f"{layer}.attention.attention.query"),
            linear(seen, f"{layer}.attention.attention.key"),
            linear(seen, f"{layer}.attention.attention.value"),
            domain="com.microsoft",
            num_heads=config["num_attention_heads"],
        )
        first, second = (weights[f"{layer}.layer_scale{at}.lambda1"] for at in (1, 2))
        tokens = node("Add", tokens, linear(attended, f"{layer}.attention.output.dense", first))
        hidden = node("Gelu", linear(normalized(tokens, f"{layer}.norm2"), f"{layer}.mlp.fc1"))
        tokens = node("Add", tokens, linear(hidden, f"{layer}.mlp.fc2", second))
    return node.serialized("pixels", [1, 3, side, side], [normalized(tokens, "layernorm")])


def _pixels(image: Image.Image, settings: dict[str, Any]) -> np.ndarray:
    """The middle of the picture, scaled to the model's shorter edge and standardized."""
    edge, side = settings["size"]["shortest_edge"], settings["crop_size"]["height"]
    size = np.array(image.size)
    scaled = edge * size // size.min()
    # Only the middle is resampled, since the whole of a thin strip could take gigabytes.
    corner = (scaled - side) // 2
    left, top, right, bottom = np.ravel([corner, corner + side] * size / scaled).tolist()
    middle = image.convert("RGB").resize(
        (side, side), settings["resample"], (left, top, right, bottom)
    )
    values = (np.asarray(middle) / 255 - settings["image_mean"]) / settings["image_std"]
    return values.transpose(2, 0, 1)[None].astype(np.float32)


def picture_encoder(model: Model) -> Callable[[list[Image.Image]], np.ndarray]:
    weights = read_weights(model)
    settings = model.settings("preprocessor_config.json")
    network = _network(weights, model.settings("config.json"), settings["crop_size"]["height"])
    session = open_session(network, model.folder)

    def encode_one(image: Image.Image) -> np.ndarray:
        return session.run(None, {"pixels": _pixels(image, settings)})[0].ravel()

    def encode(images: list[Image.Image]) -> np.ndarray:
        with ThreadPoolExecutor(cpu_count()) as threads:
            return unit(np.stack(list(threads.map(encode_one, images))))

    return encode
