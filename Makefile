PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
PEERS := tests/peers/node_modules/.installed
AGENTS := tests/peers/agents/node_modules/.installed

.PHONY: demo test test-agents lint reference

demo: $(INSTALLED) $(PEERS)
	$(BIN)/python examples/demo.py

test: $(INSTALLED) $(PEERS)
	$(BIN)/pytest -q -rs -n auto

# opencode and Codex are large downloads, so `make test` runs them only once they are here.
test-agents: $(INSTALLED) $(PEERS) $(AGENTS)
	$(BIN)/pytest -q tests/e2e/test_agent_clients.py

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: $(INSTALLED)
	$(BIN)/python -m tests.support.cli_reference > docs/cli.md

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

%/node_modules/.installed: %/package.json
	npm install --prefix $* --no-package-lock --no-audit --no-fund --loglevel=error
	touch $@
