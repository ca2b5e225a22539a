"""The annotator's page. Its script sends the same plain forms, and swaps in the reply.

The script also holds the following item ready, so most replies need only what is new to it.
"""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from flask import (
    Blueprint,
    flash,
    get_flashed_messages,
    jsonify,
    redirect,
    render_template,
    request,
    url_for,
)
from flask.typing import ResponseReturnValue
from markupsafe import Markup

from labeler.documents import Label
from labeler.errors import InputError, QuestionNeededError
from labeler.pools.labels.class_names import NONE_OF_THESE, match_class, meanings
from labeler.service.answer_log.ledger import WITHIN_REACH, Replied
from labeler.service.classes import GivenLabel, guidelines_for
from labeler.service.items import item_map
from labeler.service.items.views import ItemView
from labeler.service.labeling import answers, asking, suggestions, undoing
from labeler.service.labeling.asking import Holding
from labeler.service.labeling.class_keys import class_keys
from labeler.service.labeling.replies import Given, Labels, Receipt
from labeler.service.lineage import Lineage, named_classes
from labeler.service.projects import guidelines
from labeler.service.text import MAX_NOTE
from labeler.store.models import Project
from labeler.web.annotate.point_map import point_map
from labeler.web.context import actor, site, wants_json
from labeler.web.errors import status_of
from labeler.web.guards.rules import signed_in
from labeler.wording import counted

blueprint = Blueprint("annotate", __name__, url_prefix="/projects/<name>/label")

_HELD_BY_SCRIPT = 2
_ROW_ROLES = ("number", "category", "shown")
_LISTED_CLASSES = 10
"""More than these can also be found by typing."""
_FIELD = re.compile(r"class-(\d{1,9})")
"""With several questions, each one's answer comes in a field with its number."""
_NEW_QUESTION = "There is a new question, so nothing was saved. Answer this item again."


@blueprint.get("")
@signed_in
def page(name: str) -> ResponseReturnValue:
    """With `?edit=QUERY`, one of the person's last answers takes the next item's place.

    With `?grid=1`, items come a page at a time wherever they can.
    """
    said = " ".join(map(str, get_flashed_messages()[-1:]))
    return _page(_ask(name), said, "good", request.args.get("edit", type=int))


@blueprint.post("")
@signed_in
def reply(name: str) -> ResponseReturnValue:
    if _action() == "undo":
        return _undo(name)
    if _action() == "change":
        asking.reach(site(), actor(), name)  # A change goes by its query alone.
    try:
        said, receipt = _carry_out(name, _HELD_BY_SCRIPT if _holds_next() else 0)
    except InputError as error:
        said = _NEW_QUESTION if isinstance(error, QuestionNeededError) else str(error)
        return _page(_ask(name), said, "error", status=status_of(error))
    if not wants_json():
        flash(said)
        return redirect(_here(name), 303)
    holding = receipt.holding if receipt else None
    if holding and receipt and _follows_on(holding, receipt):
        return _update(holding, receipt, said)
    return _page(holding or _ask(name), said, "good")


@blueprint.app_template_global("labeling_url")
def _here(name: str, **more: Any) -> str:
    more.setdefault("grid", 1 if _wants_grid() else None)
    return url_for("annotate.page", name=name, **more)


def _wants_grid() -> bool:
    return "grid" in request.args


def _holds_next() -> bool:
    return wants_json() and not _wants_grid()


def _held() -> int:
    return _HELD_BY_SCRIPT if _holds_next() else 1


def _action() -> str:
    """A button's own, which comes after its form's."""
    return ["", *request.form.getlist("do")][-1]


def _ask(name: str) -> Holding:
    as_grid = _wants_grid() and "edit" not in request.args
    return asking.ask(site(), actor(), name, _held(), as_grid)


def _undo(name: str) -> ResponseReturnValue:
    """What comes on the screen is what was taken back, or else no item at all."""
    query, insists = request.form.get("query", 0, type=int), "insist" in request.form
    try:
        undone = undoing.take_back(site(), actor(), name, query, _held(), _wants_grid(), insists)
    except InputError as error:
        return _page(_ask(name), "Not undone.", "error", status=status_of(error), stop=str(error))
    if not undone.count:
        said = "A teammate has this item now. Your answer stands until you change it or undo again."
        return _page(undone.holding, said, "warn", edit=query)
    said = "Undone." if undone.count == 1 else f"Undone: {counted(undone.count, 'item')}."
    if not undone.is_back:
        why = undone.obstacle or "It is no longer kept for you"
        return _page(undone.holding, said, "good", stop=f"Your reply is undone. {why}.")
    if undone.obstacle:
        said += " Some are no longer there to be asked."
    return _page(undone.holding, said, "good", undone=undone)


