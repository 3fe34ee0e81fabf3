"""Holds to the contract the blocks of networks whose images Hopper stores channels-last."""

import pytest
import reference
import torch

pytestmark = pytest.mark.emulated

WIDTH = 16


def layer(name, axes=2, taps=1, inputs=WIDTH, outputs=WIDTH, **keys):
    """Returns a convolution, with the shapes of its parameters under "params"."""
    filter_shape = [outputs, inputs // keys.get("groups", 1), *[taps] * axes]
    op = {"op": f"conv{axes}d", "weight": f"{name}.w", "bias": f"{name}.b", "name": name}
    params = {f"{name}.w": filter_shape, f"{name}.b": [outputs]}
    return op | keys | {"padding": taps // 2, "params": params}


RELU = {"op": "relu"}
#: The pixels of the input, the ops between two dense layers, and the products that they make.
BLOCKS = {
    "bottleneck": (
        [9, 7],
        [layer("a"), RELU, layer("b", taps=3), RELU, layer("c"), {"op": "add", "other": "stem"}],
        2,
    ),
    "strided": (
        [9, 8],
        [
            layer("a", taps=3, stride=2),
            RELU,
            layer("b"),
            layer("c", stride=2, input="stem"),
            {"op": "add", "other": "b"},
        ],
        2,
    ),
    "excited": (
        [6, 10],
        [
            layer("a"),
            {"op": "silu"},
            layer("b", taps=3, groups=WIDTH),
            {"op": "silu", "name": "spread"},
            {"op": "mean", "dim": [2, 3], "keepdim": True},
            {"op": "sigmoid"},
            {"op": "mul", "other": "spread"},
            layer("c"),
        ],
        2,
    ),
    "residual": ([7, 7], [layer("a", taps=3), {"op": "add", "other": "stem"}, RELU], 0),
    "joined": (
        [4, 5, 3],
        [
            layer("a", axes=3),
            {"op": "softmax", "dim": 1, "name": "shares"},
            {"op": "cat", "tensors": ["shares", "stem"], "dim": 1},
            {"op": "narrow", "dim": 1, "start": 8, "length": WIDTH},
            {"op": "max_pool3d", "kernel_size": 3, "stride": 1, "padding": 1},
            layer("b", axes=3),
        ],
        2,
    ),
}


def make_model(name, dtype):
    pixels, block, _ = BLOCKS[name]
    ops = [layer("stem", len(pixels), 3, inputs=3), *block, layer("head", len(pixels), 3)]
    params = {key: shape for op in ops for key, shape in op.get("params", {}).items()}
    return {
        "sizes": {"batch": 3, "length": pixels[-1]},
        "inputs": {"x": {"shape": ["batch", 3, *pixels[:-1], "length"], "dtype": dtype}},
        "params": {key: {"shape": shape, "dtype": dtype} for key, shape in params.items()},
        "ops": [{key: op[key] for key in op if key != "params"} for op in ops],
    }


@pytest.mark.parametrize("name", BLOCKS)
@pytest.mark.parametrize(
    ("dtype", "precision", "open_sizes"),
    [("f32", "fp32", []), ("f32", "tf32", ["batch", "length"]), ("bf16", "fp32", ["batch"])],
    ids=["fp32", "tf32", "bf16"],
)
def test_block(run, call, fuser, name, dtype, precision, open_sizes):
    flags = ["--disable-rule=all", *(f"--dynamic={size}" for size in open_sizes)]
    model = make_model(name, dtype)
    reference.assert_contract(*run(model, precision=precision, flags=flags), precision)
    flags += ["--arch=sm_90", f"--precision={precision}"]
    report = call(fuser, "explain", "model.json", *flags).partition("forward")[2]
    assert report.count("product,") == BLOCKS[name][-1]
    assert "channels last" in report
    assert "transposing" not in report


@pytest.mark.parametrize(("dtype", "precision"), [("f32", "tf32"), ("f16", "fp32")])
def test_expansion_keeps_nan_and_infinity_in_their_windows(run, call, fuser, dtype, precision):
    """The padding is 0, and not what the first layer makes of 0."""
    ops = [
        {"op": "linear", "weight": "w", "bias": "b"},
        {"op": "softplus"},
        {"op": "permute", "dims": [0, 3, 1, 2]},
        {"op": "conv2d", "weight": "d", "padding": 1, "groups": 48},
    ]
    params = {"w": [48, 24], "b": [48], "d": [48, 1, 3, 3]}
    model = {"inputs": {"x": [2, 11, 13, 24]}, "params": params, "ops": ops}
    x = torch.randn(2, 11, 13, 24, generator=torch.Generator().manual_seed(0))
    x[0, 0, 0, 5], x[1, 4, 12, 23] = torch.nan, -torch.inf
    results = run(reference.with_dtype(model, dtype), {"x": x.tolist()}, precision)
    reference.assert_contract(*results, precision)
    report = call(fuser, "explain", "model.json", "--arch=sm_90", f"--precision={precision}")
    assert "channels: product" in report
