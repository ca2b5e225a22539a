"""What a project's results were made from, as data and as a paragraph for a methods section."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version

from sqlalchemy import select
from sqlalchemy.orm import Session

from labeler.advice import Advice
from labeler.goals.goal import Goal
from labeler.loop.scoring import in_words
from labeler.loop.steps import Document
from labeler.models.fit import CONSTANT
from labeler.pools.export import OUTWEIGHED, TIE
from labeler.service import arrays
from labeler.service.access import Person
from labeler.service.answer_log.batches import all_batches
from labeler.service.answer_log.freezes import project_goal
from labeler.service.answer_log.tally import ANSWERED, IMPORTED, SIMULATED
from labeler.service.events import STRATEGY_CHANGED
from labeler.service.installation import Installation
from labeler.service.items.item_status import project_and_inferred
from labeler.service.items.views import pool_kind
from labeler.service.jobs import kinds
from labeler.service.labeling.next_item import REQUESTED_PHASE, TEST_PHASE, VOTE_PHASE
from labeler.service.lineage import has_many_boundaries, named_classes
from labeler.service.project_view import results_view
from labeler.service.results import published
from labeler.service.results.verdict import findings_of
from labeler.store.models import Assignment, Entry, Event, Project, Result, User
from labeler.store.states import EntryKind
from labeler.strategies.names import GUIDED
from labeler.strategies.strategy import DRAW
from labeler.wording import counted, for_tags, joined, quoted

REFERENCES = {
    "Dasarathy et al., 2015": "G. Dasarathy, R. Nowak and X. Zhu (2015). S²: An efficient graph "
    "based active learning algorithm with application to nonparametric classification. "
    "Conference on Learning Theory, 503–522.",
    "Newcombe, 1998": "R. G. Newcombe (1998). Interval estimation for the difference between "
    "independent proportions: comparison of eleven methods. Statistics in Medicine 17, 873–890.",
    "Waudby-Smith and Ramdas, 2024": "I. Waudby-Smith and A. Ramdas (2024). Estimating means of "
    "bounded random variables by betting. Journal of the Royal Statistical Society B 86, 1–27.",
    "Zrnic and Candès, 2024": "T. Zrnic and E. J. Candès (2024). Active statistical inference. "
    "International Conference on Machine Learning.",
    "Li et al., 2020": "W. Li, G. Dasarathy, K. N. Ramamurthy and V. Berisha (2020). Finding the "
    "homology of decision boundaries with active learning. Advances in Neural Information "
    "Processing Systems 33.",
    "Ramamurthy et al., 2019": "K. N. Ramamurthy, K. R. Varshney and K. Mody (2019). Topological "
    "data analysis of decision boundaries with application to model selection. Proceedings of "
    "Machine Learning Research 97, 5351–5360.",
    "Varshney and Ramamurthy, 2015": "K. R. Varshney and K. N. Ramamurthy (2015). Persistent "
    "topology of decision boundaries. IEEE International Conference on Acoustics, Speech and "
    "Signal Processing.",
}
_STRATEGIES = {
    "s2-guided": "by a model-guided variant of S² (Dasarathy et al., 2015)",
    "s2": "by the S² algorithm (Dasarathy et al., 2015)",
    "passive": "uniformly at random",
}
_WEIGHTED_DRAWS = "at random, with a higher chance where a model was less sure"


@dataclass(frozen=True)
class Methods:
    provenance: Document
    paragraph: str
    references: list[str]
    unused: list[str]
    """The settings in the provenance that played no part in the results."""


def methods(site: Installation, actor: Person, name: str) -> Methods:
    estimates = published.current_estimates(site, actor, name)
    _, inferred = project_and_inferred(site, actor, name)
    with results_view(site, actor, name) as (session, project, ledger, cache):
        tally, about = ledger.tally, provenance(session, project)
        sources = Counter(
            "ruled" if row in tally.rulings else tally.source(row) for row in tally.labels
        )
        notes = Counter[str]()
        for row, weighed in inferred.weighed(tally.labels, tally.votes).items():
            notes[weighed.note] += 1
            sources[tally.source(row)] += (not weighed.note) - (row in tally.labels)
        answerers = [user for user, count in ledger.answer_counts.items() if count]
        simulated = session.scalars(select(User.simulated).where(User.id.in_(answerers))).all()
        model = session.scalar(
            select(Result.result["model"]).where(
                Result.of(project.question), Result.kind == kinds.FIT
            )
        )
        model = model and for_tags(model, project.question.multilabel)
        goal, findings = project_goal(project), findings_of(session, project, cache)
        ways = _ways(session, project, goal, len(ledger.rounds))
        vouched = len(tally.imported - tally.guessed - {*tally.gold})
        shown = goal.methods(findings, project.question.classes, vouched) if tally.evidence else ()
        topology = [*_topology(project, estimates["completed"])]
        sentences = [
            _pool(project, about),
            *_among_questions(project),
            *_measuring(about, ways, model),
            *_asking(project, ways, Counter(simulated)),
            *_repeats(estimates["advice"]),
            _sources(
                project.pool.present_count - len(tally.held_out.keys() - tally.labels.keys()),
                sources,
                model if goal.infers_labels else None,
            ),
            *_ranking(None if goal.infers_labels else model),
            *_guesses(project.question.guesses),
            *_weighing(notes),
            *_test_set(estimates["test"], project.question.multilabel),
            *_accepted(len(tally.suggested)),
            *_outdated(len(tally.outdated)),
            *_changes(estimates["changes"]),
            *(_batches(session, project, estimates["advice"]) or shown),
            *topology,
        ]
    paragraph = " ".join(sentences)
    cited = [REFERENCES[key] for key in sorted(REFERENCES) if key in paragraph]
    is_unused = {"complex": not topology, "strategy": ways == [_WEIGHTED_DRAWS]}
    return Methods(about, paragraph, cited, [key for key in is_unused if is_unused[key]])


def graph_in_words(graph: Document) -> str:
    if graph["radius"] is None:
        kind = f"{graph['neighbors']}-nearest-neighbour graph"
    else:
        kind = f"graph of radius {graph['radius']:g}"
    return kind if graph["bridges"] else f"{kind} without bridges"


def _pool(project: Project, about: Document) -> str:
    count = len(named_classes(project))
    how = (
        f"with any of {count} tags using"
        if project.question.multilabel
        else f"into {count} classes with"
    )
    return (
        f"The {counted(project.pool.present_count, pool_kind(project).noun)} of "
        f"{quoted(project.name)} were labeled {how} "
        f"labeler {about['software']['version']} (seed {project.seed})."
    )


def _among_questions(project: Project) -> Iterator[str]:
    if (count := len(project.questions)) > 1:
        yield (
            f"This is about {quoted(project.question.name)}, one of {count} questions that each "
            "reply answered, and for each of which items were chosen."
        )


def _measuring(about: Document, ways: list[str], model: str | None) -> Iterator[str]:
    """Features and the graph play a part once they have chosen an item or inferred a label."""
    if {*ways} - {_STRATEGIES["passive"]} or model not in (None, CONSTANT):
        features, graph = about["features"]["description"], graph_in_words(about["graph"])
        yield f"They were measured by {features}, and joined in a {graph}."


def _ways(session: Session, project: Project, goal: Goal, designs: int) -> list[str]:
    """How items were chosen, in words. `designs` is how many there were for counting."""
    ways, is_guided = _strategies_used(session, project), project.strategy == GUIDED
    if ways and goal.asking and is_guided:
        ways = [goal.asking]
    if not designs:
        return ways
    drawn = _WEIGHTED_DRAWS if is_guided and designs > 1 else _STRATEGIES["passive"]
    return list(dict.fromkeys([*ways, drawn] if goal.makes_draws else [drawn, *ways]))


def _strategies_used(session: Session, project: Project) -> list[str]:
    """In words, those in force while an answer was given, in their order."""
    changed = select(Event).filter_by(project_id=project.id, action=STRATEGY_CHANGED)
    # Each reads "from OLD to NEW", and ends the stretch of OLD.
    ends = [
        (e.detail.split()[1], e.log_position or 0)
        for e in session.scalars(changed.order_by(Event.id))
    ]
    answers = (
        select(Entry.position)
        .filter_by(project_id=project.id, kind=EntryKind.ANSWER, question=project.question.number)
        .where(~Entry.incidental)
        .join(Assignment, Assignment.id == Entry.query_id)
        .where(Assignment.phase.not_in((DRAW, TEST_PHASE, VOTE_PHASE, REQUESTED_PHASE)))
        .limit(1)
    )
    used, start = dict[str, None](), 0
    for strategy, end in [*ends, (project.strategy, project.log_length)]:
        if session.scalar(answers.where(Entry.position.between(start + 1, end))):
            used[strategy] = None
        start = end
    return [_STRATEGIES.get(strategy, f"by {strategy}") for strategy in used]


def _asking(project: Project, ways: list[str], simulated: Counter[bool]) -> Iterator[str]:
    if not project.spent:
        return
    nouns = {False: "annotator", True: "simulated annotator"}
    who = " and ".join(counted(simulated[key], nouns[key]) for key in nouns if simulated[key])
    several = f", up to {project.answers_per_item} for an item" * (project.answers_per_item > 1)
    yield f"In all, {who} gave {counted(project.spent, 'answer')}{several}."
    if ways:
        yield f"Items to ask about were chosen {', and later '.join(ways)}."


def _repeats(advice: Advice | None) -> Iterator[str]:
    if not (advice and (agreement := advice.agreement)):
        return
    yield (
        f"Of {counted(agreement['repeats'], 'item')} answered a second time, blind and without "
        f"regard to the model, {agreement['agreed']:,} got the same answer (95% Clopper–Pearson "
        f"interval {agreement['low']:.0%} to {agreement['high']:.0%})."
    )
    if agreement["chose_consensus"]:
        yield "That was too few to compare the labels with single answers."


def _weighing(notes: Counter[str]) -> Iterator[str]:
    done = [
        f"{verb} {counted(notes[note], 'item')}"
        for note, verb in ((OUTWEIGHED, "outweighed the answers to"), (TIE, "broke a tie on"))
        if notes[note]
    ]
    if done:
        yield f"Answers were weighed together with the model, which {joined(done)}."


def _sources(labelable: int, sources: Counter[str], model: str | None) -> str:
    rest = labelable - sources.total()
    is_inferred = model not in (None, CONSTANT)
    parts = [
        (sources[ANSWERED], "from annotators' answers"),
        (sources[SIMULATED], "from simulated answers"),
        (sources["ruled"], "from a manager's rulings"),
        (sources[IMPORTED], "from imports"),
        (rest * is_inferred, "from a model"),
    ]
    told = [f"{count:,} {whence}" for count, whence in parts if count]
    if not told:
        return "No item has a label yet."
    told[0] = told[0].replace(" from", " came from", 1)
    named = f": {model}" if rest and is_inferred else ""
    return f"Of the labels, {joined(told)}{named}."


def _ranking(model: str | None) -> Iterator[str]:
    if model not in (None, CONSTANT):
        yield f"Items were ranked by {model}, fitted anew as answers came in."


def _guesses(sources: list[Document]) -> Iterator[str]:
    """Only a source that was asked from here knows its language model."""
    each = [
        (
            f"the language model {quoted(one['model'])} with the prompt {quoted(one['name'])}"
            if "model" in one
            else f"the imported source {quoted(one['name'])}"
        )
        + f" ({counted(one['items'], 'item')})"
        for one in sources
    ]
    if each:
        yield f"Guesses from {joined(each)} informed the model, and never counted as answers."


def _test_set(test: Document | None, multilabel: bool) -> Iterator[str]:
    if test is None:
        return
    yield (
        f"A test set of {test['items']:,} items was drawn uniformly at random from "
        f"{test['drawn_from']:,}, and the model learnt nothing from their labels."
    )
    if test["accuracy"]:
        yield (
            f"Its {'mean F1' if multilabel else 'accuracy'} on {test['scored']:,} of them, against "
            f"the annotators' answers and with the 95% Clopper–Pearson interval, was "
            f"{in_words(test['accuracy'])}."
        )
    if test["unanswered"]:
        yield (
            f"The {test['unanswered']:,} that had no answer, being skipped or tied, counted as "
            "misses, except for the top of the interval."
        )


def _batches(session: Session, project: Project, advice: Advice | None) -> list[str]:
    """In place of the goal's sentences, which would be read as of the whole pool."""
    if project.batch.name is None:
        return []
    batches = [one for one in all_batches(session, project) if one.stop_row and one.item_count]
    sealed = (one.about.get("questions", {}).get(str(project.question.number)) for one in batches)
    guaranteed = sum(one["verdict"]["guarantee"]["holds"] for one in sealed if one)
    return [
        f"The items came in {counted(len(batches), 'batch', 'batches')}, which were checked one by "
        f"one, and {guaranteed:,} had been sealed with a guarantee.",
        "Each guarantee is of its own batch and has its own risk of being false, so together they "
        "make no claim about the whole pool.",
        *(reason["text"] for reason in (advice.reasons if advice else ())),
    ]


