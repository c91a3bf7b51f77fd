# `make demo` and `make test` set up a fresh Debian or Ubuntu machine by themselves.
BIN := .venv/bin
PYTEST_ARGS ?= -n auto --maxprocesses 4

.PHONY: demo test lint runners format setup setup-test

demo: setup
	$(BIN)/bench run --quick

test: lint runners
	$(BIN)/pytest $(PYTEST_ARGS)

lint: setup-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Every target's runner, with warnings as errors. The wheel's build hook compiles them.
runners: setup-test
	$(BIN)/hatchling build --target wheel --directory dist

format: setup-test
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

setup:
	@scripts/setup.sh

setup-test:
	@scripts/setup.sh --tests
