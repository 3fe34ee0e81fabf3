# Short commands over CMake. Each installs what it lacks. Set MLIR_DIR to use an
# MLIR 22 other than Debian's.

BUILD ?= build
VENV ?= .venv
MLIR_DIR ?= /usr/lib/llvm-22/lib/cmake/mlir
CMAKE_FLAGS ?=

export MLIR_DIR
export FUSER_BUILD_DIR := $(abspath $(BUILD))
export PATH := $(abspath $(MLIR_DIR)/../../../bin):$(abspath $(VENV))/bin:$(PATH)

# Where no CUDA toolkit is installed, NVIDIA's wheels stand in for one.
ifeq ($(shell command -v nvcc || command -v /usr/local/cuda/bin/nvcc),)
  CUDA_WHEELS := cuda
  export CUDA_HOME := $(abspath $(VENV))/cuda
  export LD_LIBRARY_PATH := $(CUDA_HOME)/lib$(LD_LIBRARY_PATH:%=:%)
endif
export CUDA_HOME ?= /usr/local/cuda
export PATH := $(PATH):$(CUDA_HOME)/bin

INSTALL := cmake/install-missing.sh $(VENV)
FUSER := $(BUILD)/bin/fuser
DEMO := $(wildcard examples/models/core/051_*.json)
HAS_GPU := $(shell nvidia-smi -L 2>/dev/null | grep -m1 ^GPU)
SOURCES = git ls-files --cached --others --exclude-standard

configure = cmake -S . -B $(BUILD) -G Ninja -C cmake/Defaults.cmake $(1) $(CMAKE_FLAGS)

.PHONY: build demo build-tests test wheel test-long gpu-bundle lint format
.NOTPARALLEL:

build:
	@$(INSTALL) build $(if $(HAS_GPU),$(CUDA_WHEELS))
	$(call configure)
	cmake --build $(BUILD) --target fuser fuser-opt FuserPlugin

demo: build
	$(FUSER) explain $(DEMO)
	$(FUSER) compile $(DEMO) -o $(BUILD)/demo.cu
	$(FUSER) check $(DEMO) $(if $(HAS_GPU),,--size batch=64 --size in=512 --size out=512)

build-tests:
	@$(INSTALL) build test $(CUDA_WHEELS)
	$(call configure,-DFUSER_BUILD_PYTHON=ON -DPython_EXECUTABLE=$(abspath $(VENV))/bin/python)
	cmake --build $(BUILD)

test: build-tests
	@$(INSTALL) older-nvrtc
	lit -sv $(BUILD)/test
	set -e; for test in $(BUILD)/test/Unit/*; do \
	  if [ -f $$test -a -x $$test ]; then $$test --gtest_brief=1; fi; done
	OMP_NUM_THREADS=1 python -m pytest -n auto --dist worksteal

# For the Python on PATH, or the one that made VENV.
wheel:
	@$(INSTALL) build wheel
	$(VENV)/bin/pip wheel --no-deps --wheel-dir dist .

# Sanitizers, fuzzing and long random runs.
test-long: build-tests
	test/Long/run.sh $(BUILD)

# What runs the GPU tests on a host that has no LLVM.
gpu-bundle: build-tests
	cmake --build $(BUILD) --target gpu-bundle

lint: build-tests
	@$(INSTALL) lint
	$(SOURCES) '*.c' '*.cpp' '*.h' '*.cu' '*.cuh' | xargs clang-format --dry-run --Werror
	python -m ruff format --check
	python -m ruff check
	python -m mypy
	$(SOURCES) '*.c' '*.cpp' ':!test/Compatibility/Inputs' | xargs -n 1 -P $$(nproc) clang-tidy -p $(BUILD) --quiet

format:
	@$(INSTALL) lint
	$(SOURCES) '*.c' '*.cpp' '*.h' '*.cu' '*.cuh' | xargs clang-format -i
	python -m ruff format
