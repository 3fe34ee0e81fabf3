"""`mlir-fuser export` and `fuser compile --emit torch`.

Without a GPU, the exported file's `Kernels` run in the interpreter, and all else of it as it is.
"""

import ast
import copy
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import reference
import torch
from mlir_fuser._export import command, model_new
from mlir_fuser._runtime.program import resolve_sizes as resolve
from modules import EXAMPLES, assert_contract
from torch.autograd import forward_ad

POOLED = '''
"""A problem."""
import math
import torch
import torch.nn as nn
import torch.nn.functional as F

class Model(nn.Module):
    def __init__(self, features, hidden, scale=0.5):
        super(Model, self).__init__()
        self.linear = nn.Linear(features, hidden)
        self.shift = nn.Parameter(torch.randn(hidden) / math.sqrt(2))
        self.scale = scale

    def forward(self, x, power=2):
        y = ((self.linear(x) - self.shift) * self.scale).mean(-1, keepdim=True)
        return F.gelu(y) ** power + x

batch, features, hidden = 12, 64, 96

def get_inputs():
    return [torch.rand(batch, 3, features)]

def get_init_inputs():
    return [features, hidden]
'''

STATEFUL = """
import torch
from torch import nn

class Model(nn.Module):
    def __init__(self, rate):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(64, 128), nn.BatchNorm1d(128), nn.Dropout(rate))
        self.head = nn.Linear(128, 64)

    def forward(self, x, y):
        result = self.head(self.layers(x)) * y
        return {"result": result, "order": result.flip(1)}

def get_inputs():
    return [torch.rand(32, 64), torch.rand(32, 64)]

def get_init_inputs():
    return [0.25]
"""


IMAGES = """
import torch
import torch.nn.functional as F
from torch import nn

class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.ConvTranspose2d(3, 8, 3, 2), nn.BatchNorm2d(8))

    def forward(self, x):
        left = F.max_pool2d(self.layers(x), 2).flip(1)
        return F.interpolate(F.pad(left, (1, 2, 0, 1), "circular"), size=5)

def get_inputs():
    return [torch.rand(4, 3, 6, 7)]

def get_init_inputs():
    return []
"""


def make_problem(forward, constructor="...", top=""):
    return f"""
import random
import types
import torch
from torch import nn
{top}
class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(64, 64), nn.Linear(64, 64)
        {constructor}

    def forward(self, x, z):
        y = self.second(self.first(x).relu())
        {forward}

def get_inputs():
    return [torch.rand(12, 64), torch.rand(12, 64)]

def get_init_inputs():
    return []
"""


#: What checkers of kernels reject.
REJECTED = r"\b(try|except|pass|threading|__future__|__file__)\b"


def execute(text):
    namespace = {}
    exec(text, namespace)
    return namespace


@pytest.fixture
def export(tmp_path, device, monkeypatch):
    """Returns a function that gives the names of a problem, and those of its export."""
    programs = {}
    write_call = model_new.Writer._write_call

    def record(self, node, call):
        write_call(self, node, call)
        programs[self.kernels[-1]] = call.program

    monkeypatch.setattr(model_new.Writer, "_write_call", record)

    def interpret(kernels, module, sizes, inputs, params):
        kernels.check_tensors(kernels.inputs, inputs, sizes, inputs[0].device)
        kernels.check_tensors(kernels.params, params, (), inputs[0].device)
        shapes = [resolve(shape, kernels.derive_sizes(sizes)) for _, _, shape in kernels.outputs]
        return kernels.program.run(module, inputs, params, sizes, shapes, live=False)

    def run(source, *flags):
        (tmp_path / "problem.py").write_text(source)
        programs.clear()
        output = tmp_path / "new.py"
        assert command.run([str(tmp_path / "problem.py"), "-o", str(output), *flags]) == 0
        new = execute(output.read_text())
        if device == "cpu":
            new["Kernels"].__call__ = interpret
            # The export may have written kernels for a trace that it then dropped.
            for text in filter(output.read_text().__contains__, programs):
                # It keeps its weights with the file's copy of the tracker.
                program = new[text.split()[0]].program = copy.copy(programs[text])
                program.tracker = new["WeightTracker"](program.tracker.results)
        return execute(source), new

    return run


