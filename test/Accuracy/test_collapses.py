"""Data on which moving a map into a product is not harmless: sums that cancel, and infinities."""

import json
import math
import subprocess

import pytest
import reference
import torch
from reference import assert_contract

pytestmark = pytest.mark.emulated

FIRST = {"op": "linear", "input": "x", "weight": "w", "bias": "b", "name": "y"}
CLAMP = {"op": "clamp", "min": -5, "max": 5}
MAPS = {
    "tokens": ("collapse-reduction", [{"op": "mean", "dim": 1}]),
    "features": ("collapse-reduction", [{"op": "sum", "dim": 2}]),
    "pool": ("collapse-reduction", [{"op": "avg_pool1d", "kernel_size": 4}]),
    "head": ("collapse-product", [{"op": "linear", "weight": "head"}]),
    "layer": ("collapse-product", [{"op": "linear", "weight": "v"}]),
}


def make_model(ops, dtype, inputs=None):
    params = {"w": [64, 16], "b": [64], "s": [64], "v": [16, 64], "head": [2, 64]}
    model = {"inputs": {"x": [4, 128, 16]} | (inputs or {}), "params": params, "ops": ops}
    return reference.with_dtype(model, dtype)


def make_data(model):
    return {name: tensor.double() for name, tensor in reference.make_data(model, {}).items()}


@pytest.fixture
def check(run, fuser, tmp_path):
    """Returns a function that holds a model to the contract, and gives the rules that fired."""

    def check_model(model, data, **options):
        got, eager, exact = run(model, {name: data[name].tolist() for name in data}, **options)
        assert not exact["output"].isnan().any()
        assert_contract(got, eager, exact)
        command = [fuser, "explain", tmp_path / "model.json", "--arch", "sm_90", "--json"]
        report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        return [note["rule"] for note in report["rewrites"]]

    return check_model


def centre(data, dtype):
    """Moves the input far from 0, and lets the bias take that out again."""
    data["x"] = (data["x"] + 30).to(reference.DTYPES[dtype]).double()
    data["b"] = -data["w"] @ data["x"].mean((0, 1))


@pytest.mark.parametrize("dtype", reference.DTYPES)
@pytest.mark.parametrize("name", MAPS)
def test_bias_cancels_an_offset(check, name, dtype):
    rule, ops = MAPS[name]
    model = make_model([FIRST, *ops], dtype)
    data = make_data(model)
    centre(data, dtype)
    assert rule in check(model, data)


POOL = {"op": "avg_pool1d", "kernel_size": 16}
#: What follows the layer, and the flags. In each, PyTorch's roundings average out.
AVERAGES = {
    "pool": ([POOL], []),
    "layer": ([{"op": "linear", "weight": "v"}], []),
    "pool-as-written": ([POOL], ["--disable-rule", "all"]),
    "activated-layer": ([{"op": "relu"}, {"op": "linear", "weight": "v"}], []),
    "scaled-rows": ([{"op": "mul", "other": 0.3}, {"op": "abs"}, {"op": "mean", "dim": 0}], []),
}


def make_offset_layer(ops, inner, lowest=0, spread=0, middle=100):
    """Each input is within 1 of an offset of its own, and the bias takes those out."""
    params = {"w": {"shape": [128, inner], "range": [lowest, 1]}, "b": [128]}
    params["v"] = {"shape": [32, 128], "range": [0, 1]}
    model = {"inputs": {"x": [64, inner]}, "params": params, "ops": [FIRST, *ops]}
    data = make_data(model)
    offset = middle + spread * torch.arange(inner, dtype=torch.float64).mul(2).sin()
    data["x"] += offset
    data["b"] = -data["w"] @ offset
    return model, data


# An input is split on chip if its rows are a multiple of 4 long.
@pytest.mark.parametrize(("inner", "lowest", "spread"), [(256, 0, 0), (65, 0, 40), (200, -1, 0)])
@pytest.mark.parametrize("name", AVERAGES)
def test_errors_of_a_cancelled_offset_average_out(check, name, inner, lowest, spread):
    ops, flags = AVERAGES[name]
    check(*make_offset_layer(ops, inner, lowest, spread), flags=flags)


def test_offsets_of_both_signs_stay_within_their_stated_limit(run):
    """No centre helps them. docs/accuracy.md has the limit."""
    model, data = make_offset_layer(AVERAGES["layer"][0], 65, spread=100, middle=0)
    got, eager, exact = (found["output"] for found in run(model, data))
    allowed = reference.get_allowed_error(eager, exact, "fp32")
    assert reference.measure_error(got, exact) <= 6 * allowed


