"""The `labeler project` commands that read files."""

import csv
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from labeler.cli.help import SectionedCommand
from labeler.cli.installation import open_installation
from labeler.cli.options.analysis import GEOMETRY_SECTIONS, graph_options, topology_options
from labeler.cli.options.pool import (
    FILE,
    READING_SECTIONS,
    Command,
    label_file_options,
    more_items_options,
    new_project_options,
    reading_options,
    suggestions_option,
)
from labeler.cli.options.settings import SETTINGS_SECTIONS, settings_options
from labeler.cli.terminal import print_json, print_notes, print_table, printable, progress_bar
from labeler.errors import InputError
from labeler.graph.spec import GraphSpec
from labeler.pools.options import ReadOptions
from labeler.topology.settings import TopologySettings
from labeler.wording import counted, label_in_words

_OUTCOMES = ("new", "known", "changed", "kept", "unmatched")
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
_pool_argument = click.argument("pool", type=click.Path(exists=True, path_type=Path))
_skip_option = click.option(
    "--skip-unmatched", is_flag=True, help="Leave out the rows that name no item."
)


def class_list(typed: str) -> list[str]:
    """Names with commas between them. One that holds a comma is quoted."""
    return next(csv.reader([" ".join(typed.splitlines())], skipinitialspace=True), [])


def import_options(command: Command) -> Command:
    dry_run = "Show what would be done, and change nothing."
    return click.option("--dry-run", is_flag=True, help=dry_run)(json_option(command))


@click.command(
    cls=SectionedCommand,
    sections={
        "Most projects need only these": "--classes --budget --goal --guidelines --multilabel",
        **SETTINGS_SECTIONS,
        "Labels that you have already": "--label-column --labels --map-label --blank-is-none "
        "--suggestions --truth --truth-column",
        **READING_SECTIONS,
        **GEOMETRY_SECTIONS,
    },
)
@click.argument("name")
@_pool_argument
@click.option(
    "--classes",
    required=True,
    metavar="A,B",
    help="What an item can be labeled as. Quote a name that holds a comma.",
)
@click.option(
    "--multilabel", is_flag=True, help="The classes are tags: an item may have any number."
)
@click.option("--budget", required=True, type=int, help="How many answers may be given.")
@click.option("--labels", type=FILE, help="Labels to start from, as --label-column gives too.")
@click.option("--truth", type=FILE, help="Every item's true label, to measure estimates against.")
@click.option("--truth-column", metavar="C", help="Its column, in that file or else in the pool.")
@suggestions_option
@settings_options
@graph_options
@topology_options
@new_project_options
@json_option
def create(
    name: str,
    pool: Path,
    classes: str,
    multilabel: bool,
    budget: int,
    labels: Path | None,
    truth: Path | None,
    truth_column: str | None,
    suggestions: tuple[Path, ...],
    chosen: dict[str, Any],
    graph: GraphSpec,
    topology: TopologySettings,
    reading: ReadOptions,
    as_json: bool,
) -> None:
    """Create a project from a table, an array, or a folder or zip of files.

    \b
      labeler project create tickets messages.xlsx \\
        --classes delivery,refund,damage --budget 400
    """
    from labeler.pools.labels.class_names import without_none
    from labeler.service.access import OPERATOR
    from labeler.service.dispatch import create_project
    from labeler.service.jobs.work import Request
    from labeler.service.projects.settings import ProjectSettings
    from labeler.targets.choice import margin_for

    names = without_none(class_list(classes))
    settings = ProjectSettings(
        names, budget, multilabel=multilabel, graph=graph, topology=topology, **chosen
    )
    margin_for(settings.goal, chosen.get("target_margin"))
    request = Request("import", reading, {"truth_column": truth_column})
    given = {"pool": pool, "labels": labels, "truth": truth}
    given |= {f"suggestions {place}": path for place, path in enumerate(suggestions)}
    files = {purpose: path for purpose, path in given.items() if path}
    site = open_installation()
    with progress_bar() as progress:
        result = create_project(site, OPERATOR, name, settings, request, files, progress)
    _report(
        f"{printable(name)} is ready to label: {counted(result['items'], 'item')}.", result, as_json
    )


@click.command()
@click.argument("name")
@click.argument("new")
@click.option("--labels/--no-labels", default=None, help="Copy the answers too.  [default: yes]")
@click.option(
    "--pool",
    type=click.Path(exists=True, path_type=Path),
    help="Take the items from this file instead. The options below are about it.",
)
@new_project_options
@import_options
def copy(
    name: str,
    new: str,
    labels: bool | None,
    pool: Path | None,
    reading: ReadOptions,
    as_json: bool,
    dry_run: bool,
) -> None:
    """Start the project NEW with the classes, guidelines, settings and members of NAME."""
    from labeler.service.access import OPERATOR
    from labeler.service.dispatch import create_project, run_now
    from labeler.service.projects.copies import copy_of

    if pool is None and reading != ReadOptions():
        raise click.UsageError("The options about reading a file need --pool.")
    site, files = open_installation(), {"pool": pool} if pool else {}
    settings, request = copy_of(site, OPERATOR, name, labels, reading if pool else None)
    with progress_bar() as progress:
        if dry_run:
            result = run_now(site, OPERATOR, name, request.as_dry_run(), files, progress)
        else:
            result = create_project(site, OPERATOR, new, settings, request, files, progress)
    _report(
        f"{printable(new)} is ready to label: {result.get('items', 0):,} items.", result, as_json
    )


