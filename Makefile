# Everything here needs only Python 3.11 or later and make. What is missing gets installed.

PYTHON ?= python3
BIN := .venv/bin
COMPILE := uv pip compile pyproject.toml --quiet --universal --python-version 3.11 \
	--generate-hashes --no-header --no-annotate

.PHONY: help up demo test check bench chaos lock programs

help: ## List these targets
	@sed -n 's/^\([a-z]*\):.*## /make \1	/p' Makefile

up: .venv/run.installed ## Run Ebenezer
	@exec $(BIN)/ebenezer up

demo: .venv/run.installed ## Run it on simulated sources, with a sample portfolio
	@exec $(BIN)/ebenezer up --demo

test: programs ## Run the tests; ARGS goes to pytest
	$(BIN)/pytest -n 3 $(ARGS)

check: .venv/dev.installed ## Run the linters and the type checker
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/bench.installed ## Run the benchmarks
	@$(BIN)/python -m ebenezer.local.install postgres rabbitmq
	$(BIN)/python -m bench $(ARGS)

chaos: .venv/dev.installed ## Run the long fault test
	@$(BIN)/python -m ebenezer.local.install postgres rabbitmq
	$(BIN)/python -m tests.chaos $(ARGS)

lock: ## Rewrite requirements/*.lock from pyproject.toml (needs uv)
	$(COMPILE) --extra dev --extra bench -o requirements/bench.lock
	$(COMPILE) --extra dev -c requirements/bench.lock -o requirements/dev.lock
	$(COMPILE) -c requirements/bench.lock -o requirements/run.lock

programs: .venv/dev.installed
	@$(BIN)/python -m ebenezer.local.install postgres rabbitmq pgbouncer chromium faketime

.venv/%.installed: requirements/%.lock pyproject.toml | $(BIN)/pip
	@echo "Installing Python packages from $<..."
	@$(BIN)/pip install --quiet --disable-pip-version-check --require-hashes --no-deps -r $<
	@$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --editable .
	@touch $@

# Debian and Ubuntu ship Python without the part that puts pip into a virtual environment.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "Ebenezer needs Python 3.11 or later. Name yours with: make PYTHON=python3.11"; exit 1; }
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || \
		{ [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -y -qq python3-venv; } || \
		{ echo "Python's venv module is missing. Install it with: sudo apt-get install python3-venv"; exit 1; }
	$(PYTHON) -m venv .venv
