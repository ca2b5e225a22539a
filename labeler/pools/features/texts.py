"""The meaning of texts, as a pretrained model's vectors."""

import json
from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import cache, partial
from itertools import chain

import numpy as np

from labeler.pools.features.boilerplate import Boilerplate
from labeler.pools.features.encoders import models, onnx_text, torch_models
from labeler.pools.features.encoders.inner_layers import EncodedTexts
from labeler.pools.features.encoders.models import Model, TextPooling, unit
from labeler.pools.features.encoders.spreading import Encode
from labeler.pools.features.encoders.vector_cache import cached_vectors
from labeler.pools.features.featurizer import Source
from labeler.pools.features.sections import Row, Section, combined, mean_length, sections_of
from labeler.pools.features.windows import Windows
from labeler.pools.items import Items
from labeler.pools.pool import Transform
from labeler.progress import silent

_SECONDS_A_TEXT, _SECONDS_A_CHARACTER = 3e-3, 3e-5
_READ_CHARACTERS = 10_000  # Roughly what the windows of one text hold.
_ENCODED_AT_ONCE = 256
_ROWS_AT_ONCE = 2_000
_VERSION_1_TOKENS = 512
_LAYER_COMPONENTS = 256
_LAYERS_FITTED_ON = 4_000


class SentenceFeatures:
    """One unit-length vector for each item, from a pretrained model.

    The same pass gives the model's inner layers, which `apply` leaves in `Items.layers`.
    """

    version = 4
    """Version 3 read only the start of a long text. Version 2 also had no layers. Version 1 also
    joined the text columns, and pooled only by the mean or the first token."""

    def seconds(self, items: Items) -> float:
        return _SECONDS_A_TEXT + _SECONDS_A_CHARACTER * mean_length(items, _READ_CHARACTERS)

    def fit(self, source: Source) -> Transform:
        assert source.model is not None
        pooling = TextPooling.of(source.model)
        transform = source.model.to_arrays() | {"pooling": np.array(json.dumps(asdict(pooling)))}
        reader = _Reader(source.model, pooling, Boilerplate.stored(source.fitted))
        sample = reader.sample(sections_of(source.items, source.fitted))
        progress = partial(source.progress, "Encoding the first texts")
        layers = reader.encoded(sample, progress, lambda texts: texts.layers)
        return transform | _principal_axes(layers) if layers.size else transform

    def apply(self, source: Source, transform: Transform, version: int) -> np.ndarray:
        model = source.model or models.stored(transform, source.progress)
        sections = sections_of(source.items, transform)
        if version == 1:
            modes = ["cls" if "cls" in TextPooling.of(model).modes else "mean"]
            pooling = TextPooling(modes, _VERSION_1_TOKENS)
            sections = [Section([("\n".join(row),) for row in sections[0].rows])]
        else:
            pooling = TextPooling(**json.loads(str(transform["pooling"])))
        reader = _Reader(model, pooling, Boilerplate.stored(transform))
        axes = transform.get("layer_axes")

        def reduced(texts: EncodedTexts) -> np.ndarray:
            if axes is None:
                return texts.sentences
            return np.hstack([texts.sentences, (texts.layers - transform["layer_mean"]) @ axes])

        def progress(at: int, share: float) -> None:
            source.progress("Encoding the texts", (at + share) / len(sections))

        vectors, layers, weights = [], [], []
        for at, section in enumerate(sections):
            width = 0 if axes is None else axes.shape[1]
            own, inner, weight = reader.read(section, reduced, width, partial(progress, at))
            vectors.append(own)
            layers.append(inner)
            weights.append(weight)
        if axes is not None:
            source.items.layers = layers[0] if len(layers) == 1 else np.stack(layers, axis=1)
        return combined(sections, vectors, weights)

    def describe(self, transform: Transform) -> str:
        return f"sentence vectors from {models.short_name(str(transform['model']))}"


