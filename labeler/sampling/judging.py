"""How right each source of guesses is, by the project's random draws, and where it goes wrong.

Every figure is a mean or a ratio over the pool of a function of an item's guess and its answer.
For tags, the accuracy is the mean F1.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from labeler.advice import (
    ClassScore,
    Comparison,
    Estimate,
    Judgment,
    MistakeKind,
    SourceRecord,
    SourceScore,
)
from labeler.errors import InputError
from labeler.evidence import NO_LABEL
from labeler.graph.geometry import Geometry
from labeler.label_space import without
from labeler.models.guesses.source import Source
from labeler.sampling.crosstab import Crosstab, Interval
from labeler.sampling.sample import Sample

MISTAKE_KINDS = 5
MOST_EXAMPLES = 200
WIDEST = 0.5
"""The advice gives no accuracy while its interval is wider than this."""
_BY_CHANCE = 4
"""How many standard deviations the count of draws that a source has guessed may be off."""


def judge(sample: Sample, sources: Sequence[Source], classes: Sequence[str]) -> Judgment:
    score = _score_tags if sample.space.multilabel else _score
    return Judgment(
        [score(sample, source, classes) for source in sources],
        [_compare(sample, *pair) for pair in combinations(sources, 2)],
    )


def with_copies(sources: Sequence[Source], geometry: Geometry) -> list[Source]:
    """A prompt that was mended on an item knows its near-duplicates too, so they count as shown."""
    groups = geometry.near_duplicate_of
    copies = (np.flatnonzero(np.isin(groups, groups[list(one.shown)])) for one in sources)
    return [replace(one, shown=rows.tolist()) for one, rows in zip(sources, copies, strict=True)]


def records_of(sample: Sample, sources: Sequence[Source]) -> list[SourceRecord]:
    """The part of their scores that the advice holds."""
    return [_record(sample, source) for source in sources]


def mistakes_among(sample: Sample, source: Source, rows: Sequence[int]) -> list[int]:
    """Those of the rows whose answer is not the source's guess, the last first."""
    is_wrong = _is_wrong(sample, source)
    return [row for row in reversed(rows) if is_wrong[row]][:MOST_EXAMPLES]


