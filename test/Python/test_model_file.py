"""`mlir_fuser.export` and `mlir_fuser.load`."""

import json
import subprocess

import mlir_fuser
import pytest
import torch
from modules import EXAMPLES, SMALL, Chain, Example, assert_contract, mlp
from safetensors.torch import load_file, save_file
from torch import nn


def test_round_trip(device, tmp_path):
    model = nn.Sequential(mlp(), nn.BatchNorm1d(5), Chain()).to(device).eval()
    mlir_fuser.export(model, torch.randn(7, 5, 24, device=device), tmp_path / "model.json")
    document = json.loads((tmp_path / "model.json").read_text())
    assert document["sizes"] == {"batch": 7}
    assert document["inputs"]["input"]["shape"] == ["batch", 5, 24]

    loaded = mlir_fuser.load(tmp_path / "model.json").to(device)
    assert set(model.state_dict()) - set(loaded.state_dict()) == {"1.num_batches_tracked"}
    for rows in (7, 1, 30, 0):
        x = torch.randn(rows, 5, 24, device=device)
        assert_contract(loaded(x).detach(), model, x)
        model[2].linear.reset_parameters()
        loaded.load_state_dict(model.state_dict(), strict=False)


def test_the_command_line_runs_an_exported_model(fuser, device, tmp_path):
    model, x = Chain(), torch.randn(7, 24)
    mlir_fuser.export(model, (x,), tmp_path / "model.json")
    save_file({"x": x}, tmp_path / "x")
    flags = ["--inputs", "x", "--weights", "model.safetensors", "-o", "y", "--device", device]
    subprocess.run([fuser, "run", "model.json", *flags], cwd=tmp_path, check=True)
    assert_contract(load_file(tmp_path / "y")["output"], model, x)


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (nn.Conv1d(4, 4, 1), "cannot hold `convolution`"),
        (nn.BatchNorm1d(4), r"changes an input or a buffer; call \.eval\(\)"),
    ],
)
def test_export_refuses_and_keeps_the_old_file(layer, message, tmp_path):
    (tmp_path / "model.json").write_text("old")
    with pytest.raises(ValueError, match=message):
        mlir_fuser.export(layer, torch.randn(3, 4, 5), tmp_path / "model.json")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_load_an_example(device):
    [path] = [path for path in EXAMPLES if path.stem == "qkv"]
    twin = Example(path).to(device)
    loaded = mlir_fuser.load(path, sizes={name: SMALL[name] for name in ("tokens", "in")})
    loaded.to(device).load_state_dict(dict(zip(twin.param_names, twin.params, strict=True)))
    x = twin.example_inputs[0].to(device)
    results = loaded(x)
    assert_contract([result.detach() for result in results], twin, x)

    with pytest.raises(RuntimeError, match="has no backward"):
        results[0].sum().backward()
    with pytest.raises(ValueError, match=r"'x' is torch.float32 \[19, 5, 95\]"):
        loaded(x[..., 1:])
    with pytest.raises(ValueError, match=r"'x' is torch\.float64"):
        loaded(x.double())


def test_load_names_the_cause(tmp_path):
    mlir_fuser.export(Chain(), torch.randn(7, 24), tmp_path / "model.json")
    save_file({"linear.weight": torch.zeros(3)}, tmp_path / "other")
    with pytest.raises(ValueError, match=r"other has no tensor 'shift'"):
        mlir_fuser.load(tmp_path / "model.json", tmp_path / "other")
    (tmp_path / "bad.json").write_text('{"inputs": {"x": [2]},\n"ops": [{"op": "gleu"}]}')
    with pytest.raises(mlir_fuser.Error, match=r"bad.json:2:\d+: error: .*'gelu'"):
        mlir_fuser.load(tmp_path / "bad.json")
