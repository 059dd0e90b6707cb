PYTHON ?= python3
BIN := .venv/bin
TOOLS := .venv/tools

.PHONY: install demo test lint bench lock cluster test-browser test-whole test-cluster bench-cluster proto servers checkers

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

test-browser: install
	command -v "$${CHROMIUM:-chromium}" || (apt-get update --quiet && apt-get install --quiet --yes --no-install-recommends chromium)
	$(BIN)/pytest -m browser tests/browser

test-whole: install
	$(BIN)/pytest -m whole tests/whole

cluster: servers
	$(BIN)/python deploy/local_cluster.py

test-cluster: servers checkers
	deploy/offline $(BIN)/pytest -m cluster

lint: install checkers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(TOOLS)/checkers/bin/buf lint proto
	PATH="$(CURDIR)/$(BIN):$$PATH" proto/generate --check

proto: install
	PATH="$(CURDIR)/$(BIN):$$PATH" proto/generate

bench: install
	$(BIN)/python benchmarks/linking.py
	$(BIN)/python benchmarks/rules.py
	$(BIN)/python benchmarks/reviewer.py
	$(BIN)/python benchmarks/calibration.py
	$(BIN)/python benchmarks/peers.py
	$(BIN)/python benchmarks/scale.py
	$(BIN)/python benchmarks/interfaces.py
	$(BIN)/python benchmarks/export.py
	$(BIN)/python benchmarks/graph_training.py
	$(BIN)/python benchmarks/free_text.py
	$(BIN)/python benchmarks/sonar.py
	$(BIN)/python benchmarks/anchors.py
	$(BIN)/python benchmarks/fusion.py
	$(BIN)/python benchmarks/studies.py
	$(BIN)/python benchmarks/review_page.py

bench-cluster: servers
	deploy/offline $(BIN)/python benchmarks/cluster.py

# The encoder too, since tests and benchmarks of the cluster run without a network.
servers: install
	deploy/install-tools $(CURDIR)/$(TOOLS) servers
	$(BIN)/python -c "from plait.adapters.encoder import Encoder; Encoder()(['variable'])"

checkers: install
	deploy/install-tools $(CURDIR)/$(TOOLS) checkers

lock: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --all-extras --group dev -o constraints.txt
