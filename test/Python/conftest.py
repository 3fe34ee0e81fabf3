"""Finds the package that the build made, and keeps the tests apart."""

import os
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file

BUILD = Path(os.environ.get("FUSER_BUILD_DIR", Path(__file__).parents[2] / "build")).resolve()
sys.path.insert(0, str(BUILD / "python"))


@pytest.fixture(autouse=True, scope="session")
def inductor_cache(tmp_path_factory):
    """The usual folder may hold machine code from other runs, or for another processor."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path_factory.mktemp("inductor")))
        yield


@pytest.fixture(autouse=True)
def fresh_state():
    torch.manual_seed(0)
    torch.compiler.reset()
    torch.backends.cudnn.allow_tf32 = False
    # Past the limit Dynamo would run a model eagerly, and a test would show nothing.
    with torch._dynamo.config.patch(recompile_limit=64, fail_on_recompile_limit_hit=True):
        yield


@pytest.fixture
def no_grad():
    with torch.no_grad():
        yield


@pytest.fixture
def gpu(device):
    if device != "cuda":
        pytest.skip("needs a GPU and --device cuda")
    return device


@pytest.fixture
def eager_rest(monkeypatch):
    """Runs the ops that are left to Inductor one by one, which saves seconds of compiling."""
    from mlir_fuser._backend import compiling

    monkeypatch.setattr(compiling, "_compile_with_inductor", lambda module, *_: module.forward)


@pytest.fixture
def on_kernels(request, device, tmp_path, call, monkeypatch):
    """With no GPU, runs each of the backend's programs on the emulator, and not the interpreter."""
    from mlir_fuser._runtime.program import Program, resolve_sizes

    def run(self, owner, inputs, params, sizes, shapes, live):
        source, model = self.source.rewrite(self.source.options), self.model
        tensors = {
            spec.name: tensor.reshape(resolve_sizes(spec.layout, sizes)).contiguous().clone()
            for spec, tensor in zip([*model.inputs, *model.params], [*inputs, *params], strict=True)
        }
        (tmp_path / "model.json").write_bytes(source.text)
        save_file(tensors, tmp_path / "data")
        flags = [f"--dynamic={name}" for name in source.dynamic]
        flags += ["--inputs=data", "--weights=data", f"--precision={source.options.precision}"]
        call(BUILD / "bin/fuser", "run", "model.json", "-o", "out", "--device=cuda", *flags)
        results = load_file(tmp_path / "out")
        return [results[x.name].view(shape) for x, shape in zip(model.outputs, shapes, strict=True)]

    if device == "cpu":
        request.getfixturevalue("emulator")
        monkeypatch.setattr(Program, "run", run)


@pytest.fixture
def runs(monkeypatch):
    """The programs that have run, in order."""
    from mlir_fuser._runtime.program import Program

    programs, run = [], Program.run

    def record(self, *args, **keys):
        programs.append(self)
        return run(self, *args, **keys)

    monkeypatch.setattr(Program, "run", record)
    return programs


@pytest.fixture
def given(monkeypatch):
    """The inputs that programs have got, in order."""
    from mlir_fuser._runtime.program import Program

    tensors, run = [], Program.run

    def record(self, owner, inputs, *args, **keys):
        tensors.extend(inputs)
        return run(self, owner, inputs, *args, **keys)

    monkeypatch.setattr(Program, "run", record)
    return tensors


@pytest.fixture
def prepares(monkeypatch):
    """Grows by one for each call in which a guard prepares."""
    from mlir_fuser._runtime.program import CudaProgram, Program

    calls, prepare, forward = [], Program._prepare, CudaProgram._forward

    def watch(self, inputs, params, prepared, *args):
        states = [buffer.memory for buffer in prepared.buffers[:1]]
        before = [state.clone() for state in states]
        forward(self, inputs, params, prepared, *args)
        if not all(map(torch.equal, states, before)):
            calls.append(self)

    monkeypatch.setattr(Program, "_prepare", lambda *args: calls.append(prepare(*args)))
    monkeypatch.setattr(CudaProgram, "_forward", watch)
    return calls


@pytest.fixture
def blind_guard(monkeypatch):
    """On the CPU the guard misses nothing, which would hide the tracker's faults."""
    from mlir_fuser._runtime import program

    monkeypatch.setattr(program, "_hash", lambda *_: 0)


@pytest.fixture
def package_env():
    """The environment in which another process finds the package."""
    return os.environ | {"PYTHONPATH": str(BUILD / "python")}
