"""Attention is taken whole, however it is spelled, and with no copy around it."""

import math

import mlir_fuser
import pytest
import torch
import torch.nn.functional as F
from mlir_fuser._backend import compiling
from mlir_fuser._partition.calls import partition
from mlir_fuser._runtime.program import Options
from modules import Function, assert_contract, get_strides
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn.attention import SDPBackend, sdpa_kernel

pytestmark = pytest.mark.usefixtures("eager_rest")

attend = F.scaled_dot_product_attention
#: Dynamo does not look into it, so the backend sees the op of a device.
hidden_attend = torch.compiler.allow_in_graph(lambda *args, **keys: attend(*args, **keys))


def draw(device="cpu", batch=2, queries=5, keys=7, size=16):
    """Q, K, V, and a mask in which each query has a key."""
    q, k, v = (torch.randn(batch, 4, n, size, device=device) for n in (queries, keys, keys))
    allowed = torch.rand(batch, 1, queries, keys, device=device) < 0.6
    allowed[..., 0] = True
    return q, k, v, allowed


def lower_triangle(q, k):
    return torch.ones(q.size(-2), k.size(-2), dtype=torch.bool, device=q.device).tril()


def distances(q, k):
    rows, columns = (torch.arange(x.size(-2), device=x.device) for x in (q, k))
    return rows[:, None] - columns


def repeat_heads(x):
    batch, heads, keys, size = x.shape
    return x[:, :, None].expand(batch, heads, 2, keys, size).reshape(batch, 2 * heads, keys, size)


def with_baddbmm(q, k, v, allowed):
    bias = torch.zeros_like(allowed[0], dtype=q.dtype).masked_fill(~allowed[0], -math.inf)
    q, k, v = (x.flatten(0, 1) for x in (q, k, v))
    return torch.bmm(torch.baddbmm(bias, q, k.mT, alpha=0.25).softmax(-1), v)


def with_einsum(q, k, v, allowed):
    scores = torch.where(allowed, torch.einsum("bhid,bhjd->bhij", q, k), -1e9)
    return torch.einsum("bhij,bhjd->bihd", F.dropout(scores.softmax(-1), 0.5, False), v)


def with_rotary(q, k, v, _):
    def rotate(x):
        steps = torch.arange(x.size(-2), device=x.device).to(x.dtype)
        angles = steps[:, None] / (1 + torch.arange(8, device=x.device)).to(x.dtype)
        angles, (first, second) = torch.cat([angles, angles], -1), x.chunk(2, -1)
        return x * angles.cos() + torch.cat([-second, first], -1) * angles.sin()

    return attend(rotate(q), rotate(k), v, is_causal=True)


def with_casts(q, k, v, allowed):
    lowest = torch.finfo(torch.float16).min
    scores = q @ k.mT / math.sqrt(q.size(-1)) + (1 - allowed.to(q.dtype)) * lowest
    return scores.softmax(-1, torch.promote_types(q.dtype, torch.float32)).to(v.dtype) @ v


def divided_last(q, k, v, _):
    scores = q @ k.mT / torch.sqrt(torch.tensor(16, dtype=torch.float32))
    terms = (scores - scores.amax(-1, keepdim=True)).exp()
    return terms @ v / terms.sum(-1, keepdim=True)


SPELLINGS = {
    "plain": lambda q, k, v, _: attend(q, k, v),
    "mask": lambda q, k, v, allowed: attend(q, k, v, allowed, scale=0.4),
    "bias": lambda q, k, v, _: attend(q, k, v, attn_mask=-distances(q, k).abs().to(q.dtype)),
    "causal": lambda q, k, v, _: attend(q, k, v, is_causal=True).transpose(1, 2).flatten(2),
    "grouped": lambda q, k, v, _: attend(q, k[:, :2], v[:, 2:], enable_gqa=True),
    "repeated": lambda q, k, v, _: attend(q, repeat_heads(k[:, :2]), repeat_heads(v[:, 2:])),
    "no heads": lambda q, k, v, _: attend(q[:, 0], k[:, 1], v[:, 2, :, :8]),
    "op of a device": lambda q, k, v, allowed: hidden_attend(q, k, v, allowed, scale=0.4),
    "rotary": with_rotary,
    "masked_fill": lambda q, k, v, _: (
        (q @ k.mT * 0.25).masked_fill(~lower_triangle(q, k), -math.inf).softmax(-1) @ v
    ),
    "soft cap": lambda q, k, v, _: (
        torch.where((distances(q, k) < 3) | (distances(q, k) == 4), (q @ k.mT / 9).tanh() * 9, -99)
        .softmax(-1)
        .matmul(v)
    ),
    "safe softmax": lambda q, k, v, allowed: (
        torch.ops.aten._safe_softmax((q @ k.mT).masked_fill(allowed, -math.inf), -1) @ v
    ),
    "baddbmm": with_baddbmm,
    "einsum": with_einsum,
    "casts": with_casts,
    "divided last": divided_last,
}


