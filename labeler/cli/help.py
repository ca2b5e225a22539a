"""Help in sections, so that what most people need comes first."""

from collections.abc import Mapping
from typing import Any

import click

Sections = Mapping[str, str]
"""Under each heading, names with spaces between them. A name stands where it is first listed."""


def _write(
    formatter: click.HelpFormatter, sections: Sections, rows: dict[str, tuple[str, str]], rest: str
) -> None:
    for heading, names in {**sections, rest: " ".join(rows)}.items():
        if own := [rows.pop(name) for name in names.split() if name in rows]:
            with formatter.section(heading):
                formatter.write_dl(own, col_max=24)


class SectionedCommand(click.Command):
    """`terms` are lists of definitions, by heading, that follow the options."""

    def __init__(
        self,
        *arguments: Any,
        sections: Sections,
        terms: Mapping[str, Mapping[str, str]] | None = None,
        **options: Any,
    ) -> None:
        super().__init__(*arguments, **options)
        self.sections, self.terms = sections, terms or {}

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = (one for one in self.get_params(ctx) if isinstance(one, click.Option))
        records = {one.opts[0]: one.get_help_record(ctx) for one in options}
        rows = {flag: record for flag, record in records.items() if record}
        _write(formatter, self.sections, rows, "Other options")
        for heading, terms in self.terms.items():
            with formatter.section(heading):
                formatter.write_dl(list(terms.items()))


class SectionedGroup(click.Group):
    def __init__(self, *arguments: Any, sections: Sections, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.sections = sections

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Each with its whole first sentence, which click would cut off at the line's end."""
        rows = {
            name: (name, command.get_short_help_str(limit=200))
            for name in self.list_commands(ctx)
            if (command := self.get_command(ctx, name))
        }
        _write(formatter, self.sections, rows, "Other commands")
