"""`labeler select-model`: rank classifiers on a partly labeled pool."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from labeler.cli.options.analysis import (
    executor_options,
    graph_options,
    plot_option,
    save_figure,
    topology_options,
)
from labeler.cli.options.pool import FILE, pool_options, positive_index, read_labeled
from labeler.cli.terminal import print_json, print_table, printable, progress_bar
from labeler.errors import InputError
from labeler.graph.spec import GraphSpec
from labeler.output_files import write_file
from labeler.pools.options import ReadOptions
from labeler.strategies.names import DEFAULT_STRATEGY, STRATEGY_NAMES
from labeler.studies.selection.rules import ESTIMATES, FAMILIES, RECOMMENDED, RULES
from labeler.topology.settings import TopologySettings

if TYPE_CHECKING:
    from labeler.studies.selection.result import Selection

COLUMNS = {
    "agreement": ("Agreement", "agreement", ".2%"),
    "validation": ("Answered error", "answered_error", ".2%"),
    "topology": ("Diagram distance", "distance", ".4f"),
}


def _check_export(ctx: click.Context, param: click.Parameter, path: Path | None) -> Path | None:
    from labeler.pools.export import FORMATS

    if path and path.suffix.lower()[1:] not in FORMATS:
        raise InputError(f"--export must end in one of .{', .'.join(FORMATS)}: {path}.")
    if path and not path.parent.is_dir():
        raise InputError(f"--export names a folder that does not exist: {path.parent}.")
    return path


@click.command("select-model")
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@click.option("--labels", "labels_file", type=FILE, help="A second file that holds the labels.")
@click.option(
    "--predictions",
    type=FILE,
    multiple=True,
    help="Classifiers' labels or probabilities, by id. Repeatable.",
)
@click.option(
    "--bank",
    "banks",
    type=click.Choice(list(FAMILIES), case_sensitive=False),
    multiple=True,
    help="Train this family. Repeatable.  [default: all four, unless there are --predictions]",
)
@click.option(
    "--train",
    type=click.Path(exists=True, path_type=Path),
    help="A labeled file to train the banks on.",
)
@click.option(
    "--train-size",
    type=click.IntRange(min=4),
    metavar="N",
    help="Or set aside N labeled items of FILE.  [default: half, at most 200]",
)
@click.option(
    "--budget",
    type=click.IntRange(min=2),
    metavar="N",
    help="Hide the labels, ask a simulated oracle for N, and show each pick's true error.",
)
@click.option(
    "--strategy",
    type=click.Choice(STRATEGY_NAMES, case_sensitive=False),
    default=DEFAULT_STRATEGY,
    show_default=True,
    help="What asks for the --budget.",
)
@click.option("--seed", type=click.IntRange(min=0), default=0, help="For training and queries.")
@click.option(
    "--estimate",
    type=click.Choice(ESTIMATES),
    default=ESTIMATES[0],
    show_default=True,
    help="The pool's diagram to compare with. The paper's is the answered one.",
)
@click.option(
    "--positive-class",
    metavar="NAME",
    help="Compare only this class's diagrams; also the class of unnamed probabilities.",
)
@click.option(
    "--top",
    type=click.IntRange(min=1),
    default=10,
    show_default=True,
    help="How many classifiers the table lists, besides the picks.",
)
@click.option(
    "--export",
    type=click.Path(dir_okay=False, path_type=Path),
    callback=_check_export,
    help="Write the chosen predictions to this CSV, xlsx, JSON Lines or Parquet file.",
)
@click.option(
    "--rule",
    type=click.Choice(list(RULES)),
    default=RECOMMENDED,
    show_default=True,
    help="Whose pick to export.",
)
@plot_option("the diagrams side by side")
@click.option(
    "--json", "as_json", is_flag=True, help="Print every classifier as one JSON document."
)
@graph_options
@topology_options
@pool_options
@executor_options
def select_model(
    file: Path,
    labels_file: Path | None,
    predictions: tuple[Path, ...],
    banks: tuple[str, ...],
    train: Path | None,
    train_size: int | None,
    budget: int | None,
    strategy: str,
    seed: int,
    estimate: str,
    positive_class: str | None,
    top: int,
    export: Path | None,
    rule: str,
    plot: Path | None,
    as_json: bool,
    graph: GraphSpec,
    topology: TopologySettings,
    reading: ReadOptions,
    scheduler: str | None,
    processes: int | None,
) -> None:
    """Rank classifiers on FILE, a pool with some labels or a project's export."""
    import numpy as np

    from labeler.cli.studies.selection_inputs import (
        from_files,
        hints_of,
        set_test_items_aside,
        training_file,
    )
    from labeler.pools.features.choice import model_inputs
    from labeler.studies.recipes import recipe
    from labeler.studies.selection.banks import bank_models, train_banks, training_rows
    from labeler.studies.selection.ranking import with_test_scores
    from labeler.studies.selection.study import Study
    from labeler.worker.executors import open_executor

    if train and train_size:
        raise InputError("Give --train or --train-size, not both.")
    inputs = filter(None, (file, labels_file, train, *predictions))
    if export and export.exists() and any(map(export.samefile, inputs)):
        raise InputError(f"--export would overwrite {export}, which is an input.")
    families = banks or (list(FAMILIES) if train or train_size or not predictions else [])
    pool, classes, labels = read_labeled(file, reading, labels_file, partial=True)
    positive = None if positive_class is None else positive_index(positive_class, classes)
    study = Study(topology, graph, estimate, positive, budget, strategy, seed)
    candidates = from_files(predictions, pool, classes, positive)
    judged: Any = slice(None)
    test = set_test_items_aside(pool, labels)
    if test and budget is not None:
        raise InputError("A simulated --budget needs every label, and a test set's are held out.")
    if train:
        training = training_file(train, reading, pool, classes)
    elif families:
        rows = training_rows(labels, train_size, seed)
        training = pool.features[rows], labels[rows]
        judged = np.delete(np.arange(len(pool)), rows)
        click.echo(
            f"Note: {len(rows):,} labeled items train the banks, and are not judged.", err=True
        )
    # Starting child processes takes longer than a few diagrams do.
    alone = scheduler is None and (processes == 1 or not (processes or families))
    with (
        progress_bar() as progress,
        nullcontext() if alone else open_executor(scheduler, processes) as executor,
    ):
        if families:
            candidates |= train_banks(
                families, *training, pool.features, classes, seed, executor, progress
            )
        outputs = {name: output[judged] for name, output in candidates.items()}
        hints = hints_of(pool, judged, classes)
        selection = study.run(
            pool.features[judged], labels[judged], classes, outputs, executor, progress, hints
        )
    selection = with_test_scores(replace(selection, candidates=candidates), test)
    result = selection.to_dict() | model_inputs(pool.transform, pool.features.shape[1])
    models = bank_models(families, training[1], seed) if families else {}
    result["models"] = {
        name: recipe(models[name], result["standardized"]) for name in candidates if name in models
    }
    if as_json:
        print_json(result)
    else:
        _print_result(result, top)
    if export:
        _export(selection, pool.ids, rule, export)
    if plot:
        from labeler.studies.selection.plot import side_by_side

        save_figure(side_by_side(result), plot)