def test_collapse_cancels_an_offset_in_plain_arithmetic(check):
    model, data = make_offset_layer(AVERAGES["layer"][0], 64)
    assert "collapse-product" in check(model, data, precision="ieee")


@pytest.mark.parametrize("bias", ["constant", "random", "of one row", "infinite"])
def test_other_biases_take_no_digits_from_a_tiny_input(run, bias):
    """Column 1 has no bias, so it would show a centre."""
    ops = [{"op": "relu", "name": "z"}, {"op": "sum", "dim": 0, "name": "total"}]
    model, data = make_offset_layer(ops, 64)
    model["outputs"] = ["z", "total"]
    data["x"] = (data["x"] - 99) * 1e-9
    data["b"] = data["b"].neg() if bias == "infinite" else torch.full([128], 100.0)
    if bias == "random":
        data["b"] *= torch.linspace(-1, 1, 128)
    if bias == "of one row":
        data["w"][2:] -= data["w"][2:].mean(1, keepdim=True)
        data["w"][1], data["b"][1:] = torch.eye(64)[0] * 1e-3 + data["w"][2], 0
    if bias == "infinite":
        data["b"][0] = math.inf
    data["b"][1] = 0
    got, _, exact = run(model, data)
    assert (got["z"][:, 1] - exact["z"][:, 1]).norm() <= 1e-6 * exact["z"][:, 1].norm()


def test_tf32_does_not_round_the_new_weight_of_a_16_bit_model(check):
    model = make_model([FIRST, *MAPS["layer"][1]], "f16")
    data = make_data(model)
    centre(data, "f16")
    check(model, data, precision="tf32")


@pytest.mark.parametrize("dtype", reference.DTYPES)
@pytest.mark.parametrize("name", ["tokens", "features"])
def test_targets_are_near_the_predictions(check, name, dtype):
    rule, ops = MAPS[name]
    model = make_model([FIRST, {"op": "sub", "other": "t"}, *ops], dtype, {"t": [4, 128, 64]})
    data = make_data(model)
    data["b"] += 3
    data["t"] = data["x"] @ data["w"].T + data["b"] + data["t"] / 100
    assert rule in check(model, data)


@pytest.mark.parametrize("dtype", ["f16", "bf16"])
def test_adapter_beside_a_centring_layer(check, dtype):
    adapter = [{"op": "linear", "input": "x", "weight": "down"}, {"op": "linear", "weight": "up"}]
    model = make_model([FIRST, *adapter, {"op": "add", "other": "y"}], dtype)
    model["params"]["down"] = {"shape": [2, 16], "dtype": dtype, "range": [-0.002, 0.002]}
    model["params"]["up"] = {"shape": [64, 2], "dtype": dtype}
    data = make_data(model)
    centre(data, dtype)
    check(model, data)


@pytest.mark.parametrize("dtype", ["f32", "bf16"])
@pytest.mark.parametrize(("op", "value"), [("div", 0), ("mul", -math.inf)])
@pytest.mark.parametrize("name", [None, "features", "pool", "head", "layer"])
def test_infinite_scale(check, name, op, value, dtype):
    rule, ops = MAPS.get(name, (None, []))
    model = make_model([FIRST, {"op": op, "other": "s"}, *ops, CLAMP], dtype)
    data = make_data(model)
    data["s"] += 2
    data["s"][5] = value
    rules = check(model, data)
    assert rule is None or rule in rules


@pytest.mark.parametrize(("name", "weight"), [("head", "head"), ("layer", "v")])
def test_infinite_second_weight(check, name, weight):
    rule, ops = MAPS[name]
    model = make_model([FIRST, *ops, CLAMP], "f32")
    data = make_data(model)
    data[weight][1, 5] = math.inf
    assert rule in check(model, data)


#: The rule, and what follows the layer.
REMOVED_SUMS = MAPS | {
    "padded-pool": (
        "collapse-reduction",
        [{"op": "avg_pool1d", "kernel_size": 4, "stride": 3, "padding": 2}],
    ),
    "rows-and-features": ("collapse-reduction", [{"op": "mean", "dim": [1, 2]}]),
    "scaled": ("collapse-reduction", [{"op": "mul", "other": "s"}, {"op": "sum", "dim": 2}]),
    "branch": ("collapse-product", [{"op": "add", "other": "t"}, *MAPS["head"][1]]),
    "difference": (
        "merge-added-products",
        [{"op": "mul", "other": 2}, {"op": "sub", "other": "y"}],
    ),
    "two-layers": (
        "merge-added-products",
        [{"op": "linear", "input": "x", "weight": "u"}, {"op": "add", "other": "y"}],
    ),
}


