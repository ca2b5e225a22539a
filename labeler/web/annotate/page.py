"""The annotator's page. Its script sends the same plain forms, and swaps in the reply."""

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

from labeler.errors import InputError
from labeler.service.items import item_map
from labeler.service.labeling import answers, asking
from labeler.service.text import MAX_NOTE
from labeler.web.annotate.point_map import point_map
from labeler.web.annotate.shortcuts import class_keys
from labeler.web.context import actor, site, wants_json
from labeler.web.errors import status_of
from labeler.web.guards.rules import signed_in

blueprint = Blueprint("annotate", __name__, url_prefix="/projects/<name>/label")


@blueprint.get("")
@signed_in
def page(name: str) -> ResponseReturnValue:
    """With `?edit=QUERY`, one of the person's last answers takes the next item's place."""
    said = " ".join(map(str, get_flashed_messages()[-1:]))
    return _page(name, said, "good", request.args.get("edit", type=int))


@blueprint.post("")
@signed_in
def reply(name: str) -> ResponseReturnValue:
    asking.reach(site(), actor(), name)
    try:
        said = _carry_out()
    except InputError as error:
        return _page(name, str(error), "error", status=status_of(error))
    if wants_json():
        return _page(name, said, "good")
    flash(said)
    return redirect(url_for(".page", name=name), 303)


def _carry_out() -> str:
    """Do what the form asks, and say what was done."""
    form = request.form
    query = form.get("query", 0, type=int)
    match form.get("do"):
        case "answer":
            return f"Saved: {answers.answer(site(), actor(), query, form.get('label', '')).label}"
        case "change":
            receipt = answers.change(site(), actor(), query, form.get("label", ""))
            return f"Changed to: {receipt.label}"
        case "skip":
            answers.skip(site(), actor(), query, form.get("note", ""))
            return "Skipped. The item goes to someone else."
        case "undo":
            answers.undo(site(), actor(), query)
            return "Undone."
    raise InputError("A reply must answer, change, skip or undo.")


def _page(
    name: str, said: str, tone: str, edit: int | None = None, status: int = 200
) -> ResponseReturnValue:
    turn = asking.ask(site(), actor(), name)
    recent = answers.recent_replies(site(), actor(), name)
    editing = next((r for r in recent if r.query_id == edit and r.label is not None), None)
    item = editing.item if editing else turn.question and turn.question.item
    plane = item_map.plane_of(site(), actor(), name)
    html = render_template(
        "annotate/page.html",
        project=turn.project,
        turn=turn,
        item=item,
        editing=editing,
        recent=recent,
        keys=class_keys(turn.project.classes),
        has_map=plane is not None,
        point=point_map(plane, item.row) if plane and item else None,
        said=said,
        tone=tone,
        max_note=MAX_NOTE,
    )
    return jsonify(page=html) if wants_json() else html, status
