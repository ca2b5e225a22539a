"""Small pools of each kind, and the model that some answers give."""

import numpy as np

from labeler import ActiveLabeler
from tests.pools.features.tiny_models import onnx_text_model

TOPICS = {
    "food": "soup bread cheese apple rice bake spicy dinner",
    "sport": "goal match coach race ball team score league",
    "weather": "rain snow wind cloud storm sunny frost mild",
}


def disc(count):
    points = np.random.default_rng(0).uniform(-1, 1, (count, 2))
    return points, (np.hypot(*points.T) < 0.75).astype(int)


def texts(count):
    random = np.random.default_rng(0)
    labels = random.choice(list(TOPICS), count)
    words = (random.choice(TOPICS[label].split(), 3) for label in labels)
    return [f"the {a} and {b} of {c}" for a, b, c in words], labels


def records(count):
    random = np.random.default_rng(0)
    size, shade = np.exp(2 * random.normal(size=count)), random.choice(["red", "blue"], count)
    noise = random.normal(size=(count, 3)).round(2).tolist()
    rows = zip(size.round(3).tolist(), shade.tolist(), noise, strict=True)
    items = [{"size": s, "shade": c, "a": n[0], "b": n[1], "c": n[2]} for s, c, n in rows]
    return items, np.where(size < 0.7, "small", np.where(shade == "red", "hot", "cold"))


def tagged(count):
    """More tags than a machine integer has bits for. The last are those of `records`."""
    items, _ = records(count)
    tags = [["small"] * (one["size"] < 0.7) + ["warm"] * (one["shade"] == "red") for one in items]
    return items, tags


def learnt_tags(items, tags, answers, **options):
    unused = [f"a{number}" for number in range(64)]
    loop = ActiveLabeler(items, ["small", "warm", *unused], multilabel=True, **options)
    loop.tell_many(dict(enumerate(tags[:answers])))
    return loop.model()


CASES = {"disc": disc, "texts": texts, "records": records}


def encoder_in(folder):
    """A tiny model that knows the words of `texts`."""
    onnx_text_model(folder, " ".join([*TOPICS, *TOPICS.values()]).split())
    return str(folder)


def learnt(items, labels, answers, **options):
    loop = ActiveLabeler(items, sorted(set(labels.tolist())), **options)
    loop.tell_many(dict(enumerate(labels[:answers])))
    return loop.model()
