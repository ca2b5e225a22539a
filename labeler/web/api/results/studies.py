"""Choosing a classifier, a kernel or a budget. Each result is that of its job."""

from typing import Annotated

from flask import Response
from pydantic import Field

from labeler.service.access import MAX_ID
from labeler.service.studies import ordering
from labeler.studies.selection.rules import ESTIMATES, RECOMMENDED, RULES
from labeler.web.api.conventions.fields import Document, Input, Omittable, one_of
from labeler.web.api.conventions.section import Section
from labeler.web.api.jobs import Job, job_document
from labeler.web.api.results.estimates import OfClass
from labeler.web.api.results.exports import TABLE_TYPES, TableFormat
from labeler.web.context import actor, site
from labeler.web.downloads import download
from labeler.web.guards.rules import managers

section = Section("studies", "Choose a classifier, a kernel or a budget.")


class Study(OfClass):
    estimate: Annotated[str, one_of(ESTIMATES)] = ESTIMATES[0]
    """Whose labels to use."""


class ModelStudy(Study):
    predictions: str
    """An upload of each candidate's predictions for the pool's items."""


class KernelStudy(Study):
    max_dimension: Omittable[int] = Field(default=None, ge=1, le=2)
    """Of the Betti numbers."""
    complex_scale: Omittable[float] = None
    """For planar data, the scale at which to give the complex."""


class BudgetStudy(Input):
    """Without the measures, from `prior0` to `cover_tube`, the case is a circle in a square."""

    tau: float
    """The boundary's reach."""
    w: Omittable[float] = None
    """How far from it the classes overlap."""
    gamma: Omittable[float] = None
    """The graph's radius."""
    delta: Omittable[float] = None
    """The chance of failure."""
    beta: Omittable[float] = None
    """The smallest one-class component's share of the pool."""
    prior0: Omittable[float] = None
    """The first class's share."""
    rho0: Omittable[float] = None
    rho1: Omittable[float] = None
    h: Omittable[float] = None
    cover_fine: Omittable[float] = None
    cover_tube: Omittable[float] = None
    pool_size: Omittable[int] = Field(default=None, ge=1, le=MAX_ID)
    check: bool = False
    """Also check Proposition 1 by experiment."""


class PredictionsFormat(TableFormat):
    rule: Annotated[str, one_of(RULES)] = RECOMMENDED


@section.operation("POST /projects/<name>/studies/select-model", Job, status=202)
@managers
def select_model(name: str, body: ModelStudy) -> Document:
    """Rank classifiers by their predictions."""
    upload, options = body.predictions, body.arguments("predictions")
    return job_document(name, ordering.choose_classifier(site(), actor(), name, upload, **options))


@section.operation("POST /projects/<name>/studies/select-kernel", Job, status=202)
@managers
def select_kernel(name: str, body: KernelStudy) -> Document:
    """Recommend a kernel, beside topology's RBF scale and least polynomial degree."""
    labels, options = body.estimate, body.arguments("estimate")
    return job_document(name, ordering.choose_kernel(site(), actor(), name, labels, **options))


@section.operation("POST /projects/<name>/studies/plan", Job, status=202)
@managers
def plan(name: str, body: BudgetStudy) -> Document:
    """Work out worst-case bounds on the pool's size and the budget."""
    measures = body.arguments("check")
    return job_document(name, ordering.plan_budget(site(), actor(), name, measures, body.check))


@section.operation("GET /projects/<name>/jobs/<int:id>/predictions", TABLE_TYPES)
@managers
def export_predictions(name: str, id: int, query: PredictionsFormat) -> Response:
    """Export the predictions of the classifier that a rule chose in a `select-model` job."""
    return download(ordering.chosen_predictions(site(), actor(), name, id, **query.arguments()))
