"""A built-in model's classifier, with what else a model file needs to label new items.

The arrays' names and meanings are a stored format: see `labeler.model_file.archive`.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from labeler.errors import ConflictError
from labeler.evidence import NO_LABEL, Labels, Observation
from labeler.label_space import LabelSpace, label_space, loaded_labels, stored_labels
from labeler.models.anchors import anchors_of, sampled_rows
from labeler.models.answers import Answers, Floats, Rows, tally
from labeler.models.choice import BUILT_IN, best_built_in
from labeler.models.fitting import DUPLICATES_AGREE
from labeler.models.model import BuiltIn, Classifier, NewItems, Task
from labeler.models.tags.chances import TagChances
from labeler.models.tags.fitting import listed_width
from labeler.models.tags.model import TagBlend
from labeler.named_arrays import Arrays, prefixed, under
from labeler.threads import one_thread

KINDS: dict[str, type[BuiltIn]] = BUILT_IN | {"tag_blend": TagBlend}
"""By their names in a model file."""
REFERENCES = (2_000, 50_000)
"""How many of the pool's items are kept, within `_REFERENCE_CELLS` numbers."""
_REFERENCE_CELLS = 8_000_000
FAMILIAR_SHARE = 0.995
"""An item is unfamiliar if its nearest item lies farther than for this share of the pool's own."""
_SPACING_SAMPLE = 4_000
TAUGHT_BY = 10_000
"""Inferred labels fill the answers up to this many."""
THINNED = 4_000
_AT_ONCE = 2_000


@dataclass(frozen=True, eq=False)
class Predictor:
    arrays: Arrays
    rows: Rows | None = None
    """Those of the references in the pool, where that is known."""

    @classmethod
    @one_thread
    def fit(
        cls, task: Task, inferred: np.ndarray | None = None, has_split_classes: bool = False
    ) -> "Predictor":
        """`inferred` labels for the pool's rows are learnt from beside the answers.

        They carry over what only the pool has: guesses, and answers from before a class was split.
        """
        answers = task.answers
        if inferred is not None:
            task = _with_inferred(task, inferred)
        if len(np.unique((task.answers if has_split_classes else answers).labels)) < 2:
            raise no_model_yet(task.space)
        model = TagBlend.fit(task) if task.space.multilabel else best_built_in(task)
        return cls.of(task, model, answers)

    @classmethod
    def of(cls, task: Task, model: BuiltIn, answers: Answers) -> "Predictor":
        """Of a model that is fitted to the task. `answers` are those that people gave."""
        kind = next(name for name, kind in KINDS.items() if type(model) is kind)
        known, rows = task.space.full(task.geometry.size), _references(task, answers.items)
        known[task.geometry.near_duplicate_of[answers.items]] = answers.labels
        references = task.geometry.features[rows]
        arrays = {
            "kind": kind,
            "name": model.name,
            "class_count": task.class_count,
            "classes": model.classes,
            "references": references,
            **stored_labels("answers", known[rows]),
            "familiar_within": _familiar_within(task),
        }
        if task.space.multilabel:
            arrays["listed_tags"] = listed_width(task)
        own = prefixed("own", model.to_arrays(rows))
        return cls({name: np.asarray(value) for name, value in arrays.items()} | own, rows)

    def among(self, rows: Rows | None) -> "Predictor":
        """Of a geometry that had just these rows of its pool."""
        return self if rows is None else replace(self, rows=rows[self.rows])

    def thinned(self) -> "Predictor":
        """A quicker one with fewer references, unless its scores go by them."""
        answers, references = loaded_labels("answers", self.arrays), self.arrays["references"]
        if "own/graph_scores" in self.arrays:
            return self
        kept = np.union1d(np.flatnonzero(answers != NO_LABEL), sampled_rows(len(answers), THINNED))
        fewer = {"references": references[kept], **stored_labels("answers", answers[kept])}
        return Predictor({**self.arrays, **fewer})

    @cached_property
    def classifier(self) -> Classifier:
        return KINDS[str(self.arrays["kind"])].load(under("own", self.arrays))

    @cached_property
    def space(self) -> LabelSpace:
        return label_space(int(self.arrays["class_count"]), "listed_tags" in self.arrays)

    @property
    def name(self) -> str:
        return str(self.arrays["name"])

    @property
    def width(self) -> int:
        return int(self.arrays["references"].shape[1])

    def predict(
        self,
        features: np.ndarray,
        words: sparse.csr_array | None = None,
        layers: np.ndarray | None = None,
    ) -> tuple[Floats, np.ndarray]:
        """Each item's chance of every class, and whether it is unlike anything in the pool."""
        arrays, references = self.arrays, self.arrays["references"]
        chances = np.zeros((len(features), int(arrays["class_count"])))
        unfamiliar, answers = np.zeros(len(features), bool), loaded_labels("answers", arrays)
        # Features sum an item's sections, so they do not show which section said what.
        has_sections = layers is not None and layers.ndim == 3
        for start in range(0, len(features), _AT_ONCE):
            rows = slice(start, start + _AT_ONCE)
            beside = (None if each is None else each[rows] for each in (words, layers))
            new = NewItems.among(references, features[rows], *beside)
            block = chances[rows]
            block[:, arrays["classes"]] = self.classifier.probabilities_of(new)
            answer = answers[new.near[:, 0]]
            is_duplicate = (new.apart[:, 0] == 0) & (not has_sections)
            duplicates = np.flatnonzero(is_duplicate & (answer != NO_LABEL))
            block[duplicates] *= 1 - DUPLICATES_AGREE
            block[duplicates] += DUPLICATES_AGREE * self.space.members(
                answer[duplicates], block.shape[1]
            )
            unfamiliar[rows] = new.apart[:, 0] > arrays["familiar_within"]
        if not self.space.multilabel:
            chances /= chances.sum(axis=1, keepdims=True)
        return chances, unfamiliar

    def best(self, chances: Floats) -> tuple[Labels, Floats]:
        """From those of `predict`: each item's label, and the F1 to expect of it."""
        if self.space.multilabel:
            return TagChances.of(chances, int(self.arrays["listed_tags"])).best()
        return chances.argmax(axis=1), chances.max(axis=1)


