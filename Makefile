PYTHON ?= python3
BIN := .venv/bin
# The folder that holds the public cohorts. See docs/results.md.
DATA ?= ../shared/data

.PHONY: demo test lint generate examples chaos bench

demo: .venv/installed
	$(BIN)/icu-streams demo

test: .venv/installed
	$(BIN)/pytest

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

generate: .venv/installed
	$(BIN)/python -m tools.generate

examples: .venv/installed
	$(BIN)/icu-streams train $(DATA)/cinc2009-train --predictor hypotension --out streams/example_models
	$(BIN)/icu-streams train $(DATA)/eicu-demo --predictor code_blue --out streams/example_models

chaos: .venv/installed
	$(BIN)/python -m tests.chaos

bench: .venv/installed
	$(BIN)/python -m benchmarks --data $(DATA)

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --requirement requirements.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@
