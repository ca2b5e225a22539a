"""The `labeler project` commands that read files."""

import csv
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from labeler.cli.installation import open_installation
from labeler.cli.options.graph import graph_options
from labeler.cli.options.pool import (
    FILE,
    label_file_options,
    more_items_options,
    pool_options,
    reading_options,
)
from labeler.cli.options.settings import settings_options
from labeler.cli.options.topology import topology_options
from labeler.cli.terminal import print_json, print_notes, printable, progress_bar
from labeler.pools.options import ReadOptions
from labeler.sampling.graph.spec import GraphSpec
from labeler.topology.settings import TopologySettings
from labeler.wording import counted

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
_pool_argument = click.argument("pool", type=click.Path(exists=True, path_type=Path))


@click.command()
@click.argument("name")
@_pool_argument
@click.option("--classes", required=True, metavar="A,B", help="Quote one that holds a comma.")
@click.option("--budget", required=True, type=int, help="How many answers may be given.")
@click.option("--labels", type=FILE, help="Labels to start from, as --label-column gives too.")
@click.option("--truth", type=FILE, help="Every item's true label, to measure estimates against.")
@click.option("--truth-column", metavar="C", help="Its column, in that file or else in the pool.")
@settings_options
@graph_options
@topology_options
@pool_options
@json_option
def create(
    name: str,
    pool: Path,
    classes: str,
    budget: int,
    labels: Path | None,
    truth: Path | None,
    truth_column: str | None,
    chosen: dict[str, Any],
    graph: GraphSpec,
    topology: TopologySettings,
    reading: ReadOptions,
    as_json: bool,
) -> None:
    """Create a project from a table, an array, or a folder or zip of pictures."""
    from labeler.service.access import OPERATOR
    from labeler.service.dispatch import create_project
    from labeler.service.jobs.work import Request
    from labeler.service.projects.settings import ProjectSettings

    names = next(csv.reader([" ".join(classes.splitlines())], skipinitialspace=True), [])
    settings = ProjectSettings(names, budget, graph=graph, topology=topology, **chosen)
    request = Request("import", reading, {"truth_column": truth_column})
    given = {"pool": pool, "labels": labels, "truth": truth}
    files = {purpose: path for purpose, path in given.items() if path}
    site = open_installation()
    with progress_bar() as progress:
        result = create_project(site, OPERATOR, name, settings, request, files, progress)
    _report(f"{printable(name)} is ready to label: {result['items']:,} items.", result, as_json)


@click.command("add-items")
@click.argument("name")
@_pool_argument
@more_items_options
@json_option
def add_items(name: str, pool: Path, reading: ReadOptions, as_json: bool) -> None:
    """Add items to a project. Those that it has already give only their labels."""
    result = _run(name, "add-items", reading, {}, pool=pool)
    _report(f"Added {counted(result['added'], 'item')}.", result, as_json)


@click.command("import-labels")
@click.argument("name")
@click.argument("file", type=FILE)
@click.option("--gold", is_flag=True, help="Also use them as gold questions.")
@label_file_options
@json_option
def import_labels(name: str, file: Path, gold: bool, reading: ReadOptions, as_json: bool) -> None:
    """Import labels made elsewhere. They cost no budget."""
    result = _run(name, "import-labels", reading, {"gold": gold}, labels=file)
    _report("Read the labels.", result, as_json)


@click.command("import-answers")
@click.argument("name")
@click.argument("file", type=FILE)
@label_file_options
@json_option
def import_answers(name: str, file: Path, reading: ReadOptions, as_json: bool) -> None:
    """Import answers given elsewhere, one to a row: item, worker, answer. They cost no budget."""
    result = _run(name, "import-answers", reading, {}, answers=file)
    answers, workers = counted(result["imported_answers"], "answer"), result["workers"]
    _report(f"Imported {answers} by {counted(workers, 'worker')}.", result, as_json)


@click.command("import-truth")
@click.argument("name")
@click.argument("file", type=FILE)
@label_file_options
def import_truth(name: str, file: Path, reading: ReadOptions) -> None:
    """Give a project every item's true label, to measure its estimates against."""
    _report("Stored the truth.", _run(name, "import-truth", reading, {}, truth=file), False)


@click.command()
@click.argument("name")
@click.option("--graph", metavar="knn:K|radius:R", help="Build this graph instead.")
@click.option("--no-bridges", is_flag=True, help="With --graph: leave its components apart.")
@reading_options("model", "embeddings", "id_column")
@json_option
def rebuild(
    name: str, graph: str | None, no_bridges: bool, reading: ReadOptions, as_json: bool
) -> None:
    """Switch to another --model, --embeddings or --graph, keeping every answer."""
    options = {"graph": asdict(GraphSpec.parse(graph, not no_bridges))} if graph else {}
    _report("Rebuilt the graph.", _run(name, "rebuild", reading, options), as_json)


def _run(
    name: str, kind: str, reading: ReadOptions, options: dict[str, Any], **files: Path
) -> dict[str, Any]:
    from labeler.service.access import OPERATOR
    from labeler.service.dispatch import run_now
    from labeler.service.jobs.work import Request

    site = open_installation()
    with progress_bar() as progress:
        return run_now(site, OPERATOR, name, Request(kind, reading, options), files, progress)


def _report(headline: str, result: dict[str, Any], as_json: bool) -> None:
    print_notes(result["notes"])
    if as_json:
        print_json(result)
        return
    click.echo(headline)
    if result.get("imported_labels"):
        click.echo(f"Imported {counted(result['imported_labels'], 'label')}.")
    if graph := result.get("graph"):
        click.echo(
            f"Graph: {counted(graph['edges'], 'edge')}; components before bridging: "
            f"{graph['components']:,}; bridges: {graph['bridges']:,}; "
            f"degrees {graph['min_degree']} to {graph['max_degree']}, "
            f"median {graph['median_degree']:g}; duplicate items: {graph['duplicates']:,}."
        )
        if graph["approximate"]:
            click.echo(f"Neighbours are approximate, with a recall of {graph['recall']:.3f}.")
