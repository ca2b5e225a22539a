"""`labeler simulate`: replay known labels through the strategies."""

from contextlib import nullcontext
from dataclasses import replace
from operator import itemgetter
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING

import click

from labeler.cli.help import SectionedCommand
from labeler.cli.options.analysis import (
    GEOMETRY_SECTIONS,
    executor_options,
    graph_options,
    plot_option,
    save_figure,
    target_recall_option,
    topology_options,
)
from labeler.cli.options.pool import (
    FILE,
    READING_SECTIONS,
    pool_options,
    positive_class_option,
    positive_index,
    read_labeled,
    suggestions_option,
)
from labeler.cli.terminal import print_json, print_notes, print_table, printable, progress_bar
from labeler.errors import InputError
from labeler.graph.spec import GraphSpec
from labeler.pools.options import ReadOptions
from labeler.progress import Progress, silent
from labeler.strategies.names import DEFAULT_STRATEGY, STRATEGY_NAMES
from labeler.studies.simulation.summary import Document, gathered, median_count, stops
from labeler.targets.choice import DEFAULT_TARGET_ACCURACY, GOAL_NAMES, LABELS, recall_by_index
from labeler.topology.settings import TopologySettings
from labeler.voting.standard import AUTO, STANDARDS

if TYPE_CHECKING:
    import numpy as np

    from labeler.pools.pool import Pool
    from labeler.studies.simulation.runs import Truth

COLUMNS = {
    "Answered error": ("answered", "error", ".2f"),
    "Completed error": ("completed", "error", ".2f"),
    "Completed loops": ("completed", "loops", "g"),
    "Wrong labels": ("completed", "wrong_labels", ",g"),
}


def _parse_counts(ctx: click.Context, param: click.Parameter, given: str | None) -> tuple[int, ...]:
    try:
        return tuple(int(part) for part in given.split(",")) if given else ()
    except ValueError:
        raise InputError(f"{param.opts[0]} takes counts such as 50,100, not {given!r}.") from None


