# Each target sets up what it needs. After that, only test-install and gpu-bundle need a network.
PYTHON ?= python3
FROM ?= wheel
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt
JAX_VERSION = $(shell sed -n s/^jax==//p constraints.txt)

.PHONY: install dev demo test test-docs test-install test-cluster lint bench bench-cards \
  gpu-bundle constraints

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

bench-cards: install .venv/cards/.installed
	$(BIN)/python -m benchmarks.gpu.cards --python .venv/cards/bin/python $(ARGS)

gpu-bundle: install
	$(BIN)/python -m benchmarks.gpu.bundle $(ARGS)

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

# An environment of its own, since JAX with this plugin would look for a card in every benchmark.
.venv/cards/.installed: constraints.txt | $(BIN)/python
	$(BIN)/python -m venv .venv/cards
	.venv/cards/bin/python -m pip install --quiet --constraint constraints.txt jax \
	  $(foreach part,plugin pjrt,jax-cuda13-$(part)==$(JAX_VERSION)) \
	  'nvidia-cuda-nvcc==13.0.*' 'nvidia-nvvm==13.0.*'
	@touch $@
