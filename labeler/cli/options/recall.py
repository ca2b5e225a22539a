"""`--target-recall CLASS=0.9`."""

import click

from labeler.errors import InputError
from labeler.wording import quoted


def _parse(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> dict[str, float]:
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
    callback=_parse,
    help='The share of a class that "stable" guarantees to be found. Repeatable.',
)
