PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint bench generated

demo: $(VENV)/.product
	$(BIN)/recallwatch demo

test: $(VENV)/.dev
	$(BIN)/pytest -n 2 --dist loadfile -m "not servers"
	$(BIN)/pytest -m servers

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.dev
	$(BIN)/python -m tests.benchmarks.speed $(ARGS)

generated: $(VENV)/.dev
	$(BIN)/python -m tests.generated

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.product: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev,postgres,mysql,trino,spark,clickhouse,s3,gcs,azure,delta,iceberg]"
	touch $@
