# Every target makes what it needs in .venv first. On Linux, the first run is several GB smaller with CPU-only torch:
#   make run TORCH_INDEX=https://download.pytorch.org/whl/cpu
PYTHON ?= python3
BIN := .venv/bin
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1

.PHONY: run setup test check bench lowest

run: .venv/app.stamp
	$(BIN)/hidden-causes $(ARGS)

setup: .venv/dev.stamp

# In the order of the files, so that the slow browser tests come first and neither process ends alone.
test: setup
	$(ONE_THREAD) $(BIN)/python -m pytest -n 2 --dist loadfile --no-loadscope-reorder $(ARGS)

check: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# It rewrites the figures in docs/benchmarks.md and README.md, in about an hour. ARGS="crl lavaan" narrows it, and
# ARGS=--quick only tries the code. The peers and the real tables are downloaded into .venv-peers.
bench: setup
	$(ONE_THREAD) $(BIN)/python -m benchmarks $(ARGS)

# The oldest versions that pyproject.toml admits, in an environment of their own. Some need PYTHON to be Python 3.11.
lowest:
	@$(PYTHON) check_system.py
	$(PYTHON) -m venv --clear .venv-lowest
	.venv-lowest/bin/pip install uv
	.venv-lowest/bin/uv pip install --python .venv-lowest --resolution lowest-direct -r pyproject.toml --extra cluster \
		$$(grep -E '^(hypothesis|playwright|pytest|pytest-xdist|semopy)==' requirements-dev.txt)
	$(ONE_THREAD) .venv-lowest/bin/python -m pytest -n 2 --dist loadfile --ignore tests/browser $(ARGS)

.venv/app.stamp: requirements.txt pyproject.toml
	@if test -x $(BIN)/pip; then $(BIN)/python check_system.py; else $(PYTHON) check_system.py; fi
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(if $(TORCH_INDEX),$(BIN)/pip install --index-url $(TORCH_INDEX) $$(grep '^torch==' requirements.txt))
	$(BIN)/pip install -r requirements.txt
	$(BIN)/pip install --no-deps -e .
	@echo 'Compiling the search for this computer'
	$(BIN)/python -c 'import engine.samples; engine.discover(engine.simulate(engine.samples.example("case2").graph, 500))'
	touch $@

.venv/dev.stamp: .venv/app.stamp requirements-dev.txt
	$(BIN)/pip install -r requirements-dev.txt
	touch $@
