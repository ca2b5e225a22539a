"""The model file: a NumPy archive of plain arrays, with one JSON document that describes it.

Every release opens what earlier ones wrote. A change to what an array means raises `VERSION`, and
adds a sample to `tests/model_file/formats`.
"""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from labeler.errors import InputError
from labeler.models.blend.views import blank_layers
from labeler.models.predictor import Predictor
from labeler.named_arrays import prefixed, sparse_from, under
from labeler.pools.formats.bundles import bundle_bytes, read_bundle
from labeler.pools.pool import Column, Transform

KIND, VERSION = "model", 3


@dataclass(frozen=True, eq=False)
class Contents:
    classes: list[Any]
    columns: list[Column]
    about: dict[str, Any]
    predictor: Predictor = field(repr=False)
    transform: Transform = field(repr=False)
    encoder: dict[str, np.ndarray] = field(repr=False)

    @cached_property
    def nbytes(self) -> int:
        parts = self.predictor.arrays, self.transform, self.encoder
        return sum(array.nbytes for part in parts for array in part.values())


def to_bytes(contents: Contents) -> bytes:
    document = {name: getattr(contents, name) for name in ("classes", "columns", "about")}
    arrays = prefixed("predictor", contents.predictor.arrays) | prefixed(
        "features", contents.transform
    )
    return bundle_bytes(KIND, VERSION, document, arrays | prefixed("encoder", contents.encoder))


def read(path: Path) -> Contents:
    document, arrays = read_bundle(path, KIND, VERSION)
    try:
        columns = [Column(*column) for column in document["columns"]]
        predictor = Predictor(under("predictor", arrays))
        _try_out(predictor, len(document["classes"]))
        has_texts = any(column.role == "text" for column in columns)
        transform = with_featurizers(under("features", arrays), of_pictures=not has_texts)
        parts = predictor, transform, under("encoder", arrays)
        return Contents(document["classes"], columns, document["about"], *parts)
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path.name} is damaged or incomplete: {error!r}.") from None


def with_featurizers(transform: Transform, of_pictures: bool) -> Transform:
    """Release 1 named no featurizers, nor said whether its model was for texts or pictures."""
    if "featurizers" in transform:
        return transform
    method = str(transform["method"])
    names = {
        "columns": ["table", "words"] if "terms" in transform else ["table"],
        "model": ["vision" if of_pictures else "sentences"],
    }.get(method, [method])
    return transform | {"featurizers": np.array(names), "versions": np.ones(len(names), np.int64)}


def _try_out(predictor: Predictor, class_count: int) -> None:
    stored = under("own/words", predictor.arrays)
    words = sparse_from(stored)[:1] if stored else None
    one = predictor.arrays["references"][:1], words, blank_layers(under("own", predictor.arrays))
    if (chances := predictor.predict(*one)[0]).shape != (1, class_count):
        raise ValueError("its classes do not match its model")
    predictor.best(chances)
