"""Features from a pretrained model, with the `embed` extra.

Only safetensors weights are loaded, and no code that comes with a model is run.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from labeler.errors import InputError
from labeler.pools.pictures.images import PictureSource
from labeler.progress import Progress

_BATCH = 32
_MOST_TOKENS = 512
_PICTURE_SIDE = 640


@contextmanager
def _using(name: str, purpose: str) -> Iterator[tuple[Any, Any]]:
    """The transformers package and the model, with any failure turned into one line."""
    try:
        import torch
        import transformers
    except ImportError:
        raise InputError("A model needs labeler's `embed` extra installed.") from None
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        model = transformers.AutoModel.from_pretrained(
            name, use_safetensors=True, trust_remote_code=False
        )
        with torch.inference_mode():
            yield transformers, model.float().to("cuda" if torch.cuda.is_available() else "cpu")
    except InputError:
        raise
    except (OSError, ValueError, TypeError, KeyError, ImportError, RuntimeError) as error:
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise InputError(f"{name!r} cannot be used as a model for {purpose}: {cause}") from None


def _unit(vectors: Any) -> np.ndarray:
    """At length one, Euclidean distance ranks neighbours as the cosine does."""
    return (vectors / vectors.norm(dim=1, keepdim=True).clamp(min=1e-12)).cpu().numpy()


def _pools_first_token(transformers: Any, name: str) -> bool:
    """Sentence-transformers models say how they were trained to pool; most take the mean."""
    path = transformers.utils.cached_file(
        name, "1_Pooling/config.json", _raise_exceptions_for_missing_entries=False
    )
    return bool(path and json.loads(Path(path).read_bytes()).get("pooling_mode_cls_token"))


def embed_texts(name: str, texts: list[str], progress: Progress) -> np.ndarray:
    # Each text once, so that copies get the same vector; by length, so that little is padding.
    distinct = sorted(dict.fromkeys(texts), key=len)
    batches = []
    with _using(name, "texts") as (transformers, model):
        if model.main_input_name != "input_ids":
            raise InputError(f"{name!r} is no model for texts.")
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        length = min(tokenizer.model_max_length, _MOST_TOKENS)
        first_token = _pools_first_token(transformers, name)
        for start in range(0, len(distinct), _BATCH):
            progress("Running the model", start / len(distinct))
            tokens = tokenizer(
                distinct[start : start + _BATCH],
                padding=True,
                truncation=True,
                max_length=length,
                return_tensors="pt",
            ).to(model.device)
            states = model(**tokens).last_hidden_state * tokens["attention_mask"][..., None]
            batches.append(_unit(states[:, 0] if first_token else states.sum(dim=1)))
    position = {text: at for at, text in enumerate(distinct)}
    return np.vstack(batches)[[position[text] for text in texts]]


def embed_pictures(
    name: str, pictures: PictureSource, count: int, progress: Progress
) -> np.ndarray:
    batches: list[np.ndarray] = []
    with _using(name, "pictures") as (transformers, model):
        model = getattr(model, "vision_model", model)  # The half of CLIP and its kin that sees.
        if model.main_input_name != "pixel_values":
            raise InputError(f"{name!r} is no model for pictures.")
        processor = transformers.AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
        images = (image.convert("RGB") for image in pictures.images(_PICTURE_SIDE))
        while batch := list(islice(images, _BATCH)):
            progress("Running the model", len(batches) * _BATCH / count)
            inputs = processor(batch, return_tensors="pt").to(model.device)
            output = model(inputs["pixel_values"])
            states = output.last_hidden_state
            # A convolutional network gives a map of features, a transformer a summary token.
            batches.append(_unit(states.mean(dim=(2, 3)) if states.ndim == 4 else states[:, 0]))
    return np.vstack(batches)
