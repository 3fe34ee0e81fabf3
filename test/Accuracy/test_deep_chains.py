"""The tensor cores cut sums towards 0, which must not add up where no norm undoes it."""

import math

import pytest
import reference
import torch

pytestmark = pytest.mark.emulated

LAYERS = {
    "linear": ([16, 128], [128, 128], {}),
    "conv2d": ([1, 16, 8, 8], [16, 16, 3, 3], {"padding": 1}),
}


def make_chain(op, depth):
    shape, weight, keys = LAYERS[op]
    # These weights keep the size of what passes a ReLU.
    bound = math.sqrt(6 / math.prod(weight[1:]))
    names = [f"w{index}" for index in range(depth)]
    return {
        "inputs": {"x": shape},
        "params": {name: {"shape": weight, "range": [-bound, bound]} for name in names},
        "ops": [x for name in names for x in ({"op": op, "weight": name, **keys}, {"op": "relu"})],
    }


@pytest.mark.parametrize("op", LAYERS)
def test_layers_do_not_shrink_their_input(run, op):
    reference.assert_contract(*run(make_chain(op, 16)))


def test_nor_do_products_of_two_inputs(run, call, fuser, device):
    model = make_chain("linear", 16)
    model["inputs"] = model.pop("params") | {"x": [512, 128]}
    model["ops"][0]["input"] = "x"
    reference.assert_contract(*run(model))
    if device == "emulator":
        assert call(fuser, "explain", "model.json").count("wgmma product") == 16


@pytest.mark.parametrize("op", LAYERS)
def test_sums_of_small_integers_are_exact(run, op):
    shape, weight, _ = LAYERS[op]
    generator = torch.Generator().manual_seed(0)
    given = {
        "x": torch.randint(-9, 10, shape, generator=generator).float(),
        "w0": torch.randint(-1000, 1001, weight, generator=generator).float(),
    }
    got, _, exact = run(make_chain(op, 1), given)
    assert torch.equal(got["output"].double(), exact["output"])
