"""Ordering a language model's job, and reading what it left."""

import itertools
import threading

import pytest
from sqlalchemy import select

from labeler.service.access import OPERATOR
from labeler.service.dispatch import ask_model_now
from labeler.service.language_model import ordering
from labeler.service.language_model.ordering import Order
from labeler.service.projects import managing
from labeler.service.results.guesses import stored_sources
from labeler.store.models import Base
from tests.language_model import (
    truthful,
)

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def preview(site, name="inbox", **order):
    return ordering.preview(site, OPERATOR, name, Order(**order), 600)


def ask(site, name="inbox", trial=False, **order):
    approval = preview(site, name, **order).approval
    return ask_model_now(site, OPERATOR, name, Order(**order), approval, trial)


def submit(site, **order):
    return ordering.submit(site, OPERATOR, "inbox", Order(**order), preview(site, **order).approval)


def project(site, name="inbox"):
    return managing.get_project(site, OPERATOR, name)


def guesses(site, name="inbox"):
    return {one.name: one.labels.tolist() for one in stored_sources(site, project(site, name))}


def everything_stored(site):
    with site.database.read() as session:
        return repr([session.execute(select(t)).all() for t in Base.metadata.tables.values()])


def at_request(number, action):
    """Do something while the server holds one request, and any that come after it."""
    counter, holding = itertools.count(1), threading.Lock()

    def responding(body):
        with holding:
            if next(counter) == number:
                action()
        return truthful(body)

    return responding