def _accepted(count: int) -> Iterator[str]:
    if count:
        yield f"For {counted(count, 'item')}, the answer accepted a suggestion that was shown."


def _outdated(count: int) -> Iterator[str]:
    if count:
        yield (
            f"For {counted(count, 'item')}, the label was given before the newest class was on "
            "offer, and counts as unchecked."
        )


def _changes(changes: list[Document]) -> Iterator[str]:
    if changes:
        each = [f"{change['what']} after {counted(change['count'], 'label')}" for change in changes]
        yield f"The results are of the project as last changed ({'; '.join(each)})."


def _topology(project: Project, completed: Document | None) -> Iterator[str]:
    """Only confirmed loops bear on the verdict, so without one the diagram played no part."""
    if not (completed and completed.get("confirmed_loops")):
        return
    kind = "plain labeled Vietoris–Rips complex"
    if project.topology["complex"] == "ls-lvr":
        kind = (
            f"locally scaled labeled Vietoris–Rips complex (k = {project.topology['neighbors']}; "
            "Ramamurthy et al., 2019)"
        )
    each = "of each tag" if project.question.multilabel else "of each class"
    of = each if has_many_boundaries(project) else "between the classes"
    found = counted(completed["confirmed_loops"], "loop was", "loops were")
    yield (
        f"The boundary {of} was described by its persistent homology (Varshney and "
        f"Ramamurthy, 2015; Li et al., 2020), in the {kind} of "
        f"{'a sample of ' * completed['approximate']}the given and inferred labels; "
        f"{found} confirmed by resampling."
    )


def provenance(session: Session, project: Project) -> Document:
    from labeler.pools.features.choice import describe

    transform = arrays.load(session, project.id, arrays.TRANSFORM, project.pool.pool_version)
    return {
        "project": project.name,
        **({"question": project.question.name} if project.questions[1:] else {}),
        "items": project.pool.present_count,
        "classes": project.question.classes,
        "multilabel": project.question.multilabel,
        "features": {
            "description": describe(transform),
            "dimensions": project.pool.dimensions,
        },
        "graph": project.pool.graph,
        "topology": project.topology,
        "complex": project.topology["complex"],
        "strategy": project.strategy,
        "seed": project.seed,
        "log_position": project.log_length,
        "software": {"name": "labeler", "version": version("labeler")},
    }
