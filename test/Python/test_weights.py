"""Prepared weights are kept while they are right, and no longer."""

import copy
import gc
import random

import mlir_fuser
import pytest
import torch
from mlir_fuser._program import CudaProgram, Program
from modules import Chain, assert_contract
from torch import nn

pytestmark = pytest.mark.usefixtures("eager_rest")


@pytest.fixture
def prepares(monkeypatch, device):
    """Grows by one each time that `prepare` runs."""
    import mlir_fuser._program as programs

    kind = CudaProgram if device == "cuda" else Program
    calls, prepare = [], kind._prepare
    monkeypatch.setattr(programs, "_programs", {})
    monkeypatch.setattr(kind, "_prepare", lambda *args: calls.append(prepare(*args)))
    return calls


def step(model, **keys):
    for param in model.parameters():
        param.grad = torch.randn_like(param)
    torch.optim.Adam(model.parameters(), lr=0.1, **keys).step()


def compiled_step(model):
    for param in model.parameters():
        param.grad = torch.randn_like(param)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, fused=True)
    torch.compile(lambda: optimizer.step(), backend="eager")()


def replace(model):
    model.linear.weight = nn.Parameter(torch.randn_like(model.linear.weight))


def rewrap(model):
    # The new parameter has the old one's memory, and may come to have its id and its version.
    for _ in range(2):
        model.shift = nn.Parameter(model.shift.data)
    model.shift.add_(1)


def edit_unseen_and_refresh(model):
    model.shift.data.add_(1)
    mlir_fuser.refresh(model)


def edit_in_inference_mode(model):
    with torch.inference_mode():
        model.linear.weight.mul_(-1.5)


def new_state(model):
    return Chain().to(model.shift.device).state_dict()


