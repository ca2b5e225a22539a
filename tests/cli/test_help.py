import re

import click
import pytest
from click.testing import CliRunner

from labeler.cli.help import SectionedCommand, SectionedGroup
from labeler.cli.main import main


def every_command(command=main, path=()):
    yield path, command
    context = click.Context(command)
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from every_command(command.get_command(context, name), (*path, name))


def sections_of(*path):
    """By heading, its lines."""
    parts = re.split(r"^(\S.*):\n", CliRunner().invoke(main, [*path, "--help"]).stdout, flags=re.M)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def flags_in(text):
    return re.findall(r"^  (?:-\w, )?(--[a-z-]+)", text, flags=re.M)


def test_every_option_is_explained_and_listed_once():
    for path, command in every_command():
        options = [one for one in command.params if isinstance(one, click.Option)]
        assert all(one.help for one in options), path
        if isinstance(command, SectionedCommand):
            listed = flags_in("".join(sections_of(*path).values()))
            assert sorted(listed) == sorted(["--help", *(one.opts[0] for one in options)]), path
        if isinstance(command, SectionedGroup):
            text = "".join(sections_of(*path).values())
            listed = re.findall(r"^  ([a-z][a-z-]*) ", text, flags=re.M)
            assert sorted(listed) == sorted(command.list_commands(click.Context(command))), path


@pytest.mark.parametrize(
    ("command", "needed"),
    [
        ("project create", {"--classes", "--budget", "--goal"}),
        ("simulate", {"--label-column", "--budget"}),
        ("export", {"--output"}),
    ],
)
def test_help_leads_with_the_few_options_that_most_need(command, needed):
    sections = sections_of(*command.split())
    first = flags_in(next(iter(sections.values())))
    assert needed <= {*first} and len(first) <= 5
    assert len(flags_in(sections["Other options"])) <= 4
    for heading, text in sections.items():
        if not re.search("Batches|--content", heading):
            assert not re.search("batch|question", text, flags=re.I), heading
