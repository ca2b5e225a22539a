"""A project's settings as a form holds them: shares in percent, and the lease in minutes."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from labeler.errors import InputError
from labeler.service.projects.settings import RANGES, RECALL_RANGE, ProjectSettings
from labeler.topology.settings import TopologySettings
from labeler.web.manage.managing import typed_number


class _Unit(NamedTuple):
    size: float
    """In the setting's own unit."""
    sign: str = ""


_WHOLE = ("budget", "answers_per_item", "seed", "test_items")
_SWITCHES = ("pause_when_stable", "show_ids", "show_suggestions")
_OFFERED_RECALL = "90"
_PERCENT = _Unit(0.01, "%")
_SCALED = {
    "gold_rate": _PERCENT,
    "target_accuracy": _PERCENT,
    "lease_seconds": _Unit(60, " minutes"),
}


def fields_of(settings: ProjectSettings) -> dict[str, Any]:
    topology = settings.topology
    return {
        **{name: getattr(settings, name) for name in (*_WHOLE, "guidelines", "strategy")},
        **{name: f"{getattr(settings, name) / unit.size:.10g}" for name, unit in _SCALED.items()},
        **{name: "yes" if getattr(settings, name) else "no" for name in _SWITCHES},
        "complex": topology.complex,
        "neighbors": topology.neighbors,
        "max_scale": topology.max_scale or "",
        "loop_share": topology.loop_share,
    }


def recall_fields(settings: ProjectSettings, offered: str | None = None) -> dict[str, str]:
    """A pair for each target, then one more: empty, or filled in for the `offered` class."""
    pairs = [(label, f"{100 * share:.10g}") for label, share in settings.target_recall.items()]
    is_new = offered in settings.classes and offered not in settings.target_recall
    pairs.append((str(offered), _OFFERED_RECALL) if is_new else ("", ""))
    return {
        f"recall_{part}_{at}": value
        for at, pair in enumerate(pairs)
        for part, value in zip(("class", "share"), pair, strict=True)
    }


def settings_in(form: Mapping[str, str]) -> dict[str, Any]:
    """Only those that the form has a field for."""
    found: dict[str, Any] = {
        name: typed_number(form[name], RANGES[name][0], whole=True)
        for name in _WHOLE
        if name in form
    }
    found |= {
        name: _scaled(form[name], RANGES[name], unit)
        for name, unit in _SCALED.items()
        if name in form
    }
    if "recall_class_0" in form:
        found["target_recall"] = _recall_in(form)
    if "guidelines" in form:
        found["guidelines"] = form["guidelines"].replace("\r\n", "\n")
    if "strategy" in form:
        found["strategy"] = form["strategy"]
    found |= {name: form[name] == "yes" for name in _SWITCHES if name in form}
    if "complex" in form:
        end = form.get("max_scale", "").strip()
        found["topology"] = TopologySettings(
            form["complex"],
            typed_number(form.get("neighbors", ""), "The number of neighbours", whole=True),
            typed_number(end, "The largest scale") if end else None,
            typed_number(form.get("loop_share", ""), "The shortest loop"),
        )
    return found


def _recall_in(form: Mapping[str, str]) -> dict[str, float]:
    targets = {}
    for key in (key for key in form if key.startswith("recall_class_")):
        label, typed = form[key], form.get(key.replace("class", "share"), "").strip()
        if not typed:
            continue
        if not label:
            raise InputError(f"Choose the class of which {typed}% must be found.")
        if label in targets:
            raise InputError(f"The class {label!r} has two recall targets.")
        targets[label] = _scaled(typed, RECALL_RANGE, _PERCENT)
    return targets


def _scaled(typed: str, allowed: tuple[str, float, float], unit: _Unit) -> float:
    what, least, most = allowed
    what = what.removesuffix(" in seconds")
    value = round(typed_number(typed, what) * unit.size, 6)
    if not least <= value <= most:
        span = f"{least / unit.size:.3g} to {most / unit.size:,g}{unit.sign}"
        raise InputError(f"{what} must be from {span}, not {typed}.")
    return round(value) if unit.size > 1 else value
