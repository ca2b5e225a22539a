"""Chooses how items become features, and applies a fitted choice to more items."""

import numpy as np

from labeler.errors import InputError
from labeler.pools.features.table_features import apply_table, fit_table
from labeler.pools.items import Items
from labeler.pools.options import ReadOptions
from labeler.pools.pool import Transform
from labeler.pools.tables.roles import MEASURED, NUMBER_LIST
from labeler.progress import Progress


def check_measurable(items: Items, options: ReadOptions) -> None:
    if options.model and items.kind == "table":
        raise InputError(
            f"A model needs texts or pictures, and {items.table.name} is read as a table. "
            "Name its text column (--text-column)."
        )
    measured = items.pictures or items.matrix is not None or set(items.roles) & set(MEASURED)
    if not measured and not options.embeddings:
        hint = " Check its separator (--separator)." if len(items.roles) == 1 else ""
        if any(NUMBER_LIST.match(items.table.cell(0, at)) for at in items.having("shown")):
            hint = " To measure its lists of numbers, give the file as --embeddings too."
        raise InputError(
            f"{items.table.name} has no column of numbers, categories or text to measure.{hint}"
        )


def fit_features(
    items: Items, ids: list[str], options: ReadOptions, progress: Progress
) -> tuple[np.ndarray, Transform]:
    check_measurable(items, options)
    progress("Computing features", 0)
    transform: Transform = {}
    if options.embeddings:
        transform["method"] = np.array("embeddings")
    elif options.model:
        transform |= {"method": np.array("model"), "model": np.array(options.model)}
    elif items.pixels is not None:
        from labeler.pools.features.picture_features import fit_pixels

        transform = fit_pixels(items.pixels) | {"method": np.array("pixels")}
    else:
        standardize = not items.from_array if options.standardize is None else options.standardize
        transform = fit_table(items, standardize) | {"method": np.array("columns")}
        if items.kind == "text":
            from labeler.pools.features.text_features import fit_text

            transform |= fit_text(texts(items), items.table.name)
    features = apply_features(items, ids, transform, options, progress)
    transform["width"] = np.array(features.shape[1])
    return features, transform


def apply_features(
    items: Items, ids: list[str], transform: Transform, options: ReadOptions, progress: Progress
) -> np.ndarray:
    method = str(transform["method"])
    if method == "embeddings":
        from labeler.pools.features.embeddings import read_embeddings

        if options.embeddings is None:
            raise InputError("The project uses your own embeddings: give them too (--embeddings).")
        features = read_embeddings(options.embeddings, ids, options)
    elif method == "model":
        from labeler.pools.features import pretrained

        name, count = str(transform["model"]), len(ids)
        if items.pictures:
            features = pretrained.embed_pictures(name, items.pictures, count, progress)
        else:
            features = pretrained.embed_texts(name, texts(items), progress)
    elif method == "pixels":
        from labeler.pools.features.picture_features import apply_pixels, shrink_all

        assert items.pictures is not None
        pixels = shrink_all(items.pictures) if items.pixels is None else items.pixels
        features = apply_pixels(pixels, transform)
    else:
        features = apply_table(items, transform)
        if items.kind == "text":
            from labeler.pools.features.text_features import apply_text

            words = apply_text(texts(items), transform, progress)
            features = np.hstack([features, words]) if features.size else words
    if features.shape[1] != transform.get("width", features.shape[1]):
        raise InputError(
            f"The new items have {features.shape[1]:,} features each, "
            f"where the project's have {transform['width']}."
        )
    return features


def texts(items: Items) -> list[str]:
    columns = [items.table.cells(at) for at in items.having("text")]
    return ["\n".join(cells) for cells in zip(*columns, strict=True)]
