PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint bench drill screenshots reference

run: .venv/synced
	@exec $(BIN)/cyclegate serve $(if $(PORT),--port $(PORT))

# The tests start hundreds of processes, and each would compile the source anew where Python writes no bytecode.
test: .venv/synced
	@$(BIN)/python -m compileall -q orchestration
	$(BIN)/pytest -n 3 $(ARGS)

lint: .venv/synced
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/synced
	.tools/bin/uv sync --frozen --quiet --python .tools/bin/python --group bench
	$(BIN)/python -m benchmarks $(ARGS)

# Kills the server's processes while agents work, on both stacks. It needs PostgreSQL and Redis installed.
drill: .venv/synced
	$(BIN)/python -m benchmarks.drill $(ARGS)

# Puts Cyclegate's own pages through its visual gate, and writes the README's pictures.
screenshots: .venv/synced
	$(BIN)/python -m tests.screenshots $(ARGS)

# Writes the CLI's description of the REST API, and the manual's reference pages. A test fails when they are stale.
reference: .venv/synced
	$(BIN)/python manage.py operations > orchestration/client/operations.json
	$(BIN)/python -m tests.reference

.venv/synced: pyproject.toml uv.lock | .tools/bin/uv
	.tools/bin/uv sync --frozen --quiet --python .tools/bin/python
	@touch $@

.tools/bin/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Cyclegate needs Python 3.11 or newer. Name one: make run PYTHON=python3.12")'
	@echo "Installing the locked dependencies into .venv ..."
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet --disable-pip-version-check 'uv>=0.9'