CHANGES = {
    "load_state_dict": lambda model: model.load_state_dict(new_state(model)),
    "assign": lambda model: model.load_state_dict(new_state(model), assign=True),
    "step": step,
    "foreach step": lambda model: step(model, foreach=True),
    "fused step": lambda model: step(model, fused=True),
    "in place": lambda model: model.linear.weight.mul_(-1.5),
    "through a view": lambda model: model.linear.weight[3].add_(1),
    "inference mode": edit_in_inference_mode,
    "init": lambda model: nn.init.normal_(model.linear.bias),
    "buffer": lambda model: model.scale.add_(0.5),
    "to": lambda model: model.bfloat16().float(),
    "new data": lambda model: setattr(model.shift, "data", torch.randn_like(model.shift)),
    "replaced": replace,
    "rewrapped": rewrap,
    "refresh": edit_unseen_and_refresh,
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
@torch.no_grad()
def test_prepares_once_after_each_change(change, device, prepares):
    model, x = Chain().to(device), torch.randn(5, 24, device=device)
    compiled = torch.compile(model, backend="fuser")
    for count in (1, 2, 3):
        for _ in range(2):
            assert_contract(compiled(x), model, x)
        assert len(prepares) == count
        change(model)


@torch.no_grad()
def test_a_compiled_fused_step(device):
    model, x = Chain().to(device), torch.randn(5, 24, device=device)
    compiled = torch.compile(model, backend="fuser")
    for _ in range(3):
        assert_contract(compiled(x), model, x)
        compiled_step(model)


@torch.no_grad()
def test_the_same_memory_in_another_order(device):
    model, x = Chain(24, 24).to(device), torch.randn(5, 24, device=device)
    compiled = torch.compile(model, backend="fuser")
    for _ in range(3):
        assert_contract(compiled(x), model, x)
        model.linear.weight.data = model.linear.weight.data.T


@torch.no_grad()
def test_other_optimizers_cost_nothing(device, prepares):
    model, x = Chain().to(device), torch.randn(5, 24, device=device)
    compiled = torch.compile(model, backend="fuser")
    compiled(x)
    step(Chain().to(device), fused=True)
    compiled(x)
    assert len(prepares) == 1


@torch.no_grad()
def test_instances_have_their_own_weights_and_free_them(device, prepares):
    models, x = [Chain().to(device) for _ in range(3)], torch.randn(5, 24, device=device)
    gc.collect()
    before = mlir_fuser.prepared_bytes()
    for index in (0, 1, 2, 1, 0):
        assert_contract(torch.compile(models[index], backend="fuser")(x), models[index], x)
    each = mlir_fuser.prepared_bytes(models[0])
    assert (len(prepares), mlir_fuser.prepared_bytes() - before) == (3, 3 * each)
    assert each > 0

    models[1].double()
    del models[2]
    gc.collect()
    assert mlir_fuser.prepared_bytes() - before == each


@torch.no_grad()
def test_live_weights_see_edits_through_data(device):
    model, x = Chain().to(device), torch.randn(5, 24, device=device)
    cached = torch.compile(model, backend="fuser")
    live = torch.compile(model, backend="fuser", options={"weights": "live"})
    before = cached(x)
    live(x)
    model.shift.data.add_(1)
    assert_contract(live(x), model, x)
    assert torch.equal(cached(x), before), "the documented limit"


@pytest.mark.parametrize("made_there", [True, False], ids=["made", "converted"])
def test_inference_tensors(made_there, device):
    with torch.inference_mode(made_there):
        model, x = nn.Linear(24, 24, device=device), torch.randn(5, 24, device=device)
    compiled = torch.compile(model, backend="fuser")
    with torch.inference_mode(), pytest.warns(UserWarning, match="prepared on every call"):
        model.half().float()
        for _ in range(2):
            assert_contract(compiled(x), model, x)
            model.bias.add_(1)


@torch.no_grad()
def test_running_statistics(device, runs):
    model = nn.Sequential(nn.Linear(24, 32), nn.BatchNorm1d(32), nn.Tanh()).to(device)
    compiled, twin = torch.compile(model, backend="fuser"), copy.deepcopy(model)
    for rows, trainer in [(8, model), (8, compiled), (11, compiled), (11, model)]:
        x = torch.randn(rows, 24, device=device) * 3 + 1
        model.train()
        assert_contract(trainer(x), twin, x)
        twin(x)
        torch.testing.assert_close(model.state_dict(), twin.state_dict())
        model.eval()
        assert_contract(compiled(x), model, x)
    assert len(runs) == 6
    assert len(set(runs)) == 2


@torch.no_grad()
def test_a_parameter_that_the_graph_changes(device):
    linear, x = nn.Linear(24, 24).to(device), torch.randn(5, 24, device=device)

    def function(x):
        result = linear(x)
        linear.weight.mul_(2)
        return result

    compiled = torch.compile(function, backend="fuser")
    for _ in range(3):
        expected = linear(x)
        torch.testing.assert_close(compiled(x), expected)


@pytest.mark.parametrize("seed", range(3))
@torch.no_grad()
def test_random_histories_never_see_stale_weights(seed, device, runs):
    choose = random.Random(seed)

    def compile_model(model):
        return model, torch.compile(model, backend="fuser")

    pairs = [compile_model(Chain().to(device)) for _ in range(3)]
    calls = 0
    for _ in range(200):
        index, action = choose.randrange(len(pairs)), choose.random()
        model, compiled = pairs[index]
        if action < 0.5:
            x = torch.randn(choose.choice([1, 2, 9]), 24, device=device)
            torch.testing.assert_close(compiled(x), model(x), rtol=1e-4, atol=1e-4)
            calls += 1
        elif action < 0.85:
            choose.choice(list(CHANGES.values()))(model)
        elif action < 0.9:
            # Two instances then share a layer, so that a change to one changes both.
            model.linear = choose.choice(pairs)[0].linear
        elif action < 0.95:
            pairs[index] = compile_model(copy.deepcopy(choose.choice(pairs)[0]))
        else:
            # The old one goes first, so that the new one can take its addresses.
            model = compiled = pairs[index] = None
            gc.collect(1)
            pairs[index] = compile_model(Chain().to(device))
    assert len(runs) == calls