def construct(problem, new, device):
    models = []
    for namespace, name in ((problem, "Model"), (new, "ModelNew")):
        torch.manual_seed(1)
        models.append(namespace[name](*namespace["get_init_inputs"]()).to(device))
    return models


def test_is_a_drop_in_module(export, device, blind_guard):
    problem, new = export(POOLED)
    model, model_new = construct(problem, new, device)
    assert (new["batch"], new["get_inputs"]()[0].shape) == (12, (12, 3, 64))
    torch.testing.assert_close(model_new.state_dict(), model.state_dict(), rtol=0, atol=0)

    def step(module):
        for param in module.parameters():
            param.grad = torch.ones_like(param)
        torch.optim.Adam(module.parameters(), lr=0.1, fused=True).step()

    changes = [
        lambda module: module.shift.detach().add_(1),
        lambda module: module.load_state_dict({k: -v for k, v in module.state_dict().items()}),
        lambda module: module.bfloat16().float(),
        lambda module: setattr(module, "shift", torch.nn.Parameter(module.shift * 2)),
        step,
        lambda module: module.linear.weight.data[7, 5].add_(9),
        lambda module: torch.utils.swap_tensors(module.shift, torch.nn.Parameter(-module.shift)),
        lambda module: module.eval(),
    ]
    for rows, change in zip((12, 1, 0, 301, 5, 5, 5, 12), changes, strict=True):
        x = torch.rand(rows, 3, 128, device=device)[..., 1:65]
        for _ in range(2):
            assert_contract(model_new(x).detach(), model, x)
            change(model)
            change(model_new)
    with torch.inference_mode():
        assert_contract(model_new(x), model, x)
    with pytest.raises(RuntimeError, match="ModelNew has no backward"):
        model_new(x).sum().backward()


@torch.no_grad()
def test_the_file_and_the_package_both_see_a_write(export, device, blind_guard):
    model, model_new = construct(*export(POOLED), device)
    model_new.load_state_dict(model.state_dict(keep_vars=True), assign=True)
    modules = [model_new, torch.compile(model, backend="fuser")]
    x = torch.rand(12, 3, 64, device=device)
    for _ in range(3):
        for module in modules:
            assert_contract(module(x), model, x)
        model.linear.weight.data[7, 5] += 9
        modules.reverse()


@pytest.mark.parametrize(("allows_tf32", "operands"), [(True, "tf32"), (False, "fp32")])
def test_convolutions_in_train_mode_keep_the_flag(export, device, runs, allows_tf32, operands):
    torch.backends.cudnn.allow_tf32 = allows_tf32
    problem, new = export(IMAGES)
    torch.backends.cudnn.allow_tf32 = False
    model, model_new = construct(problem, new, device)
    for batch in (4, 7):
        x = torch.rand(batch, 3, 6, 7, device=device)
        assert_contract(model_new(x).detach(), model, x, precision=operands)
        model(x)
    torch.testing.assert_close(model_new.state_dict(), model.state_dict(), rtol=1e-3, atol=1e-4)
    assert all(program.source.options.cudnn_precision == operands for program in runs)
    # It must run without the package, whose ops stand for the last two calls in a trace.
    assert "fuser" not in model_new._run.__code__.co_names


def test_refuses_what_differs(export, device):
    _, new = export(POOLED)
    with pytest.raises(ValueError, match=r"scale is 2, but this file was exported with 0\.5"):
        new["ModelNew"](64, 96, scale=2)
    model, x = new["ModelNew"](64, 96).to(device), torch.rand(4, 3, 64, device=device)
    with pytest.raises(ValueError, match="power is 3"):
        model(x, 3)
    with pytest.raises(TypeError, match=r"x is torch\.float64"):
        model(x.double())
    with pytest.raises(ValueError, match=r"x has shape \[4, 3, 63\], but must have \[4, 3, 64\]"):
        model(x[..., 1:])
    with pytest.raises(TypeError, match=r"is torch\.bfloat16"):
        model.bfloat16()(x)


