"""Runs each template at its edges, and compiles the examples' kernels with NVRTC."""

import json
import re
import sys
from pathlib import Path

import pytest
from edges import EDGES, OPEN_ROWS, ROW_COUNTS, along, chain

EXAMPLES = sorted((Path(__file__).parents[2] / "examples/models").rglob("*.json"))
NAMES = list(EDGES)
# What PyTorch for CUDA 12.8 brings. `make test` installs it.
OLDER_NVRTC = Path(sys.prefix) / "older-nvrtc/nvidia/cuda_nvrtc/lib"


@pytest.fixture
def edge(name):
    return EDGES[name]


def count_runs(gpu):
    # The emulator has three orders of threads.
    return "--runs=3" if gpu == "emulator" else "--runs=1000"


@pytest.mark.parametrize("name", NAMES)
def test_edge_is_right_with_the_same_bits_each_run(gpu, exercise, edge):
    assert "error" in exercise(*edge, count_runs(gpu))


@pytest.mark.parametrize("name", OPEN_ROWS)
def test_open_row_count(gpu, exercise, name):
    # No schedule depends on the number of matrices, and each takes the emulator a whole tile.
    counts = "--rows=0,1,2,65" if name == "two-batches" else ROW_COUNTS
    output = exercise(*OPEN_ROWS[name], "--dynamic=batch", counts)
    assert output.count(" rows, output") == len(counts.split(","))


def test_open_inner_size_of_one_is_rounded_once(gpu, exercise):
    output = exercise(*OPEN_ROWS["two-inner-nn"], "--dynamic=batch", "--rows=1")
    assert float(re.search(r"error (\S+),", output)[1]) < 3e-8


@pytest.mark.without_gpu
@pytest.mark.parametrize(
    ("model", "trait"),
    [
        *((edge, "wgmma attention") for name, edge in EDGES.items() if name[:10] == "attention-"),
        (EDGES["attention-ragged"], "stages: relu"),
        (EDGES["attention-few-queries"], "keys in 4 shares"),
        (EDGES["attention-causal"], "causal"),
        (EDGES["attention-windowed"], "surveyed mask"),
        (EDGES["attention-masked-bf16"], "surveyed mask"),
        (EDGES["attention-widest"], "values in 2 pieces"),
        (EDGES["attention-deferred-norm"], "partial mean, mul"),
        (EDGES["attention-in-place"], "stages: operand split"),
        (EDGES["product-pooled"], "runs of 16 rows"),
        (EDGES["product-pooled-odd"], "runs of 4 rows"),
        (OPEN_ROWS["product-pooled"], "runs of 8 rows"),
        (EDGES["joined-in-place-f32"], "convolution in f16"),
        (EDGES["product-of-patches"], "wgmma product"),
        *((edge, "in windows") for name, edge in EDGES.items() if name.startswith("windows")),
        (OPEN_ROWS["windows"], "in windows"),
        *((edge, "two side by side") for name, edge in EDGES.items() if name.startswith("pair")),
        (OPEN_ROWS["pair"], "two side by side"),
        (EDGES["product-folded"], "mul, operand split"),
        (EDGES["product-tf32"], "1 x tf32"),
        (EDGES["product-tf32-scaled"], "1 x f16"),
        (EDGES["product-flipped-f16"], "weight transposed"),
        (EDGES["product-shared-epilogue"], "partly overlapped"),
        (EDGES["product-shared-reduction"], "partly overlapped epilogue: fma, amax"),
        (EDGES["product-shares"], "in 4 shares"),
        (EDGES["product-split-on-chip"], "split on chip"),
        (EDGES["product-split-ahead"], "for each: operand split"),
        (EDGES["product-heads-odd"], "overlapped epilogue: add"),
        (EDGES["product-transposed"], "result transposed"),
        (EDGES["product-transposed-odd"], "result transposed"),
        (EDGES["two-transposed"], "result transposed"),
        (OPEN_ROWS["product-transposed"], "result transposed"),
        (EDGES["column-kept"], "in registers"),
        (EDGES["two-nn"], "weight transposed"),
        (EDGES["two-tn"], "input transposed, weight transposed"),
        (EDGES["two-shares"], "shares"),
        (EDGES["two-f16-pooled"], "runs of 16 rows"),
        *((edge, "wgmma") for name, edge in (EDGES | OPEN_ROWS).items() if name[:4] == "two-"),
        (EDGES["elementwise-transposing"], "transposing"),
        (EDGES["row-of-a-cluster"], "in clusters"),
        (EDGES["row-streamed"], "streamed"),
        (EDGES["plain-deep"], "deep product in f64: tanh"),
        (EDGES["plain-tiled"], "plain product"),
        *((edge, "window") for name, edge in EDGES.items() if name.startswith("window-")),
        (EDGES["window-channels-last"], "channels last"),
        *((edge, "in shared memory") for name, edge in EDGES.items() if "depthwise-" in name),
        *((edge, "channels: product") for name, edge in EDGES.items() if "-expanded" in name),
        (EDGES["depthwise-excited"], "silu, image_sums"),
        (EDGES["attention-paired"], "two blocks together"),
        (EDGES["attention-rotary"], "epilogue: fma x5, mul x2, add, mul x2, add"),
        (EDGES["attention-rotary-bf16"], "epilogue: add x5, mul x2, add, mul x2, add"),
        (OPEN_ROWS["plain-deep"], "deep product"),
        *((edge, "convolution in") for name, edge in EDGES.items() if name.startswith("conv-")),
        (EDGES["conv-two-sources"], ": concat\nrow"),
        (EDGES["conv-two-sources-last"], "channels last: concat, relu"),
        (EDGES["conv-two-sources-gathered"], "gathered: concat, exp"),
        (EDGES["conv-norm-in-loader"], "channels: sub, mul x2, add, relu"),
        (EDGES["conv-norm-in-loader-bf16"], "channels: sub, mul x2, add, relu"),
        (EDGES["conv-slices"], "5 slices"),
        (EDGES["conv-streamed"], "filter streamed"),
        (EDGES["conv-streamed-fp32"], "filter streamed"),
        (EDGES["conv-channels-last"], "channels last: relu"),
        (EDGES["conv-transposed-pooled"], ": pool, logsumexp"),
        (EDGES["conv-pooled"], ": tanh, pool"),
        (EDGES["conv-summed"], ": gelu, image_sums"),
        (EDGES["conv-normalized"], ": sigmoid, image_sums"),
    ],
)
def test_edge_gets_its_schedule(exercise, model, trait):
    opens = ["--dynamic=batch"] if model in OPEN_ROWS.values() else []
    assert trait in exercise(*model, *opens, "--describe-only")


