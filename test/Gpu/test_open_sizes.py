"""Models with several open sizes: one program for all their values."""

import json
import re

import pytest
from edges import attended

BOTH = ["--dynamic=batch", "--dynamic=tokens"]
PAIRS = "--rows=0x0,0x5,3x0,1x1,1x37,5x1,3x20,18x7"


def model(*ops, batch=4, tokens=16, width=24, inputs=None, params=None):
    return {
        "sizes": {"batch": batch, "tokens": tokens, "width": width},
        "inputs": {"x": ["batch", "tokens", "width"]} | (inputs or {}),
        "params": params or {},
        "ops": [{"input": "x"} | ops[0], *ops[1:]],
    }


def op(kind, **keys):
    return {"op": kind, **keys}


def mean_pool_head(**sizes):
    params = {"w": ["width", "width"], "b": ["width"]}
    ops = op("linear", weight="w", bias="b"), op("mean", dim=1), op("tanh")
    return model(*ops, params=params, **sizes)


SCORES = op("transpose", dim0=1, dim1=2, name="keys"), op("matmul", input="x", other="keys")
MODELS = {
    "mean-pool-head": mean_pool_head(),
    "sum-pool-head": model(
        op("linear", weight="w", bias="b"), op("sum", dim=1), params={"w": [8, "width"], "b": [8]}
    ),
    "rows-of-both": model(
        op("linear", weight="w"), op("gelu"), op("softmax", dim=1), params={"w": [40, "width"]}
    ),
    "attention": model(*SCORES, op("softmax", dim=-1), op("matmul", other="x")),
    "heads": model(
        op("reshape", shape=["batch", "tokens", 3, 8]),
        op("transpose", dim0=1, dim1=2),
        op("reshape", shape=[["batch", 3], "tokens", 8], name="heads"),
        op("transpose", dim0=1, dim1=2),
        op("matmul", other="heads"),
    ),
    "uneven-batches": model(
        op("unsqueeze", dim=1, name="left"),
        op("transpose", input="x", dim0=1, dim1=2),
        op("matmul", other="left"),
        width=5,
    ),
    "regrouped": model(
        op("flatten", end_dim=1),
        op("exp"),
        op("reshape", shape=["tokens", "batch", -1]),
        op("add", other="bias"),
        inputs={"bias": ["tokens", 1, 1]},
    ),
    "masked-scores": model(
        *SCORES,
        op("add", other="mask"),
        op("logsumexp", dim=1),
        inputs={"mask": ["tokens", "tokens"]},
    ),
    "group-norm": model(op("transpose", dim0=1, dim1=2), op("group_norm", num_groups=4)),
    "long-columns": mean_pool_head(batch=1, tokens=50000),
    "long-row": model(op("exp"), op("logsumexp", dim=[1, 2]), batch=1, tokens=50000),
    "all-elements": model(op("mean", dim=[0, 1]), batch=500, tokens=500),
}


@pytest.mark.parametrize("name", MODELS)
def test_one_program_is_right_at_every_pair(gpu, exercise, name):
    assert len(re.findall(r"\dx\d+ rows, output", exercise(MODELS[name], *BOTH, PAIRS))) == 8


@pytest.mark.parametrize("dtype", ["f32", "bf16"])
def test_attention_is_right_at_any_lengths(gpu, exercise, dtype):
    mask = {"shape": ["batch", "tokens"], "dtype": "bool"}
    options = {"is_causal": True} if dtype == "f32" else {"mask": mask}
    layer = attended([1, 2], "batch", "tokens", 16, dtype=dtype, **options)
    layer["sizes"]["tokens"] = 256
    output = exercise(layer, *BOTH, "--rows=0x0,0x5,3x0,1x1,1x300,129x1,128x128,257x129")
    assert "wgmma attention" in output
    assert output.count(" rows, output") == 8


@pytest.mark.parametrize("name", ["long-columns", "long-row"])
def test_a_long_open_reduction_is_shared_out(gpu, exercise, name):
    output = exercise(MODELS[name], *BOTH, "--rows=2x3001", "--runs=1")
    assert "partial" in output
    assert "2x3001 rows" in output


@pytest.mark.without_gpu
@pytest.mark.parametrize("sizes", [{"batch": 64, "tokens": 512}, {"batch": 1, "tokens": 8192}])
def test_open_sizes_keep_the_static_kernels(fuser, call, tmp_path, sizes):
    (tmp_path / "m.json").write_text(json.dumps(mean_pool_head(width=768, **sizes)))

    def explain(*flags):
        return json.loads(call(fuser, "explain", "m.json", "--arch=sm_90", "--json", *flags))

    static, both = explain()["forward"], explain(*BOTH)["forward"]
    assert static["kernels"]
    assert [both[key] for key in ("kernels", "bytes", "flops")] == [
        static[key] for key in ("kernels", "bytes", "flops")
    ]


@pytest.mark.without_gpu
def test_c_functions_take_the_sizes_in_order(build_caller, call):
    build_caller("open_sizes.cu", MODELS["attention"], *reversed(BOTH))
    assert call("./a.out").split("\n")[:-1] == [
        "2 x 7: right",
        "7 x 2: right",
        "3 x 0: right",
        "1024 x -1: invalid",
        "1024 x 2097152: invalid",
    ]
