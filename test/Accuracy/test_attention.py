"""Holds attention to the contract, on data that f16 spoils and under every kind of mask."""

import math

import pytest
import reference
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

pytestmark = pytest.mark.emulated

QUERIES, KEYS, DEPTH = 20, 300, 32


def op(kind, **keys):
    return {"op": kind, **keys}


SDPA = op("scaled_dot_product_attention", query="q", key="k", value="v")
PRODUCT = (
    op("transpose", input="k", dim0=-1, dim1=-2, name="kt"),
    op("matmul", input="q", other="kt"),
)
SCALE = op("mul", other=DEPTH**-0.5)
WEIGH = op("softmax", dim=-1), op("matmul", other="v")


def make_head(kind):
    """Returns the queries, keys and values of one head."""
    generator = torch.Generator().manual_seed(0)
    q, k, v = (torch.randn(n, DEPTH, generator=generator) for n in (QUERIES, KEYS, KEYS))
    units = torch.logspace(-4, 4, DEPTH)
    match kind:
        case "peaked":
            q *= 8
        case "huge-scores":
            q *= 1e12
        case "flat":
            q, v = q / 100, v + 3
        case "outliers":
            k[:, :2] += 50
            q[:, 2:4] *= 20
            v[:, 4:6] *= 100
        case "units":
            q, k, v = q / units, k * units, v * units
        case "tiny":
            q, k, v = q * 1e25, k * 1e-25, v * 1e-25
        case "sink" | "empty-sink":
            q[:, 0], k[:, 0], k[0, 0] = DEPTH**0.5, 0, 12 if kind == "sink" else 24
            v[0] *= 1e-3 if kind == "sink" else 0
        case "huge-key":
            q[:, 0] = -q[:, 0].abs() - 1
            k[5, 0] = 1e12
        case "huge-value":
            q[:, 0], k[:, 0], k[5, 0], v[5, 3] = 10, 0, -100, 1e12
        case "zeros":
            q[3], k[:, 1], v[:, 2] = 0, 0, 0
        case "nan-query":
            q[3, 1], q[9, 0] = math.nan, math.inf
        case "nan-key":
            k[-1, 1] = math.nan
        case "infinite-key":
            k[-1, 1] = math.inf
        case "infinite-value":
            v[-1, 1], v[0, 2], v[200, 3] = math.inf, -math.inf, math.nan
    return q, k, v


FINITE = ["plain", "peaked", "flat", "outliers", "units", "tiny", "sink", "empty-sink", "zeros"]
FINITE += ["huge-scores", "huge-key", "huge-value"]
SPECIAL = ["nan-query", "nan-key", "infinite-key", "infinite-value"]


@pytest.fixture
def attend(run, call, fuser):
    """Runs a head of each kind, and holds each to the contract by itself."""

    def run_heads(ops, kinds, trait, dtype="f32", precision="fp32", **others):
        given = dict(
            zip("qkv", map(torch.stack, zip(*map(make_head, kinds), strict=True)), strict=True)
        )
        inputs = {name: {"shape": list(x.shape), "dtype": dtype} for name, x in given.items()}
        for name, x in others.items():
            inputs[name] = {
                "shape": list(x.shape),
                "dtype": "bool" if x.dtype == torch.bool else dtype,
            }
        # PyTorch's fused kernels leave its formula where a NaN is masked.
        with sdpa_kernel(SDPBackend.MATH):
            results = run({"inputs": inputs, "ops": list(ops)}, given | others, precision)
        assert trait in call(
            fuser, "explain", "model.json", "--arch=sm_90", "--precision", precision
        )
        by_kind = [dict(zip(kinds, result["output"], strict=True)) for result in results]
        reference.assert_contract(*by_kind, precision)
        if "units" in kinds and dtype == "f32":
            # A later layer may give each channel the same say.
            units = torch.logspace(-4, 4, DEPTH)
            reference.assert_contract(*({"": x["units"] / units} for x in by_kind), precision)

    return run_heads


@pytest.mark.parametrize(("dtype", "terms"), [("f32", "3 + 3 x f16"), ("bf16", "1 + 1 x bf16")])
def test_any_data(attend, dtype, terms):
    attend([*PRODUCT, SCALE, *WEIGH], FINITE + SPECIAL, terms, dtype)


