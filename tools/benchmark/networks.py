"""Real networks with random weights, and attention alone. Each returns a module and its inputs."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

Example = tuple[nn.Module, tuple[Tensor, ...]]
Make = Callable[..., Example]


class MainOutput(nn.Module):
    """Calls a Hugging Face model with its inputs by name."""

    def __init__(self, model: nn.Module, *names: str) -> None:
        super().__init__()
        self.model, self.names = model, names

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.model(**dict(zip(self.names, inputs, strict=True)))[0]


def text(
    kind: str, tokens: int, batch: int, head: str = "AutoModel", padded: bool = False, **keys: Any
) -> Example:
    import transformers

    config = transformers.AutoConfig.for_model(kind, use_cache=False, **keys)
    model = getattr(transformers, head).from_config(config)
    ids = torch.randint(5, config.vocab_size, (batch, tokens))
    if not padded:
        return MainOutput(model, "input_ids"), (ids,)
    mask = torch.arange(tokens) < torch.randint(tokens // 2, tokens + 1, (batch, 1))
    return MainOutput(model, "input_ids", "attention_mask"), (ids, mask.long())


def llama_1b(prompt: int = 128, **keys: Any) -> Example:
    """The sizes of Llama 3.2 1B. No token ends its text."""
    import transformers

    sizes = {
        "vocab_size": 128256,
        "hidden_size": 2048,
        "intermediate_size": 8192,
        "num_hidden_layers": 16,
        "num_attention_heads": 32,
        "num_key_value_heads": 8,
    }
    config = transformers.LlamaConfig(**sizes | keys, tie_word_embeddings=True, eos_token_id=None)
    return transformers.LlamaForCausalLM(config), (torch.randint(config.vocab_size, (1, prompt)),)


def whisper_encoder(batch: int = 8) -> Example:
    import transformers

    config = transformers.WhisperConfig(
        d_model=512,
        encoder_layers=6,
        encoder_attention_heads=8,
        encoder_ffn_dim=2048,
        decoder_layers=1,
        decoder_attention_heads=8,
    )
    encoder = transformers.WhisperModel(config).encoder
    return MainOutput(encoder, "input_features"), (torch.randn(batch, 80, 3000),)


def image(name: str, batch: int) -> Example:
    import timm

    model = timm.create_model(name)
    # As constructed, residual branches are scaled to nothing and would go unchecked.
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.weight.data.uniform_(0.5, 1)
            module.bias.data.normal_(0, 0.1)
            module.running_mean.normal_(0, 0.1)
        if isinstance(getattr(module, "gamma", None), nn.Parameter):
            module.gamma.data.fill_(0.3)
    return model, (torch.randn(batch, 3, 224, 224),)


class UNet(nn.Module):
    def __init__(self, *widths: int) -> None:
        super().__init__()

        def layer(before: int, after: int) -> list[nn.Module]:
            return [nn.Conv2d(before, after, 3, padding=1), nn.GroupNorm(8, after), nn.SiLU()]

        def block(before: int, after: int) -> nn.Module:
            return nn.Sequential(*layer(before, after), *layer(after, after))

        self.down = nn.ModuleList(map(block, (3, *widths), widths))
        self.grow = nn.ModuleList(nn.ConvTranspose2d(n, n // 2, 2, 2) for n in widths[:0:-1])
        self.up = nn.ModuleList(block(n, n // 2) for n in widths[:0:-1])
        self.head = nn.Conv2d(widths[0], 4, 1)

    def forward(self, x: Tensor) -> Tensor:
        skips = [self.down[0](x)]
        for block in self.down[1:]:
            skips.append(block(F.max_pool2d(skips[-1], 2)))
        x = skips.pop()
        for grow, block in zip(self.grow, self.up, strict=True):
            x = block(torch.cat([grow(x), skips.pop()], 1))
        return self.head(x).softmax(1)


def unet(batch: int = 32) -> Example:
    return UNet(32, 64, 128, 256), (torch.randn(batch, 3, 256, 256),)


class Heads(nn.Module):
    def __init__(self, count: int) -> None:
        super().__init__()
        self.trunk = nn.Linear(512, 512)
        self.heads = nn.ModuleList(nn.Linear(512, 64) for _ in range(count))

    def forward(self, x: Tensor) -> list[Tensor]:
        x = self.trunk(x).relu()
        return [head(x).softmax(-1) for head in self.heads]


def heads(count: int) -> Example:
    return Heads(count), (torch.randn(4096, 512),)


def seams(count: int) -> Example:
    """Each layer has an op that fuser leaves to Inductor."""
    flip = Function(lambda x: x.flip(-1))
    layers = [x for _ in range(count) for x in (nn.Linear(512, 512), nn.GELU(), flip)]
    return nn.Sequential(*layers), (torch.randn(4096, 512),)


class Function(nn.Module):
    def __init__(self, function: Callable[..., Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.function(*inputs)


def attention(function: Callable[..., Tensor], shape: tuple[int, ...], *masks: Tensor) -> Example:
    return Function(function), (*(torch.randn(shape) for _ in "qkv"), *masks)


def padded_attention() -> Example:
    mask = torch.arange(512) < torch.randint(256, 513, (64, 1, 1, 1))
    return attention(F.scaled_dot_product_attention, (64, 12, 512, 32), mask)


def written_out_attention() -> Example:
    def attend(q: Tensor, k: Tensor, v: Tensor, allowed: Tensor) -> Tensor:
        return (q @ k.mT * 80**-0.5).masked_fill(~allowed, -torch.inf).softmax(-1) @ v

    return attention(attend, (16, 16, 1000, 80), torch.ones(1000, 1000, dtype=torch.bool).tril())


TRANSFORMERS: dict[str, Make] = {
    "bert": partial(text, "bert", 128, batch=64, padded=True),
    "minilm": partial(
        text,
        "bert",
        256,
        batch=256,
        padded=True,
        hidden_size=384,
        num_hidden_layers=6,
        intermediate_size=1536,
    ),
    "gpt2": partial(text, "gpt2", 1024, batch=8, head="AutoModelForCausalLM"),
    "llama": partial(
        text,
        "llama",
        2048,
        batch=4,
        hidden_size=2048,
        num_hidden_layers=4,
        num_attention_heads=16,
        num_key_value_heads=4,
        intermediate_size=8192,
        max_position_embeddings=4096,
    ),
    "whisper_encoder": whisper_encoder,
    "vit": partial(image, "vit_base_patch16_224", batch=64),
}

CONVOLUTIONAL: dict[str, Make] = {
    "resnet50": partial(image, "resnet50", batch=128),
    "convnext": partial(image, "convnext_tiny", batch=128),
    "efficientnet": partial(image, "efficientnet_b0", batch=128),
    "unet": unet,
}

ATTENTION: dict[str, Make] = {
    "full_64": partial(attention, F.scaled_dot_product_attention, (8, 16, 2048, 64)),
    "causal_128": partial(
        attention, partial(F.scaled_dot_product_attention, is_causal=True), (4, 16, 4096, 128)
    ),
    "padded_32": padded_attention,
    "written_out_80": written_out_attention,
}

#: No kernel or cost was tuned on these.
FURTHER: dict[str, Make] = {
    **{
        name: partial(image, name, batch=64)
        for name in ("xception41", "cspresnet50", "repvgg_a2", "pvt_v2_b1", "mobilevit_xs")
    },
    "opt": partial(text, "opt", 512, batch=16, num_hidden_layers=6),
    "electra": partial(text, "electra", 384, batch=64, padded=True),
    "phi": partial(text, "phi", 1024, batch=4, num_hidden_layers=3),
}

#: In pairs, of which the second has ten times the layers or the heads.
SCALED: dict[str, Make] = {
    **{f"layers_{n:02}": partial(text, "bert", 128, batch=8, num_hidden_layers=n) for n in (3, 30)},
    **{f"heads_{n:02}": partial(heads, n) for n in (5, 50)},
    **{f"seams_{n:02}": partial(seams, n) for n in (8, 80)},
}