@pytest.mark.parametrize("tool", ["memcheck", "racecheck"])
@pytest.mark.parametrize("name", [name for name in NAMES if not name.startswith("library")])
def test_edge_under_sanitizer(real_gpu, find_tool, exercise, edge, tool):
    options = (f"--tool={tool}", "--error-exitcode=1")
    output = exercise(*edge, under=(find_tool("compute-sanitizer"), *options))
    assert re.search(r"SUMMARY: 0 (errors|hazards)", output), output


@pytest.fixture
def compile_kernels(exercise, find_tool, build, monkeypatch):
    find_tool("nvcc")  # NVRTC comes with it.
    monkeypatch.setenv("FUSER_CACHE_DIR", str(build / "test/cache"))

    def run_nvrtc(model, *flags):
        log = exercise(model, *flags, "--compile-only")
        assert "Compiling entry function" in log
        # ptxas says so where it serializes wgmma, waits for it early or ignores setmaxnreg.
        assert not re.search(r"warning|Performance Loss|wait is injected", log), log
        return log

    return run_nvrtc


@pytest.mark.without_gpu
def test_all_templates_fit_in_one_file(find_tool, call, tmp_path):
    """An emitted file holds those of all its kernels."""
    folder = Path(__file__).parents[2] / "codegen-templates"
    headers = [path for path in sorted(folder.rglob("*.cuh")) if path.parent.name != "host"]
    (tmp_path / "all.cu").write_text("".join(f'#include "{path}"\n' for path in headers))
    call(find_tool("nvcc"), "-std=c++17", "-arch=sm_90a", f"-I{folder}", "-ptx", "all.cu")


@pytest.mark.without_gpu
def test_vectors_are_loaded_whole(find_tool, fuser, call, tmp_path):
    """The compiler splits a load of which it does not see the alignment."""
    (tmp_path / "model.json").write_text(json.dumps(chain([64, 1024], along("softmax", 1))))
    call(fuser, "compile", "model.json", "--arch=sm_90", "-o", "model.cu")
    call(find_tool("nvcc"), "-std=c++17", "-arch=sm_90a", "-ptx", "model.cu")
    loads = re.findall(r"ld\.global\S*", (tmp_path / "model.ptx").read_text())
    assert loads and all(".v4." in load for load in loads), loads


@pytest.mark.without_gpu
def test_vectors_are_stored_whole(find_tool, fuser, call, tmp_path):
    model = chain([4096, 64], {"op": "linear", "weight": "w"}, "relu", params={"w": [256, 64]})
    (tmp_path / "model.json").write_text(json.dumps(model))
    call(fuser, "compile", "model.json", "--arch=sm_90", "--precision=tf32", "-o", "model.cu")
    call(find_tool("nvcc"), "-std=c++17", "-arch=sm_90a", "-ptx", "model.cu")
    stores = re.findall(r"st\.global\S*", (tmp_path / "model.ptx").read_text())
    assert stores and all(".v4." in store for store in stores), stores


def list_compilations():
    """A convolution takes seconds, so a few stand for all. Off Hopper they share one template."""
    convolutions = [path for path in EXAMPLES if path.parent.name == "convolutions"]
    for arch in (90, 80, 89, 100, 120):
        chosen = convolutions[:: 5 if arch == 90 else 32]
        for path in EXAMPLES:
            if path not in convolutions or path in chosen:
                yield pytest.param(path, arch, id=f"{path.stem}-{arch}")


@pytest.mark.without_gpu
@pytest.mark.parametrize(("path", "arch"), list(list_compilations()))
def test_example_compiles(compile_kernels, path, arch):
    compile_kernels(path, f"--arch={arch}")


@pytest.fixture(params=["toolkit", "older_nvrtc"])
def compile_without_spills(request, compile_kernels):
    flags = []
    if request.param == "older_nvrtc":
        if not (OLDER_NVRTC / "libnvrtc.so.12").exists():
            pytest.skip(f"there is no NVRTC in {OLDER_NVRTC}")
        flags.append(f"--libraries={OLDER_NVRTC}")

    def run_nvrtc(*arguments):
        log = compile_kernels(*arguments, *flags)
        assert set(re.findall(r"(\d+) bytes spill", log)) == {"0"}, log

    return run_nvrtc


@pytest.mark.without_gpu
@pytest.mark.parametrize("name", NAMES)
def test_edge_compiles(compile_without_spills, edge):
    compile_without_spills(*edge)
