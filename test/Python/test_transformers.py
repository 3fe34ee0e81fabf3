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
def test_all_layers_are_one_subgraph_for_any_length(device, runs, eager_rest):
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_attention_heads": 2}
    config = transformers.BertConfig(vocab_size=99, num_hidden_layers=2, **sizes)
    model = transformers.BertModel(config).to(device).eval()
    compiled = torch.compile(model, backend="fuser")
    for batch, tokens in [(4, 16), (3, 9), (5, 11)]:
        ids = torch.randint(99, (batch, tokens), device=device)
        mask = torch.ones_like(ids).triu(1 - batch)
        mask[0, -2:] = 0
        assert_contract(compiled(ids, mask), model, ids, mask)
    assert (len(runs), len(set(runs))) == (3, 2)


def make_llama(**keys):
    sizes = {"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 2}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
    config = transformers.LlamaConfig(vocab_size=99, **sizes, **heads, **keys)
    return transformers.LlamaForCausalLM(config).eval()


@pytest.mark.parametrize("attention", ["sdpa", "eager"])
@torch.no_grad()
def test_a_decoder_with_its_cache_is_one_subgraph(attention):
    model = make_llama(attn_implementation=attention)
    explanation = mlir_fuser.explain(model, torch.randint(99, (2, 7)))
    [subgraph] = explanation.subgraphs
    assert subgraph.ops.count("scaled_dot_product_attention") + subgraph.ops.count("_softmax") == 2


@torch.no_grad()
def test_a_cache_that_grows_needs_no_more_programs(device, runs, eager_rest):
    model, ids = make_llama().to(device), torch.randint(3, 99, (2, 5), device=device)
    keys = {"min_new_tokens": 6, "output_logits": True, "return_dict_in_generate": True}
    wanted = model.generate(ids, max_new_tokens=6, **keys)
    model.forward = torch.compile(model.forward, backend="fuser")
    # For the prompt, for the first step, and for all later ones.
    with torch._dynamo.config.patch(recompile_limit=3):
        got = model.generate(ids, max_new_tokens=6, **keys)
    torch.testing.assert_close(got.logits, wanted.logits)
    meanings = [run.source.meaning for run in runs]
    assert sum(text.count('"op": "scaled_dot_product_attention"') for text in meanings) == 6 * 2
    assert len(set(runs)) == 1 + 1 + 3


class Turned(torch.nn.Module):
    """Its angles follow from parameters alone, and stay in f32 in an f64 model, as Llama's do."""

    def __init__(self, multiply):
        super().__init__()
        self.multiply, self.linear = multiply, torch.nn.Linear(16, 16)
        self.register_buffer("rates", torch.rand(1, 16))

    def forward(self, x):
        places = torch.arange(4000, 4064, device=x.device).view(1, 64, 1)
        angles = self.multiply(places.float(), self.rates.float()[None])
        return self.linear(x * angles.cos() + angles.sin())


@pytest.mark.parametrize("multiply", [torch.mul, torch.bmm])
@torch.no_grad()
def test_rotary_angles_keep_their_rounding(multiply, on_kernels, device):
    model, x = Turned(multiply).to(device), torch.randn(1, 64, 16, device=device)
    assert mlir_fuser.explain(model, x).left == []
    assert_contract(torch.compile(model, backend="fuser")(x), model, x)