def test_names_the_flag_for_another_gpu(export, monkeypatch):
    _, new = export(POOLED, "--arch", "sm_90")
    with pytest.raises(ValueError, match="need tensors on a CUDA device"):
        new["KERNELS_0"].check_device(torch.device("cpu"))
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (12, 0))
    with pytest.raises(RuntimeError, match="export it again with --arch sm_120"):
        new["KERNELS_0"].check_device(torch.device("cuda:0"))


@torch.no_grad()
def test_training_mode(export, device):
    model, model_new = construct(*export(STATEFUL), device)
    for rows in (32, 7):
        args = torch.rand(rows, 64, device=device), torch.rand(rows, 64, device=device)
        results = []
        for module in (model, model_new):
            torch.manual_seed(rows)
            results.append(module(*args))
        torch.testing.assert_close(*results, rtol=1e-4, atol=1e-4)
        torch.testing.assert_close(model_new.state_dict(), model.state_dict())

    model_new.head.eval()
    model_new(*args)
    with pytest.raises(RuntimeError, match=r"BatchNorm1d was exported in train mode.* with --eval"):
        model_new.eval()(*args)


@torch.no_grad()
def test_eval_mode_and_type(export, device):
    model, model_new = construct(*export(STATEFUL, "--eval", "--dtype", "bf16"), device)
    args = [torch.rand(9, 64, device=device).bfloat16() for _ in range(2)]
    assert_contract(model_new(*args), model.bfloat16().eval(), *args)
    with pytest.raises(RuntimeError, match="was exported in eval mode"):
        model_new.train()(*args)


def test_a_branch_on_the_row_count_is_checked(export, device):
    source = POOLED.replace("** power + x", "if x.size(0) > 8 else y")
    _, new = export(source)
    model = new["ModelNew"](64, 96).to(device)
    model(torch.rand(9, 3, 64, device=device))
    with pytest.raises(ValueError, match="batch > 8 is False"):
        model(torch.rand(8, 3, 64, device=device))


@torch.no_grad()
def test_the_batch_and_the_tokens_stay_open(export, device):
    source = POOLED.replace("** power + x", "+ (x - x.mean(1, keepdim=True)).squeeze(1)")
    problem, new = export(source)
    model, model_new = construct(problem, new, device)
    assert "KERNELS_1" not in new
    assert new["KERNELS_0"].size_count == 2
    for sizes in [(12, 3), (5, 5), (1, 9), (0, 4)]:
        x = torch.rand(*sizes, 64, device=device)
        assert_contract(model_new(x), model, x)
    with pytest.raises(ValueError, match="tokens != 1 is False"):
        model_new(torch.rand(4, 1, 64, device=device))


def test_the_tokens_are_fixed_if_that_keeps_an_op(export, device):
    _, new = export(POOLED.replace("** power + x", "/ x.size(1)"))
    with pytest.raises(ValueError, match=r"\[4, 2, 64\], but must have \[4, 3, 64\]"):
        new["ModelNew"](64, 96).to(device)(torch.rand(4, 2, 64, device=device))


@pytest.mark.parametrize("precision", ["fp32", "ieee"])
def test_attention_with_a_mask(precision, export, device):
    source = make_problem(
        "q = y.view(-1, 2, 4, 8); allowed = (z.view(-1, 2, 4, 8)[..., :4] < 0.7).tril();"
        "return nn.functional.scaled_dot_product_attention(q, q, q, allowed, scale=0.5), allowed"
    )
    problem, new = export(source, "--precision", precision)
    is_left = "scaled_dot_product_attention" in new["ModelNew"]._run.__code__.co_names
    assert is_left == (precision == "ieee")
    model, model_new = construct(problem, new, device)
    inputs = torch.rand(2, 5, 64, device=device)
    assert_contract(model_new(*inputs), model, *inputs)


