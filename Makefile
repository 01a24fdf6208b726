PYTHON ?= python3
BIN := .venv/bin
LOWEST := build/lowest
TESTS ?= -m "not slow"
# The install compiles nothing. Without a cache of bytecode, each process of the tests would
# compile scikit-learn and cvxpy again, which triples the time of their imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo check docs test lint test-lowest

demo: .venv/installed
	$(BIN)/svmqp compare

check: lint
	$(BIN)/pytest -q -n 2 $(TESTS)

test: .venv/installed
	$(BIN)/pytest -q -n 2

# It runs the notebooks, and fails on any warning. Open build/site/index.html.
docs: .venv/installed
	rm -rf docs/reference
	$(BIN)/sphinx-build -q -W --keep-going -c docs -d build/doctrees . build/site
	cp build/site/README.html build/site/index.html

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Each dependency at the lower bound that pyproject.toml gives it.
test-lowest:
	$(PYTHON) -m venv $(LOWEST)
	$(LOWEST)/bin/pip install --quiet uv
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable ".[test]"
	$(LOWEST)/bin/pytest -q $(TESTS)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --editable ".[dev]"
	@# ECOS has wheels only for some Pythons and machines. Elsewhere it builds, given a C compiler.
	$(BIN)/pip install --quiet --no-compile ecos || echo "ECOS did not build, so svmqp goes without it."
	touch $@