def _print_result(result: dict[str, Any], top: int) -> None:
    from labeler.loop.scoring import in_words

    entries = {entry["name"]: entry for entry in result["candidates"]}
    picks = {name for rule in result["rules"].values() for name in rule["picks"]}
    first = result["candidates"][0]
    known = ["True error"] * (first["true_error"] is not None) + ["Test accuracy"] * bool(
        first["test"]
    )

    def scores(entry: dict[str, Any]) -> list[str]:
        true = [] if entry["true_error"] is None else [f"{entry['true_error']:.2%}"]
        return true + ([in_words(entry["test"]["accuracy"])] if entry["test"] else [])

    def ranked(entry: dict[str, Any], rule: str) -> str:
        _, field, style = COLUMNS[rule]
        values = [entries[name][field] for name in result["rankings"][rule]]
        return f"{entry[field]:{style}} (#{values.index(entry[field]) + 1})"  # Ties share a place.

    rows = [
        [entry["name"], *(ranked(entry, rule) for rule in COLUMNS), *scores(entry)]
        for place, entry in enumerate(result["candidates"])
        if place < top or entry["name"] in picks
    ]
    title = (
        f"{len(rows)} of {len(result['candidates'])} classifiers, "
        f"on {result['items']:,} items of which {result['answered']:,} are answered"
    )
    print_table(title, ["Classifier", *(name for name, _, _ in COLUMNS.values()), *known], rows)
    click.echo()
    rules = [
        [rule["title"], " + ".join(dict.fromkeys(rule["picks"])), *scores(rule)]
        for rule in result["rules"].values()
    ]
    print_table("", ["Rule", "Pick", *known], rules)
    recommended = result["recommended"]
    if built := [name for name in result["models"] if name in picks]:
        click.echo(f"\nThe picks in scikit-learn, for {printable(result['inputs'])}:")
        click.echo("\n".join(f"  {name}:  {result['models'][name]}" for name in built))
    name = "none" if first["constant"] else printable(recommended["name"])
    click.echo(f"\nRecommended, by {recommended['rule']}: {name}\n")
    for note in result["notes"]:
        click.echo(click.wrap_text(note))


def _export(selection: "Selection", ids: Sequence[str], rule: str, path: Path) -> None:
    from labeler.pools.formats.table_export import write_rows
    from labeler.studies.selection.candidates import HEADER, predicted_rows

    labels, probabilities = selection.chosen(rule)
    confidence = None if probabilities is None else probabilities.max(axis=1)
    rows = predicted_rows(ids, selection.classes, labels, confidence)
    write_file(path, write_rows(path.suffix.lower()[1:], HEADER, rows))
