"""From a text's token vectors to one vector, in the way that the model was trained to."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from labeler.errors import InputError
from labeler.pools.features.encoders.models import Model

# The default model was trained on 256 tokens, and attention costs the square of the length.
_ONNX_TOKENS, _MOST_TOKENS = 256, 512
_MODES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "cls": lambda states: states[0],
    "max": lambda states: states.max(axis=0),
    "mean": lambda states: states.mean(axis=0),
    "mean_sqrt_len": lambda states: states.sum(axis=0) / np.sqrt(len(states)),
    "weightedmean": lambda states: np.average(states, 0, np.arange(1, len(states) + 1)),
    "lasttoken": lambda states: states[-1],
}


def unit(vectors: np.ndarray) -> np.ndarray:
    """At length one, Euclidean distance ranks neighbours as the cosine does."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return (vectors / np.maximum(lengths, 1e-12)).astype(np.float32, copy=False)


def _mode(name: str) -> str:
    return name.removeprefix("pooling_mode_").removesuffix("_tokens").removesuffix("_token")


@dataclass
class TextPooling:
    modes: list[str]
    most_tokens: int
    dense: list[str] = field(default_factory=list)
    """The model's folders that hold layers to follow the pooling."""

    @classmethod
    def of(cls, model: Model) -> "TextPooling":
        """As the model's sentence-transformers settings say. Without any, the mean."""
        modules = [(each["type"], each["path"]) for each in model.settings("modules.json")]
        folder = next((path for kind, path in modules if kind.endswith("Pooling")), "1_Pooling")
        said = model.settings(f"{folder}/config.json")
        flagged = {_mode(key) for key in said if key.startswith("pooling_mode_") and said[key]}
        named = said.get("pooling_mode") or [mode for mode in _MODES if mode in flagged] or "mean"
        modes = [_mode(name) for name in ([named] if isinstance(named, str) else named)]
        if unknown := (flagged | set(modes)) - set(_MODES):
            raise InputError(f"The pooling of {model.name!r} is not supported: {min(unknown)}.")
        dense = [path for kind, path in modules if kind.endswith("Dense")]
        if dense and model.onnx:
            raise InputError(f"{model.name!r} needs its safetensors and labeler's `embed` extra.")
        usual = _ONNX_TOKENS if model.onnx else _MOST_TOKENS
        trained = model.settings("sentence_bert_config.json").get("max_seq_length") or usual
        return cls(modes, min(trained, _MOST_TOKENS), dense)

    def __call__(self, states: np.ndarray) -> np.ndarray:
        """From (tokens, width), without padding, to one vector."""
        return np.concatenate([_MODES[mode](states) for mode in self.modes], dtype=np.float32)
