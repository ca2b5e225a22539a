"""`labeler export`, and `labeler project save-version` and `versions`."""

import math
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from labeler.cli.help import SectionedCommand
from labeler.cli.installation import open_installation, question_option
from labeler.cli.options.pool import positive_class_option
from labeler.cli.projects.files import json_option
from labeler.cli.terminal import print_json, print_table, printable
from labeler.output_files import check_output, write_file

if TYPE_CHECKING:
    from labeler.service.exports.download import Download
    from labeler.service.installation import Installation

_CONTENTS = {
    "labels": "Every item with its label.",
    "decided": "Only the items that were answered, ruled on or imported, checked or not.",
    "answers": "The log of every answer.",
    "report": "The dashboard, as one HTML file.",
    "guarantee": "The guarantee and its grounds, as JSON.",
    "shares": "Each class's share, as a table or a chart.",
    "differences": "How the shares differ between the groups of --by.",
    "prisma": "The counts for a PRISMA diagram, as JSON.",
    "tag-columns": "A column of 0 and 1 for each tag.",
    "diagrams": "The persistence diagrams, as JSON.",
    "convergence": "How the diagram has settled, as a table or a chart.",
    "graph": "The pool's graph, as GraphML.",
    "label-studio-interface": "A labeling interface for Label Studio.",
    "changes": "What has changed in sealed batches.",
}


@click.command(
    cls=SectionedCommand,
    sections={
        "Most exports need only these": "--output --content",
        "More choices": "--format --version --by --positive-class",
        "Batches, or several questions": "--batch --question",
    },
    terms={"What --content can be": _CONTENTS},
)
@click.argument("name")
@question_option
@click.option(
    "--format",
    "format_",
    type=click.Choice(
        ["csv", "xlsx", "jsonl", "parquet", "ris", "label-studio", "svg", "png"],
        case_sensitive=False,
    ),
    help="csv, xlsx, jsonl, parquet, ris or label-studio for a table. svg or png for a chart, "
    "with the extra `plots`.  [default: by the output's extension, else csv]",
    metavar="FORMAT",
)
@click.option(
    "--content",
    type=click.Choice(list(_CONTENTS)),
    metavar="WHAT",
    default="labels",
    show_default=True,
    help="What to export. The list is at the end.",
)
@click.option("--by", metavar="COLUMN", help="Give the shares for each value of this column.")
@click.option("--batch", help="Only this batch. Once it is sealed, its export never changes.")
@click.option("--version", help="A saved version to export, in place of the project as it is now.")
@positive_class_option
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, writable=True, allow_dash=True, path_type=Path),
    default="-",
    help="The file to write.  [default: standard output]",
)
def export(
    name: str,
    format_: str | None,
    content: str,
    by: str | None,
    batch: str | None,
    version: str | None,
    positive_class: str | None,
    output: Path,
) -> None:
    """Write out a project's labels: id, label, source, then the pool's columns.

    \b
      labeler export tickets -o labels.xlsx
    """
    from labeler.batch import CHANGES
    from labeler.service.access import OPERATOR
    from labeler.service.batches.exports import export_batch
    from labeler.service.exports.download import RIS
    from labeler.service.exports.labels import TAG_COLUMNS
    from labeler.service.projects.exports import (
        CONTENTS,
        DIFFERENCES,
        OF_ITEMS,
        PICTURES,
        SHARES,
    )
    from labeler.service.versions.reading import export_version

    to_file = str(output) != "-"
    if to_file:
        check_output(output)
    site, extension = open_installation(), output.suffix.lower().lstrip(".")
    offered = [*CONTENTS.get(content, ()), *[RIS] * (content in OF_ITEMS)]
    if content in (TAG_COLUMNS, CHANGES):
        offered = [*CONTENTS["labels"]]
    if content in (SHARES, DIFFERENCES):
        offered = [*CONTENTS[SHARES], *PICTURES]
    format_ = format_ or (extension if extension in offered else "csv")
    if batch is not None or content == CHANGES:
        if version or by or positive_class:
            raise click.UsageError("A batch's export takes no --version, --by or --positive-class.")
        download = export_batch(site, OPERATOR, name, batch, content, format_, math.inf)
    elif version is None:
        download = _as_of_now(site, name, content, format_, positive_class, by)
    elif positive_class is None:
        download = export_version(site, OPERATOR, name, version, content, format_, by)
    else:
        raise click.UsageError("A saved version cannot be drawn for another --positive-class.")
    if to_file:
        write_file(output, download.chunks)
    else:
        with click.open_file("-", "wb") as stream:
            stream.writelines(download.chunks)


