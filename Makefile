# Each target makes the environment it needs, in .venv.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo install test lint kafka bench

demo: .venv/.run
	$(BIN)/metasift demo

install: .venv/.run

test: .venv/.test
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/.test .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

kafka: .venv/.test
	$(BIN)/python -m tests.kafka.broker

bench: .venv/.test .venv/.bench
	$(BIN)/python -m benchmarks $(or $(DATA),$(error give the data folder: make bench DATA=folder))

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	$(BIN)/python -m compileall -q metasift
	touch $@

.venv/.test .venv/.lint .venv/.bench: .venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[$*]'
	$(BIN)/python -m compileall -q metasift
	touch $@
