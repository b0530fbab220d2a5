PYTHON ?= python3
BIN := .venv/bin
CONSTRAINTS := deploy/constraints.txt

# Wheels only, since building LLVM or PROJ fails slowly and obscurely. A new Python may need newer versions than the pins.
PIP_INSTALL := $(BIN)/pip install -q --only-binary :all:
install = echo "Installing into .venv"; $(PIP_INSTALL) -c $(CONSTRAINTS) -e ".[$1]" || { \
	echo "Trying without the pinned versions."; $(PIP_INSTALL) -e ".[$1]"; } || { \
	echo "Cannot install on $$($(BIN)/python -V), $$(uname -sm). If a library has no wheel for them, remove .venv and"; \
	echo "name another Python, as in: make PYTHON=python3.13."; exit 1; }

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
	@$(PYTHON) -c 'import platform, sys; (sys.platform, platform.machine()) != ("darwin", "x86_64") or sys.exit("Numba has no wheels for an Intel Python on a Mac. Use an arm64 Python, or build deploy/Dockerfile.")'
	$(PYTHON) -m venv .venv

.venv/.runtime: pyproject.toml $(CONSTRAINTS) | $(BIN)/pip
	@$(call install,geo)
	@touch $@

.venv/.dev: pyproject.toml $(CONSTRAINTS) | $(BIN)/pip
	@$(call install,dev)
	@touch $@ .venv/.runtime
