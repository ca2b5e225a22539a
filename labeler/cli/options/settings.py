"""The options that a project is created with, and that can be changed later."""

from collections.abc import Callable, Mapping
from dataclasses import MISSING
from functools import wraps
from typing import Any

import click

from labeler.cli.options.analysis import target_recall_option
from labeler.service.projects.settings import QUESTION_SETTINGS, SETTINGS, Setting

# The budget and the recall targets have no plain default, and have options of their own.
_PLAIN = {name: setting for name, setting in SETTINGS.items() if setting.default is not MISSING}

SETTINGS_SECTIONS = {
    "When to stop": "--goal --target-accuracy --target-recall --no-target-recall --target-margin "
    "--positive-class --standard --pause-when-stable",
    "Annotators": "--guidelines --keywords --show-suggestions --show-ids --answers-per-item "
    "--gold-rate --lease-seconds",
    "Choosing items": "--strategy --seed --test-items",
}


def settings_options(
    command: Callable[..., Any], plain: Mapping[str, Setting] = _PLAIN
) -> Callable[..., Any]:
    """The command receives those that were given as `chosen`, by their `ProjectSettings` names."""

    @wraps(command)
    def with_chosen(*args: Any, **kwargs: Any) -> Any:
        given = {name: kwargs.pop(name) for name in plain}
        given["target_recall"] = kwargs.pop("target_recall") or None
        return command(*args, chosen={k: v for k, v in given.items() if v is not None}, **kwargs)

    target_recall_option(with_chosen)
    for setting in reversed([*plain.values()]):
        _option(setting)(with_chosen)
    return with_chosen


def question_settings_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Only those of which each question has its own."""
    return settings_options(command, {k: v for k, v in _PLAIN.items() if k in QUESTION_SETTINGS})


def _option(setting: Setting) -> Callable[..., Any]:
    flag = setting.name.replace("_", "-")
    if setting.type is bool:
        flags, kind = f"--{flag}/--no-{flag}", None
        default = setting.in_words(setting.default)
    else:
        flags, default = f"--{flag}", "" if setting.default is None else str(setting.default)
        kind = click.Choice(list(setting.choices)) if setting.choices else setting.type
    about = f"{setting.help}  [default: {default}]" if default else setting.help
    metavar = "CLASS" if setting.names_a_class else None
    return click.option(flags, setting.name, type=kind, default=None, metavar=metavar, help=about)