@click.command(
    cls=SectionedCommand,
    sections={
        "Most runs need only these": "--label-column --budget --until-stable --seeds --strategy",
        "When to stop": "--goal --target-accuracy --target-recall --target-margin "
        "--positive-class --standard",
        "The labels and the answers": "--truth --map-label --multilabel --guidelines --noise "
        "--real-answers --suggestions",
        "The result": "--checkpoints --plot --json",
        **READING_SECTIONS,
        **GEOMETRY_SECTIONS,
        "Batches, or several questions": "--batch-column --batch-sizes --questions",
    },
)
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@click.option("--budget", type=int, required=True, help="Answers for each run, repeats included.")
@click.option("--truth", type=FILE, help="A second file that holds the labels.")
@click.option(
    "--strategy",
    "strategies",
    type=click.Choice(STRATEGY_NAMES, case_sensitive=False),
    multiple=True,
    default=[DEFAULT_STRATEGY],
    show_default=True,
    help="Repeat it to compare strategies.",
)
@click.option("--seeds", type=click.IntRange(min=1), metavar="K", help="Run seeds 0 to K−1.")
@click.option("--seed", type=click.IntRange(min=0), help="Run this one seed.  [default: 0]")
@click.option(
    "--checkpoints",
    metavar="N,N,...",
    callback=_parse_counts,
    help="The answer counts at which to score a run.  [default: five, up to the budget]",
)
@click.option(
    "--batch-column",
    metavar="C",
    help="Replay by batch: one for each of its values, or for each day if it holds times.",
)
@click.option(
    "--batch-sizes",
    metavar="N,N,...",
    callback=_parse_counts,
    help="Replay by batch, in the file's order. The last size repeats.",
)
@click.option(
    "--questions",
    metavar="A,B",
    help="Several label columns, which one reply answers together, until each is guaranteed.",
)
@click.option("--noise", type=float, default=0.0, help="The chance that an answer is wrong.")
@click.option(
    "--real-answers",
    type=FILE,
    help="People's recorded answers, as rows of `item` and `answer`. One is drawn each time.",
)
@click.option(
    "--goal",
    type=click.Choice(list(GOAL_NAMES)),
    default=LABELS,
    show_default=True,
    help="What is needed. It decides what is asked, and when a run is done.",
)
@click.option(
    "--standard",
    type=click.Choice(list(STANDARDS)),
    default=AUTO,
    show_default=True,
    help="What the guarantee goes by: an item's first answer, or the majority of three.",
)
@click.option(
    "--target-accuracy",
    default=DEFAULT_TARGET_ACCURACY,
    show_default=True,
    help='The share of all the labels that "stable" guarantees to agree with the answers.',
)
@click.option(
    "--target-margin",
    type=float,
    help="With the goal count, how near each class's share must be known.  [default: 0.02]",
)
@click.option(
    "--multilabel", is_flag=True, help="Each item has any number of tags. A cell joins them with |."
)
@click.option(
    "--guidelines",
    default="",
    help='A text in which a line such as "refund: wants money back" describes a class.',
)
@target_recall_option
@suggestions_option
@click.option("--until-stable", is_flag=True, help='End each run at its first "stable".')
@plot_option("the errors")
@click.option("--json", "as_json", is_flag=True, help="Print every run as one JSON document.")
@positive_class_option
@graph_options
@topology_options
@pool_options
@executor_options
def simulate(
    file: Path,
    budget: int,
    truth: Path | None,
    strategies: tuple[str, ...],
    seeds: int | None,
    seed: int | None,
    checkpoints: tuple[int, ...],
    batch_column: str | None,
    batch_sizes: tuple[int, ...],
    questions: str | None,
    noise: float,
    real_answers: Path | None,
    goal: str,
    standard: str,
    target_accuracy: float,
    target_margin: float | None,
    multilabel: bool,
    guidelines: str,
    target_recall: dict[str, float],
    suggestions: tuple[Path, ...],
    until_stable: bool,
    plot: Path | None,
    as_json: bool,
    positive_class: str | None,
    graph: GraphSpec,
    topology: TopologySettings,
    reading: ReadOptions,
    scheduler: str | None,
    processes: int | None,
) -> None:
    """Replay a labeled FILE with a simulated oracle, to see how many answers it needs.

    \b
      labeler simulate tickets.csv --label-column topic \\
        --budget 1000 --until-stable
    """
    from labeler.batch import check_supported
    from labeler.goals.choice import goal_of
    from labeler.label_space import label_space
    from labeler.pools.labels.answer_files import read_recorded_answers
    from labeler.pools.labels.class_names import meanings
    from labeler.pools.labels.guesses import read_each
    from labeler.pools.labels.known_items import KnownItems
    from labeler.studies.simulation import runs
    from labeler.worker.executors import open_executor

    if seeds is not None and seed is not None:
        raise InputError("Give --seeds or --seed, not both.")
    # The targets are checked before the file is read, while their classes have no places yet.
    recall = dict(enumerate(target_recall.values()))
    plan = runs.Plan(
        budget, checkpoints, noise, target_accuracy, recall, until_stable, STANDARDS[standard], goal
    )
    plan = replace(plan, target_margin=target_margin)
    names, run_seeds = list(dict.fromkeys(strategies)), range(seeds) if seeds else [seed or 0]
    if questions:
        from labeler.cli.studies import simulate_questions as several

        others = (truth, checkpoints, batch_column, batch_sizes, real_answers, multilabel, plot)
        if any((*others, guidelines, recall, suggestions, names[1:], goal != LABELS)):
            raise InputError(
                "--questions takes one strategy, --seeds, --noise, --standard and "
                "--target-accuracy. For more, simulate a project (labeler project simulate)."
            )
        columns = list(dict.fromkeys(map(str.strip, questions.split(","))))
        result = several.simulate(file, columns, reading, graph, plan, names[0], run_seeds)
        (print_json if as_json else several.print_questions)(result)
        return
    if is_by_batch := batch_column is not None or bool(batch_sizes):
        for strategy in names:
            check_supported(goal, strategy)
        if checkpoints or plot:
            raise InputError(
                "A run by batch is scored as each is sealed, with no --checkpoints or --plot."
            )
    if batch_column is not None:
        reading = replace(reading, ignore_columns=(*reading.ignore_columns, batch_column))
    pool, classes, labels = read_labeled(file, replace(reading, multilabel=multilabel), truth)
    space = label_space(len(classes), multilabel)
    sources, notes = read_each(suggestions, KnownItems.of_pool(pool), classes, space)
    if guidelines and not any(meanings(classes, guidelines)):
        raise InputError(
            f"--guidelines takes a text with lines such as '{classes[0]}: what it means', "
            "and this one describes no class."
        )
    print_notes(notes)
    recorded = None
    if real_answers:
        recorded = read_recorded_answers(real_answers, KnownItems.of_pool(pool), classes, space)
    positive = positive_index(positive_class, classes)
    plan = replace(plan, target_recall=recall_by_index(target_recall, classes))
    if is_by_batch:
        from labeler.cli.studies import simulate_batches as by_batch

        order, sizes = by_batch.cut(pool, batch_column, batch_sizes)
        file_ = by_batch.Replayed(pool, classes, labels, space, guidelines, sources, recorded)
        result = by_batch.simulate(file_, order, sizes, graph, plan, run_seeds)
        (print_json if as_json else by_batch.print_batches)(result)
        return
    alone = scheduler is None and (processes == 1 or len(names) * len(run_seeds) == 1)
    with (
        progress_bar() as progress,
        nullcontext() if alone else open_executor(scheduler, processes) as executor,
    ):
        known = truth_of(
            pool, classes, labels, graph, topology, positive, progress, multilabel, guidelines
        )
        known = replace(known, guesses=tuple(sources), recorded=recorded)
        result = runs.simulate(known, plan, names, run_seeds, executor, progress)
    if as_json:
        print_json(result)
    else:
        _print_summary(result, len(run_seeds), multilabel)
        if goal_of(plan.targets).makes_draws:
            _print_shares(result)
    if plot:
        from labeler.cli.figures import simulation_figure

        save_figure(simulation_figure(result), plot)


