"""Other builds of PyTorch, drivers and GPUs than those that the tests have."""

import json
import os
import shutil
import subprocess
import sys
import types
import warnings

import mlir_fuser
import pytest
import torch
from mlir_fuser._backend import compiling
from mlir_fuser._runtime import program
from torch import fx
from torch._subclasses import FakeTensorMode

COMPILE = """
import sys
from mlir_fuser import _native
text = sys.argv[1].encode()
_native.compile(text, "", {}, [], _native.Precision.fp32, "sm_80", 1, [], "").compile_kernels()
print(*{line.split()[-1] for line in open("/proc/self/maps") if "libnvrtc.so" in line})
"""
RELU = json.dumps({"inputs": {"x": [4]}, "ops": [{"op": "relu"}]})
WHEELS = {12: "nvidia/cuda_nvrtc/lib/libnvrtc.so.12", 13: "nvidia/cu13/lib/libnvrtc.so.13"}


@pytest.fixture
def compile_under(emulator, build, tmp_path):
    """Returns a function that compiles a kernel in an installation with these versions of CUDA."""

    def run(pytorch, driver, wheels):
        for package in ("torch", "nvidia"):
            (tmp_path / package).mkdir()
            (tmp_path / package / "__init__.py").write_text("raise ImportError")
        (tmp_path / "torch/version.py").write_text(f"cuda = {pytorch!r}")
        for major in wheels:
            (tmp_path / WHEELS[major]).parent.mkdir(parents=True)
            shutil.copy2(emulator / "libnvrtc.so.13", tmp_path / WHEELS[major])
        variables = {
            "PYTHONPATH": f"{tmp_path}:{build / 'python'}",
            "FUSER_EMULATOR_DRIVER": str(driver),
        }
        command = [sys.executable, "-c", COMPILE, RELU]
        return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)

    return run


@pytest.mark.without_gpu
@pytest.mark.parametrize(
    ("pytorch", "driver", "major"),
    [("12.8", 13000, 12), ("13.0", 13000, 13), ("13.0", 12080, 12), (None, 12040, 12)],
)
def test_nvrtc_suits_pytorch_and_the_driver(compile_under, tmp_path, pytorch, driver, major):
    done = compile_under(pytorch, driver, WHEELS)
    assert done.stdout.strip() == str(tmp_path / WHEELS[major]), done.stderr


@pytest.mark.without_gpu
def test_a_missing_nvrtc_names_both_versions(compile_under):
    done = compile_under("13.0", 12040, [13])
    if "libnvrtc.so.12" in done.stdout:
        pytest.skip("CUDA 12 is installed")
    assert "there is no libnvrtc.so.12 " in done.stderr
    assert "the driver supports CUDA 12.4, and PyTorch was built for CUDA 13.0" in done.stderr


@pytest.fixture(
    params=[("Tesla T4", 7, 5, None), ("Tesla V100", 7, 0, None), ("MI250", 9, 0, "7.0")],
    ids=lambda param: param[0],
)
def cause(request, monkeypatch):
    """Pretends that the GPU cannot run the kernels, and returns what a message must name."""
    name, major, minor, hip = request.param
    gpu = types.SimpleNamespace(name=name, major=major, minor=minor, multi_processor_count=40)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda device: gpu)
    monkeypatch.setattr(torch.version, "hip", hip)
    return "ROCm" if hip else f"{name} is sm_{major}{minor}"


def test_the_backend_leaves_the_graph_to_inductor(cause, monkeypatch):
    monkeypatch.setattr(compiling, "_compile_with_inductor", lambda module, *_: ("left", module))
    compiling._warn_of_obstacle.cache_clear()
    module = fx.symbolic_trace(lambda x, weight: x @ weight)
    with FakeTensorMode():
        inputs = [torch.empty(64, 64, device="cuda:0") for _ in range(2)]
    for node, value in zip(module.graph.find_nodes(op="placeholder"), inputs, strict=True):
        node.meta["example_value"] = value
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(2):
            assert compiling.backend(module, inputs) == ("left", module)
    assert [cause in str(warning.message) for warning in caught] == [True]


def test_a_model_file_names_the_cause(cause):
    with pytest.raises(mlir_fuser.Error, match=cause):
        program.get_program(program.Source(RELU.encode(), "relu"), torch.device("cuda:0"))
