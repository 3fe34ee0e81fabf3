"""Other drivers, libraries and GPUs than those that the tests have, on the emulator."""

import json
import re
import shutil
from pathlib import Path

import pytest
from edges import along, chain, linear

pytestmark = pytest.mark.without_gpu
NO_REAL_GPU = pytest.mark.skipif(
    Path("/sys/bus/pci/drivers/nvidia").exists(), reason="a real GPU is known by its PCI id"
)


@pytest.fixture
def pretend(emulator, monkeypatch, tmp_path):
    """Writes model.json, and returns a function that says what the stand-ins are."""
    (tmp_path / "model.json").write_text(json.dumps(chain([3, 8], along("softmax", 1))))

    def set_variables(**settings):
        for name, value in settings.items():
            monkeypatch.setenv(f"FUSER_EMULATOR_{name.upper()}", str(value))

    return set_variables


@pytest.fixture
def cuda_12(emulator, monkeypatch, tmp_path):
    """Puts CUDA 12's libraries on the loader's path, behind CUDA 13's."""
    for name in ("nvrtc", "cublasLt"):
        shutil.copy2(emulator / f"lib{name}.so.13", tmp_path / f"lib{name}.so.12")
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{emulator}:{tmp_path}")


@pytest.mark.parametrize(("driver", "major"), [(12040, "12"), (13000, "13"), (14000, "13")])
def test_the_driver_chooses_the_libraries(
    pretend, cuda_12, fuser, call, monkeypatch, tmp_path, driver, major
):
    (tmp_path / "model.json").write_text(json.dumps(linear(8, 16, 16, "relu")))
    pretend(driver=driver, arch=80)
    monkeypatch.setenv("LD_DEBUG", "libs")
    log = call(fuser, "check", "model.json", "--device", "cuda")
    loaded = set(re.findall(r"calling init: .*lib(nvrtc|cublasLt)\.so\.(\d+)", log))
    assert loaded == {("nvrtc", major), ("cublasLt", major)}


@pytest.mark.parametrize(
    ("nvrtc", "driver", "gpu", "program"),
    [
        (12060, 13000, 120, 120),  # PTX for sm_90
        (12080, 13000, 121, 121),  # Machine code for sm_120
        (12080, 13000, 103, 103),  # The same for sm_100
        (12080, 13000, 110, 110),  # PTX for sm_100
        (12060, 13000, 120, 100),
        (13020, 13000, 90, 80),  # This driver cannot read this NVRTC's PTX.
    ],
)
def test_builds_for_the_nearest_that_runs(pretend, fuser, call, nvrtc, driver, gpu, program):
    pretend(nvrtc=nvrtc, driver=driver, arch=gpu)
    assert "ok " in call(fuser, "check", "model.json", "--device=cuda", f"--arch=sm_{program}")


def test_a_kernel_that_does_not_load_names_the_versions(pretend, fuser, call):
    pretend(nvrtc=13020, driver=13000, arch=130)
    message = call(fuser, "run", "model.json", "--device=cuda", status=1)
    assert "NVRTC is 13.2, the driver supports CUDA 13.0" in message


@NO_REAL_GPU
def test_a_gpu_that_is_too_old(pretend, fuser, call):
    pretend(arch=75, bus=75)
    message = call(fuser, "run", "model.json", "--device=cuda", status=1)
    assert "is sm_75, and fuser needs sm_80 or later" in message
    assert "ok " in call(fuser, "check", "model.json")
    assert "code=sm_90a" in call(fuser, "compile", "model.json")


@NO_REAL_GPU
@pytest.mark.parametrize(
    ("bus", "visible", "arch"),
    [
        ("80,89", None, 89),
        ("80,89", "0", 89),
        ("89,80", "1,0", 89),
        # Here NVML alone answers.
        ("80,89", "GPU-0", 80),
        ("86,86", "1", 86),
    ],
)
def test_compiles_for_the_gpu_that_cuda_puts_first(
    pretend, fuser, call, monkeypatch, bus, visible, arch
):
    pretend(arch=89, bus=bus)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert f"arch=compute_{arch}," in call(fuser, "compile", "model.json")
