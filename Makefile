PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
PEERS := $(CURDIR)/.venv/peers/bin/python

.PHONY: demo test test-slow lint bench bench-scale bench-noise bench-rich has-rich

demo: .venv/installed
	"$(BIN)/python" examples/demo.py "$(BIN)/perfgate"

test: .venv/installed-dev
	"$(BIN)/python" -m pytest -n auto --dist loadgroup -m "not slow"

test-slow: .venv/installed-dev
	"$(BIN)/python" -m pytest -n auto --dist loadgroup -m slow

lint: .venv/installed-dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

# The figures beside the peers, in one and a half to two and a half hours on a quiet machine. RICH is a clone of Textualize/rich.
bench: has-rich bench-scale bench-rich bench-noise

has-rich:
	@test -d "$(RICH)" || { echo "The figures on rich need a clone of it: make $(MAKECMDGOALS) RICH=FOLDER" >&2; exit 1; }

bench-scale: .venv/installed-dev
	"$(BIN)/python" benchmarks/plan_cost.py
	"$(BIN)/python" benchmarks/history_scale.py

bench-noise: .venv/installed-dev .venv/installed-peers
	"$(BIN)/python" benchmarks/sensitivity.py
	"$(BIN)/python" benchmarks/noisy.py "$(PEERS)" $(CHECKS)

bench-rich: has-rich .venv/installed-dev .venv/installed-peers
	"$(BIN)/python" benchmarks/rich_suite.py "$(RICH)" "$(PEERS)"
	"$(BIN)/python" benchmarks/rich_slowdowns.py "$(RICH)" "$(PEERS)" > .venv/slowdowns.json
	"$(BIN)/python" benchmarks/rich_gate.py "$(RICH)" "$(PEERS)" .venv/slowdowns.json $(COMMITS)

.venv/installed-peers: benchmarks/requirements.txt | .venv/bin/python
	$(PYTHON) -m venv .venv/peers
	"$(PEERS)" -m pip install --quiet --requirement $<
	touch $@

.venv/bin/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | .venv/bin/python
	"$(BIN)/python" -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | .venv/bin/python
	"$(BIN)/python" -m pip install --quiet --no-compile --editable ".[dev]"
	touch $@

# The action's dependencies, with hashes, for every Python that it may run on. The action needs none of those left out.
requirements.txt: pyproject.toml
	printf "%s\n" click cryptography json5 matplotlib plotly rich | uv pip compile --excludes /dev/stdin --quiet --universal --python-version 3.11 --generate-hashes --no-header --no-annotate $< -o $@
