# h5py has no build for a later Python.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
modules = $(subst /,.,$(basename $(sort $(wildcard benchmarks/$(1)_*.py))))

.PHONY: demo test lint install validate bench

demo: install
	$(BIN)/kedro run --pipeline=piv_viscosity
	$(BIN)/kedro run --pipeline=fluidgan

# Two test processes of one thread each are faster than one of two. In the order of their folders
# the long files come early; xdist's own order, by number of tests, would leave them to the end.
test: lint
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --quiet -n 2 --dist loadfile --no-loadscope-reorder

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

validate: install
	$(foreach module,$(call modules,validate),$(BIN)/python -m $(module) &&) true

bench: .venv/installed-bench
	$(foreach module,$(call modules,bench),$(BIN)/python -m $(module) &&) true

.venv/installed: pyproject.toml constraints.txt
	test -d .venv || $(PYTHON) -m venv .venv
	@echo "Installing flowfit and its dependencies into .venv. The first time takes a few minutes."
	$(INSTALL) -e ".[dev]"
	touch $@

.venv/installed-bench: .venv/installed
	$(INSTALL) -e ".[bench]"
	touch $@
