"""Browsing a project's items, and ruling on them."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from labeler.documents import Label
from labeler.errors import ConflictError, InputError
from labeler.service.changing import taking_back
from labeler.service.items import browsing, item_history
from labeler.service.items.browsing import Filter
from labeler.service.jobs import requests
from labeler.service.quality import curation
from labeler.store.models import Project
from labeler.web.context import actor, site
from labeler.web.guards.rules import managers
from labeler.web.manage.managing import (
    CARD_CELLS,
    chosen_label,
    done,
    linked_class,
    offset,
    ready_project,
    typed_number,
    within_list,
)
from labeler.wording import counted, for_tags, label_in_words

blueprint = Blueprint("items", __name__, url_prefix="/projects/<name>/items")

_GALLERY_SIZE = 24
_LINE_CELLS = 12


@blueprint.get("")
@managers
def page(name: str) -> str:
    project, given = ready_project(name), request.args.get
    label = linked_class(project, "label")
    wanted = Filter(given("search", ""), label, given("status"), given("annotator"))
    found = browsing.list_items(site(), actor(), name, wanted, offset(), most_cells=_LINE_CELLS)
    within_list(found)
    return render_template(
        "items/page.html",
        project=project,
        wanted=wanted,
        found=found,
        statuses={
            key: for_tags(text, project.question.multilabel)
            for key, text in browsing.STATUSES.items()
        },
        annotators=browsing.annotator_names(site(), actor(), name),
    )


@blueprint.get("/inferred")
@managers
def gallery(name: str) -> str:
    project = ready_project(name)
    label = linked_class(project, "label")
    found = browsing.least_sure(site(), actor(), name, label, offset(), _GALLERY_SIZE, CARD_CELLS)
    within_list(found)
    return render_template("items/gallery.html", project=project, found=found, label=label)


@blueprint.post("/inferred")
@managers
def confirm(name: str) -> ResponseReturnValue:
    """Each row has the class that was shown for it and, if the manager chose one, that class."""
    project, chosen = ready_project(name), {}
    for row in _rows():
        if (codes := _codes_to_save(project, row)) is not None:
            chosen[row] = chosen_label(project, codes)
    if not chosen:
        raise InputError("Choose a label for at least one item.")
    labels = {row: label for row, label in chosen.items() if label is not None}
    ruled = curation.rule_on_inferred(site(), actor(), name, labels) if labels else 0
    message = f"Saved your label for {counted(ruled, 'item')}."
    if ruled < len(labels):
        message += f" Left {counted(len(labels) - ruled, 'item')} that got a label meanwhile."
    if split := len(chosen) - len(labels):
        message += f" Left {counted(split, 'item')} whose class was split meanwhile."
    return done(message, url_for(".gallery", name=name))


def _codes_to_save(project: Project, row: int) -> list[str] | None:
    """None if the manager left the item alone. Its tags come ticked as they were inferred."""
    form = request.form
    shown, codes = form.getlist(f"shown-class-{row}"), [*filter(None, form.getlist(f"class-{row}"))]
    if project.question.multilabel:
        return codes if "all" in form or f"save-{row}" in form or {*codes} != {*shown} else None
    return codes or (shown if "all" in form else None) or None


@blueprint.get("/<int:row>")
@managers
def item(name: str, row: int) -> str:
    project = ready_project(name)
    [item_id] = item_history.ids_at(site(), actor(), name, [row])
    history = item_history.item_history(site(), actor(), name, item_id)
    return render_template("items/item.html", project=project, history=history)


@blueprint.post("")
@managers
def act(name: str) -> ResponseReturnValue:
    """Do `action`, by default a ruling, to the items in the form's rows."""
    action = request.form.get("action", "rule")
    back, who = url_for(".page", name=name), (site(), actor(), name)
    if action == "put-back-all":
        curation.put_back(*who)
        return done("Every skipped item is put back.", back)
    ids = item_history.ids_at(*who, _rows())
    if not ids:
        raise InputError("Select at least one item.")
    label = _label_to_rule(name) if action in ("rule", "gold") else ""
    what = f"item {ids[0]}" if len(ids) == 1 else counted(len(ids), "item")
    match action:
        case "rule":
            curation.rule(*who, dict.fromkeys(ids, label))
            return done(f"Ruled {what} to be {label_in_words(label)}.", back)
        case "gold":
            curation.make_gold(*who, dict.fromkeys(ids, label))
            return done(f"Made {what} gold, as {label_in_words(label)}.", back)
        case "withdraw":
            curation.rule(*who, dict.fromkeys(ids))
            return done(f"Withdrew the ruling on {what}.", back)
        case "retire":
            curation.retire_gold(*who, ids)
            return done(f"Stopped asking {what} as gold.", back)
        case "ask":
            sent = curation.send_to_be_asked(*who, ids)
            if not sent.items:
                return done("Nothing was sent: an item that is ruled or gold is not asked.", back)
            cost = counted(sent.answers, "answer")
            return done(f"Sent {counted(sent.items, 'item')} to be asked next, for {cost}.", back)
        case "remove" | "restore":
            requests.submit(*who, taking_back.removing(*who, ids, action == "restore"), {})
            return redirect(url_for("project_data.page", name=name), 303)
        case "put-back":
            curation.put_back(*who, ids)
            return done(f"Put back {what}.", back)
    raise InputError("There is no such action.")


def _label_to_rule(name: str) -> Label:
    project, codes = ready_project(name), [*filter(None, request.form.getlist("class"))]
    if not codes and not project.question.multilabel:
        raise InputError("Choose a class for the selected items.")
    if not codes and "no-tags" not in request.form:
        raise InputError("Choose the tags for the selected items, or choose “No tags”.")
    if (label := chosen_label(project, codes)) is None:
        raise ConflictError("That class has just been split, so nothing was saved. Choose again.")
    return label


def _rows() -> list[int]:
    return [typed_number(row, "A row", whole=True) for row in request.form.getlist("row")]
