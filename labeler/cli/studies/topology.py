"""`labeler topology`: the shape of the boundary in a labeled file."""

import math
from collections.abc import Collection, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from labeler.cli.options.analysis import plot_option, save_figure, topology_options
from labeler.cli.options.pool import (
    pool_options,
    positive_class_option,
    positive_index,
    read_labeled,
)
from labeler.cli.studies.sides import for_each_class, per_class_document, side_name
from labeler.cli.terminal import print_json, print_table
from labeler.pools.options import ReadOptions
from labeler.topology.settings import TopologySettings

if TYPE_CHECKING:
    from labeler.topology.confirmed.confirm import Confirmation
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
    from labeler.topology.confirmed.confirm import confirm_loops
    from labeler.topology.confirmed.places import match
    from labeler.topology.diagram import STORED_CARRIERS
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
    confirmation = confirm_loops(pool.features, dict(enumerate(labels.tolist())), topology)
    own = confirmation.loops_of(positive)
    partners = match(
        pool.features, [loop.carrier for loop in own], diagram.carriers[:STORED_CARRIERS]
    )
    confirmed_bars = [rank for rank in partners if rank is not None]
    count = len(confirmation.loops)
    headline = f"{count:,} confirmed loop{'s' * (count != 1)} in the boundary between the classes"
    subtitle = (
        f"{side_name(classes, positive)}, {len(labels):,} items: "
        f"{diagram.loops:,} loop{'s' * (diagram.loops != 1)} in the "
        f"{'approximate ' * diagram.approximate}{topology.complex.upper()} diagram"
    )
    if plot:
        from labeler.cli.figures import topology_figure

        title = f"{headline}\n{subtitle}"
        hidden = [loop.bar for loop, rank in zip(own, partners, strict=True) if rank is None]
        figure = topology_figure(
            diagram, confirmed_bars, hidden, confirmation.carriers, pool.features, labels, title
        )
        save_figure(figure, plot)
    if as_json:
        common: dict[str, Any] = {"items": len(labels), "complex": topology.complex}
        documents = {
            index: common | each.to_dict(all_bars=True) for index, each in diagrams.items()
        }
        confirmed = {"confirmed_loops": count, "confirmation": confirmation.to_dict()}
        print_json(per_class_document(classes, positive, documents) | confirmed)
        return
    click.echo(headline)
    _print_confirmed(confirmation, classes, pool.ids)
    click.echo(f"\n{subtitle}")
    _print_bars(diagram, confirmed_bars, pool.ids, math.isinf(topology.end), bool(own))
    if len(diagrams) > 1:
        click.echo()
        print_table(
            "Each class against the rest",
            ["Class", "Items", "Confirmed", "Loops", "Longest bar", "Result"],
            (
                [
                    classes[index],
                    f"{(labels == index).sum():,}",
                    len(confirmation.loops_of(index)),
                    *_summary(each),
                ]
                for index, each in diagrams.items()
            ),
        )


def _print_confirmed(confirmation: "Confirmation", classes: list[str], ids: Sequence[str]) -> None:
    click.echo(f"A loop around fewer than about {confirmation.smallest:,} items could be missed.")
    if confirmation.loops:
        click.echo()
        print_table(
            "Confirmed loops",
            ["Between", "And", "Carried by"],
            (
                [*(classes[index] for index in loop.classes), _some_items(loop.carrier, ids)]
                for loop in confirmation.loops
            ),
        )


def _some_items(rows: Collection[int], ids: Sequence[str]) -> str:
    listed = ", ".join(ids[row] for row in islice(rows, LISTED_ITEMS))
    return f"{listed}, … ({len(rows):,} items)"


def _summary(diagram: "Diagram") -> list[object]:
    longest = (diagram.h1[:, 1] - diagram.h1[:, 0]).max(initial=0)
    return [diagram.loops, f"{longest:.3f}", "approximate" if diagram.approximate else "exact"]


def _print_bars(
    diagram: "Diagram",
    confirmed: list[int],
    ids: Sequence[str],
    is_end_from_data: bool,
    has_shape: bool,
) -> None:
    click.echo(
        f"A loop is an H1 bar at least {diagram.loop_length:.4g} long. "
        f"The diagram ends at scale {diagram.max_scale:.4g}."
    )
    if diagram.approximate:
        click.echo("The complex is too dense to compute in full, so this describes a subsample.")
    if not diagram.loops and is_end_from_data and len(diagram.h1):
        click.echo("Items far from the boundary set that end: lower --max-scale to look closer.")
    elif not diagram.loops and not has_shape:
        click.echo("There is no shape above noise.")
    if not len(diagram.h1):
        return
    loops = [
        ["confirmed" if rank in confirmed else "unconfirmed", _some_items(rows, ids)]
        for rank, rows in enumerate(diagram.carriers[:LISTED_BARS])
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
                *(loops[rank] if rank < diagram.loops else ["short", ""]),
            ]
            for rank, (birth, death) in enumerate(diagram.h1[:LISTED_BARS])
        ),
    )
