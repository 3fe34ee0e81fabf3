"""The time from `torch.compile` to a module's first result, in a new process with empty caches.

Each process is pinned to cores of its own, as many for one backend as for the other. Inductor gets
a pool of that many workers, and fuser's threads follow the pinning, as both would on a host of
that size. The processes share the GPU. The clock starts with the model on the GPU, not yet called.
"""

import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch
from contest import describe_host, set_up, use_compile_workers
from entrants import Entrant
from workers import Announce
from workload import Json

CACHES = ("TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "FUSER_CACHE_DIR", "CUDA_CACHE_PATH")


def enter(entrant: Entrant, backend: str, scratch: Path, announce: Announce) -> Callable[[], Json]:
    os.environ.update({name: tempfile.mkdtemp(dir=scratch) for name in CACHES})
    cores = len(os.sched_getaffinity(0))
    use_compile_workers(cores)
    model, inputs = set_up(entrant)
    announce(f"compiling with {backend}")
    torch.cuda.synchronize()
    began = time.perf_counter()
    torch.compile(model, backend=backend)(*inputs)
    torch.cuda.synchronize()
    row = {backend: {"compile_s": time.perf_counter() - began}, "cores": cores} | describe_host()
    return lambda: row