def test_does_what_the_model_does_around_its_ops(export, device):
    source = make_problem(
        "self.rows = x.size(0); q = y.view(self.rows, 1, 4, 16) * STEPS.to(x.device);"
        "return nn.functional.scaled_dot_product_attention(q, q, q).flatten() + z.flatten()",
        "self.second.weight = self.first.weight = nn.Parameter(self.first.weight.T);"
        "self.register_forward_hook(lambda module, inputs, output: output * 2)",
        "STEPS = torch.arange(16.0) / 16",
    )
    problem, new = export(source)
    assert not any("for_cpu" in name for name in new["ModelNew"]._run.__code__.co_names)
    models, untied = construct(problem, new, device), torch.randn(64, 64, device=device) / 8
    x, z = torch.rand(5, 64, device=device), torch.rand(64, 5, device=device).T
    for _ in range(2):
        for inputs in [(x, z), (torch._neg_view(x), z), (x[:1], z[:1])]:
            torch.testing.assert_close(*(model(*inputs) for model in models), rtol=1e-4, atol=1e-4)
        for model in models:
            model.second.weight = torch.nn.Parameter(untied)


def call(model, x):
    return model(x, x.clone())


def call_with_tangent(model, x):
    with forward_ad.dual_level():
        return model(forward_ad.make_dual(x, x), x)


#: A problem, a use of it that its trace does not stand for, and the message.
MISUSES = {
    "attribute": (
        make_problem("return self.norm(y)", "self.norm = nn.LayerNorm(64)"),
        lambda model, x: (setattr(model.norm, "eps", 1), call(model, x)),
        "self.norm.eps is 1, but",
    ),
    "configuration": (
        make_problem(
            "return y * self.config.scale", "self.config = types.SimpleNamespace(scale=2)"
        ),
        lambda model, x: (setattr(model.config, "scale", 3), call(model, x)),
        "self.config.scale is 3, but",
    ),
    "mode in a constant": (
        make_problem("return y * torch.tensor(2.0 if self.training else 1.0)"),
        lambda model, x: call(model.eval(), x),
        "exported in train mode",
    ),
    "one row": (
        make_problem("return y - y.mean(0) if x.size(0) > 1 else y"),
        lambda model, x: call(model, x[:1]),
        "batch != 1 is False",
    ),
    "no rows": (
        make_problem("return y.mean(0) if x.numel() else y.sum(0)"),
        lambda model, x: call(model, x[:0]),
        "batch != 0 is False",
    ),
    "statistics of one row": (
        make_problem("return self.norm(y)", "self.norm = nn.BatchNorm1d(64)"),
        lambda model, x: call(model, x[:1]),
        "batch != 1 is False",
    ),
    "one tensor changed as two": (
        make_problem("x += y; return z * 2"),
        lambda model, x: model(x, x),
        "is_alias_of.* is True",
    ),
    "gradient of a changed input": (
        make_problem("x += y; return z * 2"),
        lambda model, x: call(model, x.requires_grad_() * 2),
        "requires_grad is True",
    ),
    "tangent": (make_problem("return y"), torch.no_grad()(call_with_tangent), "jvp"),
}


@pytest.mark.parametrize(("source", "misuse", "message"), MISUSES.values(), ids=MISUSES)
def test_refuses_a_call_that_was_not_traced(source, misuse, message, export, device):
    _, new = export(source)
    with pytest.raises((ValueError, RuntimeError), match=message):
        misuse(new["ModelNew"]().to(device), torch.rand(5, 64, device=device))


def test_no_template_has_a_name_that_checkers_reject():
    headers = list((Path(__file__).parents[2] / "codegen-templates").rglob("*.cuh"))
    assert headers
    for path in headers:
        assert not re.findall(REJECTED, re.sub("//.*", "", path.read_text())), path


def assert_clean(path):
    text = path.read_text()
    assert not re.findall(REJECTED, text)
    assert "mlir_fuser" not in text
    assert "hi + lo" in text[:1000]
    ast.parse(text, feature_version=(3, 10))
    if ruff := shutil.which("ruff"):
        subprocess.run([ruff, "check", "--isolated", "--target-version=py310", path], check=True)


