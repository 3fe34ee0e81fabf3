"""Checks a product with more than 2³² outputs on the GPU: huge_product.py build/bin/fuser

The product is stored whole, since slices of it are outputs. Its first and last rows, and those
around elements 2³¹ and 2³², come back and are compared with NumPy's in f64. It takes 18 GB of GPU
memory. A second argument, an even exponent in place of 32, makes a smaller trial.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

INNER = 64
SAMPLE = 4
ALLOWED = {"fp32": 1e-6, "ieee": 1e-6, "tf32": 1e-3}


def main(fuser: str, power: str = "32") -> bool:
    edge = 2 ** (int(power) // 2)
    rows, columns = edge + 131, edge
    starts = [0, edge // 2 - 2, edge - 2, rows - SAMPLE]
    ops = [
        {"op": "linear", "weight": "w"},
        {"op": "leaky_relu", "negative_slope": 0.5, "name": "y"},
        {"op": "amax", "dim": 0, "name": "column peaks"},
        {"op": "amax", "input": "y", "dim": 1, "name": "row peaks"},
        *(
            {"op": "narrow", "input": "y", "dim": 0, "start": s, "length": SAMPLE, "name": f"{s}"}
            for s in starts
        ),
    ]
    model = {
        "sizes": {"batch": rows},
        "inputs": {"x": ["batch", INNER]},
        "params": {"w": [columns, INNER]},
        "ops": ops,
        "outputs": [op["name"] for op in ops[2:]],
    }
    random = np.random.default_rng(0)
    x, w = (random.uniform(-1, 1, (count, INNER)).astype(np.float32) for count in (rows, columns))
    # The last two rows are opposite and large, so between them they hold each column's peak.
    x[-2], x[-1] = x[-2] * 2.0**20, x[-2] * -(2.0**20)

    def compute(start: int) -> np.ndarray:
        product = x[start : start + SAMPLE].astype(np.float64) @ w.T.astype(np.float64)
        return np.maximum(product, product / 2)

    has_failed = False
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "model.json").write_text(json.dumps(model))
        save_file({"x": x, "w": w}, folder / "data")
        for precision, allowed in ALLOWED.items():
            command = [Path(fuser).resolve(), "run", "model.json", "--device", "cuda", "-o", "out"]
            command += ["--inputs", "data", "--weights", "data", "--precision", precision]
            subprocess.run(command, cwd=folder, check=True)
            got = load_file(folder / "out")
            pairs = [(got["column peaks"], compute(starts[-1]).max(0))]
            for start in starts:
                pairs += zip(got[f"{start}"], compute(start), strict=True)
                pairs.append((got["row peaks"][start : start + SAMPLE], compute(start).max(1)))
            error = np.max([np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in pairs])
            print(f"{rows} x {columns}, {precision}: error {error:.1e}, allowed {allowed:.0e}")
            has_failed |= not error <= allowed
    return has_failed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