def assert_same(got, model, *inputs):
    assert_contract(got, model, *inputs)
    assert get_strides(got) == get_strides(model(*inputs))


@pytest.mark.parametrize("function", SPELLINGS.values(), ids=SPELLINGS)
@torch.no_grad()
def test_is_one_subgraph(function, device, runs):
    model, inputs = Function(function), draw(device)
    explanation = mlir_fuser.explain(model, inputs)
    assert len(explanation.subgraphs) == 1
    # A GPU's op has its mask padded, and Inductor may keep what reads no result of ours.
    assert not explanation.left or function is SPELLINGS["op of a device"]
    assert_same(torch.compile(model, backend="fuser")(*inputs), model, *inputs)
    assert len(runs) == 1


@pytest.mark.parametrize("name", ["mask", "causal", "rotary", "masked_fill", "einsum", "casts"])
@torch.no_grad()
def test_batch_and_lengths_stay_open(name, device, runs):
    model = Function(SPELLINGS[name])
    compiled = torch.compile(model, backend="fuser", dynamic=True)
    for inputs in (draw(device), draw(device, 3, 9, 6)):
        assert_same(compiled(*inputs), model, *inputs)
    assert (len(runs), len(set(runs))) == (2, 1)
    assert "softmax" in runs[0].source.meaning or "attention" in runs[0].source.meaning


@torch.no_grad()
def test_lengths_that_dynamo_opens_one_by_one_are_equal(device, runs):
    model = Function(attend)
    compiled = torch.compile(model, backend="fuser")
    for sizes in ((2, 5, 7), (3, 9, 6), (5, 11, 13)):
        inputs = draw(device, *sizes)
        assert_same(compiled(*inputs), model, *inputs)
    assert (len(runs), len(set(runs))) == (3, 2)


@torch.no_grad()
def test_a_scale_that_dynamo_leaves_open_is_fixed(device, runs):
    model = Function(lambda q, k, v, scale: (q @ k.mT * scale).softmax(-1) @ v)
    compiled, (q, k, v, _) = torch.compile(model, backend="fuser", dynamic=True), draw(device)
    for scale in (0.3, 0.7):
        assert_contract(compiled(q, k, v, scale), model, q, k, v, scale)
    assert [len(run.model.inputs) for run in runs] == [3, 3]


@pytest.mark.parametrize("name", ["mask", "casts"])
@torch.no_grad()
def test_under_autocast(name, device, runs):
    model, inputs = Function(SPELLINGS[name]), draw(device)
    with torch.autocast(device, torch.bfloat16):
        got, wanted = torch.compile(model, backend="fuser")(*inputs), model(*inputs)
    torch.testing.assert_close(got, wanted, rtol=0.05, atol=0.05)
    assert len(runs) == 1


@torch.no_grad()
def test_a_query_with_no_key_gives_what_its_spelling_gives(device):
    def function(q, k, v, allowed):
        filled = (q @ k.mT).masked_fill(~allowed, -math.inf)
        return attend(q, k, v, allowed), filled.softmax(-1) @ v, with_einsum(q, k, v, allowed)

    q, k, v, allowed = draw(device)
    allowed[:, :, 1] = False
    zeros, nans, means = torch.compile(function, backend="fuser")(q, k, v, allowed)
    assert not zeros[:, :, 1].any()
    assert nans[:, :, 1].isnan().all()
    torch.testing.assert_close(means[:, 1], v.mean(2))


