"""Holds each element of an f32 product to the size of its own terms, on data that f16 spoils."""

import pytest
import reference
import torch

pytestmark = pytest.mark.emulated

#: For each element, as a share of the sum of its terms' magnitudes.
TOLERANCE = {"fp32": 2e-6, "tf32": 1.2e-3}


def make_input(inner, generator):
    noise = torch.rand(12, inner, generator=generator) + 0.5
    place = torch.arange(inner)
    rows = [
        noise[0] - 1,
        (noise[1] + 30 * (place == 3)).softmax(0),
        (12.0 * (place == inner - 1)).softmax(0),
        noise[2] * 10 ** (3 - 13.0 * (place // 5 % 2)),
        noise[3] * 10 ** (23 - 46.0 * (place > 6)),
        noise[4] * 1e-36,
        noise[5].where(place != 0, 1.7e9),
        noise[6] * (place == inner // 2),
        (noise[7] - 1).relu(),
        noise[8].where(place != 2, -torch.inf),
        torch.zeros(inner).where(place != inner - 2, torch.inf),
        noise[9].where(place != 1, torch.nan),
        (noise[10] * 1e-20).where(place != 5, 1.0),
        torch.zeros(inner),
    ]
    return torch.stack(rows).repeat(5, 1)


def make_weight(inner, columns, generator):
    noise = torch.rand(columns, inner, generator=generator) + 0.5
    place, row = torch.arange(inner), torch.arange(columns)[:, None]
    distance = (place - row * 7 % inner).abs()
    kinds = [
        noise - 1,
        noise * (distance < 2),
        noise * (distance != 0),
        noise * (-0.7 * distance.clamp(max=60)).exp(),
        noise.where(place != 0, 1e-9),
        noise.where((place != inner // 2) & (place != 2), -1e-20),
        noise.where(place != 0, 0),
        noise * 0,
        noise.where(place != 4, torch.inf),
        noise * (place > 6),
        noise * 1e-12,
        # As plain floats, these hold no bits that f16 would take for a NaN.
        2.0 ** (-40 * (place % 2)).expand_as(noise),
        noise.where(place != inner - 1, -torch.inf),
    ]
    return torch.stack(kinds)[row[:, 0] % len(kinds), row[:, 0]]


def linear(**keys):
    return {"op": "linear", "weight": "w"} | keys


#: Ones from a product, so that its epilogue writes the next one's operand.
FROM_EPILOGUE = [linear(input="ones", weight="share"), {"op": "relu"}, {"op": "mul", "other": "x"}]
#: Ones from a reduction, so that its kernel scales the operand for nothing.
FROM_ROWS = [
    {"op": "amax", "input": "ones", "dim": 1, "keepdim": True},
    {"op": "mul", "other": "x"},
]

# The inner size, the columns, the precision, the ops, and what `explain` must say.
FORMS = {
    "few-terms": (8, 44, "fp32", [linear(input="x")], "elementwise"),
    "rows": (201, 150, "fp32", [linear(input="x")], "operand split"),
    "on-chip": (200, 90, "fp32", [linear(input="x")], "split on chip"),
    "blocks": (192, 110, "fp32", [*FROM_EPILOGUE, linear()], "relu, mul, operand split"),
    "shares": (4100, 26, "fp32", [linear(input="x")], "shares"),
    "one-block": (64, 600, "fp32", [linear(input="x")], "operand split"),
    "one-term-in-shares": (4102, 26, "tf32", [linear(input="x")], "shares"),
    "one-term": (201, 150, "tf32", [linear(input="x")], "1 x f16"),
    "one-term-of-whole-lines": (128, 33, "tf32", [*FROM_ROWS, linear()], "1 x f16"),
    "tf32-instructions": (128, 33, "tf32", [linear(input="x")], "1 x tf32"),
}


def assert_each_product(got, exact, x, w, precision):
    terms = x.double().abs() @ w.double().abs().T
    is_close = (got - exact).abs() <= TOLERANCE[precision] * terms + 1e-43
    is_right = (is_close & exact.isfinite()) | reference.is_same(got, exact.float())
    wrong = (~is_right).nonzero()[:5].tolist()
    assert not [(at, got[(*at,)].item(), exact[(*at,)].item()) for at in wrong]


@pytest.mark.parametrize("form", FORMS)
def test_no_term_is_lost(run, call, fuser, form):
    inner, columns, precision, ops, trait = FORMS[form]
    generator = torch.Generator().manual_seed(0)
    x, w = make_input(inner, generator), make_weight(inner, columns, generator)
    data = {"x": x, "ones": torch.ones(len(x), 16), "w": w, "share": torch.ones(inner, 16) / 16}
    shapes = {name: list(tensor.shape) for name, tensor in data.items()}
    params = {name: shapes.pop(name) for name in ("w", "share")}
    got, _, exact = run({"inputs": shapes, "params": params, "ops": ops}, data, precision)
    assert_each_product(got["output"], exact["output"], x, w, precision)
    assert trait in call(fuser, "explain", "model.json", "--precision", precision, "--arch=sm_90")


@pytest.mark.parametrize("precision", TOLERANCE)
@pytest.mark.parametrize("layout", ["as-rows", "transposed"])
def test_two_inputs_lose_no_term(run, call, fuser, torch_device, device, layout, precision):
    generator = torch.Generator().manual_seed(0)
    # A real GPU leaves a smaller product to the library.
    copies = 32 if torch_device == "cuda" else 8
    x = make_input(58, generator).repeat(copies, 1)
    w = make_weight(58, 64 * copies, generator)
    if layout == "transposed":
        data = {"x": x.T.contiguous(), "w": w.T.contiguous()}
        ops = [{"op": "transpose", "input": "x", "dim0": 0, "dim1": 1}]
        ops += [{"op": "matmul", "other": "w"}]
    else:
        data, ops = {"x": x, "w": w}, [linear(input="x")]
    data["zero"] = torch.zeros(len(x), 1)
    inputs = {name: list(tensor.shape) for name, tensor in data.items()}
    model = {"inputs": inputs, "ops": [*ops, {"op": "add", "other": "zero"}]}
    got, _, exact = run(model, data, precision)
    assert_each_product(got["output"], exact["output"], x, w, precision)
    if device == "cuda":
        assert "wgmma" in call(fuser, "explain", "model.json", "--precision", precision)


@pytest.mark.parametrize("outputs", [["a", "b"], ["product"]], ids=["sliced", "gated"])
def test_merged_products_lose_no_term(run, outputs):
    generator = torch.Generator().manual_seed(0)
    x, w = make_input(72, generator), make_weight(72, 100, generator)
    ops = [linear(weight="u", name="a"), linear(input="x", weight="v", name="b")]
    ops += [{"op": "minimum", "other": "a", "name": "product"}]
    params = {"u": [50, 72], "v": [50, 72]}
    model = {"inputs": {"x": list(x.shape)}, "params": params, "ops": ops, "outputs": outputs}
    x, u, v = x.abs(), w[:50].abs(), w[50:].abs()
    got, _, exact = run(model, {"x": x, "u": u, "v": v})
    for name in outputs:
        torch.testing.assert_close(
            got[name], exact[name].float(), rtol=TOLERANCE["fp32"], atol=1e-43, equal_nan=True
        )


@pytest.mark.parametrize("inner", [1, 2, 4])
def test_few_terms_keep_every_bit(run, inner):
    """A sine of large angles shows the last bit, where a norm does not."""
    x = torch.rand(256, inner, generator=torch.Generator().manual_seed(0)) * 1000
    w = torch.eye(inner).repeat(32 // inner, 1) * 1000 ** -torch.linspace(0, 1, 32)[:, None]
    model = {"inputs": {"x": [256, inner]}, "params": {"w": [32, inner]}, "ops": [linear()]}
    got, _, exact = run(model, {"x": x, "w": w})
    assert torch.equal(got["output"], exact["output"].float())
