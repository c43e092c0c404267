# Each target sets up what it needs in .venv. It takes Python 3.11 or later, and a C++20 compiler.
PYTHON ?= python3
WERROR ?= OFF
BIN := $(CURDIR)/.venv/bin
PIP := $(BIN)/python -m pip install --quiet --no-compile
CPP := $(shell find cpp tests -name '*.[ch]pp')
export PATH := $(BIN):$(PATH)
export CMAKE_BUILD_PARALLEL_LEVEL ?= $(shell getconf _NPROCESSORS_ONLN)

.PHONY: demo test test-cpp test-python test-install test-platforms lint stubs bench

demo: .venv/demo
	$(BIN)/ltddm demo

test: test-cpp test-python

test-cpp: .venv/group-test
	$(BIN)/cmake -S . -B build/release -G Ninja -DLTDDM_TESTS=ON
	$(BIN)/cmake --build build/release
	$(BIN)/ctest --test-dir build/release --parallel 2 --output-on-failure --no-tests=error
	$(BIN)/cmake -S . -B build/sanitized -G Ninja -DLTDDM_TESTS=ON -DLTDDM_SANITIZE=ON
	$(BIN)/cmake --build build/sanitized
	$(BIN)/ctest --test-dir build/sanitized --parallel 2 --output-on-failure --no-tests=error

test-python: .venv/all .venv/group-test
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal

test-install: .venv/group-test
	bash tests/install/run

test-platforms: .venv/group-test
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

bench: .venv/all .venv/group-bench
	$(BIN)/python bench/speed.py

.venv/pip:
	$(PYTHON) -m venv .venv
	$(PIP) --upgrade 'pip>=25.1'
	touch $@

.venv/group-%: pyproject.toml | .venv/pip
	$(PIP) --group $*
	touch $@

.venv/demo: EXTRAS = music,plot
.venv/all: EXTRAS = all
.venv/demo .venv/all: pyproject.toml CMakeLists.txt $(CPP) | .venv/pip
	@echo 'Installing ltddm[$(EXTRAS)] and compiling its core, which takes a few minutes'
	$(PIP) --editable '.[$(EXTRAS)]' -C build-dir=build/python -C cmake.define.LTDDM_WERROR=$(WERROR)
	touch $@
