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
