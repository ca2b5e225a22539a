"""The examples in the manual, and how to run its commands."""

import re
import shlex
from pathlib import Path

from click.testing import CliRunner

from labeler.cli.main import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
JOBS = ("label-everything", "count", "screen-papers", "map-a-shape", "weekly")


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    return [text.replace("\\\n", " ") for language, text in found if language in languages]


def run(line):
    """Runs a command as a shell would read it, but in this process. Returns what it printed."""
    command, _, output = line.partition(" > ")
    words = shlex.split(command, comments=True)
    start = words.index("labeler")
    variables = dict(word.split("=", 1) for word in words[:start])
    done = CliRunner(env=variables).invoke(main, words[start + 1 :], catch_exceptions=False)
    assert done.exit_code == 0, f"{line}\n{done.output}"
    if output:
        Path(output).write_text(done.stdout, "utf-8")
    return done.stdout
