"""How well annotators agree, and setting one's answers aside."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from labeler.service.quality import curation, effects
from labeler.service.quality.measures import quality
from labeler.web.context import actor, site
from labeler.web.guards.rules import managers
from labeler.web.manage.managing import done, ready_project

blueprint = Blueprint("quality", __name__, url_prefix="/projects/<name>/quality")


@blueprint.get("")
@managers
def page(name: str) -> str:
    project = ready_project(name)
    found = quality(site(), actor(), name)
    return render_template("quality/page.html", project=project, quality=found)


@blueprint.get("/set-aside")
@managers
def effect(name: str) -> ResponseReturnValue:
    project, person = ready_project(name), request.args.get("person", "")
    if not person:
        return redirect(url_for(".page", name=name))
    found = effects.effect_of_setting_aside(site(), actor(), name, person)
    return render_template("quality/effect.html", project=project, effect=found)


@blueprint.post("")
@managers
def set_aside(name: str) -> ResponseReturnValue:
    person, aside = request.form.get("person", "").strip(), "restore" not in request.form
    curation.set_aside(site(), actor(), name, person, aside)
    state = "are set aside" if aside else "count again"
    message = f"The answers of {person} {state}. The labels and estimates follow."
    return done(message, url_for(".page", name=name))
