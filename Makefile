PYTHON ?= python3
BIN := .venv/bin
CONSTRAINTS := deploy/constraints.txt

# Wheels only, since building LLVM or PROJ fails slowly and obscurely. A new Python may need newer versions than the pins.
PIP_INSTALL := $(BIN)/pip install -q --only-binary :all:
install = echo "Installing into .venv"; $(PIP_INSTALL) -c $(CONSTRAINTS) -e ".[$1]" || { \
	echo "Trying without the pinned versions."; $(PIP_INSTALL) -e ".[$1]"; } || { \
	echo "Cannot install on $$($(BIN)/python -V), $$(uname -sm). If a library has no wheel for them, remove .venv and"; \
	echo "name another Python, as in: make PYTHON=python3.13."; exit 1; }

.PHONY: docs run test test-oldest-dask lint tools

run: .venv/.runtime
	$(BIN)/dask-submit jobs/fit_all.py

test: .venv/.dev tools
	$(BIN)/pytest -n 2

# The pins hold the newest Dask. The tests start programs, so the oldest needs an environment of its own.
test-oldest-dask: .venv/oldest/.ready tools
	.venv/oldest/bin/pytest -n 2 tests/cluster tests/jobs/test_fitter.py \
		tests/jobs/test_api.py::test_the_documented_examples_run \
		--ignore tests/cluster/deploy --ignore tests/cluster/store --ignore tests/cluster/test_install.py

.venv/oldest/.ready: .venv/.dev
	$(PYTHON) -m venv .venv/oldest
	$(BIN)/pip freeze --exclude-editable | grep -vE '^(dask|distributed)=' > .venv/oldest/constraints.txt
	.venv/oldest/bin/pip install -q --only-binary :all: -c .venv/oldest/constraints.txt -e ".[dev]" \
		$$(sed -nE 's/.*"(dask|distributed)>=(.*)".*/\1==\2/p' pyproject.toml)
	@touch $@

docs: .venv/.dev
	$(BIN)/python docs/reference.py > docs/api.md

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