def no_model_yet(space: LabelSpace) -> ConflictError:
    what = "different sets of tags" if space.multilabel else "classes"
    return ConflictError(f"There is no model until two {what} have been answered.", "no_model")


def _with_inferred(task: Task, labels: np.ndarray) -> Task:
    geometry, answers = task.geometry, task.answers
    open_ = np.setdiff1d(
        anchors_of(geometry).distinct, geometry.near_duplicate_of[task.answers.items]
    )
    rows = open_[sampled_rows(len(open_), max(TAUGHT_BY - len(task.answers), 0))].tolist()
    inferred = [Observation(row, int(labels[row]), unverified=True) for row in rows]
    given = map(Observation, answers.items.tolist(), answers.labels.tolist())
    return replace(task, answers=tally([*inferred, *given], task.space))


def _references(task: Task, answered: Rows) -> Rows:
    """Distinct items: the answered ones, as far as they fit in half, and a sample of the rest."""
    geometry, distinct = task.geometry, anchors_of(task.geometry).distinct
    most = _most_references(task)
    kept = geometry.near_duplicate_of[answered[: most // 2]]
    rest = np.setdiff1d(distinct, kept)
    return np.union1d(kept, rest[sampled_rows(len(rest), most - len(kept))])


def _most_references(task: Task) -> int:
    width = task.geometry.features.shape[1] + task.class_count
    return int(np.clip(_REFERENCE_CELLS // width, *REFERENCES))


def _familiar_within(task: Task) -> float:
    """It depends on no answer, since any sample of as many references is as dense."""
    geometry, most = task.geometry.base or task.geometry, _most_references(task)
    if (name := f"spacing/{most}") not in geometry.prepared:
        distinct = anchors_of(geometry).distinct
        references = geometry.features[distinct[sampled_rows(len(distinct), most)]]
        geometry.prepared[name] = np.array(_spacing(references))
    return float(geometry.prepared[name])


def _spacing(references: np.ndarray) -> float:
    sample = references[sampled_rows(len(references), _SPACING_SAMPLE)]
    return float(np.quantile(NewItems.among(references, sample).apart[:, 1], FAMILIAR_SHARE))
