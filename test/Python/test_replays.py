"""With mode="reduce-overhead" a call replays a CUDA graph, and behaves as any other."""

import gc

import mlir_fuser
import pytest
import torch
from modules import Chain, assert_contract, mlp
from torch import nn

pytestmark = pytest.mark.usefixtures("gpu", "no_grad")


class Mixed(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = mlp(), Chain()

    def forward(self, x):
        return self.second(self.first(x).flip(-1))


def replayed(model, **keys):
    return torch.compile(model, backend="fuser", mode="reduce-overhead", **keys)


def draw(rows=9):
    return torch.randn(rows, 24, device="cuda")


@pytest.mark.parametrize("make", [Chain, Mixed])
def test_replays_follow_inputs_and_a_write_of_one_weight(make, runs):
    model = make().cuda()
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


def test_each_size_and_each_model_has_its_recording(runs):
    models = [Chain().cuda() for _ in range(2)]
    compiled = [replayed(model, dynamic=True) for model in models]
    for turn in range(4):
        runs.clear()
        for rows in (5, 9):
            for model, fast in zip(models, compiled, strict=True):
                x = draw(rows)
                assert_contract(fast(x), model, x)
        assert len(runs) == (4 if turn < 2 else 0)


def test_a_written_input_is_written_once_a_call(runs):
    model, total, x = mlp().cuda(), torch.zeros(9, 24, device="cuda"), draw()
    compiled = replayed(lambda x, total: total.add_(model(x)).sum())
    for _ in range(5):
        compiled(x, total)
    assert len(runs) == 2
    torch.testing.assert_close(total, 5 * model(x))


def test_views_of_results_stay_views():
    model = mlp().cuda()
    compiled = replayed(lambda x: ((y := model(x)), y[2:], x[1:]))
    for _ in range(4):
        x = draw()
        whole, part, of_input = compiled(x)
        assert_contract(whole, model, x)
        assert part.data_ptr() == whole[2:].data_ptr()
        assert of_input.data_ptr() == x[1:].data_ptr()


def test_recordings_go_with_the_weights():
    model = Chain().cuda()
    compiled = replayed(model)
    for _ in range(3):
        compiled(draw())
    held = mlir_fuser.prepared_bytes()
    del model, compiled
    gc.collect()
    assert mlir_fuser.prepared_bytes() < held
