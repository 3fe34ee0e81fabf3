"""A way to run a model with fuser and with PyTorch."""

import json
import subprocess

import pytest
import reference
from safetensors.torch import load_file, save_file


@pytest.fixture
def run(fuser, device, torch_device, tmp_path):
    """Returns a function that gives fuser's outputs, PyTorch's and the exact ones."""

    def run_model(model, given=None, precision="fp32", flags=()):
        data = reference.make_data(model, given or {})
        (tmp_path / "model.json").write_text(json.dumps(model))
        # One file serves as both, since extra tensors are ignored.
        save_file(data, tmp_path / "data")
        command = [fuser, "run", "model.json", "--inputs", "data", "--weights", "data", "-o", "out"]
        command += ["--device", device, "--precision", precision, *flags]
        subprocess.run(command, cwd=tmp_path, check=True)
        got = load_file(tmp_path / "out")
        eager, exact = reference.evaluate_eager_and_exact(model, data, torch_device, precision)
        assert describe(got) == describe(eager)
        return got, eager, exact

    return run_model


def describe(outputs):
    return {name: (tensor.dtype, tensor.shape) for name, tensor in outputs.items()}
