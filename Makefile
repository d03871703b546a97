# Every target sets up what it needs in a local virtual environment.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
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
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --upgrade pip
	$(INSTALL) --group build
	touch $@

$(VENV)/.core: $(VENV)/.tools $(NATIVE)
	$(INSTALL) --no-build-isolation --editable .
	touch $@

$(VENV)/.dev: $(VENV)/.tools | $(VENV)/.core
	$(INSTALL) --no-build-isolation --editable '.[$(EXTRAS)]' --group dev
	touch $@