def truth_of(
    pool: "Pool",
    classes: list[str],
    labels: "np.ndarray",
    graph: GraphSpec,
    topology: TopologySettings,
    positive: int = 0,
    progress: Progress = silent,
    multilabel: bool = False,
    guidelines: str = "",
) -> "Truth":
    """The pool as a project made from it would know it."""
    from labeler.label_space import label_space
    from labeler.pools.features.choice import text_vectors
    from labeler.pools.labels.class_names import described
    from labeler.studies.simulation.runs import Truth

    geometry, _ = pool.geometry(graph, progress)
    names = text_vectors(pool.transform, described(classes, guidelines))
    return Truth.of(
        geometry, labels, classes, topology, positive, names, label_space(len(classes), multilabel)
    )


def _print_shares(result: Document) -> None:
    """For each strategy and class, at the last count that its runs were scored at."""
    rows = []
    for strategy in dict.fromkeys(run["strategy"] for run in result["runs"]):
        own = (run for run in result["runs"] if run["strategy"] == strategy)
        ends = [
            max([*run["checkpoints"], run["at_stop"] or {"labels": 0}], key=itemgetter("labels"))
            for run in own
        ]
        for name in result["classes"]:
            shares = [end["shares"][name] for end in ends]
            held = sum(one["low"] - 1e-9 <= one["truth"] <= one["high"] + 1e-9 for one in shares)
            estimates = [one["share"] for one in shares if one["share"] is not None]
            rows.append(
                [
                    *(strategy, name, f"{median(end['labels'] for end in ends):,g}"),
                    *(
                        f"{shares[0]['truth']:.1%}",
                        f"{median(estimates):.1%}" if estimates else "–",
                    ),
                    f"{median(one['high'] - one['low'] for one in shares) / 2:.1%}",
                    f"{held} of {len(shares)}",
                ]
            )
    header = ["Strategy", "Class", "Answers", "True share", "Estimate", "Half-width", "Held in"]
    print_table("Shares", header, rows)


def _print_summary(result: Document, seeds: int, multilabel: bool) -> None:
    shown = COLUMNS | ({"Mean F1": ("completed", "mean_f1", ".3f")} if multilabel else {})
    columns = [(gathered(result, *field), style) for *field, style in shown.values()]
    rows = [
        [strategy, f"{count:,}", f"{count / result['items']:.1%}"]
        + [
            format(median(values[strategy][count]), style) if values[strategy][count] else "–"
            for values, style in columns
        ]
        for strategy, counts in columns[0][0].items()
        for count in counts
    ]
    title = f"{result['items']:,} items; loops in the full diagram: {result['truth']['loops']}"
    if "positive_class" in result:
        title += f" (class {result['positive_class']} against the rest)"
    if seeds > 1:
        title += f"; medians of {seeds} seeds"
    print_table(title, ["Strategy", "Answers", "Of the pool", *shown], rows)
    click.echo("\nError 0 is the fully labeled pool's diagram; 1 is no better than an empty one.")
    if not result["truth"]["loops"]:
        click.echo("This pool has no shape above noise: judge it by the wrong labels.")
    if result["truth"]["approximate"]:
        click.echo("The diagrams are approximate: the pool is too dense for exact ones.")
    if last := result["runs"][0]["checkpoints"][-1:]:
        click.echo(f"The first run's last model: {last[0]['completed']['model']}.")
    for strategy, counts in stops(result).items():
        middle, advised = median_count(counts), len(counts) - counts.count(None)
        when = f", at a median of {middle:,g} answers" if middle else ""
        click.echo(printable(f'{strategy}: advised "stable" in {advised} of {seeds} runs{when}.'))
        runs = [run for run in result["runs"] if run["strategy"] == strategy]
        if agreed := sum(run["advice"]["guarantee"]["standard_answers"] > 1 for run in runs):
            click.echo(f"  The guarantee went by consensus in {agreed} of {seeds} runs.")
        if ends := [run["at_stop"] for run in runs if run["at_stop"]]:
            right = 1 - median(end["completed"]["wrong_labels"] for end in ends) / result["items"]
            overall = f"accuracy {right:.1%}"
            if multilabel:
                overall = f"mean F1 {median(end['completed']['mean_f1'] for end in ends):.1%}"
            shares = [overall] * bool(runs[0]["advice"]["guarantee"]["target_accuracy"])
            shares += [
                f"recall of {name} {median(end['recall'][name] for end in ends):.1%}"
                for name in ends[0]["recall"]
            ]
            click.echo(printable(f"  The truth then: {'; '.join(shares)}."))
        if met := median_count([run["targets_met_at"] for run in runs]):
            click.echo(f"  The labels truly met the targets from {met:,g} answers on.")
