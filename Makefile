# Each target sets up what it needs. After that, only test-install needs a network.
PYTHON ?= python3
FROM ?= wheel
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: install dev demo test test-docs test-install test-cluster lint bench constraints

install: .venv/.installed
dev: .venv/.dev

demo: install
	$(BIN)/cryptotune search --study demo

test: dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal $(ARGS)

test-docs: dev
	$(BIN)/pytest -m docs $(ARGS)

test-install: dev
	PYTHON='$(PYTHON)' tests/install/install.sh $(FROM)

test-cluster: dev
	$(BIN)/pytest -m cluster $(ARGS)

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench
	$(BIN)/python -m benchmarks.speed $(ARGS)

# Pins what is installed now, less two pins that would rule out a Python: soupsieve's 3.11.2, which
# is Debian 12's, and h5py's 3.14.
constraints: .venv/.dev .venv/.bench
	$(BIN)/python -m pip freeze --exclude-editable --exclude soupsieve --exclude h5py > constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
	  "cryptotune needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable .
	$(BIN)/python -m compileall -q cryptotune
	@touch $@

.venv/.dev .venv/.bench: .venv/.%: .venv/.installed
	$(PIP) --editable '.[$*]'
	@touch $@
