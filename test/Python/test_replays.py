"""With mode="reduce-overhead" a call replays a CUDA graph, and behaves as any other."""

import gc

import fake_graphs
import mlir_fuser
import pytest
import torch
from mlir_fuser._runtime.tracker import PreparedSet, WeightTracker
from modules import Chain, assert_contract, mlp, unseen
from test_weights import CHANGES
from torch import nn
from torch.nn.utils import parameters_to_vector, vector_to_parameters

pytestmark = pytest.mark.usefixtures("no_grad")


@pytest.fixture(autouse=True)
def launches(request, device, monkeypatch):
    """The CUDA graphs that have been replayed, in order. On the CPU they are fakes."""
    if device == "cpu":
        request.getfixturevalue("eager_rest")
        request.getfixturevalue("blind_guard")
        fake_graphs.install(monkeypatch)
    graphs, replay = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda x: (graphs.append(id(x)), replay(x)))
    return graphs


class Mixed(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = mlp(), Chain()

    def forward(self, x):
        return self.second(self.first(x).flip(-1))


def replayed(model, **keys):
    return torch.compile(model, backend="fuser", mode="reduce-overhead", **keys)


@pytest.fixture
def draw(device):
    return lambda rows=9: torch.randn(rows, 24, device=device)


def settle(compiled, model, x):
    for _ in range(3):
        assert_contract(compiled(x), model, x)


@pytest.mark.parametrize("make", [Chain, Mixed])
def test_replays_follow_inputs_and_a_write_of_one_weight(make, device, draw, runs):
    model = make().to(device)
    compiled, kept = replayed(model), []
    for call in range(8):
        if call == 2:
            assert runs
            runs.clear()
        if call % 3 == 0:
            next(x for x in model.parameters() if x.ndim == 2).data[3, 5] += 4
        x = draw()
        result = compiled(x)
        assert_contract(result, model, x)
        kept.append((result, result.clone()))
    assert not runs
    assert all(torch.equal(result, copy) for result, copy in kept)


def test_each_size_and_each_model_has_its_recording(device, draw, runs):
    models = [Chain().to(device) for _ in range(2)]
    compiled = [replayed(model, dynamic=True) for model in models]
    for turn in range(4):
        runs.clear()
        for rows in (5, 9):
            for model, fast in zip(models, compiled, strict=True):
                x = draw(rows)
                assert_contract(fast(x), model, x)
        assert len(runs) == (4 if turn < 2 else 0)


def test_a_written_input_is_written_once_a_call(device, draw, runs):
    model, total, x = mlp().to(device), torch.zeros(9, 24, device=device), draw()
    compiled = replayed(lambda x, total: total.add_(model(x)).sum())
    for _ in range(5):
        compiled(x, total)
    assert len(runs) == 2
    torch.testing.assert_close(total, 5 * model(x))


def test_views_of_results_stay_views(device, draw):
    model = mlp().to(device)
    compiled = replayed(lambda x: ((y := model(x)), y[2:], x[1:]))
    for _ in range(4):
        x = draw()
        whole, part, of_input = compiled(x)
        assert_contract(whole, model, x)
        assert part.data_ptr() == whole[2:].data_ptr()
        assert of_input.data_ptr() == x[1:].data_ptr()


def test_recordings_go_with_the_weights(device, draw):
    model = Chain().to(device)
    compiled = replayed(model)
    for _ in range(3):
        compiled(draw())
    held = mlir_fuser.prepared_bytes()
    del model, compiled
    gc.collect()
    assert mlir_fuser.prepared_bytes() < held


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_replays_follow_each_change(change, device, draw, launches, runs):
    model, x = Chain().to(device), draw()
    compiled = replayed(model)
    for _ in range(2):
        settle(compiled, model, x)
        change(model)
    settle(compiled, model, x)
    launches.clear()
    runs.clear()
    compiled(x)
    assert (len(launches), len(runs)) == (1, 0)


def test_the_graph_starts_before_the_weights_are_checked(device, draw, launches, monkeypatch):
    model, x = Chain().to(device), draw()
    compiled = replayed(model)
    settle(compiled, model, x)
    launches.clear()
    monkeypatch.setattr(WeightTracker, "get", None)
    monkeypatch.setattr(PreparedSet, "is_unchanged", lambda *_: launches.append("check") or True)
    compiled(x)
    assert launches[1:] == ["check"]


@torch.library.custom_op("replay_tests::exchange", mutates_args=())
def exchange(x: torch.Tensor) -> torch.Tensor:
    return x.clone()


exchange.register_fake(torch.empty_like)


@pytest.mark.parametrize(
    ("finish", "count"),
    [(torch.neg, 2), (exchange, 1), (lambda y: y + torch.rand_like(y), 1)],
    ids=["pure", "custom", "random"],
)
def test_only_a_graph_with_no_effect_runs_again_after_a_write(
    finish, count, device, draw, launches
):
    model, x = Chain().to(device), draw()
    compiled = replayed(lambda x: finish(model(x)))
    for _ in range(3):
        compiled(x)
    launches.clear()
    model.linear.weight.mul_(2)
    compiled(x)
    assert len(launches) == count


def test_no_graph_reads_memory_that_a_storage_has_left(device, draw, launches):
    model, x = Chain().to(device), draw()
    compiled, storage = replayed(model), model.linear.weight.untyped_storage()
    settle(compiled, model, x)
    launches.clear()
    storage.resize_(2 * storage.nbytes())
    assert_contract(compiled(x), model, x)
    assert not launches


def test_another_storage_at_the_same_address(device, draw):
    model, x = Chain().to(device), draw()
    weight, compiled = model.linear.weight, replayed(model)
    owner = weight.detach()
    weight.data = first = unseen(owner)
    settle(compiled, model, x)
    owner[7, 5] += 9
    weight.data = unseen(first)
    settle(compiled, model, x)


def test_the_same_memory_in_another_order(device, draw):
    model, x = Chain(24, 24).to(device), draw()
    compiled = replayed(model)
    for _ in range(3):
        settle(compiled, model, x)
        model.linear.weight.data = model.linear.weight.data.T


def test_layers_in_one_storage_take_turns(device, draw, launches):
    models, x = [Chain().to(device) for _ in range(2)], draw()
    both = nn.ModuleList(models)
    vector_to_parameters(parameters_to_vector(both.parameters()), both.parameters())
    models[1].scale = models[0].scale
    for _ in range(4):
        launches.clear()
        for model in models:
            assert_contract(replayed(model)(x), model, x)
    assert len(launches) == len(set(launches)) == 2


@pytest.mark.parametrize("can_flag", [True, False])
def test_inference_tensors(can_flag, device, draw, launches):
    with torch.inference_mode():
        model, x = Chain().to(device), draw()
        owner = model.linear.weight
        model.linear.weight = owner if can_flag else nn.Parameter(unseen(owner))
        compiled = replayed(model)
        for _ in range(2):
            model.linear.weight[7, 5] += 9
            settle(compiled, model, x)
        launches.clear()
        compiled(x)
        assert len(launches) == 1


def test_live_weights(device, draw, launches):
    model, x = Chain().to(device), draw()
    options = {"weights": "live", "triton.cudagraphs": True}
    compiled = torch.compile(model, backend="fuser", options=options)
    for _ in range(4):
        assert_contract(compiled(x), model, x)
        unseen(model.linear.weight)[7, 5] += 9
    assert len(launches) == 3


def test_a_graph_that_writes_runs_once_after_a_change(device, draw, launches):
    model, x = Chain().to(device), draw()
    total, wanted = torch.zeros_like(x), torch.zeros_like(x)
    compiled = replayed(lambda x, total: total.add_(model(x)).sum())
    for call in range(6):
        if call == 4:
            model.linear.weight.data[7, 5] += 9
        compiled(x, total)
        wanted += model(x)
    torch.testing.assert_close(total, wanted)
    assert len(launches) == 5


@pytest.mark.parametrize("guard", [False, True])
def test_a_static_input_is_read_where_it_is(guard, device, draw, launches, monkeypatch):
    model, statics = Chain().to(device), [draw(), draw()]
    compiled, copied, copy = replayed(lambda x, y: model(x * y)), [], torch._foreach_copy_
    monkeypatch.setattr(torch, "_foreach_copy_", lambda to, of: (copied.extend(of), copy(to, of)))
    for static in statics:
        torch._dynamo.mark_static_address(static, guard=guard)
        for _ in range(4):
            x = draw()
            assert_contract(compiled(x, static.normal_()), model, x * static)
    assert len(copied) == len(launches) == 6
    assert len(set(launches)) == 2
    assert not {*map(id, copied)} & {*map(id, statics)}


def test_the_recording_that_is_longest_unused_goes(device, draw, runs):
    model = Chain().to(device)
    compiled = replayed(model, dynamic=True)
    for rows in (2, 3, 4, 5, 6, 7, 8, 9, 2, 10):
        settle(compiled, model, draw(rows))
    runs.clear()
    compiled(draw(2))
    assert not runs
    settle(compiled, model, draw(3))
    assert len(runs) == 3


def test_a_recording_outlives_a_written_input(device, draw, runs):
    model, x, places = mlp().to(device), draw(), [draw() for _ in range(9)]
    compiled = replayed(lambda x, total: total.add_(model(x)).sum())
    # The last one takes the place of the first one's recording, which is then made again.
    for place, wanted_runs in zip([*places, places[0]], [2] * 9 + [1], strict=True):
        runs.clear()
        for _ in range(4):
            compiled(x, unseen(place.zero_()))
        assert len(runs) == wanted_runs
        torch.testing.assert_close(place, model(x))
