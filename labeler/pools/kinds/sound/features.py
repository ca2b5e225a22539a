"""The features of sounds: a speech model's inner layers, or figures of the spectrum."""

import os
from collections.abc import Callable, Iterable
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from labeler.errors import InputError
from labeler.pools.features.encoders import models
from labeler.pools.features.encoders.models import Model
from labeler.pools.features.encoders.spreading import Encode, Load
from labeler.pools.features.encoders.vector_cache import cached_vectors
from labeler.pools.features.featurizer import Source
from labeler.pools.items import Items
from labeler.pools.kinds.base import ItemFile, UnreadableError, changed, in_threads
from labeler.pools.kinds.sound import clips, spectra, whisper
from labeler.pools.pool import Transform
from labeler.progress import Progress, silent

SETTING = "LABELER_SOUND_MODEL"
MODEL, _REVISION = "openai/whisper-tiny", "169d4a4341b33bc18d8881c4b69c2e104e1cc0af"
_WEIGHTS = "model.safetensors"
_FILES = ["config.json", _WEIGHTS]

_COMPONENTS = 256
_FITTED_ON = 2_000
_CLIPS_AT_ONCE = 16

Encoder = Callable[[np.ndarray], np.ndarray]
"""From a clip's samples to its vector."""


def find_model(name: str, progress: Progress, fetch: bool, revision: str | None = None) -> Model:
    """A Whisper model from a folder or the hub. Only its encoder is run, which needs no torch."""
    if os.path.isdir(folder := os.path.expanduser(name)):  # noqa: PTH111, PTH112 (Path's may raise)
        if not all(Path(folder, file).is_file() for file in _FILES):
            raise InputError(f"A model for sound needs {' and '.join(_FILES)}, in {name!r}.")
        return Model(str(Path(folder).resolve()), Path(folder).resolve())
    if name.startswith((".", "/", "~")) or name.count("/") > 1:
        raise InputError(f"There is no folder {name!r} to take a model from.")
    revision = revision or (_REVISION if name == MODEL else None)
    return models.pinned(name, revision, _FILES, progress, fetch)


def _stored_model(transform: Transform, progress: Progress) -> Model:
    """The very weights that it was fitted with. The operator's folder may stand in for the hub."""
    name, revision = str(transform["model"]), str(transform["revision"])
    setting = os.path.expanduser(os.environ.get(SETTING, ""))  # noqa: PTH111
    for own in [setting, name] if setting and Path(setting).is_dir() else [name]:
        model = find_model(own, progress, True, revision or None)
        if _digest(model.folder) == str(transform["weights"]):
            return model
    raise InputError(
        f"The model {name} has changed since the project's features were computed. "
        "Put it back, or switch the project's features."
    )


def _digest(folder: Path) -> str:
    return models.digest(folder / _WEIGHTS).hex()


class _Reader(NamedTuple):
    name: str
    """Of all that its vectors depend on."""
    encoder: Callable[[], Encoder]
    load: Load | None = None

    def vectors(
        self,
        files: Iterable[ItemFile],
        count: int,
        progress: Callable[[float], None],
        reduce: Callable[[np.ndarray], np.ndarray] = np.asarray,
    ) -> np.ndarray:
        contents = ((row, file.content, file) for row, file in enumerate(files))
        return cached_vectors(
            self.name,
            contents,
            count,
            lambda batch: _each_vector(self.encoder(), batch),
            _CLIPS_AT_ONCE,
            progress,
            reduce,
            self.load,
        )


def _each_vector(encode: Encoder, files: list[ItemFile]) -> np.ndarray:
    return np.stack(list(in_threads(partial(_vector, encode), files)))


def _vector(encode: Encoder, file: ItemFile) -> np.ndarray:
    try:
        return encode(clips.samples(file.content)).astype(np.float32)
    except UnreadableError as error:
        raise changed(file.name, error) from None


def _fit_axes(source: Source, reader: _Reader) -> Transform:
    """The principal axes of the standardized vectors, with the standardizing multiplied in."""
    from sklearn.utils.extmath import randomized_svd

    assert source.items.media is not None
    size = len(source.items.table)
    step = size // _FITTED_ON + 1
    files, count = islice(source.items.media.files(), 0, None, step), -(-size // step)
    vectors = reader.vectors(files, count, partial(source.progress, "Encoding the sounds"))
    mean, deviation = vectors.mean(axis=0), vectors.std(axis=0)
    # Among a few clips, a column may hardly vary by chance.
    scale = np.maximum(deviation, np.median(deviation) / 20 or 1)
    components = min(_COMPONENTS, *vectors.shape)
    *_, axes = randomized_svd((vectors - mean) / scale, components, random_state=0)
    return {"mean": mean, "axes": np.ascontiguousarray((axes / scale).T)}


def _projected(source: Source, transform: Transform, reader: _Reader) -> np.ndarray:
    def reduce(vectors: np.ndarray) -> np.ndarray:
        # In double precision, so that a clip's features do not depend on the clips beside it.
        return models.unit((vectors - transform["mean"]).astype(np.float64) @ transform["axes"])

    assert source.items.media is not None
    progress = partial(source.progress, "Measuring the sounds")
    files, count = source.items.media.files(), len(source.items.table)
    return reader.vectors(files, count, progress, reduce)


class SpectrumFeatures:
    """A clip's timbre, its rhythm, and the course that it takes. It needs no model."""

    version = 1
    _READER = _Reader("spectra 1", lambda: spectra.figures)

    def seconds(self, items: Items) -> float:
        return 0.03

    def fit(self, source: Source) -> Transform:
        return _fit_axes(source, self._READER)

    def apply(self, source: Source, transform: Transform, version: int) -> np.ndarray:
        return _projected(source, transform, self._READER)

    def describe(self, transform: Transform) -> str:
        return "the sounds' spectra"


class WhisperFeatures:
    """The mean of every layer of Whisper's encoder, over the moments that can be heard.

    The first layers know timbre and the last know words, so noises and speech are both told apart.
    """

    version = 1

    def seconds(self, items: Items) -> float:
        return 0.12

    def fit(self, source: Source) -> Transform:
        model = source.model
        assert model is not None
        own = {"model": model.name, "revision": model.revision, "weights": _digest(model.folder)}
        stored = {name: np.array(value) for name, value in own.items()}
        return _fit_axes(source, _whisper(source, stored)) | stored

    def apply(self, source: Source, transform: Transform, version: int) -> np.ndarray:
        return _projected(source, transform, _whisper(source, transform))

    def describe(self, transform: Transform) -> str:
        return f"sound vectors from {models.short_name(str(transform['model']))}"


def _whisper(source: Source, transform: Transform) -> _Reader:
    stored = {name: transform[name] for name in ("model", "revision", "weights")}
    encoder = cache(lambda: _encoder(source.model or _stored_model(stored, source.progress)))
    return _Reader(f"{stored['weights']} sounds 1", encoder, partial(_stored_encoder, stored))


def _stored_encoder(stored: Transform) -> Encode:
    return partial(_each_vector, _encoder(_stored_model(stored, silent)))


def _encoder(model: Model) -> Encoder:
    states_of = whisper.layer_states(model)

    def encode(clip: np.ndarray) -> np.ndarray:
        windows = spectra.loudest_windows(clip)
        states = np.concatenate([states_of(bels) for bels in windows], axis=1)
        # A state stands for two frames.
        pairs = (np.maximum.reduceat(bels, range(0, bels.shape[1], 2), axis=1) for bels in windows)
        return np.ravel(spectra.audibility(np.hstack(list(pairs))) @ states)

    return encode
