BIN := .venv/bin
# Tests of scenes and pages spend much of their time waiting, so each core gets two workers.
WORKERS ?= $(shell echo $$((2 * $$(getconf _NPROCESSORS_ONLN))))
PYTEST := $(BIN)/pytest --numprocesses $(WORKERS) --maxprocesses 8 --dist worksteal

.PHONY: setup demo quick test journeys lint format

setup:
	@scripts/setup.sh

demo: setup
	$(BIN)/paragone demo

# The loop, the scheduler, the store, rating and the panel's rules, with no sandbox or browser.
quick: setup
	$(PYTEST) --numprocesses auto -m quick $(TESTS)

# For a part of the tests: make test TESTS=tests/rating
test: setup
	$(PYTEST) $(TESTS)

# Whole stories as each kind of user would go through them. They are slow, so `test` leaves them out.
journeys: setup
	$(BIN)/pytest tests/journeys

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: setup
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
