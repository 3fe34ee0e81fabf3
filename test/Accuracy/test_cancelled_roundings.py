"""Roundings that cancel in the model, because both sides of a difference have them."""

import pytest
import reference
import torch
from reference import assert_contract
from torch.nn.functional import normalize

pytestmark = pytest.mark.emulated

IMAGES = [4, 16, 34, 34]
CONVOLVE = {"op": "conv2d", "input": "x", "weight": "w", "name": "y"}


def reduce(op, dim, **keys):
    return {"op": op, "dim": dim, "keepdim": True, **keys}


def subtract(input, other):
    return {"op": "sub", "input": input, "other": other}


@pytest.fixture
def check_at_tf32(run):
    """The inputs are hazy pixels, which TF32 takes exactly, so only the weight is rounded."""

    def check(ops, shape=IMAGES, weight=(64, 16, 3, 3), inputs="x"):
        generator = torch.Generator().manual_seed(0)
        pixels = {x: torch.randint(160, 200, shape, generator=generator).float() for x in inputs}
        model = {"inputs": dict.fromkeys(inputs, shape), "params": {"w": weight}, "ops": ops}
        assert_contract(*run(model, pixels, "tf32"), "tf32")

    return check


@pytest.mark.parametrize("rest", [[], [{"op": "mean", "dim": [2, 3]}]], ids=["whole", "averaged"])
def test_convolution_less_its_mean(check_at_tf32, rest):
    """As a batch norm in training has it."""
    check_at_tf32([CONVOLVE, reduce("mean", [0, 2, 3], name="m"), subtract("y", "m"), *rest])


def test_norm_of_the_means_along_an_axis(check_at_tf32):
    check_at_tf32([CONVOLVE, reduce("mean", 2), {"op": "instance_norm"}])


@pytest.mark.parametrize(
    ("op", "shape", "weight", "dims"),
    [("conv2d", IMAGES, (64, 16, 3, 3), [2, 3]), ("linear", [4, 512, 128], (256, 128), [1])],
)
def test_layer_less_its_mean_on_another_input(check_at_tf32, op, shape, weight, dims):
    ops = [
        CONVOLVE | {"op": op},
        {"op": op, "input": "r", "weight": "w"},
        reduce("mean", dims, name="m"),
        subtract("y", "m"),
    ]
    check_at_tf32(ops, shape, weight, inputs="xr")


SCALE = {"op": "div", "input": "x", "other": 255, "name": "y"}
MEETINGS = {
    "least": [reduce("amin", 1, name="m"), subtract("y", "m"), {"op": "sqrt"}],
    "greatest": [
        reduce("amax", 1, name="m"),
        {"op": "div", "input": "y", "other": "m"},
        {"op": "neg"},
        {"op": "add", "other": 1},
        {"op": "sqrt"},
    ],
    "mean": [reduce("mean", 1, name="m"), subtract("y", "m"), {"op": "abs"}],
    "widened": [
        {"op": "to", "dtype": "f32", "name": "wide"},
        reduce("sum", 1),
        {"op": "div", "other": 4096, "name": "m"},
        subtract("wide", "m"),
        {"op": "abs"},
    ],
}


@pytest.mark.parametrize("dtype", ["f16", "bf16"])
@pytest.mark.parametrize("name", MEETINGS)
def test_narrow_tensor_meets_its_own_reduction(run, name, dtype):
    """Half of the rows are blank."""
    model = {"inputs": {"x": [16, 4096]}, "ops": [SCALE, *MEETINGS[name]]}
    pixels = torch.randint(1, 256, (16, 4096), generator=torch.Generator().manual_seed(0))
    pixels[::2] = pixels[::2, :1]
    got, eager, exact = run(reference.with_dtype(model, dtype), {"x": pixels.tolist()})
    assert not got["output"][::2].any()
    assert_contract(got, eager, exact)


def test_distance_to_the_nearest_code(run):
    """The squares cancel all of the product but what the tensor cores would cut off."""
    ops = [
        {"op": "mul", "input": "x", "other": "x"},
        reduce("sum", 1, name="of_x"),
        {"op": "mul", "input": "codes", "other": "codes"},
        {"op": "sum", "dim": 1},
        {"op": "add", "other": "of_x", "name": "squares"},
        {"op": "linear", "input": "x", "weight": "codes"},
        {"op": "mul", "other": -2},
        {"op": "add", "other": "squares"},
        reduce("amin", 1),
    ]
    model = {"inputs": {"x": [512, 64]}, "params": {"codes": [128, 64]}, "ops": ops}
    generator = torch.Generator().manual_seed(0)
    codes = torch.randn(128, 64, generator=generator)
    x = codes.repeat(4, 1) + 0.05 * torch.randn(512, 64, generator=generator)
    got, eager, exact = run(model, {"x": x, "codes": codes})
    assert_contract(got, eager, exact)
    errors = got["output"] - exact["output"]
    assert errors.mean().abs() < 0.25 * errors.std()


ONE_LESS = {"op": "sub", "input": 1, "other": "y"}


@pytest.mark.parametrize(
    "ops",
    [[ONE_LESS, reduce("amin", 1)], [reduce("amax", 1, name="top"), ONE_LESS | {"other": "top"}]],
    ids=["least", "greatest"],
)
def test_cosine_distance_to_the_nearest_code(run, ops):
    ops = [{"op": "linear", "weight": "codes", "name": "y"}, *ops]
    ops += [{"op": "reshape", "shape": [128, 4]}, reduce("mean", 1)]
    model = {"inputs": {"x": [512, 64]}, "params": {"codes": [128, 64]}, "ops": ops}
    generator = torch.Generator().manual_seed(0)
    codes = normalize(torch.randn(128, 64, generator=generator))
    x = normalize(codes.repeat(4, 1) + 0.01 * torch.randn(512, 64, generator=generator))
    got, _, exact = run(model, {"x": x, "codes": codes})
    errors = got["output"] - exact["output"]
    assert errors.mean().abs() < 0.5 * errors.std()
