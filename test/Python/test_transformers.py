"""Hugging Face's models, unedited."""

import mlir_fuser
import pytest
import reference
import torch
import transformers
from modules import assert_contract

TEXTS = ["A compiler should do less, and do it once.", "Then it goes fast."]


def count_linear_layers(model):
    kinds = torch.nn.Linear, transformers.pytorch_utils.Conv1D
    return sum(isinstance(module, kinds) for module in model.modules())


@pytest.mark.without_gpu
@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (transformers.AutoModel, "sentence-transformers/all-MiniLM-L6-v2"),
        (transformers.AutoModelForCausalLM, "distilbert/distilgpt2"),
    ],
    ids=["MiniLM", "distilgpt2"],
)
@torch.no_grad()
def test_real_weights(kind, name, runs):
    model, tokenizer = kind.from_pretrained(name), transformers.AutoTokenizer.from_pretrained(name)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    batch = dict(tokenizer(TEXTS, padding=True, return_tensors="pt"))

    explanation = mlir_fuser.explain(model, kwargs=batch)
    ops = [op for subgraph in explanation.subgraphs for op in subgraph.ops]
    assert ops.count("addmm") + ops.count("mm") == count_linear_layers(model)

    result = torch.compile(model, backend="fuser")(**batch)[0]
    assert len(runs) == len(explanation.subgraphs)
    assert reference.measure_error(result, model(**batch)[0].double()) <= 1e-5


@torch.no_grad()
def test_like_layers_and_other_lengths_share_programs(device, runs, eager_rest):
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_attention_heads": 2}
    config = transformers.BertConfig(vocab_size=99, num_hidden_layers=4, **sizes)
    model = transformers.BertModel(config).to(device).eval()
    compiled = torch.compile(model, backend="fuser")
    for batch, tokens in [(4, 16), (3, 9), (5, 11)]:
        ids = torch.randint(99, (batch, tokens), device=device)
        mask = torch.ones_like(ids).triu(1 - batch)
        mask[0, -2:] = 0
        assert_contract(compiled(ids, mask), model, ids, mask)
    # The first, the three between two attentions, the last, and the pooler's.
    assert (len(runs), len(set(runs))) == (3 * 6, 4)
