BIN := .venv/bin
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist worksteal

.PHONY: setup demo quick test journeys lint format

setup:
	@scripts/setup.sh

demo: setup
	$(BIN)/paragone demo

# The loop, the scheduler, the store, rating and the panel's rules, with no sandbox or browser.
quick: setup
	$(PYTEST) -m quick $(TESTS)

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
