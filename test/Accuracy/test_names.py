"""A name from a model file is text: it changes no code, no result and no path."""

import ast
import json
import re
import shutil
import subprocess

import pytest
import torch
from safetensors.torch import load_file, save_file

NAMES = [
    'a"b\'c"""',
    "line\n#error injected\r\nraise SystemExit",
    "*/ int injected; /*",
    "ends in a backslash\\",
    "ends in a trigraph??/",
    "class",
    "rows",
    "self",
    "9 lives",
    "a.b",
    "a_b",
    "",
    "../../escaped",
    "{0} %s %n $(x) `x`",
    "名前 é \u202e \u2028 \U0001f600",
    "nul\0byte",
]


def make_model(names):
    """Uses each name as the model's, an input's, a parameter's, a size's and an output's."""
    inputs, params, outputs = (["in " + name for name in names], names, ["out " + n for n in names])
    ops = []
    for x, w, y in zip(inputs, params, outputs, strict=True):
        ops += [{"op": "mul", "input": x, "other": w}, {"op": "tanh", "name": y}]
    return {
        "name": "".join(names),
        "about": "".join(names),
        "sizes": dict.fromkeys(names, 4),
        "inputs": {x: [2, size] for x, size in zip(inputs, names, strict=True)},
        "params": {w: [w] for w in params},
        "ops": ops,
        "outputs": outputs,
    }


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "two" / "mes modèles"
    folder.mkdir(parents=True)
    (folder / "odd.json").write_text(json.dumps(make_model(NAMES)))
    (folder / "plain.json").write_text(json.dumps(make_model([f"n{i}" for i in range(len(NAMES))])))
    return folder


@pytest.fixture
def call(fuser, folder):
    return lambda *arguments: subprocess.check_output([fuser, *arguments], cwd=folder).decode()


def test_results(call, folder, device):
    data = {name: torch.rand(4) for name in NAMES} | {"in " + n: torch.rand(2, 4) for n in NAMES}
    save_file(data, folder / "données")
    files = ["--inputs", "données", "--weights", "données", "-o", "the output"]
    call("run", folder / "odd.json", "--device", device, *files)
    expected = {"out " + name: torch.tanh(data["in " + name] * data[name]) for name in NAMES}
    torch.testing.assert_close(load_file(folder / "the output"), expected)


def test_cuda(call, folder):
    def get_shape(source):
        """Drops comments, strings and the spelling of identifiers."""
        assert not re.search("[\0\u202e\u2028]", source)
        source = source.replace("??/", "\\").replace("\\\n", "")
        source = re.sub(r'//[^\r\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"', "", source, flags=re.DOTALL)
        return re.sub(r"\s+", "", re.sub(r"[A-Za-z_]\w*", "n", source))

    call("compile", "odd.json", "-o", "odd.cu")
    assert get_shape((folder / "odd.cu").read_bytes().decode()) == get_shape(
        call("compile", "plain.json")
    )
    if not shutil.which("nvcc"):
        pytest.skip("no nvcc to compile the file with")
    subprocess.run(["nvcc", "-arch=sm_90", "--cuda", "odd.cu"], cwd=folder, check=True)


def test_python(call):
    def get_statements(source):
        compile(source, "new.py", "exec")
        return [type(node) for node in ast.walk(ast.parse(source)) if isinstance(node, ast.stmt)]

    odd, plain = (call("compile", name, "--emit", "torch") for name in ("odd.json", "plain.json"))
    assert get_statements(odd) == get_statements(plain)


@pytest.mark.parametrize("form", ["mlir", "linalg"])
def test_mlir(call, folder, form):
    call("compile", "odd.json", "--emit", form, "-o", "odd.mlir")
    call("run", "odd.mlir", "--device", "cpu", "-o", "out")
    assert set(load_file(folder / "out")) == {"out " + name for name in NAMES}


def test_reports_and_paths(call, folder, tmp_path):
    json.loads(call("explain", "odd.json", "--json", "--dump-dir", "dump"))
    assert "\0" not in call("explain", "odd.json")
    files = {path for path in tmp_path.rglob("*") if path.is_file()}
    dumps = {folder / "dump" / name for name in ("", "base", "sm90", "stream")}
    assert {path.parent for path in files} == {folder, *dumps}
    assert all(re.fullmatch(r"[\w.-]+", path.name, re.ASCII) for path in files)
