"""Fixtures for tests that run kernels."""

import ctypes
import functools
import json
import os
import shutil
from pathlib import Path

import pytest


@functools.cache
def has_gpu():
    try:
        return ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False


@pytest.fixture
def real_gpu(request):
    if request.config.getoption("--device") != "cuda" and not has_gpu():
        pytest.skip("there is no GPU")


@pytest.fixture(params=[pytest.param("emulator", marks=pytest.mark.without_gpu), "real_gpu"])
def gpu(request):
    """Runs a test on the emulator, and again on a GPU if there is one."""
    request.getfixturevalue(request.param)
    return request.param


@pytest.fixture
def find_tool():
    """Returns a function that finds a program of the CUDA toolkit, or skips the test."""

    def find(name):
        toolkit = os.environ.get("CUDA_HOME", "/usr/local/cuda")
        path = shutil.which(name) or shutil.which(name, path=f"{toolkit}/bin")
        return path or pytest.skip(f"there is no {name}")

    return find


@pytest.fixture
def exercise(build, call, tmp_path):
    """Returns a function that runs Exercise.cpp on a model, or on a model's file."""

    def run(model, *flags, under=()):
        if isinstance(model, dict):
            (tmp_path / "model.json").write_text(json.dumps(model))
            model = "model.json"
        return call(*under, build / "test/Gpu/exercise", model, *flags)

    return run


@pytest.fixture
def build_caller(emulator, fuser, call, tmp_path):
    """Returns a function that builds a program of this folder, with a model's C functions."""

    def build(main, model, *flags):
        (tmp_path / "model.json").write_text(json.dumps(model))
        call(fuser, "model.json", *flags, "--arch=sm_90", "-o", "model.cu", "--header=model.h")
        call(emulator / "emulated-nvcc", 90, "model.cu", "-I.", Path(__file__).parent / main)
        return (tmp_path / "model.cu").read_text()

    return build
