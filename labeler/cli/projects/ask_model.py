"""The `labeler project` commands that ask a language model."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from labeler.cli.installation import open_installation
from labeler.cli.options.pool import FILE
from labeler.cli.projects.files import json_option
from labeler.cli.terminal import print_json, print_notes, print_table, printable, progress_bar
from labeler.errors import InputError
from labeler.wording import counted, label_in_words, listing

if TYPE_CHECKING:
    from labeler.documents import AskPreview

_FIT_SECONDS = 3600
_SHOWN_CHARACTERS = 60


@click.command("ask-model")
@click.argument("name")
@click.option("--source", metavar="S", help="The source to go on with or to make.")
@click.option("--prompt", type=FILE, help="A text file, in place of the prompt of the guidelines.")
@click.option("--cap", type=int, help="The most items to ask about, earlier runs included.")
@click.option("--unsure", is_flag=True, help="Only items that the project's model is unsure of.")
@click.option("--retry", is_flag=True, help="Also items that got no reply, and may be paid for.")
@click.option("--dry-run", is_flag=True, help="Show what would be sent, and send nothing.")
@click.option("--trial", is_flag=True, help="Send only a few items, and show their replies.")
@click.option("--yes", "-y", is_flag=True, help="Send without asking first.")
@click.option("--stop", is_flag=True, help="Stop the job that is under way, and do nothing else.")
@json_option
def ask_model(
    name: str,
    prompt: Path | None,
    dry_run: bool,
    trial: bool,
    yes: bool,
    stop: bool,
    as_json: bool,
    **choices: Any,
) -> None:
    """Have a language model guess the labels. Run it again to resume.

    LABELER_LLM_URL, LABELER_LLM_KEY and LABELER_LLM_MODEL say where.
    """
    from labeler.service.access import OPERATOR
    from labeler.service.dispatch import ask_model_now
    from labeler.service.language_model import ordering

    site = open_installation()
    if stop:
        ordering.stop(site, OPERATOR, name)
        click.echo("{}" if as_json else "Stopped.")
        return
    order = ordering.Order(prompt=_text_of(prompt) if prompt else None, **choices)

    def send(approved: "AskPreview", is_trial: bool) -> dict[str, Any]:
        with progress_bar() as progress:
            return ask_model_now(site, OPERATOR, name, order, approved.approval, is_trial, progress)

    preview = ordering.preview(site, OPERATOR, name, order, _FIT_SECONDS)
    # The preview is the result of a dry run. Otherwise it only leads up to one.
    if not (dry_run and as_json):
        _print_request(preview, err=not dry_run)
    if preview.trial_items and not dry_run and (trial or not yes):
        _print_outlook(preview, err=True)
        _confirm(f"Send {counted(preview.trial_items, 'item')} as a trial?", yes)
        send(preview, True)
        preview = ordering.preview(site, OPERATOR, name, order)
    if dry_run or trial:
        if as_json:
            print_json(preview)
        else:
            _print_outlook(preview, err=False)
        return
    _print_outlook(preview, err=True)
    if preview.items:
        _confirm(f"Send {counted(preview.items, 'item')}?", yes)
    result = send(preview, False)
    print_notes(result["notes"])
    if as_json:
        print_json(result)
    else:
        click.echo(
            f"{printable(result['source'])} has {counted(result['guesses'], 'guess', 'guesses')} "
            f"for the {counted(result['asked'], 'item')} that it was asked about. The server "
            f"counted {result['input_tokens']:,} tokens in and {result['output_tokens']:,} out."
        )


@click.command()
@click.argument("name")
@json_option
def prompts(name: str, as_json: bool) -> None:
    """List the versions of the language model's prompt."""
    from labeler.service.access import OPERATOR
    from labeler.service.language_model.ordering import list_prompts

    records = list_prompts(open_installation(), OPERATOR, name)
    if as_json:
        print_json(records)
        return
    header = ["Source", "Model", "Asked", "Guesses", "Tokens in", "Tokens out"]
    rows = [
        (one.source, one.model, one.asked, one.guesses, one.input_tokens, one.output_tokens)
        for one in records
    ]
    print_table("", header, rows)


def _text_of(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not text in UTF-8.") from None


def _confirm(question: str, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise InputError("Nothing was sent. With no terminal to ask on, say yes with --yes.")
    click.confirm(question, abort=True, err=True)


def _print_request(preview: "AskPreview", err: bool) -> None:
    lines = [
        f"Source: {preview.source}",
        f"Columns that are sent: {listing(preview.columns) or 'none'}",
        f"The request to {preview.address} about the item {preview.example}:",
        *json.dumps(preview.request, indent=2, ensure_ascii=False).split("\n"),
    ]
    click.echo("\n".join(map(printable, lines)), err=err)


def _print_outlook(preview: "AskPreview", err: bool) -> None:
    lines = ["The trial:"] if preview.trial else []
    for reply in preview.trial:
        said = f"no guess ({reply.reply})" if reply.label is None else label_in_words(reply.label)
        sure = "" if reply.confidence is None else f", {min(reply.confidence, 0.99):.0%} sure"
        text = " ".join(reply.text.split())[:_SHOWN_CHARACTERS]
        lines.append(f"  {reply.id} {text!r}: {said}{sure}")
    basis = "as measured so far" if preview.tokens_are_measured else "a rough guess"
    lines.append(
        f"To send: {counted(preview.items, 'item')}, with about {preview.input_tokens:,} tokens "
        f"in and {preview.output_tokens:,} out ({basis})."
    )
    click.echo("\n".join(map(printable, lines)), err=err)
    print_notes(preview.notes)
