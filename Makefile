PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test test-slow test-all test-live test-install lint lock openapi

run: $(VENV)/.run
	@exec $(BIN)/teamup serve $(ARGS)

PYTEST := $(BIN)/pytest -n 3 --dist worksteal

test: $(VENV)/.dev
	$(PYTEST) -m "not slow and not live and not packaging" $(ARGS)

# The tests that start TeamUp's processes or a browser, or that generate their cases.
test-slow: $(VENV)/.dev
	$(PYTEST) -m "slow and not live and not packaging" $(ARGS)

test-all: $(VENV)/.dev
	$(PYTEST) $(ARGS)

# Needs LIVE_BASE_URL and LIVE_MODEL, and LIVE_API_KEY if the server wants one.
test-live: $(VENV)/.dev
	$(BIN)/pytest -m live $(ARGS)

test-install: $(VENV)/.dev
	$(BIN)/pytest -m packaging -n 2 $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/djlint --check templates
	$(BIN)/lint-imports
	TEAMUP_HOME=$(VENV)/lint-home $(BIN)/mypy
	TEAMUP_HOME=$(VENV)/lint-home $(BIN)/python manage.py makemigrations --check --dry-run

openapi: $(VENV)/.dev
	TEAMUP_HOME=$(VENV)/lint-home $(BIN)/python manage.py spectacular --format openapi-json --file docs/openapi.json

LOCK := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml
lock: | $(VENV)/.dev
	$(LOCK) --extra dev -o requirements-dev.lock
	$(LOCK) -c requirements-dev.lock -o requirements.lock

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("TeamUp needs Python 3.11 or later: make PYTHON=/path/to/python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: requirements.lock pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet -r requirements.lock
	$(BIN)/pip install --quiet --no-deps --editable .
	@touch $@

$(VENV)/.dev: requirements-dev.lock $(VENV)/.run
	$(BIN)/pip install --quiet -r requirements-dev.lock
	@touch $@
