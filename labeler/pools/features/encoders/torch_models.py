"""Encodes texts and pictures with torch and transformers, which the `embed` extra brings."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from joblib import cpu_count
from PIL import Image

from labeler.errors import InputError
from labeler.extras import missing_extra
from labeler.pools.features.encoders.inner_layers import EncodedTexts, evenly_spaced, summary
from labeler.pools.features.encoders.models import Model, TextPooling, has_torch, unit

_TEXTS_AT_ONCE = 32


def has_graphics_card() -> bool:
    """Whether torch is installed, and has one to use."""
    if not has_torch():
        return False
    import torch

    return torch.cuda.is_available()


@contextmanager
def _using(model: Model, purpose: str) -> Iterator[None]:
    """Turns any failure into one line."""
    if not has_torch():
        raise missing_extra("embed", f"The model {model.name!r}")
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, TypeError, LookupError, ImportError, RuntimeError) as error:
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise InputError(f"{model.name!r} is no usable model for {purpose}: {cause}") from None


def _load(model: Model) -> tuple[Any, set[str]]:
    """The network, and the names of the weights that the file lacks, which are random."""
    import torch
    import transformers

    torch.set_num_threads(min(torch.get_num_threads(), cpu_count()))  # It ignores a CPU quota.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    network, report = transformers.AutoModel.from_pretrained(
        model.folder, use_safetensors=True, trust_remote_code=False, output_loading_info=True
    )
    network = network.float().requires_grad_(False)
    return network.to("cuda" if torch.cuda.is_available() else "cpu"), set(report["missing_keys"])


def _dense_layer(model: Model, folder: str) -> Callable[[np.ndarray], np.ndarray]:
    from safetensors.torch import load_file

    weights = load_file(model.folder / folder / "model.safetensors")
    layer = {name: values.float().numpy() for name, values in weights.items()}
    activation = model.settings(f"{folder}/config.json").get("activation_function", "Tanh")
    after: Any = {"Tanh": np.tanh, "Identity": np.asarray}[activation.rpartition(".")[2]]
    return lambda vectors: after(vectors @ layer["linear.weight"].T + layer.get("linear.bias", 0))


def _tokenizer(model: Model) -> Any:
    import transformers

    return transformers.AutoTokenizer.from_pretrained(
        model.folder, trust_remote_code=False, padding_side="right"
    )


def token_counter(model: Model) -> Callable[[str], int]:
    with _using(model, "texts"):
        tokenizer = _tokenizer(model)
    return lambda text: len(tokenizer(text, verbose=False)["input_ids"])


def text_encoder(model: Model, pooling: TextPooling) -> Callable[[list[str]], EncodedTexts]:
    with _using(model, "texts"):
        network, _ = _load(model)
        if network.main_input_name != "input_ids":
            raise InputError(f"{model.name!r} is no model for texts.")
        network = network.get_encoder() if network.config.is_encoder_decoder else network
        tokenizer = _tokenizer(model)
        if len(tokenizer) <= len(tokenizer.all_special_tokens):
            raise InputError(f"{model.name!r} lacks the files of its tokenizer.")
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        length = min(tokenizer.model_max_length, pooling.most_tokens)
        dense = [_dense_layer(model, folder) for folder in pooling.dense]

    def pooled(texts: list[str]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        tokens = tokenizer(
            texts, padding=True, truncation=True, max_length=length, return_tensors="pt"
        ).to(network.device)
        output = network(**tokens, output_hidden_states=True)
        last = output.last_hidden_state.cpu().numpy()
        inner = [layer.cpu().numpy() for layer in evenly_spaced(output.hidden_states[:-1])]
        for at, count in enumerate(tokens["attention_mask"].sum(dim=1).tolist()):
            yield pooling(last[at, :count]), summary([layer[at, :count] for layer in inner])

    def encode(texts: list[str]) -> EncodedTexts:
        texts = [text or " " for text in texts]  # Some tokenizers make no token of nothing.
        with _using(model, "texts"):
            starts = range(0, len(texts), _TEXTS_AT_ONCE)
            each = [both for at in starts for both in pooled(texts[at : at + _TEXTS_AT_ONCE])]
        sentences, summaries = map(np.stack, zip(*each, strict=True))
        for layer in dense:
            sentences = layer(sentences)
        return EncodedTexts(unit(sentences), summaries)

    return encode


def picture_encoder(model: Model, own_pooling: bool) -> Callable[[list[Image.Image]], np.ndarray]:
    """Without `own_pooling`, a transformer gives its first token, as it did in release 1."""
    with _using(model, "pictures"):
        import transformers

        network, untrained = _load(model)
        sees = getattr(network, "vision_model", network)  # The half of CLIP and its kin that does.
        if sees.main_input_name != "pixel_values":
            raise InputError(f"{model.name!r} is no model for pictures.")
        processor = transformers.AutoImageProcessor.from_pretrained(
            model.folder, trust_remote_code=False
        )
    # A ViT that was saved as a classifier has no pooler, and is given a random one on loading.
    has_pooler = own_pooling and not any("pooler" in name for name in untrained)

    def pooled(pixels: Any) -> Any:
        if own_pooling and hasattr(network, "get_image_features"):
            output = network.get_image_features(pixel_values=pixels)
            return getattr(output, "pooler_output", output)
        output = sees(pixels)
        if has_pooler and getattr(output, "pooler_output", None) is not None:
            return output.pooler_output.flatten(1)
        states = output.last_hidden_state
        if states.ndim == 4:  # A convolutional network's map of features.
            return states.mean(dim=(2, 3))
        has_summary = any("cls_token" in name for name, _ in sees.named_parameters())
        return states[:, 0] if has_summary or not own_pooling else states.mean(dim=1)

    def encode(images: list[Image.Image]) -> np.ndarray:
        with _using(model, "pictures"):
            batch = [image.convert("RGB") for image in images]
            pixels = processor(batch, return_tensors="pt")["pixel_values"]
            return unit(pooled(pixels.to(network.device)).cpu().numpy())

    return encode


def default_picture_encoder(model: Model) -> Callable[[list[Image.Image]], np.ndarray]:
    """For a graphics card: in half precision, and with the pictures resized there."""
    import torch
    from torch.nn.functional import interpolate

    with _using(model, "pictures"):
        network = _load(model)[0].half()
    settings, device = model.settings("preprocessor_config.json"), network.device
    edge, side = settings["size"]["shortest_edge"], settings["crop_size"]["height"]
    mean, deviation = (
        255 * torch.tensor(settings[name], device=device)[:, None, None]
        for name in ("image_mean", "image_std")
    )

    def encode(images: list[Image.Image]) -> np.ndarray:
        arrays = [np.asarray(_not_too_thin(image).convert("RGB")) for image in images]
        with _using(model, "pictures"):
            pixels = torch.empty((len(images), 3, side, side), dtype=torch.half, device=device)
            for shape in {array.shape for array in arrays}:  # Each shape is resized in one go.
                own = [at for at, array in enumerate(arrays) if array.shape == shape]
                given = torch.from_numpy(np.stack([arrays[at] for at in own])).to(device)
                scaled = [edge * length // min(shape[:2]) for length in shape[:2]]
                resized = given.permute(0, 3, 1, 2).float()
                # As Pillow does it: across and then down, each time to whole levels.
                for size in ([shape[0], scaled[1]], scaled):
                    resized = interpolate(resized, size, mode="bicubic", antialias=True)
                    resized = resized.round_().clamp_(0, 255)
                top, left = ((length - side) // 2 for length in scaled)
                middle = resized[..., top : top + side, left : left + side]
                pixels[own] = ((middle - mean) / deviation).half()
            return unit(network(pixels).pooler_output.float().cpu().numpy())

    return encode


def _not_too_thin(image: Image.Image) -> Image.Image:
    """Only its middle is looked at, and the whole of a thin strip could take gigabytes."""
    left, top = (max(length - 2 * min(image.size), 0) // 2 for length in image.size)
    return image.crop((left, top, image.width - left, image.height - top))
