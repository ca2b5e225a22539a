"""An annotator at the page, for the tests in Chromium."""

import pytest

from tests.web.desk import LABEL


@pytest.fixture
def ana(make_project, make_annotator):
    make_project(guidelines="In means within 0.7 of the centre.")
    return make_annotator("ana", "disc")


@pytest.fixture
def page(page_for, ana):
    return page_for(ana, LABEL)
