# Every target sets up what it needs in a local virtual environment.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --constraint constraints.txt
EXTRAS := cluster,deep,embed,faiss,images,mat,parquet,pgvector,plot,server
NATIVE := CMakeLists.txt $(shell find native -name '*.cpp' -o -name '*.h')

# One thread in each test process, or the libraries' own pools fight over the cores.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 \
	$(BIN)/python -m pytest -q --numprocesses auto --maxprocesses 4 --dist loadfile
# A pass through every layer, by tests that need no extra and no data.
QUICK := $(addprefix tests/,test_views.py encoder tables/cells tables/test_values.py \
	features/test_*.py index/test_file.py index/test_pitfalls.py index/vectors/test_input.py \
	hashers/single/test_definitions.py entities/test_cluster.py entities/test_dedupe.py \
	entities/test_link.py collection/candidates collection/test_format.py \
	collection/test_versions.py collection/search/test_questions.py \
	collection/shards/test_folder.py collection/storage/test_filters.py filters \
	collection/write/test_build.py collection/write/test_update.py cli/commands)

.PHONY: demo quick test lint format dev clean

demo: $(VENV)/.core
	$(BIN)/hashweave demo

quick: $(VENV)/.core $(VENV)/.quick
	$(PYTEST) $(QUICK) $(ARGS)

test: dev
	$(PYTEST) $(ARGS)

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

$(VENV)/.quick: $(VENV)/.tools
	@$(INSTALL) --quiet --group quick
	@touch $@

$(VENV)/.dev: $(VENV)/.tools | $(VENV)/.core
	@echo "== Installing every extra and the tools for tests. With torch, this takes some minutes"
	@$(INSTALL) --quiet --no-build-isolation --editable '.[$(EXTRAS)]' --group dev
	@touch $@
