"""Finds the NVRTC and cuBLASLt that PyTorch's wheels bring."""

import importlib.util

from . import _native


def add_cuda_libraries() -> None:
    nvidia = importlib.util.find_spec("nvidia")
    for root in (nvidia and nvidia.submodule_search_locations) or []:
        # CUDA 13's wheels share one folder; CUDA 12's have one each.
        for folder in ("cu13", "cuda_nvrtc", "cublas"):
            _native.add_cuda_library_folder(f"{root}/{folder}/lib")
