PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin

.PHONY: demo test lint

demo: .venv/installed
	"$(BIN)/python" examples/demo.py "$(BIN)/perfgate"

test: .venv/installed-dev
	"$(BIN)/python" -m pytest -n auto --dist loadgroup

lint: .venv/installed-dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

.venv/bin/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | .venv/bin/python
	"$(BIN)/python" -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | .venv/bin/python
	"$(BIN)/python" -m pip install --quiet --no-compile --editable ".[dev]"
	touch $@

# The action's dependencies, with hashes, for every Python that it may run on. Only training and the dashboard need those left out.
requirements.txt: pyproject.toml
	printf "matplotlib\nplotly\nscikit-learn\n" | uv pip compile --excludes /dev/stdin --quiet --universal --python-version 3.11 --generate-hashes --no-header --no-annotate $< -o $@
