"""The options that choose a graph, a filtration, recall targets, a plot and where to compute."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from labeler.errors import InputError
from labeler.extras import require_extra
from labeler.graph.spec import GraphSpec
from labeler.output_files import drafted
from labeler.topology.settings import COMPLEXES, LOCAL_MAX_SCALE, TopologySettings
from labeler.wording import quoted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PLOT_FORMATS = (".png", ".svg", ".pdf")
GEOMETRY_SECTIONS = {
    "The graph and the diagram": "--graph --bridges --complex --neighbors --max-scale --loop-share"
}

scheduler_option = click.option(
    "--scheduler",
    metavar="ADDRESS",
    envvar="LABELER_SCHEDULER",
    show_envvar=True,
    help="Compute on the Dask cluster with this scheduler, not in child processes.",
)


def graph_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add `--graph` and `--no-bridges`, and pass the command `graph: GraphSpec`."""

    @click.option(
        "--graph",
        default=str(GraphSpec()),
        show_default=True,
        metavar="knn:K|radius:R",
        help="Join each item to its K nearest, or to all within distance R.",
    )
    @click.option(
        "--bridges/--no-bridges",
        default=True,
        show_default=True,
        help="Add short edges that join the graph's components into one.",
    )
    @wraps(command)
    def with_graph(*args: Any, graph: str, bridges: bool, **kwargs: Any) -> Any:
        return command(*args, graph=GraphSpec.parse(graph, bridges), **kwargs)

    return with_graph


def topology_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options, and passes them to the command as `topology: TopologySettings`."""

    @click.option(
        "--complex",
        type=click.Choice(COMPLEXES, case_sensitive=False),
        default=TopologySettings.complex,
        show_default=True,
        help="ls-lvr divides distances by the local scale; p-lvr leaves them plain.",
    )
    @click.option(
        "--neighbors",
        type=int,
        default=TopologySettings.neighbors,
        show_default=True,
        help="Which nearest item of the other class sets an item's local scale (ls-lvr).",
    )
    @click.option(
        "--max-scale",
        type=float,
        help=f"Where the diagram ends.  [default: {LOCAL_MAX_SCALE}; for p-lvr, from the data]",
    )
    @click.option(
        "--loop-share",
        type=float,
        default=TopologySettings.loop_share,
        show_default=True,
        help="A bar counts as a loop when it is at least this share of the largest scale.",
    )
    @wraps(command)
    def with_settings(
        *args: Any,
        complex: str,
        neighbors: int,
        max_scale: float | None,
        loop_share: float,
        **kwargs: Any,
    ) -> Any:
        settings = TopologySettings(complex, neighbors, max_scale, loop_share)
        return command(*args, topology=settings, **kwargs)

    return with_settings


def _parse_recall(
    ctx: click.Context, param: click.Parameter, given: tuple[str, ...]
) -> dict[str, float]:
    targets = {}
    for text in given:
        name, _, number = (part.strip() for part in text.rpartition("="))
        try:
            share = float(number)
        except ValueError:
            share = 0.0
        if not (name and 0 < share < 1):
            raise InputError(
                "--target-recall takes a class and a share above 0 and below 1, such as "
                f"spam=0.9, not {quoted(text)}."
            )
        if name in targets:
            raise InputError(f"--target-recall names {quoted(name)} twice.")
        targets[name] = share
    return targets


target_recall_option = click.option(
    "--target-recall",
    metavar="CLASS=SHARE",
    multiple=True,
    callback=_parse_recall,
    help='The share of a class that "stable" guarantees to be found. Repeatable.',
)


def plot_option(subject: str) -> Callable[[Callable[..., Any]], Any]:
    return click.option(
        "--plot",
        type=click.Path(dir_okay=False, path_type=Path),
        callback=_check_plot_path,
        help=f"Draw {subject} to this PNG, SVG or PDF file. It needs the extra `plots`.",
    )


def save_figure(figure: "Figure", path: Path) -> None:
    with drafted(path) as draft:
        figure.savefig(draft, dpi=130)


def _check_plot_path(ctx: click.Context, param: click.Parameter, path: Path | None) -> Path | None:
    if path and path.suffix.lower() not in PLOT_FORMATS:
        raise InputError(f"--plot must end in one of {', '.join(PLOT_FORMATS)}: {path}.")
    if path and not path.parent.is_dir():
        raise InputError(f"--plot names a folder that does not exist: {path.parent}.")
    if path:
        require_extra("plots", "--plot")
    return path


def executor_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """The command receives `scheduler` and `processes`, for `open_executor`."""
    processes = click.option(
        "--processes",
        type=click.IntRange(1),
        help="How many child processes to use.  [default: one for each core]",
    )
    return scheduler_option(processes(command))
