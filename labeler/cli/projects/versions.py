"""`labeler project save-version` and `versions`."""

import math
from datetime import UTC, datetime

import click

from labeler.cli.installation import open_installation
from labeler.cli.projects.export import bring_up_to_date
from labeler.cli.projects.files import json_option
from labeler.cli.terminal import print_json, print_table, printable


@click.command("save-version")
@click.argument("name")
@click.argument("version")
@click.option("--note", default="", help="What the version is for.")
def save_version(name: str, version: str, note: str) -> None:
    """Keep the labels, the report and every other export as they are now, for good."""
    from labeler.service.access import OPERATOR
    from labeler.service.versions import saving
    from labeler.web.app import create_app
    from labeler.web.dashboard.report import report_of_version

    site = open_installation()
    bring_up_to_date(site, name)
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
