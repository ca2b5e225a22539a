"""`labeler.ActiveLabeler`: the loop that a simulation drives, with a program as its oracle."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from hashlib import blake2b
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from labeler.advice import EXAMPLES, Advice, Judgment, Mistake
from labeler.batch import BatchReport, check_supported
from labeler.errors import ConflictError, InputError
from labeler.evidence import NO_LABEL
from labeler.goals.prisma import Prisma, prisma_counts
from labeler.graph.spec import GraphSpec
from labeler.loop import steps
from labeler.loop.answer_book import AnswerBook
from labeler.loop.batch_series import BatchSeries
from labeler.loop.loop import Loop
from labeler.loop.problem import Problem, has_one_boundary
from labeler.loop.verdict import advise, turns_on_shape
from labeler.model_file import new_items
from labeler.model_file.classifier import Model
from labeler.models.fit import CONSTANT
from labeler.models.guesses.source import source_named
from labeler.models.own_estimator import OwnEstimator
from labeler.models.predictor import no_model_yet
from labeler.models.tags.chances import TagChances
from labeler.models.tags.fitting import listed_width
from labeler.models.tags.model import OwnTagEstimator
from labeler.notebook import inputs
from labeler.notebook.work import ANYONE, Told, Work
from labeler.pools.features.choice import text_vectors
from labeler.pools.in_memory import open_given, require_every_row
from labeler.pools.labels.class_names import NONE_OF_THESE, described, match_class
from labeler.pools.labels.guesses import check_count
from labeler.pools.labels.known_items import KnownItems
from labeler.pools.options import ReadOptions
from labeler.pools.pool import Pool
from labeler.pools.read import measure, read_items
from labeler.progress import silent
from labeler.sampling import judging
from labeler.sampling.draws import Draws
from labeler.sampling.shares import answer_weights, shares_of
from labeler.shares import Share, Shares
from labeler.strategies.names import DEFAULT_STRATEGY
from labeler.strategies.strategy import Query
from labeler.targets.choice import (
    DEFAULT_TARGET_ACCURACY,
    LABELS,
    Targets,
    margin_for,
    usual_positive,
)
from labeler.topology.diagram import Diagram
from labeler.topology.persistence import boundary_diagram
from labeler.voting.standard import AUTO, standard_named
from labeler.wording import counted


def _fingerprint(pool: Pool) -> str:
    contents = pool.features if pool.contents is None else pool.contents
    return blake2b(contents.tobytes(), digest_size=16).hexdigest()


class ActiveLabeler:
    """Asks about the items that matter, infers the rest, and says when the labels are good enough.

    `pool` is an array, a list of texts, a data frame or a path. Items go by row number from 0.
    `reading` takes what the command line's options for a pool do, such as `ignore_columns`.
    With `multilabel`, the classes are tags, and every label is a list of them.

        loop = ActiveLabeler(texts, ["ham", "spam"])
        while loop.advice().verdict != "stable" and (query := loop.ask()):
            loop.tell(query.item, input(texts[query.item]))
    """

    _pool: Pool
    _fingerprint: str
    _shown: list[int]
    _outlook: tuple[Any, ...]
    _model: tuple[int, Model] | None

    def __init__(
        self,
        pool: Any,
        classes: Iterable[Any],
        target_accuracy: float = DEFAULT_TARGET_ACCURACY,
        seed: int = 0,
        estimator: Any = None,
        suggestions: Any = None,
        *,
        target_recall: Mapping[Any, float] | None = None,
        standard: str = AUTO,
        goal: str = LABELS,
        positive_class: Any = None,
        target_margin: float | None = None,
        multilabel: bool = False,
        guidelines: str = "",
        **reading: Any,
    ) -> None:
        self._classes = inputs.Classes(classes, multilabel)
        names, space = self._classes.names, self._classes.space
        recall = {self._classes.index(name): one for name, one in (target_recall or {}).items()}
        self._is_positive_known = positive_class is not None or has_one_boundary(len(names), space)
        positive = usual_positive(len(names))
        if positive_class is not None:
            positive = self._classes.index(positive_class)
        targets = Targets(
            target_accuracy, recall, standard_named(standard), goal, positive=positive, space=space
        )
        targets = replace(targets, margin=margin_for(goal, target_margin))
        if not isinstance(seed, Integral) or seed < 0:
            raise InputError(f"The seed must be a whole number from 0, not {seed!r}.")
        options = ReadOptions.from_dict(reading | {"classes": names, "multilabel": multilabel})
        items, ids = read_items(open_given(pool, options), options, silent)
        require_every_row(items.table)
        self._pool = measured = measure(items, ids, options, silent)
        sources, notes = inputs.guessed(suggestions, KnownItems.of_pool(measured), self._classes)
        for note in notes:
            warnings.warn(note, stacklevel=2)
        self.notes = measured.notes + notes
        """On how the pool and the suggestions were read."""
        geometry, _ = measured.geometry(GraphSpec())
        problem = Problem(
            *(geometry, len(names)),
            seed=int(seed),
            wanted=(positive,),
            focus=targets.focus,
            class_vectors=text_vectors(measured.transform, described(names, guidelines)),
            guesses=tuple(sources),
            estimator=inputs.estimator_for(estimator, pool, measured),
            none_class=match_class(NONE_OF_THESE, names),
            space=space,
        )
        if not (problem.estimator or targets.sought):
            steps.prepare(problem)  # Later, a person would be waiting for the next question.
        self._fingerprint = _fingerprint(measured)
        self._start(Loop(problem, targets=targets), Work(self._fingerprint, names, space=space))

    def ask(self) -> Query | None:
        """The next query, which stays open until it is answered or released."""
        if query := self._loop.propose(self._open.keys()):
            self._open[query.item] = query
            self._loop.note_asked(query)
        return query

    def tell(self, item: int, label: Any, person: Any = None) -> None:
        """Record an answer, asked for or not. With no `person`, it counts as a new person's.

        One that was not asked for replaces the item's earlier ones, unless it is a new name's.
        """
        self._enter([told := self._checked(item, label, person)])
        if not told.corrects:
            self._series.note_answer(told.item)
        self._loop.refit_if_due()
        self._series.advance()

    def tell_many(self, labels: Mapping[int, Any]) -> None:
        """As `tell` for each row and its label, with one fit at the end."""
        self._enter([self._checked(*pair)._replace(free=True) for pair in labels.items()])
        self._loop.refit()
        self._series.advance()

    def add_items(self, items: Any, batch: Any = None) -> range:
        """Returns their rows. With a `batch`, they get a guarantee of their own.

        The earlier items then form the batch "initial", and later ones always form a batch.
        """
        loop, pool, name = self._loop, self._pool, None
        if batch is not None or self._series.records:
            check_supported(loop.targets.goal, DEFAULT_STRATEGY)
            name = self._series.name_for(batch)
        more = new_items.measured(items, ReadOptions(), pool.columns, pool.transform)
        grown = inputs.pool_with(pool, more)
        problem = inputs.problem_with(loop.problem, grown, items)
        self._pool, self._outlook, self._model = grown, (None,), None
        self._fingerprint = _fingerprint(grown)
        if name is None:
            loop.grow(problem)
            loop.refit()
        else:
            self._series.add(problem, name)
        return range(len(pool), len(grown))

    def batches(self) -> list[BatchReport]:
        """Oldest first: each one's state, cost, verdict and alerts."""
        return self._series.reports()

    def seal(self, batch: Any) -> None:
        """End the batch that is being checked as it stands, even with no guarantee."""
        self._series.seal(batch)

    def changes(self, batch: Any = None) -> dict[int, tuple[Any, Any]]:
        """By row of a sealed batch, the label that was delivered and the one given since."""
        changes, value = self._series.changes(batch), self._classes.value
        return {row: (value(old), value(new)) for row, (old, new) in changes.items()}

    def release(self, item: int) -> None:
        """Give up an open query, so that its item can be asked for again."""
        self._open.pop(item, None)

    def item(self, item: int) -> dict[str, str]:
        """A row's cells as an annotator would see them, by column."""
        pairs, row = zip(self._pool.columns, self._pool.cells, strict=True), self._row(item)
        return {one.name: cells[row].cast("string").as_py() for one, cells in pairs if one.visible}

    @property
    def answers(self) -> dict[int, Any]:
        """By row, what people said: the label that won their vote. A tie has none."""
        return {row: self._classes.value(label) for row, label in self._loop.labels.items()}

    def labels(self, batch: Any = None) -> Any:
        """A label for every row, answered or inferred. These are what the guarantee is about.

        With the goal find none is inferred, and a row that nobody has decided has None.
        It is an array; or for tags, a list of lists. A sealed `batch`'s are as they were delivered.
        """
        if batch is not None:
            return self._classes.values_of(self._series.labels(batch))
        if not self._loop.goal.infers_labels:
            values = [*map(self._classes.value, self._loop.exported_labels().tolist())]
            return values if self._classes.space.multilabel else np.array(values, object)
        return self._classes.values_of(self._exported())

    def confidence(self) -> np.ndarray:
        """For every row, the chance that its label is right, by the model and any answers.

        For tags, it is the F1 to expect.
        """
        confidence = self._series.published().confidence.astype(float)
        return np.where(self._loop.exported_labels() == NO_LABEL, np.nan, confidence)

    def prisma(self) -> Prisma:
        """The counts for a PRISMA flow diagram."""
        loop = self._loop
        decided = loop.goal.decided(loop.known, loop.labels)
        return prisma_counts(
            *(len(self._pool), 0, frozenset(), loop.known.votes),
            *(decided, loop.targets.recall, self._classes.names, loop.known.space),
        )

    def advice(self) -> Advice:
        """The verdict and the guarantee are current. The estimates are those of the last refit.

        Loops are slow to confirm, so they are looked for only once the verdict could turn on them.
        """
        loop, names = self._loop, self._classes.names
        findings = loop.findings()
        with_shape = turns_on_shape(loop.goal, findings)
        assert loop.guidance is not None
        state = (
            loop.guidance.count,
            len(loop.freezes),
            findings.guarantee.holds,
            with_shape,
            len(loop.known.repeats),
            loop.batch,
        )
        if self._outlook[0] != state:
            self._outlook = state, loop.outlook(names, loop.guidance, with_shape)
        advice = advise(loop.goal, findings, self._outlook[1], names, len(loop.labels))
        return self._series.advice(advice)

    def shares(self, by: Any = None) -> dict[Any, Any]:
        """Each class's share of the pool, with its `.share`, `.low` and `.high`.

        With `by`, a column's name or a value for every row, they are given for each group.
        """
        found, names = self._shares(by)
        if by is None:
            return self._by_class(found.shares)
        return {names[name]: self._by_class(one.shares) for name, one in found.groups.items()}

    def differences(self, by: Any) -> dict[tuple[Any, Any], dict[Any, Share]]:
        """For each pair of groups, each class's share in the first minus that in the second."""
        found, names = self._shares(by)
        pairs = found.between().items()
        return {(names[one], names[other]): self._by_class(gaps) for (one, other), gaps in pairs}

    def weights(self) -> dict[int, tuple[Any, float]]:
        """By row, the answer that counts and its weight. Their weighted mean is of the whole pool.

        A draw with no answer is there too, with None.
        """
        weighted = answer_weights(self._loop.sample()).items()
        return {row: (self._classes.value(label), weight) for row, (label, weight) in weighted}

    def import_suggestions(self, suggestions: Any, source: str | None = None) -> None:
        """Add guesses, in any form that the loop starts with. They replace their namesakes."""
        loop = self._loop
        found = inputs.guessed(suggestions, KnownItems.of_pool(self._pool), self._classes)
        added, notes = found.named(source) if source else found
        kept = [one for one in loop.problem.guesses if one.name not in {x.name for x in added}]
        check_count(len(kept) + len(added))
        for note in notes:
            warnings.warn(note, stacklevel=2)
        guesses = *kept, *(replace(one, shown=tuple(self._shown)) for one in added)
        loop.problem, self._outlook, self._model = (
            replace(loop.problem, guesses=guesses),
            (None,),
            None,
        )
        loop.resume(loop.snapshots, {})
        loop.steer()

    def judge_sources(self) -> Judgment:
        """Each source's accuracy, kappa, precision and recall, and how each pair compares."""
        sources = judging.with_copies(self._loop.problem.guesses, self._loop.problem.geometry)
        return judging.judge(self._loop.sample(), sources, self._classes.names)

    def mistakes(self, source: str, more: int = EXAMPLES) -> list[Mistake]:
        """Where a source goes wrong, the latest first. No later source is scored on these items."""
        own, sample = source_named(self._loop.problem.guesses, source), self._loop.sample()
        rows = judging.rows_to_show(sample, own, more, self._shown, ())
        self._shown, names = [*dict.fromkeys([*self._shown, *rows])], self._classes.names
        ids, text = KnownItems.of_pool(self._pool).ids, self._classes.space.text
        return [
            Mistake(
                ids[row],
                row,
                self.item(row),
                text(own.labels[row], names),
                text(sample.answers[row], names),
            )
            for row in judging.mistakes_among(sample, own, self._shown)
        ]

    def diagram(self, positive_class: Any = None) -> Diagram:
        """Of the boundary in `labels()`. With more than two classes, name one here or before."""
        place = self._positive(positive_class)
        problem, inside = self._loop.problem, self._classes.space.has(self._exported(), place)
        return boundary_diagram(problem.geometry.features, inside, problem.topology, carriers=True)

    def sureness(self, positive_class: Any = None) -> dict[str, Any]:
        """Of `diagram()`, by plausible labelings: how sure its `loops` are, and how far it
        `may_move`."""
        from labeler.loop.plausible import Plausible

        carriers, loop = self.diagram(positive_class).carriers, self._loop
        plausible = Plausible(loop.problem, loop.fit(), self._positive(positive_class))
        return {"loops": plausible.sureness(carriers), "may_move": plausible.movement()._asdict()}

    def model(self) -> Model:
        """What the answers so far have taught, as a classifier that can be saved."""
        loop, pool = self._loop, self._pool
        if loop.problem.estimator:
            raise InputError("Your own estimator would need pickle. Fit it to `answers` instead.")
        if self._model is None or self._model[0] != len(loop.evidence):
            predictor, classes = steps.predictor(loop.problem, loop.evidence), self._classes.values
            about = {"items": len(pool), "labels": len(loop.labels)}
            model = Model.of(predictor, classes.tolist(), pool.columns, pool.transform, about)
            self._model = len(loop.evidence), model
        return self._model[1]

    def predict(self, new_items: Any) -> Any:
        """A label for each item from outside the pool, as `labels` gives them."""
        if (estimator := self._loop.problem.estimator) is None:
            labels = self.model().predict(new_items)
            return labels.tolist() if self._classes.space.multilabel else labels
        return self._classes.values_of(self._by_estimator(estimator.classifier, new_items))

    def save(self, path: str | PathLike[str]) -> None:
        """Keep the answers and the random draws. The file holds nothing of the items."""
        loop = self._loop
        guided_at = loop.guidance.count if loop.guidance else 0
        state = self._told, list(loop.freezes), loop.snapshots, guided_at, self._people
        shown = self._shown, {one.digest: len(one.shown) for one in loop.problem.guesses}
        work = Work(self._fingerprint, self._classes.names, *state, loop.draws.rounds, *shown)
        work = replace(work, space=loop.known.space, batches=self._series.records)
        work.save(Path(path).expanduser())

    def resume(self, path: str | PathLike[str]) -> Self:
        """Take up the work that `save` kept, for the same pool and classes."""
        if self._told:
            raise ConflictError("This loop has answers of its own, which resuming would lose.")
        work = Work.load(
            Path(path).expanduser(), self._fingerprint, self._classes.names, self._classes.space
        )
        guesses = tuple(
            replace(one, shown=work.shown[: work.shown_before.get(one.digest)])
            for one in self._loop.problem.guesses
        )
        self._start(
            Loop(replace(self._loop.problem, guesses=guesses), targets=self._loop.targets), work
        )
        return self

    def __repr__(self) -> str:
        return f"<labeler.ActiveLabeler: {self._progress()}>"

    def _repr_html_(self) -> str:
        return f"<p>{self._progress()}.</p>{self.advice()._repr_html_()}"

    def _exported(self) -> np.ndarray:
        if not self._loop.goal.infers_labels:
            return self._loop.exported_labels()
        fit = self._series.published()
        if fit.model == CONSTANT and not self._loop.labels:
            raise ConflictError("Nothing can be inferred before the first answer.", "no_model")
        return fit.labels

    def _shares(self, by: Any) -> tuple[Shares, dict[str, Any]]:
        """With each group's value as it was given, by its name."""
        loop, grouping, values = self._loop, None, dict[str, Any]()
        if by is not None:
            grouping, values = inputs.grouping(by, self._pool)
        sample, margin = loop.sample(), loop.targets.margin if loop.goal.makes_draws else None
        return shares_of(sample, self._classes.names, loop.known.standard, margin, grouping), values

    def _by_class(self, shares: Mapping[str, Share]) -> dict[Any, Share]:
        return dict(zip(self._classes.values.tolist(), shares.values(), strict=True))

    def _progress(self) -> str:
        return f"{len(self._loop.labels):,} of {counted(len(self._pool), 'item')} answered"

    def _start(self, loop: Loop, work: Work) -> None:
        self._loop, self._book, self._people = loop, AnswerBook(work.space), list(work.people)
        self._told: list[Told] = []
        self._shown = work.shown
        self._open: dict[int, Query] = {}
        self._outlook = (None,)
        self._model = None
        self._enter(work.told)
        loop.freezes, loop.draws = work.freezes, Draws(work.rounds)
        self._series = BatchSeries(loop, self._classes.names, work.batches)
        loop.resume(work.snapshots, {})
        loop.guide(loop.fit(work.guided_at))

    def _positive(self, named: Any) -> int:
        if named is not None:
            return self._classes.index(named)
        if not self._is_positive_known:
            raise InputError(
                "With tags, or more than two classes, name one to set against the rest."
            )
        return self._loop.targets.positive

    def _row(self, item: Any) -> int:
        size = len(self._pool)
        if isinstance(item, bool) or not isinstance(item, Integral) or not 0 <= int(item) < size:
            raise InputError(f"There is no item {item!r}: the rows go from 0 to {size - 1:,}.")
        return int(item)

    def _checked(self, item: Any, label: Any, person: Any = None) -> Told:
        row, index, place = self._row(item), self._classes.label(label), ANYONE
        if person is not None:
            self._people += {str(person)} - {*self._people}
            place = self._people.index(str(person))
        if query := self._open.get(row):
            return Told(row, index, query.uniform_draw, person=place)
        corrects = self._book.has_answered(row, None if person is None else place)
        return Told(row, index, corrects=corrects, person=place)

    def _enter(self, answers: list[Told]) -> None:
        for told in answers:
            self._told.append(told)
            self._open.pop(told.item, None)
            if told.corrects:
                self._book.correct(told.item, told.label)
            else:
                person = None if told.person == ANYONE else told.person
                self._book.answer(told.item, told.label, person, told.uniform_draw, told.free)
        self._book.show_to(self._loop)

    def _by_estimator(self, classifier: Any, given: Any) -> np.ndarray:
        task = steps.task_of(self._loop.problem, self._loop.evidence)
        if len(np.unique(task.answers.labels)) < 2:
            raise no_model_yet(task.space)
        assert task.estimator is not None
        own = (OwnTagEstimator if task.space.multilabel else OwnEstimator).fit(task, task.estimator)
        pool = new_items.measured(given, ReadOptions(), self._pool.columns, self._pool.transform)
        chances = own.probabilities_of(inputs.inputs_for(classifier, given, pool))
        if task.space.multilabel:
            return TagChances.of(chances, listed_width(task)).best()[0]
        return own.classes[chances.argmax(axis=1)]
