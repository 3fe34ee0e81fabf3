"""The standalone .cu file, built into programs."""

import ctypes
import json
import re
import shlex
import struct
from pathlib import Path

import pytest
from edges import chain, linear, pooled

EXAMPLE = Path(__file__).parents[2] / "examples/c-interface"
ARCHS = pytest.mark.parametrize("arch", [90, 80])


def assert_example_ran(output):
    assert re.findall(r"^(\d+) rows: error", output, re.MULTILINE) == ["1", "30", "200"]


@pytest.fixture
def emit(fuser, call, tmp_path):
    def write_cuda(arch, model=EXAMPLE / "model.json"):
        call(fuser, "compile", model, "--dynamic", "batch", f"--arch=sm_{arch}", "-o", "model.cu")
        return (tmp_path / "model.cu").read_text()

    return write_cuda


@pytest.fixture
def build_example(emit, find_tool, call, tmp_path):
    """Returns a function that follows the command in the file's own comment."""

    def run_nvcc(arch):
        (tmp_path / "main.cu").write_text((EXAMPLE / "main.cu").read_text())
        flags = shlex.split(re.search(r"^// +nvcc (.*)", emit(arch), re.MULTILINE)[1])
        return call(find_tool("nvcc"), *flags)

    return run_nvcc


@ARCHS
@pytest.mark.without_gpu
def test_example_builds_without_warnings(build_example, arch):
    assert build_example(arch) == ""


@ARCHS
def test_example_runs_on_a_gpu(real_gpu, build_example, call, arch):
    build_example(arch)
    assert_example_ran(call("./a.out"))


@ARCHS
@pytest.mark.without_gpu
def test_example_runs_on_the_emulator(emulator, emit, call, arch):
    emit(arch)
    call(emulator / "emulated-nvcc", arch, "model.cu", EXAMPLE / "main.cu")
    assert_example_ran(call("./a.out"))


@pytest.mark.without_gpu
def test_booleans_and_integers(build_caller, find_tool, call):
    inputs = {"keep": "bool", "x": "i32"}
    model = {
        "sizes": {"batch": 64},
        "inputs": {name: {"shape": ["batch"], "dtype": dtype} for name, dtype in inputs.items()},
        "ops": [
            {"op": "arange", "end": "batch"},
            {"op": "where", "condition": "keep", "other": "x", "name": "chosen"},
            {"op": "logical_not", "input": "keep", "name": "negated"},
        ],
        "outputs": ["chosen", "negated"],
    }
    text = build_caller("masked_input.cu", model, "--dynamic=batch")
    assert 'inputs[0]: bool [rows] "keep"' in text
    assert call("./a.out").splitlines() == ["0 0", "-20 1", "2 0", "-40 1", "4 0"]
    assert call(find_tool("nvcc"), "-std=c++17", "-arch=sm_90a", "-ptx", "model.cu") == ""


@pytest.mark.without_gpu
def test_code_for_an_older_gpu_does_not_overlap(emulator, emit, call, monkeypatch):
    """The emulator faults where a kernel that may overlap does not wait."""
    monkeypatch.setenv("FUSER_EMULATOR_ARCH", "100")
    assert "/*overlapsPrevious=*/true" in emit(100)
    call(emulator / "emulated-nvcc", 80, "model.cu", EXAMPLE / "main.cu")
    assert_example_ran(call("./a.out"))


@pytest.mark.without_gpu
def test_a_late_cuda_12_needs_only_the_first_runtime(emit, find_tool, call, tmp_path):
    emit(90)
    (tmp_path / "version.h").write_text("#undef CUDART_VERSION\n#define CUDART_VERSION 12080\n")
    host = call(find_tool("nvcc"), "-std=c++17", "-E", "-include", "version.h", "model.cu")
    assert re.findall(r"(cudaGetDriverEntryPoint\w*)\(\s*name", host) == ["cudaGetDriverEntryPoint"]


@pytest.mark.without_gpu
@pytest.mark.parametrize(
    ("model", "limit"),
    [
        (linear(100, 64, 64, dtype="f16"), 2**31 - 1024),  # TMA's coordinates
        (pooled(100, 8, 64, 64, "amax", dtype="f16"), 2**28 - 128),
        (chain([100, 8], "relu"), 2**37),  # The elements of a tensor
    ],
)
def test_too_many_rows_are_refused(emulator, emit, call, tmp_path, model, limit):
    (tmp_path / "model.json").write_text(json.dumps(model))
    assert f"`rows` may be from 0 to {limit}." in emit(90, "model.json")
    (tmp_path / "main.cpp").write_text(f"""
        extern "C" int fuser_forward(void **, void **, void *, void *, long, void *);
        int main() {{
          void *any = (void *)256;
          return fuser_forward(&any, &any, any, any, {limit} + 1L, nullptr);
        }}""")
    call(emulator / "emulated-nvcc", 90, "model.cu", "main.cpp")
    # The emulator would say why, if the call had reached it.
    assert call("./a.out", status=1) == ""


