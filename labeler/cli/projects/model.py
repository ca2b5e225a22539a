"""`labeler predict` and `labeler export-model`."""

import os
from pathlib import Path

import click

from labeler.cli.installation import open_installation, question_option
from labeler.cli.options.pool import new_items_options
from labeler.cli.terminal import print_notes, print_test_score, progress_bar
from labeler.output_files import check_output, write_file
from labeler.pools.options import ReadOptions
from labeler.wording import counted


@click.command()
@click.argument("name")
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@question_option
@new_items_options
def predict(name: str, file: Path, reading: ReadOptions) -> None:
    """Label the items in FILE, as CSV: id, label, confidence, unfamiliar.

    NAME is a project, or the path of a model file, such as ./tickets.labeler.
    """
    from labeler.label_space import TAG_SEPARATOR
    from labeler.model_file.classifier import COLUMNS, load_model
    from labeler.pools.formats.table_export import write_rows

    with progress_bar() as progress:
        if "/" in name or os.sep in name:
            model = load_model(name)
        else:
            from labeler.service.access import OPERATOR
            from labeler.service.projects.predictions import current_model

            model = current_model(open_installation(), OPERATOR, name)
        found = model.read_and_assess(file, reading, progress)
    print_notes(found.notes)
    if strange := int(found.unfamiliar.sum()):
        print_notes([f"{counted(strange, 'item is', 'items are')} unlike anything in the pool."])
    rows = (
        (
            id_,
            label if isinstance(label, str) else TAG_SEPARATOR.join(label),
            confidence,
            "yes" if unfamiliar else "no",
        )
        for id_, label, confidence, unfamiliar in found.rows()
    )
    with click.open_file("-", "wb") as stream:
        stream.writelines(write_rows("csv", COLUMNS, rows))


@click.command("export-model")
@click.argument("name")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@question_option
@click.option("--version", help="A saved version whose model to write.")
def export_model(name: str, file: Path, version: str | None) -> None:
    """Write a project's model to FILE, which labels new items with no database."""
    from labeler.service.access import OPERATOR
    from labeler.service.projects.predictions import current_model
    from labeler.service.versions.reading import export_version

    check_output(file)
    if version is not None:
        write_file(
            file, export_version(open_installation(), OPERATOR, name, version, "model").chunks
        )
        click.echo(f"Wrote {file}.")
        return
    model = current_model(open_installation(), OPERATOR, name)
    model.save(file)
    labels = counted(model.about["labels"], "label")
    classes = f"{len(model.classes_):,} {'tags' if model.multilabel else 'classes'}"
    click.echo(f"Wrote {file}: a model of {classes}, from {labels}.")
    print_test_score(model.about.get("test"), model.multilabel)
