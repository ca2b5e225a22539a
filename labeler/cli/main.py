"""The `labeler` command."""

import io
import sys
from importlib import import_module
from typing import Any

import click

from labeler.cli.help import SectionedGroup
from labeler.errors import InputError

COMMANDS = {
    "demo": "operating.demo:demo",
    "sample": "operating.demo:sample",
    "serve": "operating.serve:serve",
    "worker": "operating.serve:worker",
    "user": "operating.user:user",
    "webhook": "operating.webhook:webhook",
    "project": "projects.project:project",
    "export": "projects.export:export",
    "predict": "projects.model:predict",
    "export-model": "projects.model:export_model",
    "backup": "operating.backup:backup",
    "restore": "operating.backup:restore",
    "topology": "studies.topology:topology",
    "simulate": "studies.simulate:simulate",
    "select-model": "studies.select_model:select_model",
    "reproduce": "studies.reproduce:reproduce",
    "select-kernel": "studies.select_kernel:select_kernel",
    "plan": "studies.plan:plan",
}


class Commands(SectionedGroup):
    """Imports a command's module only when that command is wanted."""

    def main(self, *arguments: Any, **options: Any) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # Its encoding may lack τ or a class's name.
            sys.stdout.reconfigure(errors="backslashreplace")
        return super().main(*arguments, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, name = COMMANDS[cmd_name].split(":")
        command: click.Command = getattr(import_module(f"labeler.cli.{module}"), name)
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except InputError as error:
            click.echo(f"Error: {error}", err=True)
            sys.exit(2)
        except BrokenPipeError:
            raise  # click ends quietly, as `labeler export | head` expects
        except OSError as error:
            raise click.ClickException(str(error)) from None


@click.group(
    cls=Commands,
    sections={
        "Start here": "demo sample serve",
        "Projects": "project export predict export-model",
        "Running a server": "user worker webhook backup restore",
        "Studying a file, with no project": "simulate topology select-model select-kernel plan "
        "reproduce",
    },
)
@click.version_option(package_name="labeler")
def main() -> None:
    """Label only the items that matter, and see when to stop."""
