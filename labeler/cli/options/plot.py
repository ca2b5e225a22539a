"""The `--plot FILE` option, checked before any work is done."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from labeler.errors import InputError
from labeler.output_files import drafted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PLOT_FORMATS = (".png", ".svg", ".pdf")


def plot_option(subject: str) -> Callable[[Callable[..., Any]], Any]:
    return click.option(
        "--plot",
        type=click.Path(dir_okay=False, path_type=Path),
        callback=_check_path,
        help=f"Draw {subject} to this PNG, SVG or PDF file.",
    )


def save_figure(figure: "Figure", path: Path) -> None:
    with drafted(path) as draft:
        figure.savefig(draft, dpi=130)


def _check_path(ctx: click.Context, param: click.Parameter, path: Path | None) -> Path | None:
    if path and path.suffix.lower() not in PLOT_FORMATS:
        raise InputError(f"--plot must end in one of {', '.join(PLOT_FORMATS)}: {path}.")
    if path and not path.parent.is_dir():
        raise InputError(f"--plot names a folder that does not exist: {path.parent}.")
    return path
