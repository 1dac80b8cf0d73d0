PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
# Left to itself, xdist starts the files with the fewest tests last, and those are the longest.
PYTEST := $(BIN)/pytest -q -rsfE -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

.PHONY: run test test-slow lint docs reports matrix operators compiled mutants bench

run: $(INSTALLED)
	@$(BIN)/conformance run

test: $(INSTALLED)
	$(PYTEST) -m "not slow"

test-slow: $(INSTALLED)
	$(PYTEST) -m slow

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(INSTALLED)
	$(BIN)/sphinx-build -W -q docs docs/_build

reports: $(INSTALLED)
	$(BIN)/python -m reports.tools.generate

matrix: $(INSTALLED)
	$(BIN)/python -m reports.tools.matrix

operators: $(INSTALLED)
	$(BIN)/python -m reports.tools.operators

compiled: $(INSTALLED)
	$(BIN)/python -m reports.tools.compiled

mutants: $(INSTALLED)
	$(BIN)/python -m reports.tools.mutants

bench: $(INSTALLED)
	$(BIN)/python -m reports.tools.bench
	$(BIN)/python -m reports.tools.bench.fuzz_throughput
	$(BIN)/python -m reports.tools.bench.memory

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	$(BIN)/python -m compileall -q conformance reference_impl
	@touch $@
