PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmark gpu chromium

demo: .venv/.base
	$(BIN)/rlreturns demo

test: .venv/.test chromium
	$(BIN)/pytest

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Tianshou comes without its dependencies, which clash with ours: the benchmark loads one function from it.
# rlox is timed where it has a build for this Python.
benchmark: .venv/.test
	$(BIN)/pip install --quiet --no-deps tianshou==2.1.0
	-$(BIN)/pip install --quiet --no-deps --only-binary :all: rlox
	$(BIN)/python -m benchmarks.estimators

# In an environment that has CUDA builds of PyTorch and JAX, and Triton, Numba and pytest.
gpu:
	PYTHONPATH=src $(PYTHON) -m pytest tests/estimators -k "triton or cuda or test_torch"
	PYTHONPATH=src $(PYTHON) -m benchmarks.cuda

$(BIN)/python:
	python$(shell cat .python-version) -m venv .venv

.venv/.base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.test: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[test]"
	touch $@

chromium:
	@command -v chromium >/dev/null || { apt-get update -qq && apt-get install -y -qq chromium; } \
		|| { echo "The browser tests need chromium on PATH. Install it, then run make test again."; exit 1; }
