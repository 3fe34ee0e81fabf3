"""Other people's code that writes or reads the weights of a compiled model."""

import copy

import mlir_fuser
import peft
import pytest
import torch
import torch.distributed as dist
import transformers
from modules import Chain, assert_contract
from peft.utils.hotswap import hotswap_adapter
from torch import nn

pytestmark = pytest.mark.usefixtures("no_grad")


class TwoLayers(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = Chain(), Chain()

    def forward(self, x):
        return self.second(self.first(x))


def adapt(model):
    config = peft.LoraConfig(r=4, target_modules=["linear"], init_lora_weights=False)
    return peft.get_peft_model(copy.deepcopy(model), config).eval()


def test_peft_merges_an_adapter(device, eager_rest, blind_guard, runs):
    model, x = adapt(TwoLayers()).to(device), torch.randn(5, 24, device=device)
    compiled = torch.compile(model, backend="fuser")
    for change in [model.merge_adapter, model.unmerge_adapter] * 2:
        assert_contract(compiled(x), model, x)
        change()
    assert len(runs) == 4


def test_peft_swaps_an_adapter(device, eager_rest, blind_guard, runs, tmp_path):
    base, x = TwoLayers(), torch.randn(5, 24, device=device)
    adapt(base).save_pretrained(tmp_path)
    model = adapt(base).to(device)
    compiled = torch.compile(model, backend="fuser")
    before = compiled(x)
    hotswap_adapter(model, str(tmp_path), "default", torch_device=device)
    assert not torch.allclose(model(x), before, atol=1e-3)
    assert_contract(compiled(x), model, x)
    assert len(runs) == 2


@torch.no_grad()
def run_rank(rank, folder, device):
    dist.init_process_group(
        "gloo", store=dist.FileStore(f"{folder}/store", 2), rank=rank, world_size=2
    )
    torch.manual_seed(rank)
    model, x = Chain().to(device), torch.randn(5, 24, device=device)
    compiled = torch.compile(model, backend="fuser")
    before = compiled(x)
    for tensor in model.state_dict().values():
        dist.broadcast(tensor.data, src=0)
    assert torch.allclose(model(x), before, atol=1e-3) == (rank == 0)
    assert_contract(compiled(x), model, x)
    dist.destroy_process_group()


def test_broadcast_between_two_ranks(device, tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.multiprocessing.spawn(run_rank, (tmp_path, device), nprocs=2)


def negate(go, tensor):
    go.wait()
    tensor.neg_()
    if tensor.is_cuda:
        torch.cuda.synchronize()


def test_an_update_from_another_process(device):
    model, x = Chain().to(device), torch.randn(5, 24, device=device)
    compiled = torch.compile(model, backend="fuser")
    compiled(x)
    weight = model.linear.weight.detach()
    context = torch.multiprocessing.get_context("spawn")
    go = context.Event()
    process = context.Process(target=negate, args=(go, weight))
    process.start()
    before = compiled(x).cpu()
    go.set()
    process.join()
    assert not torch.allclose(model(x).cpu(), before, atol=1e-3)
    assert_contract(compiled(x), model, x)


class Tied(nn.Module):
    """Inductor reads the weight too, on both sides of the subgraph and in a graph of its own."""

    def __init__(self):
        super().__init__()
        self.chain = Chain()

    def forward(self, ids):
        table = self.chain.linear.weight
        x = nn.functional.embedding(ids, table)
        torch._dynamo.graph_break()
        return table[self.chain(x + table[ids]).argmax(-1)].flip(-1) + table.flip(0)[0], table.T


def test_inductor_reads_a_weight(device, prepares, blind_guard):
    model, ids = Tied().to(device), torch.arange(5, device=device)
    compiled, weight = torch.compile(model, backend="fuser"), model.chain.linear.weight
    for count in (1, 2):
        for _ in range(3):
            result, view = compiled(ids)
            torch.testing.assert_close(result, model(ids)[0])
            assert view.untyped_storage() is weight.untyped_storage()
        assert len(prepares) == count
        weight.data[7, 5] += 9


def test_generation_keeps_one_copy(device, eager_rest):
    sizes = {"hidden_size": 256, "intermediate_size": 512, "num_attention_heads": 4}
    config = transformers.LlamaConfig(vocab_size=99, num_hidden_layers=1, **sizes)
    model = transformers.LlamaForCausalLM(config).to(device).eval()
    prompts = [torch.randint(3, 99, (1, length), device=device) for length in (6, 9)]
    expected = [model.generate(ids, max_new_tokens=4) for ids in prompts]
    model.forward = torch.compile(model.forward, backend="fuser")
    for ids, tokens in zip(prompts, expected, strict=True):
        assert torch.equal(model.generate(ids, max_new_tokens=4), tokens)
    assert mlir_fuser.prepared_bytes(model) < 1.1 * sum(x.nbytes for x in model.parameters())
