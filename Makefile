PYTHON ?= python3
BIN := .venv/bin
# Two files run at a time. BLAS's own threads would only spin, waiting for the other's core.
# With bytecode kept, the tests' many child processes start sooner.
# glibc is told to keep freed memory, or each fit would fault the same pages in again.
# Files keep their order: xdist would leave for last those of few tests, which are among the longest.
PYTEST := PYTHONDONTWRITEBYTECODE= OPENBLAS_NUM_THREADS=1 \
	MALLOC_TOP_PAD_=67108864 MALLOC_MMAP_THRESHOLD_=33554432 \
	$(BIN)/python -m pytest -q -n 2 --dist loadfile --no-loadscope-reorder
# These run again with the JIT off, where Python checks every index. Overflow is silent in kernels.
KERNEL_TESTS := tests/inference/test_votes_kernels.py tests/choices/test_choice_kernels.py \
	tests/inference/test_search.py tests/inference/test_kernels.py tests/inference/test_priors.py \
	tests/information/test_counts.py tests/analysis/test_communities.py

.PHONY: demo test lint bench installs

demo: .venv/has-netsway
	$(BIN)/netsway demo

test: .venv/has-test
	$(PYTEST)
	NUMBA_DISABLE_JIT=1 $(PYTEST) -m "not compiled_only" -W ignore::RuntimeWarning $(KERNEL_TESTS)

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/has-peers
	$(BIN)/python -m benchmarks

installs: .venv/has-installs
	UV=$(BIN)/uv .ci/installs $(PYTHONS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-netsway: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