def _carry_out(name: str, hold: int) -> tuple[str, Receipt | None]:
    """Do what the form asks, and say what was done."""
    form = request.form
    query, note = form.get("query", 0, type=int), form.get("note", "")
    label, read = _labels_in_form(), form.get("guidelines", type=int)
    match _action():
        case "answer":
            receipt = _give(name, Given(query, label, note, "unsure" in form, read), hold)
            return f"Saved{' as unsure' * ('unsure' in form)}: {receipt.in_words}", receipt
        case "confirm":
            return _confirm(name, _label_in_form(), read), None
        case "skip":
            receipt = _give(name, Given(query, None, note, guidelines=read), hold)
            return "Skipped. The item goes to someone else.", receipt
        case "change":
            receipt = answers.change(site(), actor(), query, label, guidelines=read)
            return f"Changed to: {receipt.in_words}", receipt
    raise InputError("A reply must answer, change, skip or undo.")


def _labels_in_form() -> Labels:
    form, tagged = request.form, request.form.getlist("tags")
    labels: dict[int, GivenLabel] = {}
    for found in filter(None, map(_FIELD.fullmatch, [*form, *tagged])):
        codes, field = form.getlist(found[0], type=int), found[0]
        labels[int(found[1])] = codes if field in tagged else codes[0] if codes else form[field]
    return labels or _label_in_form()


def _label_in_form() -> GivenLabel:
    """Classes come by their codes. A form with tags says so, since it may have none ticked."""
    codes = request.form.getlist("class", type=int)
    if "class" in request.form.getlist("tags"):
        return codes
    return codes[0] if codes else request.form.get("label", "")


def _confirm(name: str, label: GivenLabel, read: int | None) -> str:
    shown, odd = (request.form.getlist(field, type=int) for field in ("shown", "odd"))
    outcomes = answers.confirm_page(site(), actor(), name, label, shown, odd, read)
    saved = [outcome for outcome in outcomes if not isinstance(outcome, InputError)]
    if refusals := [outcome for outcome in outcomes if isinstance(outcome, InputError)]:
        message = f"Saved {len(saved)} of {len(outcomes)}. For the rest: {refusals[0]}"
        raise type(refusals[0])(message)
    return (
        f"Saved {counted(len(saved), 'item')}: {saved[0].in_words}" if saved else "None confirmed."
    )


def _give(name: str, given: Given, hold: int) -> Receipt:
    batch = answers.reply(site(), actor(), name, [given], hold)
    if isinstance(outcome := batch.outcomes[0], InputError):
        raise outcome
    return replace(outcome, holding=batch.holding)


def _follows_on(holding: Holding, receipt: Receipt) -> bool:
    """Whether the page lacks nothing but this reply, and the item after the one it holds ready."""
    if (
        not holding.questions
        or len(holding.recent) < 2
        or holding.recent[0].query_id != receipt.query_id
    ):
        return False
    return request.form.get("known") == _known(holding, holding.questions[0], holding.recent[1:])


def _known(holding: Holding, ready: asking.HeldQuery, earlier: list[Replied]) -> str:
    """A fingerprint of all that a page shows and `update.html` does not send."""
    project = holding.project
    shown = (
        project.status,
        [
            (one.question.name, one.question.classes, Lineage.of(one).codes)
            for one in project.each_question()
        ],
        project.guidelines_version,
        project.pool.pool_version,
        project.show_suggestions,
    )
    replies = earlier[: WITHIN_REACH - 1]
    return hashlib.sha256(repr((shown, ready.id, replies)).encode()).hexdigest()[:16]


def _update(holding: Holding, receipt: Receipt, said: str) -> ResponseReturnValue:
    html = render_template(
        "annotate/update.html",
        project=holding.project,
        holding=holding,
        editing=None,
        recent=[receipt],
        said=said,
        ahead=_ahead(holding),
    )
    return jsonify(page=html)