@torch.no_grad()
def test_inputs_are_read_as_they_lie(device, given):
    def function(packed, k, allowed):
        q, v = packed.permute(2, 0, 3, 1, 4)
        return (q @ repeat_heads(k).mT).masked_fill(allowed, -9).softmax(-1) @ v

    packed = torch.randn(2, 5, 2, 4, 16, device=device)
    k = torch.randn(2, 5, 2, 16, device=device).transpose(1, 2)
    allowed = (torch.rand(2, 1, 1, 5, device=device) < 0.5).expand(2, 4, 5, 5)
    model, inputs = Function(function), (packed, k, allowed)
    assert_same(torch.compile(model, backend="fuser")(*inputs), model, *inputs)
    assert all(x.is_contiguous() for x in given)
    assert {x.data_ptr() for x in given} == {x.data_ptr() for x in inputs}


@torch.no_grad()
def test_a_copy_of_the_result_is_stored_at_once(device, monkeypatch):
    monkeypatch.setattr(compiling, "_compile_with_inductor", None)
    model, inputs = Function(SPELLINGS["causal"]), draw(device)
    assert_same(torch.compile(model, backend="fuser")(*inputs), model, *inputs)


@torch.no_grad()
def test_scores_wait_for_values_that_come_later(device):
    linear = torch.nn.Linear(16, 16).to(device)

    def function(q, k, v, _):
        return (q @ k.mT).softmax(-1) @ linear(v).flip(-1)

    explanation = mlir_fuser.explain(function, draw(device))
    assert ("bmm", "_softmax", "bmm") in [subgraph.ops for subgraph in explanation.subgraphs]


#: With the keys of `draw`, the backend's options, and a part of the reason.
LEFT = {
    "dropout": (lambda q, k, v, _: attend(q, k, v, dropout_p=0.5), {}, {}, "dropout is live"),
    "large heads": (SPELLINGS["mask"], {"size": 264}, {}, "more than 256"),
    "ieee": (SPELLINGS["mask"], {}, {"precision": "ieee"}, "ieee"),
    "f64": (lambda q, k, v, _: attend(q.double(), k.double(), v.double()), {}, {}, "float64"),
}


@pytest.mark.parametrize(("function", "keys", "options", "reason"), LEFT.values(), ids=LEFT)
@torch.no_grad()
def test_is_left_as_pytorchs_own_call(function, keys, options, reason, device):
    inputs = draw(device, **keys)
    explanation = mlir_fuser.explain(function, inputs, options=options)
    assert not explanation.subgraphs
    assert reason in {x.op: x.reason for x in explanation.left}["scaled_dot_product_attention"]
    results = []
    for call in (torch.compile(function, backend="fuser", options=options), function):
        torch.manual_seed(1)
        results.append(call(*inputs))
    assert torch.equal(*results)


@torch.no_grad()
def test_a_call_that_is_left_keeps_its_backend(device):
    def function(q, k, v, _):
        with sdpa_kernel(SDPBackend.MATH):
            return attend(q.transpose(1, 2), q.transpose(1, 2), q.transpose(1, 2)).view(-1)

    inputs = draw(device)
    compiled = torch.compile(function, backend="fuser", options={"precision": "ieee"})
    assert torch.equal(compiled(*inputs), function(*inputs))


@torch.no_grad()
def test_a_head_size_that_is_marked_stays_open(device, runs):
    model, (q, *_) = Function(lambda q: attend(q, q, q, scale=0.5)), draw(device)
    torch._dynamo.mark_dynamic(q, 3)
    assert_contract(torch.compile(model, backend="fuser")(q), model, q)
    assert not runs


@pytest.mark.parametrize("name", ["op of a device", "masked_fill"])
def test_other_gpus_leave_it(name):
    graph = make_fx(SPELLINGS[name], tracing_mode="fake")(*draw()).graph
    found = partition(graph, [None] * 4, Options(arch="sm_80"))
    assert not found.subgraphs
    assert "attention gains only on Hopper" in found.reasons.values()


@pytest.mark.parametrize("name", ["mask", "grouped", "rotary", "masked_fill", "safe softmax"])
@torch.no_grad()
def test_a_model_file_holds_it(name, tmp_path):
    model = Function(SPELLINGS[name])
    mlir_fuser.export(model, draw(), tmp_path / "model.json")
    inputs = draw(batch=3)
    assert_contract(mlir_fuser.load(tmp_path / "model.json")(*inputs), model, *inputs)