@click.command("add-items")
@click.argument("name")
@_pool_argument
@click.option("--batch", help="Make them a batch of this name, with a guarantee of its own.")
@more_items_options
@import_options
def add_items(
    name: str, pool: Path, batch: str | None, reading: ReadOptions, as_json: bool, dry_run: bool
) -> None:
    """Add items to a project. Those that it has already give only their labels."""
    result = _run(name, "add-items", reading, {"dry_run": dry_run, "batch": batch}, pool=pool)
    where = f", as the batch {result['batch']}" if "batch" in result else ""
    _report(f"Added {counted(result.get('added', 0), 'item')}{where}.", result, as_json)


@click.command("import-labels")
@click.argument("name")
@click.argument("file", type=FILE)
@click.option("--gold", is_flag=True, help="Also use them as gold questions.")
@label_file_options
@_skip_option
@import_options
def import_labels(
    name: str, file: Path, reading: ReadOptions, as_json: bool, **options: bool
) -> None:
    """Import labels made elsewhere. They cost no budget."""
    result = _run(name, "import-labels", reading, options, labels=file)
    _report("Read the labels.", result, as_json)


@click.command("import-answers")
@click.argument("name")
@click.argument("file", type=FILE)
@label_file_options
@_skip_option
@import_options
def import_answers(
    name: str, file: Path, reading: ReadOptions, as_json: bool, **options: bool
) -> None:
    """Import answers given elsewhere, one to a row: item, worker, answer. They cost no budget."""
    result = _run(name, "import-answers", reading, options, answers=file)
    answers = counted(result.get("imported_answers", 0), "answer")
    workers = counted(result.get("workers", 0), "worker")
    _report(f"Imported {answers} by {workers}.", result, as_json)


@click.command("import-suggestions")
@click.argument("name")
@click.argument("file", type=FILE)
@click.option("--source", metavar="NAME", help="The model's name.  [default: the file's]")
@label_file_options
@import_options
def import_suggestions(
    name: str, file: Path, source: str | None, reading: ReadOptions, as_json: bool, dry_run: bool
) -> None:
    """Import a model's guesses as evidence, in place of any from a source of the same name."""
    options = {"source": source, "dry_run": dry_run}
    result = _run(name, "import-suggestions", reading, options, suggestions=file)
    counts = result.get("suggestions", {})
    parts = (f"{counted(counts[one], 'suggestion')} from {printable(one)}" for one in counts)
    _report(f"Imported {', '.join(parts)}.", result, as_json)


@click.command("remove-suggestions")
@click.argument("name")
@click.argument("source")
def remove_suggestions(name: str, source: str) -> None:
    """Remove the suggestions of one SOURCE."""
    from labeler.service.access import OPERATOR
    from labeler.service.importing.guesses import remove_source

    remove_source(open_installation(), OPERATOR, name, source)
    click.echo("Removed them.")


@click.command("import-truth")
@click.argument("name")
@click.argument("file", type=FILE)
@label_file_options
@import_options
def import_truth(name: str, file: Path, reading: ReadOptions, as_json: bool, dry_run: bool) -> None:
    """Give a project every item's true label, to measure its estimates against."""
    result = _run(name, "import-truth", reading, {"dry_run": dry_run}, truth=file)
    _report("Stored the truth.", result, as_json)


@click.command("change-roles")
@click.argument("name")
@reading_options("roles", "label_map", "decimal")
@import_options
def change_roles(name: str, reading: ReadOptions, as_json: bool, dry_run: bool) -> None:
    """Give columns other roles, keeping every answer. The role `label` imports its labels."""
    result = _run(name, "change-roles", reading, {"dry_run": dry_run})
    _report("Changed the roles.", result, as_json)


@click.command()
@click.argument("name")
@click.option("--graph", metavar="knn:K|radius:R", help="Build this graph instead.")
@click.option("--no-bridges", is_flag=True, help="With --graph: leave its components apart.")
@reading_options("model", "embeddings", "id_column")
@import_options
def rebuild(
    name: str,
    graph: str | None,
    no_bridges: bool,
    reading: ReadOptions,
    as_json: bool,
    dry_run: bool,
) -> None:
    """Switch to another --model, --embeddings or --graph, keeping every answer."""
    options = {"graph": asdict(GraphSpec.parse(graph, not no_bridges))} if graph else {}
    result = _run(name, "rebuild", reading, options | {"dry_run": dry_run})
    _report("Rebuilt the graph.", result, as_json)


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
    if result.get("dry_run"):
        _print_plan(result, as_json)
        return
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
    if forecast := result.get("forecast"):
        click.echo(printable(forecast))


def _print_plan(plan: dict[str, Any], as_json: bool) -> None:
    """It ends as the import would: with an error, if that would be refused."""
    print_notes(plan["notes"])
    if as_json:
        print_json(plan)
    else:
        _print_readably(plan)
    if plan["problem"]:
        raise InputError(plan["problem"])


def _print_readably(plan: dict[str, Any]) -> None:
    if plan["matched_by"]:
        click.echo(f"Rows are matched by {printable(plan['matched_by'])}.")
    if plan["pairs"]:
        click.echo(", ".join(f"{plan[outcome]:,} {outcome}" for outcome in _OUTCOMES) + ".")
        fields = ("outcome", "file", "id", "item", "label", "was")
        header = ("Outcome", "In the file", "Id", "In the project", "Label", "Was")
        rows = ([pair[field] for field in fields] for pair in plan["pairs"])
        print_table(
            "",
            header,
            ([label_in_words(x) if isinstance(x, list) else x for x in row] for row in rows),
        )
    if plan["labels"] and not plan["problem"]:
        click.echo(f"{counted(plan['labels'], 'label')} would be imported.")
    click.echo("Nothing was changed.")
