"""Holds to the contract an RMS norm that the products on both sides take over."""

import pytest
import reference
import torch

pytestmark = pytest.mark.emulated

ROWS, WIDTH = 72, 1024
SHAPES = {"first": [WIDTH, WIDTH], "gain": [WIDTH], "second": [WIDTH, WIDTH], "bias": [WIDTH]}
MODEL = {
    "sizes": {"batch": ROWS},
    "inputs": {"x": ["batch", WIDTH], "stream": ["batch", WIDTH]},
    "params": SHAPES,
    "ops": [
        {"op": "linear", "input": "x", "weight": "first"},
        {"op": "add", "other": "stream"},
        {"op": "rms_norm", "normalized_shape": [WIDTH], "weight": "gain", "eps": 1e-6},
        {"op": "linear", "weight": "second", "bias": "bias"},
    ],
}
DATA = {
    "unlike rows": {"x": {"rows": (-12, 12)}, "stream": {"rows": (-12, 12)}},
    "outlier channels": {"stream": {"set": [(None, 5, 3e3)]}, "gain": torch.logspace(-3, 2, WIDTH)},
    "special rows": {"stream": {"set": [(1, 0, "nan"), (2, 9, "inf"), (70, 1023, "-inf")]}},
    "infinite weights": {"second": {"set": [(3, 0, "inf"), (900, 77, "-inf")]}},
}


@pytest.mark.parametrize("data", DATA)
def test_norm_between_products(run, call, fuser, device, data):
    flags = ["--dynamic=batch"] * (data == "special rows")
    reference.assert_contract(*run(reference.with_dtype(MODEL, "bf16"), DATA[data], flags=flags))
    # A real GPU is too large for so few rows to gain.
    if device == "emulator":
        assert "partial mean, mul" in call(fuser, "explain", "model.json", *flags)
