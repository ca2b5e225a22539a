"""`labeler topology`: the shape of the boundary in a labeled file."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from labeler.cli.options.plot import plot_option, save_figure
from labeler.cli.options.pool import (
    pool_options,
    positive_class_option,
    positive_index,
    read_labeled,
)
from labeler.cli.options.topology import topology_options
from labeler.cli.studies.sides import for_each_class, per_class_document, side_name
from labeler.cli.terminal import print_json, print_table
from labeler.pools.options import ReadOptions
from labeler.topology.settings import TopologySettings

if TYPE_CHECKING:
    from labeler.topology.diagram import Diagram

LISTED_BARS = 10
LISTED_ITEMS = 4


@click.command()
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print every bar as one JSON document.")
@plot_option("the diagram and the Betti curves")
@positive_class_option
@topology_options
@pool_options
def topology(
    file: Path,
    as_json: bool,
    plot: Path | None,
    positive_class: str | None,
    topology: TopologySettings,
    reading: ReadOptions,
) -> None:
    """Find the loops in the boundary between the classes of a labeled FILE."""
    from labeler.topology.persistence import boundary_diagram

    pool, classes, labels = read_labeled(file, reading)
    positive = positive_index(positive_class, classes)
    diagrams = for_each_class(
        classes,
        positive,
        lambda index, _: boundary_diagram(
            pool.features, labels == index, topology, carriers=True, h0=as_json
        ),
    )
    diagram = diagrams[positive]
    headline = (
        f"{side_name(classes, positive)}, {len(labels):,} items: "
        f"{diagram.loops:,} loop{'s' * (diagram.loops != 1)} in the "
        f"{'approximate ' * diagram.approximate}{topology.complex.upper()} diagram"
    )
    if plot:
        from labeler.cli.plots.topology import topology_figure

        save_figure(topology_figure(diagram, pool.features, labels == positive, headline), plot)
    if as_json:
        common: dict[str, Any] = {"items": len(labels), "complex": topology.complex}
        documents = {
            index: common | each.to_dict(all_bars=True) for index, each in diagrams.items()
        }
        print_json(per_class_document(classes, positive, documents))
        return
    click.echo(headline)
    _print_bars(diagram, pool.ids, is_end_from_data=math.isinf(topology.end))
    if len(diagrams) > 1:
        click.echo()
        print_table(
            "Each class against the rest",
            ["Class", "Items", "Loops", "Longest bar", "Result"],
            (
                [classes[index], f"{(labels == index).sum():,}", *_summary(each)]
                for index, each in diagrams.items()
            ),
        )


def _summary(diagram: "Diagram") -> list[object]:
    longest = (diagram.h1[:, 1] - diagram.h1[:, 0]).max(initial=0)
    return [diagram.loops, f"{longest:.3f}", "approximate" if diagram.approximate else "exact"]


def _print_bars(diagram: "Diagram", ids: list[str], is_end_from_data: bool) -> None:
    click.echo(
        f"A loop is an H1 bar at least {diagram.loop_length:.4g} long. "
        f"The diagram ends at scale {diagram.max_scale:.4g}."
    )
    if diagram.approximate:
        click.echo("The complex is too dense to compute in full, so this describes a subsample.")
    if not diagram.loops and is_end_from_data and len(diagram.h1):
        click.echo("Items far from the boundary set that end: lower --max-scale to look closer.")
    elif not diagram.loops:
        click.echo("There is no shape above noise.")
    if not len(diagram.h1):
        return
    carriers = [
        ", ".join(ids[row] for row in rows[:LISTED_ITEMS]) + f", … ({len(rows):,} items)"
        for rows in diagram.carriers[:LISTED_BARS]
    ]
    click.echo()
    print_table(
        f"Longest H1 bars, of {len(diagram.h1):,}",
        ["Birth", "Death", "Length", "Kind", "Carried by"],
        (
            [
                f"{birth:.4f}",
                "open" if death >= diagram.max_scale else f"{death:.4f}",
                f"{death - birth:.4f}",
                *(["loop", carriers[rank]] if rank < diagram.loops else ["short", ""]),
            ]
            for rank, (birth, death) in enumerate(diagram.h1[:LISTED_BARS])
        ),
    )
