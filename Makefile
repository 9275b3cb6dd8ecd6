PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python

.PHONY: demo test lint docs benchmarks targets

# A first run is mostly compiling, so the two commands start together.
demo: .venv/installed
	$(BIN)/polyarm validate matching-5x5 --horizon 1000 --runs 10 > .venv/validation.txt & \
	$(BIN)/polyarm bound matching-5x5 && wait $$!
	@cat .venv/validation.txt

test: .venv/installed
	$(BIN)/python -m pytest --quiet -n auto --maxprocesses 4 --dist loadfile

# The type and layer checks read the built wheel, where the folders sit under one name.
lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check --quiet .
	rm -rf build
	$(INSTALL) --no-deps --no-cache --target build/site .
	cd build/site && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache
	cd build/site && ../../$(BIN)/lint-imports --no-cache --no-logo ../../pyproject.toml
	cd build/site && ../../$(BIN)/python -m polyarm validate 16-of-50 --horizon 100

docs: .venv/installed
	rm -rf build
	$(INSTALL) --no-deps --no-cache --target build/site .
	$(BIN)/mkdocs build --strict

benchmarks: .venv/installed
	cd benchmarks && ../$(BIN)/python everything.py

targets: .venv/installed
	cd benchmarks && ../$(BIN)/python targets.py

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	$(INSTALL) --compile-bytecode --editable ".[dev]"
	touch $@
