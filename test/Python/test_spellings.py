"""The backend takes the largest subgraphs, however they are spelled, and gets them right."""

import random

import mlir_fuser
import pytest
import torch
import torch.nn.functional as F
from modules import EXAMPLES, Example, assert_contract, skip_on_oldest_pytorch
from random_modules import SIZES, RandomModule
from torch import nn

pytestmark = pytest.mark.usefixtures("eager_rest")

SIZE = 16


class Spelled(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function
        self.w = nn.Parameter(torch.randn(SIZE, SIZE) / 4)
        self.u = nn.Parameter(torch.randn(SIZE, SIZE) / 4)
        self.b = nn.Parameter(torch.randn(SIZE))
        self.register_buffer("positive", torch.rand(SIZE) + 0.5)

    def linear(self, x):
        return F.linear(x, self.w, self.b)

    def forward(self, x):
        return self.function(self, x)


def in_place(m, x):
    y = m.linear(x)
    y += m.b
    y.mul_(2).relu_()
    return y.clamp_(max=1.5)


def gated(m, x):
    gate, value = m.linear(x).chunk(2, dim=-1)
    return F.silu(gate) * value


def spelled_norm(m, x):
    y = m.linear(x)
    variance, mean = torch.var_mean(y, -1, correction=0, keepdim=True)
    return (y - mean) * torch.rsqrt(variance + 1e-5)


def heads(m, x):
    return m.linear(x).unflatten(-1, (4, 4)).softmax(-1).flatten(-2)


def interleaved(m, x):
    y = m.linear(x)
    return torch.stack([-y[..., 1::2], y[..., ::2]], -1).flatten(-2) * y


def first_and_last(m, x):
    first, *_, last = m.linear(x).unflatten(-1, (4, 4)).unbind(-2)
    return first * last


#: Each works on the last dimension alone, whatever the others are.
ROW_WISE = {
    "transposed": lambda m, x: x @ m.w.T + m.b,
    "untransposed": lambda m, x: torch.matmul(x, m.w).tanh(),
    "einsum": lambda m, x: torch.einsum("...i,oi->...o", x, m.w) * 2,
    "vector": lambda m, x: (m.linear(x).relu() @ m.b) + 30,
    "weights first": lambda m, x: x @ (m.w * 2 + m.u).t(),
    "joined weights": lambda m, x: F.linear(x, torch.cat([m.w, m.u])).sigmoid(),
    "joined results": lambda m, x: torch.cat([m.linear(x), x], -1).exp(),
    "in place": in_place,
    "chunk": gated,
    "glu": lambda m, x: F.glu(m.linear(x)),
    "unbind": first_and_last,
    "slice": lambda m, x: m.linear(x)[..., -5:] * m.linear(x)[..., 1:2],
    "steps": lambda m, x: m.linear(x)[..., 1:14:3].exp() - m.linear(x)[..., -14::3].tanh(),
    "interleaved": interleaved,
    "heads": heads,
    "max": lambda m, x: torch.max(m.linear(x), -1)[0] - m.linear(x).min(-1).values,
    "numbers": lambda m, x: 1 / (3 - m.linear(x).sigmoid()) + torch.add(x, m.b, alpha=2) ** 2,
    "constant": lambda m, x: torch.minimum(m.linear(x), x.new_full((), 0.25)).clamp_min(-1),
    "activations": lambda m, x: F.selu(F.relu6(F.softsign(F.mish(m.linear(x))) * 9)),
    "spelled norm": spelled_norm,
    "std": lambda m, x: m.linear(x).std(-1) + m.linear(x).logsumexp(-1),
    "layer norm": lambda m, x: m.linear(F.layer_norm(x, (SIZE,), m.positive, m.b)) + x,
    "rms norm": lambda m, x: F.rms_norm(m.linear(x), (SIZE,), m.positive, 1e-6),
    "normalize": lambda m, x: F.normalize(m.linear(x), dim=-1),
    "siblings": lambda m, x: (m.linear(x), F.linear(x, m.u)),
    "addcmul": lambda m, x: torch.addcmul(m.b, m.linear(x), x).addcmul(m.positive, x, value=-3),
    "weight norm": lambda m, x: F.linear(x, torch._weight_norm(m.w, m.b.view(-1, 1), 0)),
    "dropout": lambda m, x: F.dropout(m.linear(x), training=False),
}

#: Each takes a matrix.
MATRIX = {
    "addmm": lambda m, x: torch.addmm(m.b, x, m.w.t(), beta=0.5, alpha=2),
    "addmm residual": lambda m, x: torch.addmm(x, x, m.w),
    "columns": lambda m, x: (m.w @ x.T).T.relu(),
    "transposed result": lambda m, x: m.linear(x).T.tanh(),
    "folded rows": lambda m, x: (x.reshape(-1, 4) @ m.w[:4]).view(len(x), -1).softmax(1),
    "group norm": lambda m, x: F.group_norm(m.linear(x), 4, m.positive, m.b),
    "instance norm": lambda m, x: F.instance_norm(m.linear(x).view(-1, 2, 8), weight=m.b[:2]),
    "batch norm": lambda m, x: F.batch_norm(m.linear(x), m.b, m.positive).relu(),
    "pools": lambda m, x: F.max_pool1d(F.avg_pool1d(m.linear(x).unsqueeze(1), 2), 3, 2, 1),
    "over rows": lambda m, x: m.linear(x).exp().mean(0) + m.linear(x).amax(),
    "by groups": lambda m, x: torch.einsum(
        "bgi,gio->bgo", x.view(-1, 4, 4), m.w.view(4, 4, SIZE)
    ).tanh(),
}

# A size of 16 is also the feature count, which must not confuse the search for rows.
CASES = [
    *(pytest.param(f, [(3, 5), (2, 8), (1, 1)], id=name) for name, f in ROW_WISE.items()),
    *(pytest.param(f, [(SIZE,), (7,), (1,)], id=name) for name, f in MATRIX.items()),
]


@pytest.mark.parametrize(("function", "leading_sizes"), CASES)
@torch.no_grad()
def test_is_one_subgraph(function, leading_sizes, device, runs):
    model = Spelled(function).to(device)
    compiled = torch.compile(model, backend="fuser", fullgraph=True)
    for sizes in leading_sizes:
        x = torch.randn(*sizes, SIZE, device=device)
        result = compiled(x)
        assert_contract(result, model, x)
        if torch.is_tensor(result) and 1 not in result.shape:
            assert result.stride() == model(x).stride()
    assert len(runs) == len(leading_sizes)
    assert runs[0] is runs[1], "one program serves any number of rows"

    explanation = mlir_fuser.explain(model, torch.randn(*leading_sizes[0], SIZE, device=device))
    assert (len(explanation.subgraphs), explanation.left) == (1, [])


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
@torch.no_grad()
def test_example_is_one_subgraph(path, device, runs):
    model = Example(path).to(device)
    inputs = [x.to(device) for x in model.example_inputs]
    explanation = mlir_fuser.explain(model, inputs)
    assert (len(explanation.subgraphs), explanation.left) == (1, [])
    assert_contract(torch.compile(model, backend="fuser")(*inputs), model, *inputs)
    assert len(runs) == 1


#: With the ops that are left, and the number of subgraphs.
PARTIAL = {
    "unknown op": (lambda m, x: m.linear(m.linear(x).flip(-1).relu()), ["flip"], 2),
    "around it": (lambda m, x: (y := m.linear(x)) + m.linear(y.atan()), ["atan"], 2),
    "several results": (lambda m, x: torch.topk(m.linear(x), 2), ["topk"], 1),
    "first token": (lambda m, x: m.linear(m.linear(x).relu()[:, 0]), [], 2),
    "attention around it": (
        lambda m, x: m.linear((m.linear(x) @ x.mT).atan().softmax(-1) @ x),
        ["bmm", "atan", "_softmax", "bmm"],
        2,
    ),
    "floor": (lambda m, x: m.linear(x).div(0.5, rounding_mode="floor"), ["div"], 1),
    "no product": (lambda m, x: x.softmax(-1), ["_softmax"], 0),
    "f64": (lambda m, x: x.double() @ m.w.double(), ["_to_copy", "_to_copy", "mm"], 0),
}


@pytest.mark.parametrize(("function", "left", "count"), PARTIAL.values(), ids=PARTIAL)
@torch.no_grad()
def test_leaves_the_rest(function, left, count, device, runs):
    model, x = Spelled(function).to(device), torch.randn(3, 5, SIZE, device=device)
    explanation = mlir_fuser.explain(model, x)
    assert [op.op for op in explanation.left] == left
    assert all(op.reason in str(explanation) for op in explanation.left)
    assert_contract(torch.compile(model, backend="fuser")(x), model, x)
    assert len(runs) == len(explanation.subgraphs) == count


def half(m, x):
    return F.linear(x.half(), m.w.half())


#: Each takes one row, and invites a wrong shortcut.
PITFALLS = {
    "one row as groups": lambda m, x: F.group_norm(m.linear(x).view(2, 8), 2),
    "one row as a batch": lambda m, x: F.batch_norm(
        m.linear(x).view(4, 4), None, None, training=True
    ),
    "a product with itself": lambda m, x: (y := x.view(4, 4)) @ y,
    "both repeated": lambda m, x: x.expand(3, -1, -1).bmm(m.w.expand(3, -1, -1)),
    "offset of a clone": lambda m, x: m.linear(x)[0, 4:].clone().as_strided((2, 2), (1, 1), 0),
    "type of an expanded number": lambda m, x: half(m, x).atan() + m.b[0].expand(1, SIZE),
    "wide number": lambda m, x: half(m, x) * 1000 / (m.positive[0] * 1e6),
    "wide variance": lambda m, x: (half(m, x) * 900).std(-1),
    "wide scaled operand": lambda m, x: torch.sub(half(m, x) + 6e4, (x + 4e4).half(), alpha=2),
    "ignored product": lambda m, x: torch.addmm(m.b, x, m.w * torch.nan, alpha=0),
}


@pytest.mark.parametrize("function", PITFALLS.values(), ids=PITFALLS)
@torch.no_grad()
def test_pitfall(function, device):
    is_scaled = function is PITFALLS["wide scaled operand"]
    skip_on_oldest_pytorch(is_scaled and device == "cpu", "the eager result overflows")
    model, x = Spelled(function).to(device), torch.randn(1, SIZE, device=device)
    got = torch.compile(model, backend="fuser", fullgraph=True)(x)
    if function is PITFALLS["wide number"]:
        # On a GPU, eager PyTorch itself rounds that number to f16, which overflows.
        got, model, x = got.cpu(), model.cpu(), x.cpu()
    torch.testing.assert_close(got, model(x), rtol=1e-2, atol=1e-4)


@torch.no_grad()
def test_a_product_that_fits_only_when_scaled(device):
    def function(bias, x, weight):
        return torch.addmm(bias, x, weight, alpha=2**-10)

    shapes = (SIZE,), (4, SIZE), (SIZE, SIZE)
    args = [(torch.rand(shape, device=device) * 999).half() for shape in shapes]
    torch.testing.assert_close(torch.compile(function, backend="fuser")(*args), function(*args))


@torch.no_grad()
def test_a_product_of_another_type(gpu):
    model = Spelled(lambda m, x: torch.mm(x.half(), m.w.half(), out_dtype=torch.float32)).to(gpu)
    x = torch.randn(3, SIZE, device=gpu)
    torch.testing.assert_close(torch.compile(model, backend="fuser")(x), model(x))


@torch.no_grad()
def test_instance_norm_keeps_its_type_under_autocast(device):
    model = Spelled(lambda m, x: F.instance_norm(m.linear(x))).to(device)
    x = torch.randn(3, 5, SIZE, device=device)
    with torch.autocast(device, torch.bfloat16):
        assert torch.compile(model, backend="fuser")(x).dtype == model(x).dtype


@pytest.mark.parametrize("seed", range(40))
@torch.no_grad()
def test_random_module(seed, device):
    choose = random.Random(-seed)
    shape = [choose.choice([1, *SIZES]) for _ in range(choose.choice([1, 2, 2, 2, 3, 3, 4]))]
    inputs = [torch.randn(shape), torch.randn(shape)]
    model = RandomModule(seed, inputs).to(device)
    outcomes = []
    for function in (torch.compile(model, backend="fuser"), model):
        copies = [x.to(device, copy=True) for x in inputs]
        outcomes.append((function(*copies), copies))
    torch.testing.assert_close(
        *outcomes, rtol=1e-3, atol=1e-3, equal_nan=True, msg=lambda why: f"{why}\n{model.text}"
    )


@torch.no_grad()
def test_unbacked_rows(device, runs):
    model, x = Spelled(ROW_WISE["transposed"]).to(device), torch.randn(3, SIZE, device=device)
    torch._dynamo.decorators.mark_unbacked(x, 0)
    assert_contract(torch.compile(model, backend="fuser")(x), model, x)
    assert len(runs) == 1


@torch.no_grad()
def test_mean_over_tokens_at_any_sizes(device):
    model = Spelled(lambda m, x: (m.linear(x) + m.b).mean(1).tanh()).to(device)
    compiled = torch.compile(model, backend="fuser")
    for sizes in [(4, 4), (3, 4), (3, 7), (5, 2), (1, 6), (6, 1)]:
        x = torch.randn(*sizes, SIZE, device=device)
        assert_contract(compiled(x), model, x)


@torch.no_grad()
def test_sizes_and_numbers_that_vary_from_the_start(device, runs):
    model = Spelled(lambda m, x: m.linear(x) * m.factor / x.shape[1]).to(device)
    compiled = torch.compile(model, backend="fuser", dynamic=True)
    for model.factor, tokens in [(0.5, 3), (1.5, 4), (2.5, 7)]:
        x = torch.randn(2, tokens, SIZE, device=device)
        assert_contract(compiled(x), model, x)
    assert len(runs) == 3


@torch.no_grad()
def test_empty_batch(device):
    model = Spelled(ROW_WISE["layer norm"]).to(device)
    assert torch.compile(model, backend="fuser")(torch.empty(0, SIZE, device=device)).shape == (
        0,
        SIZE,
    )