class _Reader:
    """Gives a model each text in passages that it can read whole."""

    def __init__(self, model: Model, pooling: TextPooling, boilerplate: Boilerplate | None) -> None:
        runner = onnx_text if model.onnx else torch_models
        # Both are slow to load, and short or cached texts do without.
        self._encoder = cache(lambda: runner.text_encoder(model, pooling))
        counter = cache(lambda: runner.token_counter(model))
        self._windows = Windows(lambda text: counter()(text), pooling.most_tokens)
        self._name = f"{model.identity} {pooling} with inner layers"
        self._load = partial(_packing_encoder, model.to_arrays(), pooling)
        self._boilerplate = boilerplate

    def passages(self, text: str, is_turn: bool) -> tuple[dict[str, float], float]:
        """Each with its weight, and the rarity of the text's own part."""
        if self._boilerplate is None or (not is_turn and self._windows.fits(text)):
            return {text: 1}, 1
        split = self._boilerplate.split(text)
        weights = dict(split.passages)
        for window in (windows := [] if split.is_in_passages else self._windows.of(split.own)):
            weights[window] = weights.get(window, 0) + 1 / len(windows)
        total = sum(weights.values())
        return {passage: weight / total for passage, weight in weights.items()}, split.rarity

    def sample(self, sections: list[Section]) -> list[str]:
        """Passages to fit the layers' axes to. Copies or side matter would draw the axes away."""
        each = ((cell, one.holds_turns) for one in sections for cell in chain(*_filled(one.rows)))
        cells = list(dict.fromkeys(each))
        sample: dict[str, bool] = {}
        for at in np.random.default_rng(0).permutation(len(cells)):
            weights, _ = self.passages(*cells[at])
            most = max(weights.values())
            sample |= {passage: True for passage in weights if 2 * weights[passage] > most}
            if len(sample) >= _LAYERS_FITTED_ON:
                break
        return list(sample)

    def read(
        self,
        section: Section,
        reduce: Callable[[EncodedTexts], np.ndarray],
        layer_width: int,
        progress: Callable[[float], None],
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each row's sentence vector, its layers and its weight. `reduce` joins the first two."""
        # Each cell is encoded by itself, so that a long one cannot crowd out the others.
        filled = list(_filled(section.rows))
        is_summed = any(len(row) > 1 for row in filled)
        vectors, layers, rarities = [], [], []
        for start in range(0, len(filled), _ROWS_AT_ONCE):
            rows = filled[start : start + _ROWS_AT_ONCE]

            def within(share: float, start: int = start, count: int = len(rows)) -> None:
                progress((start + share * count) / len(filled))

            within(0)
            read = {cell: self.passages(cell, section.holds_turns) for cell in chain(*rows)}
            passages = list(dict.fromkeys(chain(*(weights for weights, _ in read.values()))))
            encoded = self.encoded(passages, within, reduce)
            means = _Means([read[cell][0] for cell in chain(*rows)], passages)
            own, inner = map(means.of, np.hsplit(encoded, [encoded.shape[1] - layer_width]))
            if is_summed:
                counts = np.array([len(row) for row in rows])
                own, inner = (
                    np.add.reduceat(one, counts.cumsum() - counts) for one in (own, inner)
                )
            vectors.append(unit(own) if is_summed else own)
            layers.append(unit(inner).astype(np.float16))
            rarities += [read[row[0]][1] for row in rows]
        weights = np.array([section.weight_of(*one) for one in enumerate(rarities)], np.float32)
        return np.vstack(vectors), np.vstack(layers), weights

    def encoded(
        self,
        passages: list[str],
        progress: Callable[[float], None],
        reduce: Callable[[EncodedTexts], np.ndarray],
    ) -> np.ndarray:
        """What `reduce` keeps of each. The layers of a large pool would not fit in memory."""
        by_length = np.argsort([len(one) for one in passages], kind="stable").tolist()
        return cached_vectors(
            self._name,
            ((at, passages[at].encode(), passages[at]) for at in by_length),
            len(passages),
            lambda texts: self._encoder()(texts).packed(),
            _ENCODED_AT_ONCE,
            progress,
            lambda packed: reduce(EncodedTexts.unpacked(packed)),
            self._load,
        )


def _packing_encoder(stored: Transform, pooling: TextPooling) -> Encode:
    model = models.stored(stored, silent)
    encoder = (onnx_text if model.onnx else torch_models).text_encoder(model, pooling)
    return lambda texts: encoder(texts).packed()


class _Means:
    """From passages' vectors to their texts'."""

    def __init__(self, texts: list[dict[str, float]], passages: list[str]) -> None:
        from scipy.sparse import csr_array

        places = {passage: at for at, passage in enumerate(passages)}
        weights = np.array([weight for text in texts for weight in text.values()], np.float32)
        columns = [places[passage] for text in texts for passage in text]
        self._weights = csr_array((weights, columns, np.cumsum([0, *map(len, texts)])))

    def of(self, vectors: np.ndarray) -> np.ndarray:
        """A mean is shorter than its parts, so it is stretched to their mean length."""
        vectors = np.ascontiguousarray(vectors)
        means = self._weights @ vectors
        wanted = self._weights @ np.linalg.norm(vectors, axis=1)
        return means * (wanted / np.maximum(np.linalg.norm(means, axis=1), 1e-12))[:, None]


def _filled(rows: list[Row]) -> Iterator[list[str]]:
    """Each row's cells that are not blank, or else its first."""
    return ([cell for cell in row if cell.strip()] or [row[0]] for row in rows)


def _principal_axes(layers: np.ndarray) -> Transform:
    """Of the standardized layers. The axes have the standardizing multiplied in."""
    from sklearn.utils.extmath import randomized_svd

    mean, deviation = layers.mean(axis=0), layers.std(axis=0)
    # Among a few texts, a column may hardly vary by chance.
    scale = np.maximum(deviation, np.median(deviation) / 10 or 1)
    count = min(_LAYER_COMPONENTS, *layers.shape)
    *_, axes = randomized_svd((layers - mean) / scale, count, n_iter=1, random_state=0)
    return {"layer_mean": mean, "layer_axes": np.ascontiguousarray((axes / scale).T)}