@pytest.mark.parametrize("source", [POOLED, STATEFUL], ids=["pooled", "stateful"])
@pytest.mark.parametrize("arch", ["sm_90", "sm_80"])
def test_text_is_clean(source, arch, export, tmp_path):
    export(source, "--arch", arch)
    assert_clean(tmp_path / "new.py")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = (", "was never closed"),
        ("x = 1", "does not define Model"),
        (
            POOLED.replace("self.linear(x) - self.shift", "x"),
            "no product or convolution that fuser can take",
        ),
        (POOLED + "Kernels = 1", "needs the name Kernels"),
        (make_problem("return y * random.random()"), "second call differs"),
        (
            make_problem(
                "self.sum = self.sum + y.sum(); return y / self.sum",
                "self.register_buffer('sum', torch.zeros(()))",
            ),
            "second call differs",
        ),
        (
            make_problem("self.calls += 1; return y * (self.calls < 9)", "self.calls = 0"),
            "each call changes `calls`",
        ),
        (make_problem("return y * self.a[0]", "self.a = [torch.rand(())]"), "make it a buffer"),
        (make_problem("return y * A", top="A = torch.rand(64)"), "A is no attribute of a module"),
        (make_problem("x.unsqueeze_(1); return y"), "changes the shape of an input"),
        (make_problem("return y.new_ones((y > 0).sum())"), "depends on the values in a tensor"),
        (
            make_problem(
                "self.first.bias.add_(1); return y + self.second.bias",
                "self.second.bias = self.first.bias",
            ),
            "shares memory with another",
        ),
    ],
    ids=lambda text: "" if "\n" in text else text,
)
def test_a_failure_keeps_the_old_file(source, message, tmp_path, capsys):
    (tmp_path / "problem.py").write_text(source)
    (tmp_path / "new.py").write_text("old")
    assert command.run([str(tmp_path / "problem.py"), "-o", str(tmp_path / "new.py")]) == 1
    assert message in capsys.readouterr().err
    assert (tmp_path / "new.py").read_text() == "old"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-o ./problem.py", "would overwrite the problem"),
        ("-o dump/00-input.mlir", "would overwrite the problem"),
        ("--dump-dir dump", "--dump-dir holds the problem"),
        ("-o a.py -o b.py", "-o takes one value"),
        ("--precision fp32 --precision tf32", "--precision takes one value"),
    ],
)
def test_usage_that_would_lose_something(flags, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "problem.py").write_text("old")
    (tmp_path / "dump").mkdir()
    (tmp_path / "dump/00-input.mlir").symlink_to("../problem.py")
    with pytest.raises(SystemExit, match="2"):
        command.run(["problem.py", *flags.split()])
    assert message in capsys.readouterr().err
    assert (tmp_path / "problem.py").read_text() == "old"


def test_writes_through_a_link(export, tmp_path):
    (tmp_path / "new.py").symlink_to("target.py")
    export(POOLED)
    assert "class ModelNew" in (tmp_path / "target.py").read_text()


def test_names_stay_text(fuser, tmp_path):
    names = ["pass", "a'''\"\\\n", "größe.{0}", "forward.try", "__file__"]
    model = {
        "name": "'''",
        "inputs": {"except": [4, 8]},
        "params": {name: [8, 8] for name in names},
        "ops": [{"op": "linear", "weight": name} for name in names],
    }
    (tmp_path / "model.json").write_text(json.dumps(model))
    subprocess.run([fuser, "model.json", "--emit=torch", "-o", "new.py"], cwd=tmp_path, check=True)
    assert_clean(tmp_path / "new.py")
    assert set(execute((tmp_path / "new.py").read_text())["ModelNew"]().state_dict()) == set(names)


def emit_example(fuser, name, *flags):
    [path] = [path for path in EXAMPLES if path.stem.startswith(name)]
    sizes = ["--size=batch=130", "--size=in=256", "--size=out=256", "--dynamic=batch"]
    return subprocess.check_output([fuser, path, "--emit=torch", *sizes, *flags], text=True)


def test_an_emitted_file_finds_several_open_sizes(fuser, tmp_path):
    model = {
        "sizes": {"batch": 2, "tokens": 3},
        "inputs": {"x": [[2, "tokens"], "batch"]},
        "ops": [{"op": "linear", "weight": "x"}],
    }
    (tmp_path / "m.json").write_text(json.dumps(model))
    flags = ["--emit=torch", "--dynamic=batch", "--dynamic=tokens"]
    new = execute(subprocess.check_output([fuser, tmp_path / "m.json", *flags], text=True))
    kernels = new["KERNELS"]
    assert new["get_inputs"]()[0].shape == (6, 2)
    assert kernels.find_sizes([torch.empty(10, 7)]) == (7, 5)
    assert new["resolve"](kernels.outputs[0][2], (7, 5)) == (10, 10)


