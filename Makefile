PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint bench lock

install: .venv/.installed

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -c constraints.txt -e ".[cluster]" --group dev
	touch $@

demo: install
	$(BIN)/plait demo

test: install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/python benchmarks/linking.py
	$(BIN)/python benchmarks/graph_training.py
	$(BIN)/python benchmarks/fusion.py
	$(BIN)/python benchmarks/studies.py

lock: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --all-extras --group dev -o constraints.txt
