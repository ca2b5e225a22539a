"""`labeler export`."""

import math
from pathlib import Path

import click

from labeler.cli.installation import open_installation
from labeler.output_files import check_output, write_file


@click.command()
@click.argument("name")
@click.option(
    "--format",
    "format_",
    type=click.Choice(["csv", "xlsx", "jsonl", "parquet", "label-studio"], case_sensitive=False),
    help="For labels and answers.  [default: by the output's extension, else csv]",
)
@click.option(
    "--content",
    type=click.Choice(
        ["labels", "answers", "guarantee", "diagrams", "graph", "label-studio-interface"]
    ),
    default="labels",
    show_default=True,
    help="Every item with its label; the log; the guarantee or diagrams as JSON; or GraphML.",
)
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, writable=True, allow_dash=True, path_type=Path),
    default="-",
    help="The file to write.  [default: standard output]",
)
def export(name: str, format_: str | None, content: str, output: Path) -> None:
    """Write out a project's labels: id, label, source, then the pool's columns."""
    from labeler.pools.export import FORMATS
    from labeler.service.access import OPERATOR
    from labeler.service.dispatch import drain
    from labeler.service.projects import exports
    from labeler.service.projects.managing import get_project

    to_file = str(output) != "-"
    if to_file:
        check_output(output)
    site, extension = open_installation(), output.suffix.lower().lstrip(".")
    project = get_project(site, OPERATOR, name)
    if content == "diagrams":
        drain(site, project.id)
    format_ = format_ or (extension if extension in FORMATS else "csv")
    download = exports.export(site, OPERATOR, name, content, format_, math.inf, project.revision)
    if to_file:
        write_file(output, download.chunks)
    else:
        with click.open_file("-", "wb") as stream:
            stream.writelines(download.chunks)
