# Each target sets up what it needs in .venv. It takes Python 3.11 or later, and a C++20 compiler.
PYTHON ?= python3
WERROR ?= OFF
BIN := $(CURDIR)/.venv/bin
PIP := $(BIN)/python -m pip install --quiet --no-compile
CPP := $(shell find cpp tests -name '*.[ch]pp')
export PATH := $(BIN):$(PATH)
export CMAKE_BUILD_PARALLEL_LEVEL ?= $(shell getconf _NPROCESSORS_ONLN)

.NOTPARALLEL:
.PHONY: demo wheel test test-cpp test-python test-install test-platforms lint stubs bench

demo: .venv/demo
	$(BIN)/ltddm demo

# From the sdist, as a user's pip would build it. auditwheel tags it for the oldest glibc that it fits.
wheel: .venv/group-wheel
	rm -rf build/wheel dist/ltddm-*
	$(BIN)/python -m build --outdir build/wheel
	$(BIN)/auditwheel repair --wheel-dir dist build/wheel/*.whl
	cp build/wheel/*.tar.gz dist/

test: test-cpp test-python

test-cpp: .venv/core
	$(BIN)/cmake --build build/release
	$(BIN)/ctest --test-dir build/release --parallel 2 --output-on-failure --no-tests=error
	$(BIN)/cmake -S . -B build/sanitized -G Ninja -DLTDDM_TESTS=ON -DLTDDM_SANITIZE=ON
	$(BIN)/cmake --build build/sanitized
	$(BIN)/ctest --test-dir build/sanitized --parallel 2 --output-on-failure --no-tests=error

test-python: .venv/all .venv/group-test
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal

test-install: .venv/core wheel
	bash tests/install/run

test-platforms: .venv/group-build
	bash tests/platforms/run

lint: build/stubs
	diff -ru build/stubs/ltddm/_core python/ltddm/_core  # if they differ, run `make stubs`
	$(BIN)/lint-imports --no-cache
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(CPP)

stubs: build/stubs
	cp build/stubs/ltddm/_core/*.pyi python/ltddm/_core/

build/stubs: .venv/all .venv/group-lint
	rm -rf $@
	$(BIN)/pybind11-stubgen ltddm._core --exit-code -o $@

# Each script rewrites the tables of its own page. They find their data by LTDDM_DATA.
bench: .venv/all .venv/group-bench
	$(BIN)/python bench/cases.py
	$(BIN)/python bench/counts.py
	$(BIN)/python bench/features.py
	$(BIN)/python bench/forecast_accuracy.py
	$(BIN)/python bench/accuracy.py
	$(BIN)/python bench/speed.py

.venv/pip:
	$(PYTHON) -m venv .venv
	$(PIP) --upgrade 'pip>=25.1'
	touch $@

.venv/group-%: pyproject.toml | .venv/pip
	$(PIP) --group $*
	touch $@

# The module, the C++ tests and the installed C++ library share the one core in build/release. The
# build's tools stay in .venv, so that CMake finds them there again.
.venv/demo: EXTRAS = [music,plot]
.venv/all: EXTRAS = [all]
.venv/core .venv/demo .venv/all: pyproject.toml CMakeLists.txt $(CPP) .venv/group-build
	@echo 'Installing ltddm$(EXTRAS) and compiling its core, which at first takes a few minutes'
	$(PIP) --editable '.$(EXTRAS)' --no-build-isolation -C build-dir=build/release \
	  -C build.targets=_core -C cmake.define.LTDDM_TESTS=ON -C cmake.define.LTDDM_WERROR=$(WERROR)
	touch .venv/core $@