@pytest.mark.parametrize("depth", [64, 80, 128, 256])
def test_a_sink_that_all_channels_point_at(run, depth):
    """The tensor cores truncate, so a long sum of one sign comes out too small."""
    generator = torch.Generator().manual_seed(0)
    q, k, v = (torch.rand(1, n, depth, generator=generator) for n in (QUERIES, 100, 100))
    q, k, v = 1.5 * q + 0.5, 2 * k - 1, 2 * v - 1
    k[:, 0], v[:, 0] = (9 + k[:, 0]) / depth**0.5, 0
    inputs = {"q": q, "k": k, "v": v}
    model = {"inputs": {name: list(x.shape) for name, x in inputs.items()}, "ops": [SDPA]}
    got, eager, exact = run(model, inputs, "fp32")
    reference.assert_contract(got, eager, exact, "fp32")
    # A sink that weighs too little makes all the rest too large.
    growth = (got["output"] * exact["output"]).sum() / exact["output"].square().sum() - 1
    assert abs(growth) < 1e-6, growth


def test_tf32_rounds_the_scores_only_where_pytorch_does(attend):
    attend([SDPA], FINITE + SPECIAL, "3 + 1 x f16", precision="tf32")
    attend([*PRODUCT, SCALE, *WEIGH], ["plain", "units", "tiny"], "1 + 1 x f16", precision="tf32")


def test_a_function_of_unknown_gain(attend):
    ops = [*PRODUCT, op("mul", other="scales"), op("silu"), *WEIGH]
    attend(ops, FINITE, "wgmma attention", scales=torch.full((len(FINITE), 1, 1), 0.2))


def make_mask():
    """Has whole tiles of each kind, and a row with no key."""
    allowed = (torch.arange(KEYS) < 130 + torch.arange(QUERIES)[:, None]).clone()
    allowed[7] = False
    return allowed


def add_where_masked(number):
    return torch.zeros(QUERIES, KEYS).masked_fill(~make_mask(), number)


ADD = [*PRODUCT, SCALE, op("add", other="mask"), *WEIGH]
MASKS = {
    "operator": ([SDPA | {"attn_mask": "mask"}], make_mask()),
    "added": (ADD, add_where_masked(-math.inf)),
    "lowest": (ADD, add_where_masked(torch.finfo(torch.bfloat16).min)),
    "lowest-with-no-empty-row": (ADD, add_where_masked(-3e38)[:1].expand(QUERIES, KEYS).clone()),
    "filled": ([*PRODUCT, SCALE, op("masked_fill", mask="mask", value=-1e9), *WEIGH], ~make_mask()),
    "capped": (
        [*PRODUCT, op("div", other=30), op("tanh"), op("mul", other=5), *ADD[3:]],
        add_where_masked(-math.inf),
    ),
}


@pytest.mark.parametrize(
    ("name", "dtype"),
    [*((name, "f32") for name in MASKS), ("operator", "bf16"), ("lowest", "bf16")],
)
def test_a_skipped_tile_hides_nothing(attend, name, dtype):
    ops, mask = MASKS[name]
    attend(ops, ["plain", "peaked", "sink", *SPECIAL], "surveyed mask", dtype, mask=mask)


@pytest.mark.parametrize("dtype", ["f32", "f16"])
def test_a_causal_mask_hides_nothing(attend, dtype):
    attend([SDPA | {"is_causal": True}], ["plain", "peaked", *SPECIAL], "causal", dtype)


def test_scores_can_outweigh_a_finite_mask(run):
    q, k, v = make_head("plain")
    q[:, 0], k[:, 0], k[-1, 0] = 1e5, 0, 1e5
    mask = add_where_masked(-1e9)[:1]
    given = {"q": q.expand(4, -1, -1).clone(), "k": k[None], "v": v[None], "mask": mask}
    model = {"inputs": {name: list(x.shape) for name, x in given.items()}, "ops": ADD}
    got, _, _ = run(model, given)
    torch.testing.assert_close(got["output"], v[-1].expand(4, QUERIES, -1))
