"""The backend and `export` take padding, interpolation and the shuffles of pixels."""

import mlir_fuser
import pytest
import torch
import torch.nn.functional as F
from modules import assert_contract
from torch import nn

#: What lies between two convolutions of an image of [4, 6, 8].
LAYERS = {
    "pads": lambda: [
        nn.ReflectionPad2d((2, 1, 0, 3)),
        nn.ReplicationPad2d((-1, 2, 1, 0)),
        nn.CircularPad2d((1, 2, 2, 0)),
        nn.ConstantPad2d((1, -2, 0, 1), 0.5),
        nn.ZeroPad2d((0, 1, 0, 1)),
    ],
    "interpolation": lambda: [
        nn.Upsample(scale_factor=2),
        nn.Upsample(scale_factor=(0.7, 1.5), mode="bilinear"),
        nn.Upsample((5, 9), mode="bilinear", align_corners=True),
        nn.Upsample(7, mode="nearest-exact"),
        nn.Upsample((3, 4), mode="area"),
    ],
    "shuffles": lambda: [nn.PixelShuffle(2), nn.Tanh(), nn.PixelUnshuffle(2)],
}

pytestmark = pytest.mark.usefixtures("no_grad")


def make_model(name):
    return nn.Sequential(nn.Conv2d(4, 4, 1), *LAYERS[name](), nn.Conv2d(4, 3, 2))


@pytest.mark.usefixtures("eager_rest")
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last], ids=str)
@pytest.mark.parametrize("name", LAYERS)
def test_layers_join_their_subgraph(name, layout, device, runs):
    model = make_model(name).to(device)
    x = torch.randn(3, 4, 6, 8, device=device).contiguous(memory_format=layout)
    assert_contract(torch.compile(model, backend="fuser", fullgraph=True)(x), model, x)
    assert (len(runs), mlir_fuser.explain(model, x).left) == (1, [])


@pytest.mark.parametrize("name", LAYERS)
def test_a_model_file_holds_the_layers(name, tmp_path):
    model = make_model(name)
    mlir_fuser.export(model, torch.randn(3, 4, 6, 8), tmp_path / "model.json")
    x = torch.randn(5, 4, 6, 8)
    assert_contract(mlir_fuser.load(tmp_path / "model.json")(x), model, x)


@pytest.mark.usefixtures("eager_rest")
@pytest.mark.parametrize("dynamic", [False, True])
def test_layers_after_a_product(dynamic, device, runs):
    layers = nn.ConstantPad1d((2, 1), 1), nn.ReflectionPad1d(2), nn.Upsample(20, mode="linear")
    model = nn.Sequential(nn.Linear(8, 6), *layers).to(device)
    x = torch.randn(3, 5, 8, device=device)
    assert_contract(torch.compile(model, backend="fuser", dynamic=dynamic)(x), model, x)
    assert (len(runs), mlir_fuser.explain(model, x).left) == (1, [])


@pytest.mark.usefixtures("eager_rest")
def test_interpolation_under_autocast(device):
    model = nn.Sequential(nn.Conv2d(4, 4, 1), nn.Upsample(9, mode="bilinear")).to(device)
    x = torch.randn(3, 4, 6, 8, device=device)
    with torch.autocast(device, torch.bfloat16):
        got = torch.compile(model, backend="fuser")(x)
        torch.testing.assert_close(got, model(x), rtol=0.05, atol=0.05)


def test_inductor_gets_the_calls_that_are_left(device, monkeypatch):
    def function(x):
        wider = F.interpolate(F.pad(x, (1, 1, 1, 1), "circular"), scale_factor=1.5)
        return F.interpolate(wider, scale_factor=2, mode="bicubic")

    targets = []

    def compile_fx(module, inputs, config_patches):
        targets.extend(node.target for node in module.graph.nodes)
        return module.forward

    monkeypatch.setattr("torch._inductor.compile_fx.compile_fx", compile_fx)
    x = torch.randn(2, 3, 4, 5, device=device)
    torch.testing.assert_close(torch.compile(function, backend="fuser")(x), function(x))
    assert targets
    assert "fuser" not in {getattr(target, "namespace", None) for target in targets}
