"""Exports the modules below to linalg with torch-mlir, into this folder.

    pip install ml_dtypes torch torch-mlir && python export.py

The files were made by torch 2.16.0 and torch-mlir 20261001.

  full/   The core and layer examples at their own sizes; weights are elided resources.
  small/  The same and more, small and mostly with open rows; weights are arguments.
  timed/  The model that the CPU benchmark runs.
"""

from collections.abc import Callable
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_mlir import fx  # type: ignore[import-not-found]

Shapes = list[tuple[int, ...]]


class Chain(nn.Module):
    """A module whose `forward` is a function of the module and the inputs."""

    def __init__(self, function: Callable[..., object], **members: nn.Module | Tensor) -> None:
        super().__init__()
        self.function = function
        for name, member in members.items():
            setattr(self, name, nn.Parameter(member) if isinstance(member, Tensor) else member)

    def forward(self, *inputs: Tensor) -> object:
        return self.function(self, *inputs)


class WeightsAsArguments(nn.Module):
    """Takes a module's inputs, and then its parameters."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        names = [name for name, _ in module.named_parameters()]
        self.call = lambda inputs, weights: torch.func.functional_call(
            module, dict(zip(names, weights, strict=True)), inputs
        )

    def forward(self, inputs: tuple[Tensor, ...], weights: tuple[Tensor, ...]) -> object:
        return self.call(inputs, weights)


def model_014(batch: int, width: int) -> tuple[nn.Module, Shapes]:
    return Chain(
        lambda m, x: torch.sum(torch.matmul(x, m.weight.T) / 2, dim=1, keepdim=True) * 1.5,
        weight=torch.randn(width, width),
    ), [(batch, width)]


def model_028(batch: int, width: int) -> tuple[nn.Module, Shapes]:
    return Chain(
        lambda m, x, y: (F.instance_norm(m.bmm(x)[:, None, None]).squeeze(1).squeeze(1) + y) * y,
        bmm=nn.Linear(width, width),
    ), [(batch, width)] * 2


def model_029(batch: int, width: int) -> tuple[nn.Module, Shapes]:
    return nn.Sequential(nn.Linear(width, width), nn.Mish(), nn.Mish()), [(batch, width)]


def model_051(batch: int, width: int) -> tuple[nn.Module, Shapes]:
    def forward(m: Chain, x: Tensor) -> Tensor:
        y = torch.mean(m.get_submodule("gemm")(x) - m.subtract, dim=1, keepdim=True)
        return F.gelu(torch.logsumexp(y, dim=1, keepdim=True)) + x.clone().detach()

    return Chain(forward, subtract=torch.randn(width), gemm=nn.Linear(width, width)), [
        (batch, width)
    ]


def two_linears(batch: int, width: int, hidden: int) -> tuple[nn.Module, Shapes]:
    layers = nn.Linear(width, hidden), nn.Linear(hidden, width), nn.ReLU()
    return nn.Sequential(*layers), [(batch, width)]


def encoder_ffn(batch: int, tokens: int, width: int, hidden: int) -> tuple[nn.Module, Shapes]:
    return Chain(
        lambda m, x: m.norm(m.down(F.gelu(m.up(x))) + x),
        up=nn.Linear(width, hidden),
        down=nn.Linear(hidden, width),
        norm=nn.LayerNorm(width, eps=1e-12),
    ), [(batch, tokens, width)]


def lora(batch: int, width: int, rank: int) -> tuple[nn.Module, Shapes]:
    return Chain(
        lambda m, x: m.base(x) + m.b(m.a(x)) * 2,
        base=nn.Linear(width, width),
        a=nn.Linear(width, rank, bias=False),
        b=nn.Linear(rank, width, bias=False),
    ), [(batch, width)]


def mean_pool_head(batch: int, tokens: int, width: int) -> tuple[nn.Module, Shapes]:
    module = Chain(lambda m, x: m.dense(x).mean(1).tanh(), dense=nn.Linear(width, width))
    return module, [(batch, tokens, width)]


def qkv(batch: int, tokens: int, width: int) -> tuple[nn.Module, Shapes]:
    return Chain(
        lambda m, x: (m.q(h := m.norm(x)) * 0.125, m.k(h), m.v(h)),
        norm=nn.LayerNorm(width, eps=1e-12),
        **{name: nn.Linear(width, width) for name in "qkv"},
    ), [(batch, tokens, width)]


def swiglu(batch: int, tokens: int, width: int, hidden: int) -> tuple[nn.Module, Shapes]:
    return Chain(
        lambda m, x: m.down(F.silu(m.gate(h := m.norm(x))) * m.up(h)) + x,
        norm=nn.RMSNorm(width, eps=1e-6),
        gate=nn.Linear(width, hidden, bias=False),
        up=nn.Linear(width, hidden, bias=False),
        down=nn.Linear(hidden, width, bias=False),
    ), [(batch, tokens, width)]


def vocabulary_head(batch: int, width: int, words: int) -> tuple[nn.Module, Shapes]:
    layers = nn.LayerNorm(width, eps=1e-12), nn.Linear(width, words, bias=False), nn.LogSoftmax(-1)
    return nn.Sequential(*layers), [(batch, width)]


def activations() -> tuple[nn.Module, Shapes]:
    layers = [
        *(nn.ReLU(), nn.LeakyReLU(0.2), nn.ELU(0.5), nn.GELU(), nn.GELU("tanh"), nn.SiLU()),
        *(nn.Mish(), nn.Softplus(), nn.Hardtanh(-2, 3), nn.Hardswish(), nn.Hardsigmoid()),
        *(nn.Sigmoid(), nn.Tanh()),
    ]
    return Chain(
        lambda _, x: (*(f(x) for f in layers), x.clamp(min=-1), x**3, x.rsqrt(), x.minimum(-x))
    ), [(6, 16)]


def reductions() -> tuple[nn.Module, Shapes]:
    return Chain(
        lambda _, x: (
            *(x.softmax(1), x.log_softmax(2), x.logsumexp(2), x.amax(1), x.min(2)[0]),
            *(x.mean((1, 2)), x.mean(0), x.var(2), F.group_norm(x, 2)),
            *(F.avg_pool1d(x, 4), F.max_pool1d(x, 3, 2)),
        )
    ), [(6, 4, 16)]


def shapes() -> tuple[nn.Module, Shapes]:
    return Chain(
        lambda _, x: (
            *(x.permute(0, 2, 1), x.flatten(1), x[:, 1:3], x[:, 2], torch.cat([x, -x], 2)),
            x @ x.transpose(1, 2),
        )
    ), [(6, 4, 16)]


def group_norm() -> tuple[nn.Module, Shapes]:
    return nn.GroupNorm(2, 4), [(3, 4)]


def in_bf16() -> tuple[nn.Module, Shapes]:
    layers = nn.Linear(16, 24), nn.Linear(24, 8), nn.LayerNorm(8), nn.Softmax(-1)
    return nn.Sequential(*layers).bfloat16(), [(6, 5, 16)]


# Each model's builder, with its full and its small sizes.
MODELS: dict[str, tuple[Callable[..., tuple[nn.Module, Shapes]], tuple[int, ...], tuple[int, ...]]]
MODELS = {
    "014": (model_014, (1024, 8192), (6, 16)),
    "028": (model_028, (1024, 8192), (6, 16)),
    "029": (model_029, (1024, 8192), (6, 16)),
    "051": (model_051, (2048, 8192), (6, 16)),
    "bottleneck": (two_linears, (4096, 4096, 64), (6, 16, 2)),
    "encoder_ffn": (encoder_ffn, (64, 128, 768, 3072), (6, 5, 16, 24)),
    "lora": (lora, (2048, 4096, 16), (6, 16, 2)),
    "mean_pool_head": (mean_pool_head, (64, 512, 768), (6, 5, 16)),
    "qkv": (qkv, (64, 128, 768), (6, 5, 16)),
    "stacked_linears": (two_linears, (4096, 1024, 4096), (6, 16, 24)),
    "swiglu": (swiglu, (4, 512, 4096, 11008), (6, 5, 16, 24)),
    "vocabulary_head": (vocabulary_head, (2048, 768, 50257), (6, 16, 23)),
}


def write(name: str, module: nn.Module, arguments: tuple[object, ...], rows: object = None) -> None:
    program = torch.export.export(module.eval(), arguments, dynamic_shapes=rows)
    exported = fx.export_and_import(program, output_type="linalg-on-tensors", func_name="forward")
    path = Path(__file__).parent / f"{name}.mlir"
    path.parent.mkdir(exist_ok=True)
    text = exported.operation.get_asm(large_resource_limit=1000)
    path.write_text(text.rstrip() + "\n")


def write_with_arguments(name: str, module: nn.Module, sizes: Shapes, open_rows: bool) -> None:
    weights = tuple(weight.detach() for weight in module.parameters())
    inputs = tuple(torch.randn(shape).to(weights[0].dtype if weights else None) for shape in sizes)
    rows = ({0: torch.export.Dim.DYNAMIC},) * len(inputs), (None,) * len(weights)
    write(name, WeightsAsArguments(module), (inputs, weights), rows if open_rows else None)


def main() -> None:
    for name, (build, full, small) in MODELS.items():
        module, sizes = build(*full)
        write(f"full/{name}", module, tuple(torch.empty(shape) for shape in sizes))
        write_with_arguments(f"small/{name}", *build(*small), open_rows=True)
    for ops in activations, reductions, shapes, in_bf16:
        write_with_arguments(f"small/{ops.__name__}", *ops(), open_rows=True)
    write_with_arguments("small/group_norm", *group_norm(), open_rows=False)
    write_with_arguments("timed/051", *model_051(256, 1024), open_rows=False)


if __name__ == "__main__":
    main()
