PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint bench docs

demo: $(VENV)/.installed
	@scripts/opencl.sh $(BIN)/python
	$(BIN)/tvgen build specs/
	$(BIN)/tvcheck --backend opencl

test: $(VENV)/.installed-dev
	@scripts/opencl.sh $(BIN)/python
	@scripts/test-tools.sh
	$(BIN)/pytest -n auto --dist loadfile --no-loadscope-reorder

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --strict --explicit-package-bases benchmarks/mutants benchmarks/speed
	$(BIN)/lint-imports

bench: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks.speed --plot docs/performance.png

docs: $(VENV)/.installed-dev
	$(BIN)/python scripts/operator_page.py > docs/operators.md

$(BIN)/pip:
	@scripts/venv.sh $(PYTHON) $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev,tosa]'
	@touch $@ $(VENV)/.installed