def test_an_emitted_file_derives_the_sizes_of_windows(fuser, tmp_path):
    model = {
        "sizes": {"length": 9},
        "inputs": {"x": [2, "length"]},
        "ops": [{"op": "max_pool1d", "kernel_size": 4, "stride": 3}],
    }
    (tmp_path / "m.json").write_text(json.dumps(model))
    flags = ["--emit=torch", "--dynamic=length"]
    new = execute(subprocess.check_output([fuser, tmp_path / "m.json", *flags], text=True))
    kernels = new["KERNELS"]
    assert new["resolve"](kernels.outputs[0][2], kernels.derive_sizes((21,))) == (2, 6)
    with pytest.raises(ValueError, match="too small"):
        kernels.derive_sizes((3,))


def test_sees_a_replaced_submodule(fuser, monkeypatch):
    new = execute(emit_example(fuser, "029"))
    monkeypatch.setattr(new["Kernels"], "__call__", lambda *arguments: arguments[-1])
    model = new["ModelNew"]()
    [(name, _)] = model.named_children()
    setattr(model, name, replaced := torch.nn.Linear(256, 256))
    assert model._run(torch.rand(3, 256))[0] is replaced.weight


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
@pytest.mark.parametrize("arch", ["sm_90", "sm_80"])
def test_builds_and_runs_as_a_script(arch, fuser, device, tmp_path):
    text = emit_example(fuser, "029", "--arch", arch)
    new = execute(text)
    if device == "cpu":
        new["KERNELS"].build()
        with pytest.raises(RuntimeError, match="invalid argument"):
            new["KERNELS"].extension.forward([0] * 9, [0], 0, 0, 1, 0)
        return

    model, x = new["ModelNew"]().to(device), torch.randn(77, 256, device=device)
    twin = torch.nn.Sequential(torch.nn.Linear(256, 256), torch.nn.Mish(), torch.nn.Mish())
    twin[0].weight, twin[0].bias = model.parameters()
    assert_contract(model(x).detach(), twin, x)
    (tmp_path / "new.py").write_text(text)
    assert "tensor(" in subprocess.check_output([sys.executable, tmp_path / "new.py"], text=True)


def test_aten_adds_a_bias_or_keeps_f32_sums(fuser, gpu, tmp_path):
    shapes = {"w": [40, 64], "b": [40], "v": [24, 40], "c": [24]}
    ops = [{"op": "linear", "weight": "w", "bias": "b"}, {"op": "relu"}]
    ops += [{"op": "linear", "weight": "v", "bias": "c"}, {"op": "add", "other": 0.25}]
    model = reference.with_dtype({"inputs": {"x": [77, 64]}, "params": shapes, "ops": ops}, "f16")
    (tmp_path / "model.json").write_text(json.dumps(model))
    command = [fuser, tmp_path / "model.json", "--emit=torch", "--arch=sm_80"]
    new = execute(subprocess.check_output(command, text=True))["ModelNew"]().to(gpu)
    data = reference.make_data(model, {})
    new.load_state_dict({name: data[name] for name in shapes})
    eager, exact = reference.evaluate_eager_and_exact(model, data, gpu)
    error = reference.measure_error(new(data["x"].to(gpu)).detach().cpu(), exact["output"])
    assert error <= reference.get_allowed_error(eager["output"], exact["output"], "fp32")


@torch.no_grad()
def test_streams_and_cuda_graphs(export, gpu):
    model, model_new = construct(*export(POOLED), gpu)
    x, graph = torch.rand(12, 3, 64, device=gpu), torch.cuda.CUDAGraph()
    model_new(x)
    with torch.cuda.graph(graph):
        replayed = model_new(x)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(50_000_000)
        x.normal_()
        for module in (model, model_new):
            module.linear.weight.mul_(-2)
        graph.replay()
        result = model_new(x)
    torch.cuda.synchronize()
    assert_contract(result, model, x)
    assert_contract(replayed, model, x)
