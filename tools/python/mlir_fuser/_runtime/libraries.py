"""Finds the NVRTC and cuBLASLt that PyTorch's wheels bring."""

import importlib.util
import sys
from importlib.machinery import PathFinder

from .. import _native


def _find_folders(package: str) -> list[str]:
    spec = importlib.util.find_spec(package)
    return list((spec and spec.submodule_search_locations) or [])


def _read_pytorch_cuda() -> str | None:
    """`torch.version.cuda`, without the seconds that importing PyTorch takes."""
    module = sys.modules.get("torch.version")
    if module is None:
        spec = PathFinder.find_spec("torch.version", _find_folders("torch"))
        if spec is None or spec.loader is None:
            return None
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    version: str | None = module.cuda
    return version


def add_cuda_libraries() -> None:
    major = 13
    if version := _read_pytorch_cuda():
        major, minor = map(int, version.split(".")[:2])
        _native.set_pytorch_cuda(major, minor)
    for root in _find_folders("nvidia"):
        # From CUDA 13 on the wheels share one folder; CUDA 12's have one each.
        for folder in (f"cu{major}", "cuda_nvrtc", "cublas"):
            _native.add_cuda_library_folder(f"{root}/{folder}/lib")
