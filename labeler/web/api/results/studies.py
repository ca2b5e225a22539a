"""Choosing a classifier, a kernel or a budget. Each result is that of its job."""

from apiflask import Schema
from werkzeug import Response

from labeler.service.access import MAX_ID
from labeler.service.studies import ordering
from labeler.studies.selection.rules import ESTIMATES, RECOMMENDED, RULES
from labeler.web.api.conventions.fields import choice, flag, number, text, whole
from labeler.web.api.conventions.paging import Document
from labeler.web.api.conventions.section import Section
from labeler.web.api.results.exports import TABLE_TYPES, TableFormat
from labeler.web.api.setup.jobs import Accepted, Job, accepted
from labeler.web.context import actor, site
from labeler.web.downloads import download
from labeler.web.guards.rules import managers

section = Section("studies", "Choose a classifier, a kernel or a budget.")


class Study(Schema):
    estimate = choice(ESTIMATES, "Whose labels to use.", load_default=ESTIMATES[0])
    positive_class = text("The class to set against the rest.", optional=True)


class ModelStudy(Study):
    predictions = text("An upload of each candidate's predictions for the pool's items.")


class KernelStudy(Study):
    max_dimension = whole("Of the Betti numbers.", within=(1, 2), optional=True)
    complex_scale = number(
        "For planar data, the scale at which to give the complex.", optional=True
    )


class BudgetStudy(Schema):
    """Without the measures, from `prior0` to `cover_tube`, the case is a circle in a square."""

    tau = number("The boundary's reach.")
    w = number("How far from it the classes overlap.", optional=True)
    gamma = number("The graph's radius.", optional=True)
    delta = number("The chance of failure.", optional=True)
    beta = number("The smallest one-class component's share of the pool.", optional=True)
    prior0 = number("The first class's share.", optional=True)
    rho0 = number(optional=True)
    rho1 = number(optional=True)
    h = number(optional=True)
    cover_fine = number(optional=True)
    cover_tube = number(optional=True)
    pool_size = whole(within=(1, MAX_ID), optional=True)
    check = flag("Also check Proposition 1 by experiment.", load_default=False)


class PredictionsFormat(TableFormat):
    rule = choice(RULES, load_default=RECOMMENDED)


@section.operation("POST /projects/<name>/studies/select-model", Job, status=202, body=ModelStudy)
@managers
def select_model(name: str, body: Document) -> Accepted:
    """Rank classifiers by their predictions."""
    upload = body.pop("predictions")
    return accepted(name, ordering.choose_classifier(site(), actor(), name, upload, **body))


@section.operation("POST /projects/<name>/studies/select-kernel", Job, status=202, body=KernelStudy)
@managers
def select_kernel(name: str, body: Document) -> Accepted:
    """Recommend a kernel, beside topology's RBF scale and least polynomial degree."""
    labels = body.pop("estimate")
    return accepted(name, ordering.choose_kernel(site(), actor(), name, labels, **body))


@section.operation("POST /projects/<name>/studies/plan", Job, status=202, body=BudgetStudy)
@managers
def plan(name: str, body: Document) -> Accepted:
    """Work out worst-case bounds on the pool's size and the budget."""
    check = body.pop("check")
    return accepted(name, ordering.plan_budget(site(), actor(), name, body, check))


@section.operation(
    "GET /projects/<name>/jobs/<int:id>/predictions", TABLE_TYPES, query=PredictionsFormat
)
@managers
def export_predictions(name: str, id: int, query: Document) -> Response:
    """Export the predictions of the classifier that a rule chose in a `select-model` job."""
    return download(ordering.chosen_predictions(site(), actor(), name, id, **query))
