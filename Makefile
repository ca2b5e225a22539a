PYTHON ?= python3

.PHONY: run test test-slow lint

run: .venv/.run
	.venv/bin/labeler demo

test: .venv/.test
	.venv/bin/pytest -n auto --dist worksteal --maxprocesses 4 -m "not slow"

test-slow: .venv/.test
	.venv/bin/pytest -n auto --dist worksteal --maxprocesses 2 -m slow

lint: .venv/.lint
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

.venv/bin/python:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml | .venv/bin/python
	.venv/bin/python -m pip install --quiet --editable .
	touch $@

.venv/.test: pyproject.toml | .venv/bin/python
	.venv/bin/python -m pip install --quiet --editable ".[test]"
	touch $@

.venv/.lint: pyproject.toml | .venv/bin/python
	.venv/bin/python -m pip install --quiet --editable ".[test,lint]"
	touch $@
