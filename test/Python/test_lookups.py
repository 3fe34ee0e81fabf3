"""Embeddings, indexing, `stack`, `cumsum` and `argmax`, from PyTorch."""

import mlir_fuser
import pytest
import torch
from modules import assert_contract
from torch import nn

pytestmark = pytest.mark.usefixtures("no_grad")


class Tokens(nn.Module):
    """Gives `function` the ids, and a layer's results for their embeddings."""

    def __init__(self, function):
        super().__init__()
        self.words, self.linear, self.head = nn.Embedding(9, 8), nn.Linear(8, 12), nn.Linear(12, 4)
        self.function = function

    def forward(self, ids):
        return self.head(self.function(ids, self.linear(self.words(ids))))


def count(x):
    return torch.arange(x.shape[0], device=x.device)


FUNCTIONS = {
    "embedding": lambda ids, y: y.relu(),
    "first token": lambda ids, y: y.relu()[:, 0],
    "last token": lambda ids, y: y.relu()[:, -1],
    "largest id": lambda ids, y: y[count(ids), ids.argmax(-1)],
    "from the end": lambda ids, y: y[:, -(ids[0] > 4).long() - 1],
    "gather": lambda ids, y: y.gather(1, ids.argmin(1).view(-1, 1, 1).expand(-1, 1, 12)),
    "index_select": lambda ids, y: y.index_select(2, torch.arange(11, -1, -1, device=y.device)),
    "running mean": lambda ids, y: y.cumsum(1) / (ids >= 0).cumsum(1).unsqueeze(-1),
    "stack": lambda ids, y: torch.stack([y, y.relu(), -y], 1),
    "roll": lambda ids, y: y.unflatten(-1, (3, 1, 4)).roll((-1, 7, 2), (2, -1, 4)).flatten(2),
    "repeat": lambda ids, y: y[..., :4].repeat(2, 1, 1, 3) + y[..., 5:6].repeat(1, 1, 12),
    "value and index": lambda ids, y: y * torch.mul(*y.max(-1, keepdim=True)),
}


@pytest.mark.parametrize("dynamic", [False, True], ids=["static", "dynamic"])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_model_is_one_program(name, dynamic, device, runs, monkeypatch):
    from mlir_fuser._backend import compiling

    monkeypatch.delattr(compiling, "_compile_with_inductor")
    model = Tokens(FUNCTIONS[name]).to(device)
    compiled = torch.compile(model, backend="fuser", dynamic=dynamic)
    for shape in [(3, 5), (6, 7)][: 1 + dynamic]:
        ids = torch.randint(9, shape, device=device)
        assert_contract(compiled(ids), model, ids)
    # Fixed tokens are rows like any others, and a slice of those is free between two programs.
    programs = 2 if name.endswith("token") and not dynamic else 1
    assert (len(runs), len(set(runs))) == ((1 + dynamic) * programs, programs)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_model_file_keeps_the_batch_and_the_tokens_open(name, tmp_path):
    model = Tokens(FUNCTIONS[name])
    mlir_fuser.export(model, torch.randint(9, (3, 5)), tmp_path / "model.json")
    ids = torch.randint(9, (4, 7))
    assert_contract(mlir_fuser.load(tmp_path / "model.json")(ids), model, ids)


def test_a_table_is_read_in_place_and_so_never_stale(device):
    model = nn.Sequential(nn.Embedding(5000, 8), nn.LayerNorm(8), nn.Linear(8, 4)).to(device)
    ids = torch.tensor([[4999, 0, 17]], device=device)
    [subgraph] = mlir_fuser.explain(model, ids).subgraphs
    assert "embedding" in subgraph.ops
    assert subgraph.prepared_bytes < model[0].weight.nbytes / 10

    compiled = torch.compile(model, backend="fuser")
    compiled(ids)
    model[0].weight.data[17, 3] = 9
    assert_contract(compiled(ids), model, ids)


@pytest.mark.without_gpu
@pytest.mark.parametrize("index", [9, -1])
def test_an_id_out_of_range_raises(index):
    compiled = torch.compile(Tokens(FUNCTIONS["embedding"]), backend="fuser")
    with pytest.raises(RuntimeError, match=f"the index {index} is out of range for a size of 9"):
        compiled(torch.tensor([[1, index]]))


@pytest.mark.parametrize(
    ("function", "rows", "reason"),
    [
        (lambda y: y.cumsum(0), 2**13, "its lines are too long and too few to fill a GPU"),
        (lambda y: y.cumsum(1), 2**13, None),
        (lambda y: y.argmax(), 2**16, "its lines are too long and too few to fill a GPU"),
        (lambda y: torch.stack([y] * 5), 4, "it joins more than 4 tensors"),
    ],
)
def test_what_pytorch_does_faster_is_left(function, rows, reason):
    linear = nn.Linear(4, 8)
    left = mlir_fuser.explain(lambda x: function(linear(x)), torch.randn(rows, 4)).left
    assert [op.reason for op in left] == ([reason] if reason else [])