@pytest.mark.without_gpu
def test_names_stay_text_and_bad_arguments_are_refused(emit, find_tool, call, tmp_path):
    name = 'a"\\\n#error */ ??/\r#error \u202e \u6a21\\'
    model = {
        "name": name,
        "sizes": {"batch": 4},
        "inputs": {name: ["batch", 8]},
        "ops": [{"op": "relu", "name": name * 2}],
        "outputs": [name * 2],
    }
    (tmp_path / "model.json").write_text(json.dumps(model))
    assert emit(80, "model.json").isascii()
    flags = ("-std=c++17", "-arch=sm_80", "-shared", "-Xcompiler=-fPIC", "-DFUSER_PREFIX=mine_")
    call(find_tool("nvcc"), *flags, "model.cu", "-o", "model.so")
    library = ctypes.CDLL(tmp_path / "model.so")
    library.mine_error_string.restype = ctypes.c_char_p

    def forward(address, rows):
        inputs, outputs = (ctypes.c_void_p * 1)(address), (ctypes.c_void_p * 1)(4096)
        status = library.mine_forward(inputs, outputs, None, None, ctypes.c_int64(rows), None)
        return library.mine_error_string(status)

    # None of these calls reaches a GPU.
    assert forward(None, 1) == b"invalid argument"
    assert forward(256, -1) == b"invalid argument"
    assert forward(260, 1) == b"misaligned address"


NAMED = {
    "sizes": {"batch": 4},
    "inputs": {"x": ["batch", 2]},
    "params": {'z"\u00e9\U0001f600\n??/': [2], "a": {"shape": [2], "dtype": "f16"}},
    "ops": [{"op": "mul", "other": 'z"\u00e9\U0001f600\n??/'}, {"op": "add", "other": "a"}],
}


def write_weights(path, header, data):
    text = json.dumps(header, indent=1).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)


@pytest.mark.without_gpu
def test_parameters_are_read_by_name(build_caller, call, tmp_path):
    build_caller("named_tensors.cu", NAMED, "--dynamic=batch")
    scale = {"dtype": "F32", "shape": [2], "data_offsets": [4, 12]}
    header = {
        "__metadata__": {"format": "pt", "a": "kept"},
        "kept": {"dtype": "F16", "shape": [2], "data_offsets": [0, 4]},
        next(iter(NAMED["params"])): scale,
    }
    data = struct.pack("<2e2f", 10, 20, 3, 4)
    write_weights(tmp_path / "weights", header, data)
    assert call("./a.out", "weights").splitlines()[-3:] == [
        "a f16 4: 2",
        "output f32 8: 1 2",
        "13 28",
    ]

    whole = (tmp_path / "weights").read_bytes()
    for size in range(0, len(whole), 7):
        (tmp_path / "short").write_bytes(whole[:size])
        assert "short: the file is truncated" in call("./a.out", "short", status=1)
    for change, cause in [
        ({"__metadata__": {}}, "the tensor 'a' is missing"),
        ({"kept": scale}, "is F32 [2], but the model needs f16 [2]"),
        ({"kept": scale | {"dtype": "F16"}}, "has damaged offsets"),
        ({"kept": 1}, "not a safetensors file"),
    ]:
        write_weights(tmp_path / "bad", header | change, data)
        assert cause in call("./a.out", "bad", status=1)
    assert "absent: No such file" in call("./a.out", "absent", status=1)


@pytest.mark.without_gpu
def test_a_shared_library_links_into_c(fuser, find_tool, call, tmp_path, monkeypatch):
    find_tool("nvcc")
    (tmp_path / "model.json").write_text(json.dumps(NAMED))
    flags = ["--arch=sm_90", "--prefix=mine_", "-o", "model.so", "--header=model.h"]
    assert call(fuser, "model.json", *flags) == ""
    (tmp_path / "main.c").write_text("""#include "model.h"
        int main(void) {
          fuser_tensor x;
          return mine_describe(FUSER_INPUT, 0, 0, &x) ? 1 : 10 * x.bytes + mine_count(FUSER_PARAM);
        }""")
    call("cc", "-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "main.c", "./model.so")
    call("./a.out", status=(10 * 32 + 2) % 256)

    before = (tmp_path / "model.so").read_bytes()
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CUDA_HOME", str(tmp_path))
    assert "a shared library needs nvcc" in call(fuser, "model.json", *flags, status=1)
    assert (tmp_path / "model.so").read_bytes() == before
