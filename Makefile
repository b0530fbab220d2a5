PYTHON ?= python3
BIN := .venv/bin
CONSTRAINTS := deploy/constraints.txt

.PHONY: run test lint tools

run: .venv/.runtime
	$(BIN)/dask-submit jobs/fit_all.py

test: .venv/.dev tools
	$(BIN)/pytest -n 2

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The servers that the service tests run. Without micromamba those tests skip.
tools:
	@if [ ! -e .tools/.ready ] && command -v micromamba >/dev/null; then \
		rm -rf .tools && micromamba create -q -y -p "$(CURDIR)/.tools" -c conda-forge \
			minio-server etcd kubernetes-server kubernetes-client kubernetes-helm && touch .tools/.ready; \
	fi

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.runtime: pyproject.toml $(CONSTRAINTS) | $(BIN)/pip
	$(BIN)/pip install -q -c $(CONSTRAINTS) -e ".[geo]"
	@touch $@

.venv/.dev: pyproject.toml $(CONSTRAINTS) | $(BIN)/pip
	$(BIN)/pip install -q -c $(CONSTRAINTS) -e ".[dev]"
	@touch $@ .venv/.runtime
