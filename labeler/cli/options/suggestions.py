"""The option that brings in other models' guesses."""

import click

from labeler.cli.options.pool import FILE

suggestions_option = click.option(
    "--suggestions",
    type=FILE,
    multiple=True,
    help="A model's guesses: `label`, perhaps `confidence`, and ids. Repeat it for each source.",
)