def _ahead(holding: Holding) -> Markup:
    if len(holding.questions) < _HELD_BY_SCRIPT or holding.is_grid:
        return Markup()
    ready = holding.questions[1]
    known, then = _known(holding, ready, holding.recent), replace(holding, questions=[ready])
    project, stage = holding.project, _stage(then, ready.item)
    asked = Asked.each(project, {}) if project.show_suggestions and project.questions[1:] else []
    return Markup(render_template("annotate/ahead.html", known=known, asked=asked, **stage))


def _stage(holding: Holding, item: ItemView | None) -> dict[str, Any]:
    plane = item_map.plane_of(site(), holding.project)
    place = item_map.place_of(site(), holding.project, plane, item.row) if plane and item else []
    return {
        "project": holding.project,
        "holding": holding,
        "item": item,
        "keys": Keys.of(holding.project),
        "rows": sum(column["role"] in _ROW_ROLES for column in holding.project.pool.columns),
        "has_map": plane is not None,
        "point": point_map(plane, place) if plane and place else None,
    }


def _page(
    holding: Holding,
    said: str,
    tone: str,
    edit: int | None = None,
    status: int = 200,
    stop: str | None = None,
    undone: undoing.Undone | None = None,
) -> ResponseReturnValue:
    """With `stop`, that text takes the item's place until the person chooses to carry on."""
    if stop:
        holding = replace(holding, questions=[], is_grid=False)
    recent = answers.recent_replies(site(), actor(), holding.project.name) if holding.recent else []
    editing = next((r for r in recent if r.query_id == edit and r.labels), None)
    earlier = editing or undone
    asked = Asked.each(holding.project, earlier.labels if earlier else {})
    html = render_template(
        "annotate/page.html",
        **_stage(
            holding,
            editing.item if editing else holding.question.item if holding.question else None,
        ),
        editing=editing,
        stop=stop,
        undone=undone,
        recent=recent,
        ahead="" if editing else _ahead(holding),
        asked=[one for one in asked if not editing or one.given is not None],
        news=guidelines.changes_for(site(), actor(), holding.project),
        has_grid=suggestions.has_grid(holding.project),
        said=said,
        tone=tone,
        max_note=MAX_NOTE,
    )
    return jsonify(page=html) if wants_json() else html, status


@dataclass(frozen=True)
class Keys:
    of_class: dict[str, str]
    taken: frozenset[str]
    """By the classes of every question meant. With an empty key, letters are typed to find one."""

    @classmethod
    def of(cls, project: Project) -> "Keys":
        """Those of the whole page. An action's key is the same whichever question is in front."""
        each = [cls.of_question(one) for one in project.each_question()]
        return cls(each[0].of_class, frozenset().union(*(one.taken for one in each)))

    @classmethod
    def of_question(cls, project: Project) -> "Keys":
        return cls._of(tuple(named_classes(project)), tuple(project.question.class_keys.items()))

    @classmethod
    @lru_cache(maxsize=64)
    def _of(cls, classes: tuple[str, ...], kept: tuple[tuple[str, str], ...]) -> "Keys":
        keys = class_keys(classes, dict(kept))
        return cls(keys, frozenset([*filter(None, keys.values())] or [""]))

    @property
    def are_typed(self) -> bool:
        """Whether letters go to finding a class, since no class has a key."""
        return "" in self.taken

    def of_action(self, letter: str) -> list[str]:
        """Alt and the letter always work. The letter alone comes first, where it is free."""
        is_taken = self.are_typed or letter in self.taken
        return [f"alt+{letter}"] if is_taken else [letter, f"alt+{letter}"]


@dataclass(frozen=True)
class Asked:
    """One question, as the page shows it."""

    project: Project
    name: str
    field: str
    keys: Keys
    meanings: list[str]
    is_searched: bool
    offers_none: bool
    given: Label | None
    """The answer that is being changed, or was just undone."""

    @classmethod
    def each(cls, project: Project, given: Mapping[str, Label]) -> list["Asked"]:
        return [
            cls(
                one,
                one.question.name,
                f"class-{one.question.number}",
                Keys.of_question(one),
                meanings(one.question.classes, guidelines_for(one)),
                len(named_classes(one)) > _LISTED_CLASSES,
                match_class(NONE_OF_THESE, named_classes(one)) is None,
                given.get(one.question.name),
            )
            for one in project.each_question()
        ]
