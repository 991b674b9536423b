PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The tests start hundreds of processes. Each would compile the sources again where Python is told
# to write no bytecode, as it is in many containers.
# There is one process more than there are cores, since many tests wait for others.
PYTEST := $(BIN)/python -m compileall -q core refimpl generator checker && \
	$(BIN)/pytest -n $$(($$(nproc) + 1)) --dist loadfile --no-loadscope-reorder

.PHONY: demo test test-all test-gpu lint bench docs

demo: $(VENV)/.installed
	@scripts/opencl.sh $(BIN)/python
	$(BIN)/tvcheck --backend opencl --tier smoke
	@echo "For the standard tier, which takes much longer: $(BIN)/tvcheck --backend opencl"

test: $(VENV)/.installed-test
	@scripts/opencl.sh $(BIN)/python
	$(PYTEST) -m 'not slow and not tools and not gpu'

# Every test that needs no GPU, or those that MARKERS selects, as in: make test-all MARKERS=tools
test-all: $(VENV)/.installed-dev
	@scripts/opencl.sh $(BIN)/python
	@scripts/test-tools.sh
	$(PYTEST) -m '$(if $(MARKERS),($(MARKERS)) and )not gpu'

# In one process, since they share the GPU.
test-gpu:
	@scripts/gpu.sh
	@$(MAKE) --no-print-directory $(VENV)/.installed-dev
	@scripts/gpu.sh $(BIN)/python
	$(BIN)/pytest -m gpu

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --strict --explicit-package-bases benchmarks/blind benchmarks/diagnosis \
		benchmarks/fused benchmarks/low_bit benchmarks/mutants benchmarks/speed
	$(BIN)/lint-imports

bench: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks.speed --plot docs/performance.png

docs: $(VENV)/.installed
	$(BIN)/python scripts/operator_page.py > docs/operators.md

$(BIN)/pip:
	@scripts/venv.sh $(PYTHON) $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(VENV)/.installed-test: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[test]'
	@touch $@ $(VENV)/.installed

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[test,dev,tosa]'
	@touch $@ $(VENV)/.installed $(VENV)/.installed-test
