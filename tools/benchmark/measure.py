"""Measures the errors of a workload, which processes do side by side, and its times."""

import gc
import json
import math
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path

import peer
import torch
from eager import evaluate
from safetensors.torch import load_file, save_file
from workload import Json, Workload

DEVICE = "cuda"


def estimate_bytes(workload: Workload) -> int:
    """Returns about the most GPU memory that `measure_errors` takes."""
    model = workload.load()
    data = peer.make_data(model, "meta")
    inputs = sum(tensor.numel() for tensor in data.values())
    largest = max(
        evaluate(model | {"ops": model["ops"][:count], "outputs": []}, data)["output"].numel()
        for count in range(1, len(model["ops"]) + 1)
    )
    # The data in f32 and f64, and a few intermediates in f64.
    return 16 * inputs + 48 * largest


def measure_error(result: torch.Tensor, exact: torch.Tensor) -> float:
    """Normwise over the finite elements. It is infinite where NaN or infinity is misplaced."""
    wrong = whole = 0.0
    pieces = (tensor.flatten().split(1 << 26) for tensor in (result, exact))
    for ours, right in zip(*pieces, strict=True):
        rounded = right.to(result.dtype)
        finite = rounded.isfinite()
        if not (finite | (ours == rounded) | ours.isnan() & rounded.isnan()).all():
            return math.inf
        error = (ours - right).where(finite, 0).norm()
        wrong = math.hypot(wrong, error.nan_to_num(math.inf, math.inf))
        whole = math.hypot(whole, right.where(finite, 0).norm())
    return wrong / max(whole, 1e-30)


def set_flags(workload: Workload) -> None:
    allows_tf32 = workload.precision == "tf32"
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = allows_tf32


def compare(workload: Workload, fuser: Path) -> Json:
    """Returns the errors against f64 of the output that is nearest to missing the contract.

    It leaves the kernels of both compilers in their caches.
    """
    model = workload.load()
    set_flags(workload)
    data = peer.make_data(model, DEVICE)
    peer.compile_model(model, data)()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        save_file(data, folder / "data")
        torch.cuda.empty_cache()
        files = ("--inputs", "data", "--weights", "data", "-o", "out")
        workload.call_fuser(fuser, folder, "run", "--device", "cuda", *files)
        ours = load_file(folder / "out", device=DEVICE)
    eager = evaluate(model, data)
    exact = evaluate(model, {name: tensor.double() for name, tensor in data.items()})

    rows = []
    for name in exact:
        theirs = measure_error(eager[name], exact[name])
        allowed = max(2 * theirs, 1e-3 if workload.precision == "tf32" else 1e-6)
        error = measure_error(ours[name], exact[name])
        rows.append({"error": error, "torch_error": theirs, "allowed_error": allowed})
    return max(rows, key=lambda row: row["error"] / row["allowed_error"])


def measure_errors(workload: Workload, fuser: Path) -> Json:
    try:
        return compare(workload, fuser)
    finally:
        gc.collect()
        torch.cuda.empty_cache()


def median_us(run: Callable[[], object]) -> float:
    """Times `run` as `fuser bench` times a phase."""
    flush = torch.empty(256 << 20, dtype=torch.uint8, device=DEVICE)
    for _ in range(3):
        run()
    events = []
    for _ in range(25):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        for _ in range(4):  # Empties L2, and lets the host run ahead.
            flush.max()
        start.record()
        run()
        end.record()
        events.append((start, end))
    torch.cuda.synchronize()
    return 1e3 * float(statistics.median(start.elapsed_time(end) for start, end in events))


def time_cublas(workload: Workload) -> Json:
    """Times one fp16 product with as many multiply-adds as ours."""
    rows, depth, columns = (workload.sizes[name] for name in ("batch", "in", "out"))
    depth *= 3 if workload.precision == "fp32" else 1
    x, weight = (
        torch.empty(size, depth, dtype=torch.float16, device=DEVICE).uniform_(-1, 1)
        for size in (rows, columns)
    )
    return {"cublas_us": median_us(lambda: x @ weight.T), "flops": 2 * rows * depth * columns}


def time_peer(workload: Workload) -> Json:
    model = workload.load()
    set_flags(workload)
    torch.backends.cudnn.benchmark = True
    data = peer.make_data(model, DEVICE)
    run = peer.compile_model(model, data)
    moved = [*run().values(), *(data[name] for name in model["inputs"])]
    source = torch.rand(sum(tensor.nbytes for tensor in moved) // 8, device=DEVICE)
    weight_bytes = sum(data[name].nbytes for name in model["params"])
    weights = torch.rand(weight_bytes // 4, device=DEVICE)
    return {
        "peer_us": median_us(run),
        "copy_us": median_us(source.clone),
        "weights_us": median_us(weights.sum),
        "weight_bytes": weight_bytes,
    }


def measure_times(workload: Workload, fuser: Path) -> Json:
    """Nothing else may use the GPU meanwhile."""
    times = time_cublas(workload) if workload.suite == "product" else time_peer(workload)
    torch.cuda.empty_cache()
    with tempfile.TemporaryDirectory() as folder:
        ours = json.loads(workload.call_fuser(fuser, Path(folder), "bench", "--json"))
    return times | ours