def bring_up_to_date(
    site: "Installation", name: str, content: str = "report", positive_class: str | None = None
) -> int:
    """Compute what an export needs and no worker has. Returns a revision that it will reflect."""
    from labeler.service.access import OPERATOR
    from labeler.service.dispatch import drain
    from labeler.service.projects.exports import awaited_jobs
    from labeler.service.projects.managing import get_project
    from labeler.service.projects.overview import overview
    from labeler.service.results.published import ask_for_diagram

    shown = positive_class or overview(site, OPERATOR, name).class_to_show
    ask_for_diagram(site, OPERATOR, name, shown)
    project = get_project(site, OPERATOR, name)
    drain(site, project.id, awaited_jobs(project, content))
    return project.revision


def _as_of_now(
    site: "Installation",
    name: str,
    content: str,
    format_: str,
    positive_class: str | None,
    by: str | None,
) -> "Download":
    from labeler.service.access import OPERATOR
    from labeler.service.jobs import kinds
    from labeler.service.projects import exports

    exports.check_grouping(content, by)
    needs_diagrams = kinds.COMPLETED in exports.AWAITED.get(content, ())
    revision = bring_up_to_date(site, name, content, positive_class) if needs_diagrams else None
    if content != "report":
        return exports.export(
            site, OPERATOR, name, content, format_, math.inf, revision, positive_class, by
        )
    from labeler.web.app import create_app
    from labeler.web.context import acting
    from labeler.web.dashboard.report import report

    with create_app(site).app_context(), acting(site, OPERATOR):
        return report(name, positive_class, math.inf, revision)


@click.command("save-version")
@click.argument("name")
@click.argument("version")
@click.option("--note", default="", help="What the version is for.")
def save_version(name: str, version: str, note: str) -> None:
    """Keep the labels, the report and every other export as they are now, for good."""
    from labeler.service.access import OPERATOR
    from labeler.service.projects.managing import get_project
    from labeler.service.versions import saving
    from labeler.web.app import create_app
    from labeler.web.dashboard.report import report_of_version

    site = open_installation()
    for question in get_project(site, OPERATOR, name).questions:
        bring_up_to_date(site.about(question.number), name)
    with create_app(site).app_context():
        saved = saving.save_version(
            site, OPERATOR, name, version, report_of_version, note, math.inf
        )
    click.echo(f"Saved the version {printable(saved.name)}, at {saved.about['answers']:,} answers.")


@click.command()
@click.argument("name")
@json_option
def versions(name: str, as_json: bool) -> None:
    """List a project's saved versions, newest first."""
    from labeler.service.access import OPERATOR
    from labeler.service.versions.reading import list_versions

    listed = [
        {
            "name": version.name,
            "saved_at": datetime.fromtimestamp(int(version.saved_at), UTC).isoformat(),
            "saved_by": version.saved_by,
            "note": version.note,
        }
        | version.about
        for version in list_versions(open_installation(), OPERATOR, name)
    ]
    if as_json:
        print_json(listed)
        return
    shown = ("name", "saved_at", "answers", "verdict", "note")
    rows = [[version[key] for key in shown] for version in listed]
    print_table("", ["Version", "Saved", "Answers", "Verdict", "Note"], rows)
