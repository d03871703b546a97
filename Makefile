# Every target sets up what it needs in a local virtual environment.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --constraint constraints.txt
EXTRAS := cluster,deep,embed,faiss,images,mat,parquet,pgvector,plot,server
NATIVE := CMakeLists.txt $(shell find native -name '*.cpp' -o -name '*.h')

.PHONY: demo test lint format dev clean

demo: $(VENV)/.core
	$(BIN)/hashweave demo

# One thread in each test process, or the libraries' own pools fight over the cores.
test: dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 \
	$(BIN)/python -m pytest -q --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

dev: $(VENV)/.core $(VENV)/.dev

clean:
	rm -rf $(VENV) build dist

$(VENV)/.tools: pyproject.toml constraints.txt
	@echo "== Making $(VENV), with the tools that build the C++ core"
	@$(PYTHON) -m venv $(VENV)
	@$(INSTALL) --quiet --upgrade pip
	@$(INSTALL) --quiet --group build
	@touch $@

$(VENV)/.core: $(VENV)/.tools $(NATIVE)
	@echo "== Compiling the C++ core, which takes a minute or two the first time"
	@$(INSTALL) --verbose --no-build-isolation --no-deps --editable .
	@echo "== Installing NumPy, Polars, scikit-learn and the other dependencies"
	@$(INSTALL) --quiet --no-build-isolation --only-deps .
	@touch $@

$(VENV)/.dev: $(VENV)/.tools | $(VENV)/.core
	@echo "== Installing every extra and the tools for tests. With torch, this takes some minutes"
	@$(INSTALL) --quiet --no-build-isolation --editable '.[$(EXTRAS)]' --group dev
	@touch $@
