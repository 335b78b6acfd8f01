PYTHON ?= python3
BIN := .venv/bin
BUILD_INPUTS := pyproject.toml $(wildcard setup.py cffi_build/*.*)

.PHONY: run test fit
run: .venv/installed
	$(BIN)/modemtune hil

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -n auto

fit: .venv/installed
	$(BIN)/python tools/fit_link.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: $(BUILD_INPUTS) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: $(BUILD_INPUTS) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed
