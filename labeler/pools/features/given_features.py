"""The features that users computed themselves, taken as given."""

import numpy as np

from labeler.errors import InputError
from labeler.pools.features.embeddings import read_embeddings
from labeler.pools.features.featurizer import Source
from labeler.pools.labels.known_items import known_items
from labeler.pools.pool import Transform

VERSION = 1


def fit(source: Source) -> Transform:
    return {}


def apply(source: Source, transform: Transform, version: int) -> np.ndarray:
    ids, options = source.ids, source.options
    if options.embeddings is None:
        raise InputError("The project uses your own embeddings: give them too (--embeddings).")
    return read_embeddings(options.embeddings, known_items(source.items, ids), options)


def describe(transform: Transform) -> str:
    return "your own embeddings"