def meet_infinities(run, name, dtype="f32", inner=16, precision="fp32"):
    """Some columns of each weight have one sign, some both, and one has a zero."""
    shapes = {"w": [64, inner], "u": [64, inner], "b": [64], "s": [64]}
    params = shapes | {"v": [16, 64], "head": [2, 64]}
    inputs = {"x": [8, 16, inner], "t": [8, 16, 1]}
    model = {"inputs": inputs, "params": params, "ops": [FIRST, *REMOVED_SUMS[name][1]]}
    model = reference.with_dtype(model, dtype)
    data = make_data(model)
    for key in ("s", "v", "head"):
        data[key] = data[key].abs()
    data["v"][1::2, 7] *= -1
    data["head"][1, 7] *= -1
    data["w"][:, :3], data["u"][:, :3] = data["w"][:, :3].abs(), data["u"][:, :3].abs()
    data["w"][9, 2] = 0
    for row, column in enumerate([0, 1, 2, 3, inner - 1]):
        data["x"][row, row, column] = math.inf * (-1) ** row
    data["t"][5, 0] = math.inf

    got, eager, exact = run(model, data, precision)
    assert exact["output"].isfinite().any()
    assert name == "difference" or exact["output"].isinf().any()
    assert exact["output"].isnan().any()
    assert_contract(got, eager, exact, precision)


@pytest.mark.parametrize("name", REMOVED_SUMS)
def test_infinite_input_gives_nan_where_a_removed_sum_did(run, call, fuser, name):
    meet_infinities(run, name)
    assert REMOVED_SUMS[name][0] in call(fuser, "explain", "model.json", "--arch=sm_90")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("features", {"dtype": "bf16"}),
        ("layer", {"dtype": "f16"}),
        ("pool", {"precision": "tf32"}),
        ("pool", {"precision": "ieee"}),
        ("pool", {"inner": 5}),
        ("pool", {"inner": 67}),
    ],
    ids=str,
)
def test_each_kind_of_product_restores_nan(run, name, options):
    meet_infinities(run, name, **options)


CHANNELS = {"op": "mean", "dim": 1, "keepdim": True}
#: What follows a convolution.
REMOVED_IMAGE_SUMS = {
    "channels": [CHANNELS],
    "pool": [{"op": "avg_pool2d", "kernel_size": 5, "stride": 7}],
    "channels-and-space": [CHANNELS, {"op": "mean", "dim": [2, 3]}],
}


@pytest.mark.parametrize(
    ("name", "dtype", "precision"),
    [
        *((name, "f32", "fp32") for name in REMOVED_IMAGE_SUMS),
        ("pool", "f32", "tf32"),
        ("pool", "bf16", "fp32"),
    ],
)
def test_infinite_pixel_gives_nan_where_a_removed_sum_did(run, call, fuser, name, dtype, precision):
    """The filters of the first channel have one sign, and those of the second both."""
    convolution = {"op": "conv2d", "input": "x", "weight": "w"}
    model = {"inputs": {"x": [3, 8, 14, 14]}, "params": {"w": [32, 8, 3, 3]}}
    model = reference.with_dtype(model | {"ops": [convolution, *REMOVED_IMAGE_SUMS[name]]}, dtype)
    data = make_data(model)
    data["w"][:, 0] = data["w"][:, 0].abs()
    data["x"][0, 0, 4, 7], data["x"][1, 1, 7, 4] = -math.inf, math.inf

    got, eager, exact = run(model, data, precision)
    assert all(test(exact["output"]).any() for test in (torch.isfinite, torch.isinf, torch.isnan))
    assert_contract(got, eager, exact, precision)
    explained = call(fuser, "explain", "model.json", "--arch=sm_90", "--precision", precision)
    assert "collapse-convolution" in explained


def test_sum_of_no_rows_is_zero_whatever_the_weights(run):
    model = {
        "sizes": {"batch": 0},
        "inputs": {"x": ["batch", 2]},
        "params": {"w": [2, 2], "b": [2]},
        "ops": [FIRST, {"op": "sum", "dim": 0}],
    }
    data = {"w": [["inf", 1], [1, 1]], "b": [1, "nan"]}
    got, _, _ = run(model, data, flags=["--dynamic", "batch", "--size", "batch=500"])
    assert got["output"].equal(torch.zeros(2))
