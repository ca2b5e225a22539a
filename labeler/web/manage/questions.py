"""The Questions page: adding, renaming and removing what is asked about each item."""

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue

from labeler.errors import InputError
from labeler.service.projects import questions
from labeler.web.context import actor, site
from labeler.web.errors import status_of
from labeler.web.guards.rules import managers
from labeler.web.manage.managing import done, ready_project
from labeler.wording import quoted

blueprint = Blueprint("questions", __name__, url_prefix="/projects/<name>/questions")


@blueprint.get("")
@managers
def page(name: str) -> str:
    return _page(name)


@blueprint.post("")
@managers
def change(name: str) -> ResponseReturnValue:
    try:
        said = _carry_out(name)
    except InputError as error:
        return _page(name, str(error)), status_of(error)
    return done(said, url_for(".page", name=name, question=None))


def _carry_out(name: str) -> str:
    form = request.form
    question = form.get("question", "")
    about = site(), actor(), name, question
    match form.get("do"):
        case "add":
            classes = [line for line in form.get("classes", "").splitlines() if line.strip()]
            questions.add_question(*about, classes, multilabel="multilabel" in form)
            return f"Every reply now answers {quoted(question.strip())} too."
        case "rename":
            questions.rename_question(*about, form.get("new", ""))
            return "The question is renamed."
        case "remove":
            questions.remove_question(*about)
            return f"{quoted(question)} is no longer asked. Its answers are kept."
        case "restore":
            questions.restore_question(*about)
            return f"{quoted(question)} is asked again."
    raise InputError("Choose one of the page's buttons.")


def _page(name: str, error: str | None = None) -> str:
    return render_template(
        "questions/page.html",
        project=ready_project(name).whole,
        removed=questions.removed_questions(site(), actor(), name),
        most=questions.MOST_QUESTIONS,
        error=error,
    )
