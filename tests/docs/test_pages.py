"""The manual's links lead somewhere, and its commands and options exist."""

import re

import click
import pytest

from labeler.cli.main import main
from tests.cli.test_help import every_command
from tests.docs.examples import PAGES, ROOT

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def links(page):
    """The file and the anchor of each relative link."""
    targets = re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page))
    parts = (target.partition("#") for target in targets)
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in parts]


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    assert not [
        f"{file.name}#{anchor}"
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]


def test_the_readme_links_to_every_page():
    assert set(PAGES[1:]) <= {file for file, _ in links(PAGES[0])}


def test_every_picture_is_shown():
    assert set((ROOT / "docs/images").iterdir()) <= {
        file for page in PAGES for file, _ in links(page)
    }


def test_every_page_that_the_code_names_exists():
    folders = ("labeler", "benchmarks", "templates", "docker", "tests")
    sources = [path for folder in folders for path in (ROOT / folder).rglob("*")]
    texts = (
        path.read_text("utf-8") for path in sources if path.suffix in (".py", ".html", ".yaml")
    )
    named = {name for text in texts for name in re.findall(r"\bdocs/[\w/-]+\.md", text)}
    assert named and not [name for name in named if not (ROOT / name).exists()]


def test_the_manual_names_every_command_and_setting():
    commands, operators = (
        (ROOT / "docs" / name).read_text("utf-8")
        for name in ("reference/cli.md", "guides/operators.md")
    )
    leaves = {path: one for path, one in every_command() if not isinstance(one, click.Group)}
    assert [path for path in leaves if f"`{path[-1]}`" not in commands] == []
    settings = {option.envvar for command in leaves.values() for option in command.params}
    for source in (ROOT / "labeler").rglob("*.py"):
        settings.update(re.findall(r'"(LABELER_[A-Z_]+)"', source.read_text("utf-8")))
    assert [name for name in settings if name and name not in operators] == []


@each_page
def test_every_command_shown_exists_with_its_options(page):
    text = page.read_text("utf-8").replace("\\\n", " ")
    for line in re.findall(r"(?:^\$ |^|`)labeler ([a-z][^`\n#]*)", text, flags=re.MULTILINE):
        command, words = main, line.split()
        if line in prose(page) and f"`labeler {line}" not in text:
            continue  # a sentence that starts with the product's name
        while isinstance(command, click.Group) and words:
            command = command.get_command(click.Context(command), words.pop(0))
        assert command, line
        options = {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}
        assert set(re.findall(r"--[a-z-]+", line)) <= options | {"--help"}, line
