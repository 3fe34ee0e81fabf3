"""Measures `fuser compile` on chains of 100, 1,000 and 10,000 ops.

Fails if ten times the ops take more than 15 times the processor time or the memory.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

LENGTHS = (100, 1_000, 10_000)
MOST_GROWTH = 15
WIDTH = 64

# Each chain repeats its ops. "matrix" and "vector" stand for a new parameter, and "start" for the
# value that the repetition began with.
LINEAR = {"op": "linear", "weight": "matrix", "bias": "vector"}
CHAINS = {
    "functions": [{"op": "tanh"}, {"op": "mul", "other": 1.5}, {"op": "add", "other": "vector"}],
    "affine": [{"op": "mul", "other": "vector"}, {"op": "add", "other": 0.5}],
    "linears": [LINEAR, {"op": "mul", "other": "vector"}, {"op": "sub", "other": "vector"}],
    "layers": [LINEAR, {"op": "relu"}],
    "blocks": [
        {"op": "layer_norm", "normalized_shape": [WIDTH], "weight": "vector"},
        LINEAR,
        {"op": "gelu"},
        LINEAR,
        {"op": "add", "other": "start"},
    ],
    "siblings": [LINEAR | {"input": "x"}, {"op": "add", "other": "start"}],
    "gates": [LINEAR | {"input": "x"}, {"op": "sigmoid"}, {"op": "mul", "other": "start"}],
    "softmaxes": [{"op": "softmax", "dim": 1}, {"op": "softmax", "dim": 0}],
    "views": [
        {"op": "transpose", "dim0": 0, "dim1": 1},
        {"op": "reshape", "shape": [-1, WIDTH]},
        {"op": "sigmoid"},
    ],
    "shuffles": [
        {"op": "transpose", "dim0": 0, "dim1": 1},
        {"op": "reshape", "shape": [-1, WIDTH]},
    ],
    "windows": [
        {"op": "cat", "tensors": ["start", "x"], "dim": 1},
        {"op": "narrow", "dim": 1, "start": 1, "length": WIDTH},
    ],
}


def make_chain(pattern: list[dict], length: int) -> dict:
    params, ops = {}, []
    shapes = {"matrix": [WIDTH, WIDTH], "vector": [WIDTH]}
    start = "x"
    while len(ops) < length:
        for op in pattern:
            op = op | {"name": f"t{len(ops)}"}
            for key in ("weight", "bias", "other"):
                if op.get(key) in shapes:
                    params[f"{key}{len(ops)}"] = shapes[op[key]]
                    op[key] = f"{key}{len(ops)}"
                elif op.get(key) == "start":
                    op[key] = start
            if "tensors" in op:
                op["tensors"] = [start if name == "start" else name for name in op["tensors"]]
            ops.append(op)
        start = ops[-1]["name"]
    return {"inputs": {"x": [512, WIDTH]}, "params": params, "ops": ops}


def measure(fuser: str, model: Path) -> tuple[float, float]:
    """Returns seconds of processor time and the peak of memory in MiB."""
    process = os.posix_spawn(fuser, [fuser, "compile", model, "-o", os.devnull], os.environ)
    _, status, usage = os.wait4(process, 0)
    if status != 0:
        sys.exit(f"{model.stem} did not compile")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main(fuser: str, *names: str) -> bool:
    grows_too_fast = False
    print(f"{'':10}" + "".join(f"{length:>16} ops" for length in LENGTHS) + "   worst growth")
    with tempfile.TemporaryDirectory() as folder:
        for name in names or CHAINS:
            costs = []
            for length in LENGTHS:
                model = Path(folder) / f"{name}-{length}.json"
                model.write_text(json.dumps(make_chain(CHAINS[name], length)))
                costs.append(min(measure(fuser, model) for _ in range(3)))
            growth = max(costs[i + 1][j] / costs[i][j] for i in range(2) for j in range(2))
            cells = "".join(f"{seconds:9.3f} s {memory:4.0f} MiB" for seconds, memory in costs)
            print(f"{name:10}{cells}{growth:15.1f}", flush=True)
            grows_too_fast |= growth > MOST_GROWTH
    return grows_too_fast


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
