"""The runtime, the kernel cache as a user meets it, and the emulator itself."""

import json
import os
import shutil
from pathlib import Path

import pytest

MODEL = Path(__file__).parents[2] / "examples/c-interface/model.json"
SMALL = ("--size", "batch=5", "--size", "in=64", "--size", "out=32")


def test_handwritten_programs(gpu, build, call):
    call(build / "test/Gpu/RuntimeTest", "--gtest_filter=Runtime.*")


@pytest.mark.without_gpu
def test_emulator_reports_faults(emulator, build, call):
    call(build / "test/Gpu/RuntimeTest", "--gtest_filter=Emulator*")


def test_second_run_compiles_nothing(gpu, fuser, call, monkeypatch, tmp_path):
    monkeypatch.setenv("FUSER_CACHE_DIR", str(tmp_path / "cache"))
    command = (fuser, "run", MODEL, *SMALL, "--device", "cuda")
    first, second = call(*command), call(*command)
    assert "compiled" in first
    assert second.splitlines() == [line for line in first.splitlines() if "compiled" not in line]

    min((tmp_path / "cache/kernels").glob("llvmcache-*")).write_text("damaged")
    assert "compiled 1 kernel " in call(*command)
    assert call(*command) == second


@pytest.mark.without_gpu
def test_another_nvrtc_compiles_again(emulator, fuser, call, monkeypatch, tmp_path):
    (tmp_path / "relu.json").write_text(json.dumps({"inputs": {"x": [4]}, "ops": [{"op": "relu"}]}))
    command = (fuser, "run", "relu.json", "--device", "cuda")
    call(*command)
    assert "compiled" not in call(*command)
    shutil.copy(emulator / "libnvrtc.so.13", tmp_path)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path), prepend=os.pathsep)
    assert "compiled" in call(*command)


@pytest.mark.without_gpu
def test_no_visible_gpu(emulator, fuser, call, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert "CUDA_ERROR_NO_DEVICE" in call(fuser, "run", MODEL, "--device", "cuda", status=1)


@pytest.mark.without_gpu
def test_hopper_program_on_a_later_gpu(emulator, fuser, call, monkeypatch):
    monkeypatch.setenv("FUSER_EMULATOR_ARCH", "100")
    assert "use --arch sm_100" in call(fuser, "run", MODEL, "--arch", "sm_90", status=1)


def test_bench(gpu, fuser, call):
    times = json.loads(call(fuser, "bench", MODEL, "--size", "batch=5", "--json"))
    assert 0 < times["floor_us"] < times["forward_us"]
    assert times["prepare_us"] > 0
    assert times["forward_steps"]


def test_check(gpu, fuser, call):
    assert "ok " in call(fuser, "check", MODEL, *SMALL, "--device", "cuda")