def rows_to_show(
    sample: Sample, source: Source, count: int, shown: Collection[int], tests: Collection[int]
) -> list[int]:
    """Rows with up to `count` more mistakes. They cannot score a source that is made later.

    Answers that were no random draws cost nothing, so they come first, with each kind of mistake
    in turn. To take just the mistakes out of the draws would flatter every similar prompt. So the
    earliest draws are given up together, right or wrong, and never more than half of all.
    """
    if not 0 <= count <= MOST_EXAMPLES:
        raise InputError(f"Ask for 0 to {MOST_EXAMPLES} more mistakes, not {count:,}.")
    is_new = _is_wrong(sample, source)
    is_new[[*shown, *tests]] = False
    drawn = sample.steps.rows[~np.isin(sample.steps.rows, list(tests))]
    seen, turns = Counter[tuple[int, int]](), {}
    for row in np.setdiff1d(np.flatnonzero(is_new), drawn).tolist():
        kind = source.labels[row], sample.answers[row]
        turns[row] = seen[kind]
        seen[kind] += 1
    rows = sorted(turns, key=turns.__getitem__)[:count]
    wrong = np.flatnonzero(is_new[drawn[: len(drawn) // 2]])[: count - len(rows)]
    return rows + drawn[: wrong.max(initial=-1) + 1].tolist()


def _is_wrong(sample: Sample, source: Source) -> np.ndarray:
    is_compared = sample.is_present & (sample.answers != NO_LABEL) & (source.labels != NO_LABEL)
    return np.asarray(is_compared & (sample.answers != source.labels))


def _record(sample: Sample, source: Source) -> SourceRecord:
    answers = sample.answers[source.rows]
    table, right = _by_f1(sample, source) if sample.space.multilabel else _by_guess(sample, source)
    accuracy = table.mean(right)
    return SourceRecord(
        name=source.name,
        items=len(source.rows),
        answered=int(np.count_nonzero(answers != NO_LABEL)),
        agreed=int(np.count_nonzero(answers == source.labels[source.rows])),
        accuracy=accuracy.estimate if accuracy.high - accuracy.low <= WIDEST else None,
        low=accuracy.low,
        high=accuracy.high,
    )


def _score(sample: Sample, source: Source, classes: Sequence[str]) -> SourceScore:
    table, right = _by_guess(sample, source)
    scored, guessed = int(table.sizes.sum()), table.sizes
    # Cohen's kappa is (accuracy - chance) / (1 - chance). An item's chance of a match is the share
    # of all guesses that name its answer.
    chance = guessed / max(scored, 1)
    return SourceScore(
        name=source.name,
        items=scored,
        shown=int(np.count_nonzero(sample.is_present[source.rows])) - scored,
        draws=int(table.draws.sum()),
        accuracy=_estimate(table.mean(right)),
        kappa=_estimate(table.ratio(right - chance, 1 - chance)),
        classes=[_class_score(table, right, label, name) for label, name in enumerate(classes)],
        mistakes=_mistake_kinds(sample, source, table, classes),
    )


def _score_tags(sample: Sample, source: Source, classes: Sequence[str]) -> SourceScore:
    """Each tag is scored as a class against the rest. Sets have no kappa."""
    (table, f1), fair = _by_f1(sample, source), _fair_to(sample, source)
    scores, mistakes, right = [], [], np.eye(2)
    for tag, name in enumerate(classes):
        sides = np.where(source.labels == NO_LABEL, NO_LABEL, sample.space.has(source.labels, tag))
        own = fair.of_class(tag)[0]
        of_tag = own.crosstab(sides, 2)
        scores.append(_class_score(of_tag, right, 1, name))
        as_classes = replace(source, labels=sides, space=own.space)
        mistakes += _mistake_kinds(own, as_classes, of_tag, [without(name), name])
    scored = int(table.sizes.sum())
    return SourceScore(
        name=source.name,
        items=scored,
        shown=int(np.count_nonzero(sample.is_present[source.rows])) - scored,
        draws=int(table.draws.sum()),
        accuracy=_estimate(table.mean(f1)),
        kappa=None,
        classes=scores,
        mistakes=sorted(mistakes, key=lambda kind: -kind["share"]["estimate"])[:MISTAKE_KINDS],
    )


def _class_score(table: Crosstab, right: np.ndarray, label: int, name: str) -> ClassScore:
    return ClassScore(
        name=name,
        guessed=int(table.sizes[label]),
        precision=_estimate(table.mean(right, among=right[label])),
        recall=_estimate(table.ratio(right * right[label], right[label])),
    )


def _mistake_kinds(
    sample: Sample, source: Source, table: Crosstab, classes: Sequence[str]
) -> list[MistakeKind]:
    """Of the kinds that were seen most often, those that the pool seems to hold most of."""
    is_wrong, kinds = _is_wrong(sample, source), []
    seen = Counter(zip(source.labels[is_wrong], sample.answers[is_wrong], strict=True))
    for (guess, answer), _ in seen.most_common(2 * MISTAKE_KINDS):
        is_it = np.zeros(table.shape)
        is_it[guess, answer] = 1
        if share := _estimate(table.mean(is_it)):
            kinds.append(MistakeKind(guess=classes[guess], answer=classes[answer], share=share))
    return sorted(kinds, key=lambda kind: -kind["share"]["estimate"])[:MISTAKE_KINDS]


def _compare(sample: Sample, first: Source, second: Source) -> Comparison:
    """Item by item, so that only those on which the two differ leave any doubt."""
    is_shared = (first.labels != NO_LABEL) & (second.labels != NO_LABEL)
    sample = _fair(sample, is_shared).without({*first.shown, *second.shown})
    if sample.space.multilabel:
        one, other = (sample.space.f1(source.labels, sample.answers) for source in (first, second))
        sample, leads = sample.of_values(one - other, (-1, 1))
        kinds, values = first.labels != second.labels, np.stack([0 * leads, leads])
    else:
        count, right = sample.class_count, np.eye(sample.class_count)
        cells = first.labels.astype(np.intp) * count + second.labels
        cells[first.labels == second.labels] = 0
        pairs, kinds = np.unique(cells, return_inverse=True)
        # Pairs with a missing guess have no rows, so their values do not matter.
        values = right[pairs.clip(min=0) // count] - right[pairs % count]
    table = sample.crosstab(np.where(is_shared, kinds, -1), len(values))
    lead = table.mean(values)
    return Comparison(
        sources=[first.name, second.name],
        items=int(table.sizes.sum()),
        differ=int(table.sizes[values.any(axis=1)].sum()),
        lead=_estimate(lead),
        better=first.name if lead.low > 0 else second.name if lead.high < 0 else None,
    )


def _by_guess(sample: Sample, source: Source) -> tuple[Crosstab, np.ndarray]:
    """With the table of how right each guess is for each answer."""
    count = sample.class_count
    return _fair_to(sample, source).crosstab(source.labels, count), np.eye(count)


def _by_f1(sample: Sample, source: Source) -> tuple[Crosstab, np.ndarray]:
    """The same for tags, whose sets are too many to list: each row's class is its guess's F1."""
    f1 = sample.space.f1(source.labels, sample.answers)
    own, levels = _fair_to(sample, source).of_values(f1, (0, 1))
    return own.crosstab(np.where(source.labels == NO_LABEL, -1, 0), 1), levels


def _fair_to(sample: Sample, source: Source) -> Sample:
    return _fair(sample, source.labels != NO_LABEL).without(source.shown)


def _fair(sample: Sample, is_guessed: np.ndarray) -> Sample:
    """Without any early draws that had a say in which rows were guessed.

    A model is often asked about just the unanswered items, or about all the answered ones and some
    others. The draws up to then are no sample of its items, which shows in how many it has guessed.
    Their answers still count for their own rows.
    """
    steps, start = sample.steps, 0
    if not len(steps.rows) or is_guessed.all():
        return sample
    at_first = np.array(
        [design.weights @ is_guessed[: design.size] for design, _ in sample.used], float
    )
    hits = is_guessed[steps.rows]
    taken = hits * steps.chance * steps.weight_left
    before = np.cumsum(taken) - taken
    chances = ((at_first[steps.round] - before + before[steps.first]) / steps.weight_left).clip(
        0, 1
    )
    while start < len(hits):
        excess = np.cumsum((hits - chances)[start:])
        deviations = np.abs(excess) / np.sqrt(np.cumsum((chances * (1 - chances))[start:]) + 1)
        if deviations.max() <= _BY_CHANCE:
            break
        start += int(deviations.argmax()) + 1
    return replace(sample, dropped={*sample.dropped, *steps.rows[:start].tolist()})


def _estimate(interval: Interval) -> Estimate | None:
    if interval.estimate is None:
        return None
    return Estimate(estimate=interval.estimate, low=interval.low, high=interval.high)
