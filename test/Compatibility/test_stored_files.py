"""What commit 92a8ce3 wrote, and what was written for it, still gives the right results.

Inputs/92a8ce3 stands for users' files, so it never changes. Its IR is that commit's `--emit mlir`,
as text and as bytecode, and holds each public op and attribute of the time. test_embedding_page.py
runs the commands of its docs.
"""

import json
import re
from pathlib import Path

import pytest
import reference
import runner
import torch
from safetensors.torch import load_file, save_file

STORED = Path(__file__).parent / "Inputs/92a8ce3"
IR_SUFFIXES = [".mlir", ".mlirbc"]

pytestmark = pytest.mark.filterwarnings("ignore:var.*degrees of freedom", "ignore:Mismatch dtype")


@pytest.fixture
def run(fuser, call, device, tmp_path):
    def run_file(path, data):
        save_file(data, tmp_path / "data")
        flags = ["--inputs", "data", "--weights", "data", "-o", "out", "--device", device]
        call(fuser, "run", path, *flags)
        return load_file(tmp_path / "out")

    return run_file


@pytest.mark.parametrize("path", sorted(STORED.glob("models/*.json")), ids=lambda path: path.stem)
@pytest.mark.parametrize("suffix", [".json", *IR_SUFFIXES])
def test_models(path, suffix, run, torch_device):
    model = json.loads(path.read_text())
    data = reference.make_data(model, {})
    got = run(path.with_suffix(suffix), data)
    eager, exact = reference.evaluate_eager_and_exact(model, data, torch_device)
    assert got.keys() == exact.keys()
    for name, result in got.items():
        assert (result.dtype, result.shape) == (eager[name].dtype, eager[name].shape), name
        allowed = reference.get_allowed_error(eager[name], exact[name], "fp32")
        assert reference.measure_error(result, exact[name]) <= allowed, name


@pytest.mark.parametrize("suffix", IR_SUFFIXES)
def test_ops_that_only_upstream_has(suffix, run):
    x, y = torch.tensor([[[0.5, 1, 2], [-1, 3, 0]], [[1, 1, 1], [0, 2, 0.25]]])
    row = torch.arange(1.0, 4)  # The file has it as a resource without data.
    got = run(STORED / f"ir/raised{suffix}", {"arg0": x, "arg1": y.clone(), "constant1": row})
    wanted = [x.expm1(), y.log1p()]
    wanted += [torch.where(condition, *wanted) for condition in (x < y, x <= y, x == y)]
    wanted += [x * torch.arange(1.0, 7).view(2, 3), row.expand(2, 3)]
    torch.testing.assert_close(got, {f"output{i}": value for i, value in enumerate(wanted)})


@pytest.mark.parametrize("suffix", IR_SUFFIXES)
def test_a_function_with_its_prepare(suffix, build, call):
    lower = "--fuser-lower-to-linalg"
    module = call(build / "bin/fuser-opt", STORED / f"ir/split{suffix}", lower)
    assert "fuser.prepare = @forward_prepare" in module
    x, weight = torch.rand(3, 512) / 512, torch.rand(512, 1024) / 1024
    prepared = runner.run(module, [("forward_prepare", [weight])])
    results = runner.run(module, [("forward", [x, *prepared])])
    runner.assert_agree(results, [(x @ weight).sum(1).square()])


@pytest.mark.parametrize(
    "pipeline",
    [
        "fuser-linalg",
        "fuser-linalg{params=forward:1 disable-rules=fold-scale,fold-shift widen-prepare}",
        "fuser-mark-params{params=1},func.func(fuser-raise-linalg,fuser-simplify,"
        "fuser-fold-constants,fuser-widen-prepare,fuser-lower-to-linalg)",
        "func.func(fuser-raise-if-useful,fuser-lower-to-linalg)",
        "fuser-linalg{split-prepare}",
    ],
)
def test_pipelines(pipeline):
    module = runner.optimize((STORED / "examples/embedding/model.mlir").read_text(), pipeline)
    assert "?x1024" not in module, "the product must have collapsed"
    x, weight = torch.rand(3, 512) / 512, torch.rand(512, 1024) / 1024
    params = [weight]
    if "split-prepare" in pipeline:
        params = runner.run(module, [("forward_prepare", params)])
    results = runner.run(module, [("forward", [x, *params])])
    runner.assert_agree(results, [(x @ weight).sum(1).square()])


@pytest.mark.parametrize("suffix", IR_SUFFIXES)
def test_attributes(suffix, fuser, call):
    text = call(fuser, STORED / f"models/unary{suffix}", "--emit", "mlir")
    assert 'module attributes {fuser.name = "unary"}' in text
    assert "fuser.range = array<f64: -4.000000e+00, 4.000000e+00>" in text
    assert "fuser.rows_hint = 7 " in text


@pytest.mark.without_gpu
def test_the_c_example(emulator, fuser, call):
    example = STORED / "examples/c-interface"
    call(fuser, example / "model.json", "--dynamic", "batch", "--arch=sm_90", "-o", "model.cu")
    call(emulator / "emulated-nvcc", 90, "model.cu", example / "main.cu")
    assert re.findall(r"^(\d+) rows: error", call("./a.out"), re.MULTILINE) == ["1", "30", "200"]
